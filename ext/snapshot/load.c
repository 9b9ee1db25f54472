#include "ext/snapshot/load.h"

#include "store/snapshot/snapshot.h"
#include "store/snapshot/snapshot_file.h"

static struct trace *open_or_load(const struct load_request *request,
                                  const struct snapshot_cache *cache, struct error *error) {
    struct trace *trace;
    if (!request->path) {
        if (!snapshot_starts(request->blob))
            return load_trace(request, error);
        if (!(trace = snapshot_open_bytes(request->blob, error)))
            error_prefix(error, "cannot load the blob: ");
        return trace;
    }
    struct file file;
    if (!snapshot_file_open(&file, request->path))
        return cache->folder ? snapshot_cache_load(cache, request, error)
                             : load_trace(request, error);
    if (!(trace = snapshot_open_file(file, error)))
        error_prefix(error, "cannot load '%s': ", request->path);
    return trace;
}

struct trace *snapshot_or_load(const struct load_request *request,
                               const struct snapshot_cache *cache, struct error *error) {
    mem_begin_trace();
    struct trace *trace = open_or_load(request, cache, error);
    mem_end_trace();
    return trace;
}
