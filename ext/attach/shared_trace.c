#include "ext/attach/shared_trace.h"

#include "base/file.h"
#include "base/os.h"
#include "ext/snapshot/load.h"
#include "ext/sqlite/process_lock.h"

struct shared_trace {
    struct shared_trace *next;
    struct file_version version; /* all 0 for a blob or a pipe, which is never shared */
    struct trace *trace;         /* NULL while it loads */
    size_t users;
    unsigned process; /* a forked child shares nothing of its parent's, which may be half done */
    size_t threads;
    char symbol_path[];
};

static struct shared_trace *traces;

/* A file written a moment ago could be written again without its times changing. Reading it only
 * once that moment has passed makes every later change show. */
static void let_settle(const struct file_version *version) {
    int64_t age = os_wall_ns() - version->changed_ns;
    if (age >= 0 && age <= FILE_TIME_STEP_NS)
        os_sleep_ns(FILE_TIME_STEP_NS - age + 1);
}

static struct shared_trace *find(const struct file_version *version, const char *symbol_path,
                                 size_t threads) {
    for (struct shared_trace *shared = traces; shared && version->changed_ns; shared = shared->next)
        if (memcmp(&shared->version, version, sizeof *version) == 0 &&
            shared->process == process_generation() && !strcmp(shared->symbol_path, symbol_path) &&
            shared->threads == threads)
            return shared;
    return NULL;
}

/* Joins a load once it has finished, or adds an entry with no trace for the caller to fill. */
static struct shared_trace *join_or_add(const struct file_version *version,
                                        const struct load_request *request, struct error *error) {
    const char *symbol_path = request->symbol_path ? request->symbol_path : "";
    size_t size = strlen(symbol_path) + 1;
    process_lock();
    struct shared_trace *shared;
    while ((shared = find(version, symbol_path, request->threads)) && !shared->trace) {
        if (!process_wait(&request->interrupt, error)) {
            process_unlock();
            return NULL;
        }
    }
    if (shared) {
        shared->users++;
    } else if ((shared = mem_alloc(sizeof *shared + size, 1))) {
        *shared = (struct shared_trace){traces,          *version, NULL, 1, process_generation(),
                                        request->threads};
        memcpy(shared->symbol_path, symbol_path, size);
        traces = shared;
    } else {
        error_set_memory(error);
    }
    process_unlock();
    return shared;
}

struct shared_trace *shared_trace_open(const struct load_request *request,
                                       const struct snapshot_cache *cache, struct error *error) {
    struct file_version version =
        request->path ? file_version_of(request->path) : (struct file_version){0};
    struct shared_trace *shared = join_or_add(&version, request, error);
    if (!shared || shared->trace)
        return shared;
    let_settle(&version);
    struct trace *trace = snapshot_or_load(request, cache, error);
    if (!trace) {
        shared_trace_close(shared);
        return NULL;
    }
    trace->threads = request->threads;
    process_lock();
    shared->trace = trace;
    process_wake();
    process_unlock();
    return shared;
}

struct trace *shared_trace_get(const struct shared_trace *shared) {
    return shared ? shared->trace : NULL;
}

void shared_trace_close(struct shared_trace *shared) {
    if (!shared)
        return;
    process_lock();
    bool last = --shared->users == 0;
    if (last) {
        struct shared_trace **link = &traces;
        while (*link != shared)
            link = &(*link)->next;
        *link = shared->next;
        process_wake();
    }
    process_unlock();
    if (last) {
        trace_release(shared->trace);
        mem_free(shared);
    }
}
