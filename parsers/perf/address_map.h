/* A map from ranges of addresses to numbers, where a new range replaces whatever it overlaps, as a
 * call of mmap does. A zeroed one is empty. */
#ifndef PARSERS_PERF_ADDRESS_MAP_H
#define PARSERS_PERF_ADDRESS_MAP_H

#include "base/vec.h"

struct address_range {
    uint64_t start, end;
    uint32_t value;
};

struct address_map {
    VEC(struct address_range) ranges; /* ascending, and disjoint */
};

/* The address after a range, or the last one if the range would wrap round. */
static inline uint64_t address_end(uint64_t start, uint64_t size) {
    return size > UINT64_MAX - start ? UINT64_MAX : start + size;
}

void address_map_put(struct address_map *map, struct address_range range);
void address_map_put_all(struct address_map *map, const struct address_map *others);
uint32_t address_map_get(const struct address_map *map, uint64_t address, uint32_t missing);

static inline void address_map_free(struct address_map *map) {
    VEC_FREE(&map->ranges);
}

#endif
