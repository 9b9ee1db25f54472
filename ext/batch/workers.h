/* Runs a script on each of many files, on several threads. Each file gets a connection of its own,
 * so a worker holds one trace at a time and no file's tables are left for the next. */
#ifndef EXT_BATCH_WORKERS_H
#define EXT_BATCH_WORKERS_H

#include "ext/session/session.h"

struct outcome {
    struct table *rows; /* NULL if the file failed */
    char *failure;      /* why it did, or why its rows are of only a part of it; else NULL */
    bool was_loaded;
};

struct batch_job {
    struct session *session;  /* whose interrupt, settings and modules count */
    const char *const *paths; /* NULL stands for a trace with no events */
    size_t count;
    struct bytes script;
    /* Called on the calling thread, in the order of the paths. */
    void (*take)(void *context, const char *path, const struct outcome *outcome);
    void *context;
};

/* Sets `error` only if the whole batch stops: for an interrupt, or for want of memory. */
void workers_run(const struct batch_job *job, struct error *error);

#endif
