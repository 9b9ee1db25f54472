/* One load of a file, shared by every connection and thread that opens it while it is unchanged.
 * The trace is freed when the last of them lets go. Thread-safe. */
#ifndef EXT_ATTACH_SHARED_TRACE_H
#define EXT_ATTACH_SHARED_TRACE_H

#include "ext/snapshot/cache.h"

struct shared_trace;

/* Loads the trace, or joins a load that is done or under way. NULL sets `error`. */
MUST_CHECK struct shared_trace *shared_trace_open(const struct load_request *request,
                                                  const struct snapshot_cache *cache,
                                                  struct error *error);
struct trace *shared_trace_get(const struct shared_trace *shared);
void shared_trace_close(struct shared_trace *shared);

#endif
