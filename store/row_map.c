#include "store/row_map.h"

row_id *row_map_add_page(struct row_map *map, uint64_t key) {
    size_t start = map->rows.count;
    if (!VEC_RESERVE(&map->rows, start + ROW_MAP_PAGE_SIZE) ||
        !map_put(&map->starts, key / ROW_MAP_PAGE_SIZE, (int64_t)start))
        return NULL;
    while (map->rows.count < start + ROW_MAP_PAGE_SIZE)
        map->rows.items[map->rows.count++] = NO_ROW;
    return &map->rows.items[start + key % ROW_MAP_PAGE_SIZE];
}

void row_map_free(struct row_map *map) {
    map_free(&map->starts);
    VEC_FREE(&map->rows);
}
