/* A folder of snapshots that loads fill and reuse by themselves. Any number of threads and
 * processes may share one. */
#ifndef EXT_SNAPSHOT_CACHE_H
#define EXT_SNAPSHOT_CACHE_H

#include "parsers/load.h"

#define SNAPSHOT_CACHE_DEFAULT_LIMIT ((uint64_t)10 * 1000 * 1000 * 1000)

struct snapshot_cache {
    const char *folder; /* NULL for no cache */
    uint64_t limit;     /* in bytes; 0 for the default */
};

/* Makes the folder and those above it, for their owner alone, and checks that it can be written. */
MUST_CHECK bool snapshot_cache_create(const char *folder, struct error *error);

/* As load_trace, for a path. Whatever goes wrong with the cache, the load does without it. */
MUST_CHECK struct trace *snapshot_cache_load(const struct snapshot_cache *cache,
                                             const struct load_request *request,
                                             struct error *error);

#endif
