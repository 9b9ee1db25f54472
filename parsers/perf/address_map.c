#include "parsers/perf/address_map.h"

static size_t first_ending_after(const struct address_map *map, uint64_t address) {
    size_t low = 0;
    for (size_t high = map->ranges.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (map->ranges.items[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void address_map_put(struct address_map *map, struct address_range range) {
    if (range.start >= range.end || !VEC_RESERVE(&map->ranges, map->ranges.count + 2))
        return;
    struct address_range *items = map->ranges.items;
    size_t first = first_ending_after(map, range.start);
    size_t after = first;
    while (after < map->ranges.count && items[after].start < range.end)
        after++;

    struct address_range pieces[3];
    size_t count = 0;
    if (first < after && items[first].start < range.start)
        pieces[count++] =
            (struct address_range){items[first].start, range.start, items[first].value};
    pieces[count++] = range;
    if (first < after && items[after - 1].end > range.end)
        pieces[count++] =
            (struct address_range){range.end, items[after - 1].end, items[after - 1].value};
    memmove(items + first + count, items + after, (map->ranges.count - after) * sizeof *items);
    memcpy(items + first, pieces, count * sizeof *items);
    map->ranges.count += count - (after - first);
}

void address_map_put_all(struct address_map *map, const struct address_map *others) {
    VEC_FOR_EACH (&others->ranges, range)
        address_map_put(map, *range);
}

uint32_t address_map_get(const struct address_map *map, uint64_t address, uint32_t missing) {
    size_t at = first_ending_after(map, address);
    bool found = at < map->ranges.count && map->ranges.items[at].start <= address;
    return found ? map->ranges.items[at].value : missing;
}
