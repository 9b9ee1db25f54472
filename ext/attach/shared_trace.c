#include "ext/attach/shared_trace.h"

#include "base/os.h"
#include "base/pool.h"

/* File times advance in steps of up to this. */
enum {
    FILE_TIME_STEP_NS = 10 * 1000 * 1000
};

struct shared_trace {
    struct shared_trace *next;
    struct os_file_version version; /* all 0 for a blob or a pipe, which is never shared */
    struct trace *trace;            /* NULL while it loads */
    size_t users;
};

static pthread_mutex_t traces_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t load_ended = PTHREAD_COND_INITIALIZER;
static struct shared_trace *traces;

/* A file written a moment ago could be written again without its times changing. Reading it only
 * once that moment has passed makes every later change show. */
static void let_settle(const struct os_file_version *version) {
    int64_t age = os_wall_ns() - version->changed_ns;
    if (age >= 0 && age <= FILE_TIME_STEP_NS)
        os_sleep_ns(FILE_TIME_STEP_NS - age + 1);
}

static struct shared_trace *find(const struct os_file_version *version) {
    for (struct shared_trace *shared = traces; shared && version->changed_ns; shared = shared->next)
        if (memcmp(&shared->version, version, sizeof *version) == 0)
            return shared;
    return NULL;
}

/* Joins a load once it has finished, or adds an entry with no trace for the caller to fill. */
static struct shared_trace *join_or_add(const struct os_file_version *version,
                                        const struct interrupt *interrupt, struct error *error) {
    pthread_mutex_lock(&traces_lock);
    struct shared_trace *shared;
    while ((shared = find(version)) && !shared->trace) {
        if (!wait_interruptibly(&load_ended, &traces_lock, interrupt, error)) {
            pthread_mutex_unlock(&traces_lock);
            return NULL;
        }
    }
    if (shared) {
        shared->users++;
    } else if ((shared = mem_alloc(1, sizeof *shared))) {
        *shared = (struct shared_trace){traces, *version, NULL, 1};
        traces = shared;
    } else {
        error_set_memory(error);
    }
    pthread_mutex_unlock(&traces_lock);
    return shared;
}

struct shared_trace *shared_trace_open(const struct load_request *request, struct error *error) {
    struct os_file_version version =
        request->path ? os_file_version(request->path) : (struct os_file_version){0};
    struct shared_trace *shared = join_or_add(&version, &request->interrupt, error);
    if (!shared || shared->trace)
        return shared;
    let_settle(&version);
    struct trace *trace = load_trace(request, error);
    if (!trace) {
        shared_trace_close(shared);
        return NULL;
    }
    pthread_mutex_lock(&traces_lock);
    shared->trace = trace;
    pthread_cond_broadcast(&load_ended);
    pthread_mutex_unlock(&traces_lock);
    return shared;
}

struct trace *shared_trace_get(const struct shared_trace *shared) {
    return shared ? shared->trace : NULL;
}

void shared_trace_close(struct shared_trace *shared) {
    if (!shared)
        return;
    pthread_mutex_lock(&traces_lock);
    bool last = --shared->users == 0;
    if (last) {
        struct shared_trace **link = &traces;
        while (*link != shared)
            link = &(*link)->next;
        *link = shared->next;
        pthread_cond_broadcast(&load_ended);
    }
    pthread_mutex_unlock(&traces_lock);
    if (last) {
        trace_release(shared->trace);
        mem_free(shared);
    }
}
