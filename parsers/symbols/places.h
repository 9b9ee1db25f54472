/* The addresses in one binary that need names, and what has been found for each. A source of
 * symbols offers them all, in any order, and each address keeps the best. No symbol table is ever
 * sorted.
 *
 * Texts are borrowed from the source, so the results are taken before it is closed. */
#ifndef PARSERS_SYMBOLS_PLACES_H
#define PARSERS_SYMBOLS_PLACES_H

#include "base/bytes.h"
#include "base/vec.h"

struct offered_symbol {
    struct bytes name; /* absent for none */
    uint64_t start;
    uint64_t end;  /* for a symbol of unknown size, where it ends at the latest */
    uint64_t rank; /* of two that cover an address, the higher wins */
};

/* A function that an address is in, or that was inlined there. */
struct source_scope {
    const char *function;
    const char *call_file; /* of its call in `outer`; may be NULL */
    int64_t call_line;
    size_t outer; /* counted from 1, as in a place; 0 if it was not inlined */
};

struct place {
    uint64_t address;
    row_id frame;
    struct offered_symbol covering;  /* its size is known */
    struct offered_symbol preceding; /* the nearest that starts after the place before this */
    size_t scope;                    /* the innermost, counted from 1; 0 for none */
    const char *file;                /* may be NULL */
    int64_t line;
};

struct places {
    VEC(struct place) all; /* by address, once sorted */
    VEC(struct source_scope) scopes;
};

void places_sort(struct places *places);

/* The first place at or after an address; the end if there is none. */
struct place *places_from(const struct places *places, uint64_t address);

static inline struct place *places_end(const struct places *places) {
    return places->all.count ? places->all.items + places->all.count : places->all.items;
}

void places_offer_sized(struct places *places, const struct offered_symbol *symbol);
/* It reaches as far as the next symbol of either kind. */
void places_offer_unsized(struct places *places, const struct offered_symbol *symbol);

/* After the last offer, makes each place's `covering` its symbol. */
void places_settle(struct places *places);

enum symbol_binding {
    BINDING_WEAK,
    BINDING_LOCAL,
    BINDING_GLOBAL
};

/* Of several names for one function, this prefers the one that perf shows. */
uint64_t symbol_rank(struct bytes name, enum symbol_binding binding);

void places_free(struct places *places);

#endif
