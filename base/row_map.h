/* A map to rows from keys that lie close together, such as addresses and interned ids. A page
 * covers a range of them, which takes less memory and fewer cache misses than a map entry for each.
 * A zeroed one is empty. */
#ifndef BASE_ROW_MAP_H
#define BASE_ROW_MAP_H

#include "base/map.h"
#include "base/vec.h"

enum {
    ROW_MAP_PAGE_SIZE = 32
};

/* A page's place counts pages of `rows`, from 1. It is 0 for a page that has never been used. */
struct row_map {
    VEC(uint32_t) low_places; /* by page number, for as far as the pages are dense */
    struct map high_places;   /* from the number of any page beyond those */
    row_list rows;
};

/* NULL if the key's page has never been used. */
static ALWAYS_INLINE row_id *row_map_find(const struct row_map *map, uint64_t key) {
    uint64_t page = key / ROW_MAP_PAGE_SIZE;
    size_t place = LIKELY(page < map->low_places.count)
                       ? map->low_places.items[page]
                       : (size_t)map_get(&map->high_places, page, 0);
    return place ? &map->rows.items[(place - 1) * ROW_MAP_PAGE_SIZE + key % ROW_MAP_PAGE_SIZE]
                 : NULL;
}

static ALWAYS_INLINE row_id row_map_get(const struct row_map *map, uint64_t key) {
    const row_id *place = row_map_find(map, key);
    return place ? *place : NO_ROW;
}

/* The rows of several keys, up to the first that has none. Returns how many it found. */
size_t row_map_get_many(const struct row_map *map, const uint64_t *keys, size_t count,
                        row_id *rows);

row_id *row_map_add_page(struct row_map *map, uint64_t key);

/* Where the key's row is kept, which holds NO_ROW at first and lasts until the next call; or NULL
 * if memory runs out. */
static ALWAYS_INLINE row_id *row_map_place(struct row_map *map, uint64_t key) {
    row_id *place = row_map_find(map, key);
    return LIKELY(place) ? place : row_map_add_page(map, key);
}

/* Returns `row`, which becomes the key's unless it is NO_ROW. */
static inline row_id row_map_remember(struct row_map *map, uint64_t key, row_id row) {
    row_id *place = row == NO_ROW ? NULL : row_map_place(map, key);
    if (place)
        *place = row;
    return row;
}

void row_map_free(struct row_map *map);

#endif
