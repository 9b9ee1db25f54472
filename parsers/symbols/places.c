#include "parsers/symbols/places.h"

#include "base/sort.h"

static int compare_places(const void *left, const void *right, void *unused) {
    (void)unused;
    const struct place *a = left;
    const struct place *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return (a->frame > b->frame) - (a->frame < b->frame);
}

void places_sort(struct places *places) {
    sort_items(places->all.items, places->all.count, sizeof *places->all.items, compare_places,
               NULL);
}

struct place *places_from(const struct places *places, uint64_t address) {
    struct place *low = places->all.items;
    for (size_t count = places->all.count; count;) {
        size_t half = count / 2;
        bool is_before = low[half].address < address;
        low += is_before ? half + 1 : 0;
        count = is_before ? count - half - 1 : half;
    }
    return low;
}

static void keep_nearest(struct place *place, const struct offered_symbol *symbol) {
    const struct offered_symbol *best = &place->preceding;
    if (!best->name.data || symbol->start > best->start ||
        (symbol->start == best->start && symbol->rank > best->rank))
        place->preceding = *symbol;
}

void places_offer_sized(struct places *places, const struct offered_symbol *symbol) {
    struct place *place = places_from(places, symbol->start);
    if (place != places_end(places))
        keep_nearest(place, symbol);
    for (; place != places_end(places) && place->address < symbol->end; place++)
        if (!place->covering.name.data || symbol->rank > place->covering.rank)
            place->covering = *symbol;
}

void places_offer_unsized(struct places *places, const struct offered_symbol *symbol) {
    struct place *place = places_from(places, symbol->start);
    if (place != places_end(places))
        keep_nearest(place, symbol);
}

void places_settle(struct places *places) {
    struct offered_symbol nearest = {0};
    VEC_FOR_EACH (&places->all, place) {
        if (place->preceding.name.data)
            nearest = place->preceding;
        if (!place->covering.name.data && place->address < nearest.end)
            place->covering = nearest;
    }
}

uint64_t symbol_rank(struct bytes name, enum symbol_binding binding) {
    size_t underscores = 0;
    while (underscores < min_size(name.size, UINT16_MAX) && name.data[underscores] == '_')
        underscores++;
    return (uint64_t)binding << 48 | (uint64_t)(UINT16_MAX - underscores) << 32 |
           (uint32_t)name.size;
}

void places_free(struct places *places) {
    VEC_FREE(&places->all);
    VEC_FREE(&places->scopes);
}
