/* The one way from a file or a blob to a trace: as a snapshot if it is one, else from the cache if
 * it is there, else by parsing. Thread-safe. */
#ifndef EXT_SNAPSHOT_LOAD_H
#define EXT_SNAPSHOT_LOAD_H

#include "ext/snapshot/cache.h"

/* As load_trace. */
MUST_CHECK struct trace *snapshot_or_load(const struct load_request *request,
                                          const struct snapshot_cache *cache, struct error *error);

#endif
