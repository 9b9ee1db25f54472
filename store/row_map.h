/* A map to rows from keys that lie close together, such as addresses and interned ids. A page
 * covers a range of them, which takes less memory and fewer cache misses than a map entry for each.
 * A zeroed one is empty. */
#ifndef STORE_ROW_MAP_H
#define STORE_ROW_MAP_H

#include "store/map.h"
#include "store/vec.h"

enum {
    ROW_MAP_PAGE_SIZE = 32
};

struct row_map {
    struct map starts; /* from a page's number to its place in `rows` */
    row_list rows;
};

/* NULL if the key's page has never been used. */
static ALWAYS_INLINE row_id *row_map_find(const struct row_map *map, uint64_t key) {
    const struct map_entry *start = map_find(&map->starts, key / ROW_MAP_PAGE_SIZE);
    return start ? &map->rows.items[(size_t)start->number + key % ROW_MAP_PAGE_SIZE] : NULL;
}

static ALWAYS_INLINE void row_map_prefetch_page(const struct row_map *map, uint64_t key) {
    map_prefetch(&map->starts, key / ROW_MAP_PAGE_SIZE);
}

static ALWAYS_INLINE row_id row_map_get(const struct row_map *map, uint64_t key) {
    const row_id *place = row_map_find(map, key);
    return place ? *place : NO_ROW;
}

row_id *row_map_add_page(struct row_map *map, uint64_t key);

/* Where the key's row is kept, which holds NO_ROW at first and lasts until the next call; or NULL
 * if memory runs out. */
static ALWAYS_INLINE row_id *row_map_place(struct row_map *map, uint64_t key) {
    row_id *place = row_map_find(map, key);
    return LIKELY(place) ? place : row_map_add_page(map, key);
}

void row_map_free(struct row_map *map);

#endif
