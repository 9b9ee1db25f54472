#include "base/row_map.h"

enum {
    /* Pages are dense while one in this many is used. A list is then no larger than a map. */
    DENSE_SPREAD = 8
};

size_t row_map_get_many(const struct row_map *map, const uint64_t *keys, size_t count,
                        row_id *rows) {
    size_t found = 0;
    while (found < count && (rows[found] = row_map_get(map, keys[found])) != NO_ROW)
        found++;
    return found;
}

/* The entries that it takes over stay in `high_places`, where nothing looks for them. */
static bool extend_low_places(struct row_map *map, size_t count) {
    size_t page = map->low_places.count;
    if (!VEC_EXTEND(&map->low_places, count))
        return false;
    for (; page < count; page++)
        map->low_places.items[page] = (uint32_t)map_get(&map->high_places, page, 0);
    return true;
}

row_id *row_map_add_page(struct row_map *map, uint64_t key) {
    uint64_t page = key / ROW_MAP_PAGE_SIZE;
    size_t start = map->rows.count;
    size_t place = start / ROW_MAP_PAGE_SIZE + 1;
    if (place > UINT32_MAX) {
        mem_note_cause("too many distinct ids: the limit is 4 billion");
        return NULL;
    }
    if (!VEC_RESERVE(&map->rows, start + ROW_MAP_PAGE_SIZE) ||
        (page < place * DENSE_SPREAD && !extend_low_places(map, page + 1)))
        return NULL;
    if (page < map->low_places.count)
        map->low_places.items[page] = (uint32_t)place;
    else if (!map_put(&map->high_places, page, (int64_t)place))
        return NULL;
    while (map->rows.count < start + ROW_MAP_PAGE_SIZE)
        map->rows.items[map->rows.count++] = NO_ROW;
    return &map->rows.items[start + key % ROW_MAP_PAGE_SIZE];
}

void row_map_free(struct row_map *map) {
    VEC_FREE(&map->low_places);
    map_free(&map->high_places);
    VEC_FREE(&map->rows);
}
