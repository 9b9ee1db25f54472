#include "ext/attach/shared_trace.h"

#include <sys/stat.h>

#include "base/monotonic.h"

/* File times advance in steps of up to this. */
enum {
    FILE_TIME_STEP_NS = 10 * 1000 * 1000
};

struct file_version {
    uint64_t device, inode;
    int64_t size, modified_ns, changed_ns;
};

struct shared_trace {
    struct shared_trace *next;
    struct file_version version; /* all 0 for a blob or a pipe, which is never shared */
    struct trace *trace;         /* NULL while it loads */
    size_t users;
};

static pthread_mutex_t traces_lock = PTHREAD_MUTEX_INITIALIZER;
static struct shared_trace *traces;

static struct file_version version_of(const char *path) {
    struct stat file;
    if (!path || stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return (struct file_version){0};
    return (struct file_version){file.st_dev, file.st_ino, file.st_size, timespec_ns(file.st_mtim),
                                 timespec_ns(file.st_ctim)};
}

/* A file written a moment ago could be written again without its times changing. Reading it only
 * once that moment has passed makes every later change show. */
static void let_settle(const struct file_version *version) {
    for (;; nap()) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        int64_t age = timespec_ns(now) - version->changed_ns;
        if (age < 0 || age > FILE_TIME_STEP_NS)
            return;
    }
}

static struct shared_trace *find(const struct file_version *version) {
    for (struct shared_trace *shared = traces; shared && version->changed_ns; shared = shared->next)
        if (memcmp(&shared->version, version, sizeof *version) == 0)
            return shared;
    return NULL;
}

/* Joins a finished load, or adds an entry with no trace for the caller to fill. Sets *busy instead
 * while another thread is loading. */
static struct shared_trace *join_or_add(const struct file_version *version, bool *busy) {
    pthread_mutex_lock(&traces_lock);
    struct shared_trace *shared = find(version);
    *busy = shared && !shared->trace;
    if (*busy) {
        shared = NULL;
    } else if (shared) {
        shared->users++;
    } else if ((shared = mem_alloc(1, sizeof *shared))) {
        *shared = (struct shared_trace){traces, *version, NULL, 1};
        traces = shared;
    }
    pthread_mutex_unlock(&traces_lock);
    return shared;
}

struct shared_trace *shared_trace_open(const struct load_request *request, struct error *error) {
    struct file_version version = version_of(request->path);
    bool busy;
    struct shared_trace *shared;
    while (!(shared = join_or_add(&version, &busy))) {
        if (!(busy ? interrupt_poll(&request->interrupt, error) : error_set_memory(error)))
            return NULL;
        nap();
    }
    if (shared->trace)
        return shared;
    let_settle(&version);
    struct trace *trace = load_trace(request, error);
    if (!trace) {
        shared_trace_close(shared);
        return NULL;
    }
    pthread_mutex_lock(&traces_lock);
    shared->trace = trace;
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
    }
    pthread_mutex_unlock(&traces_lock);
    if (last) {
        trace_release(shared->trace);
        mem_free(shared);
    }
}
