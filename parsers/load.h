/* From files or a blob to a finished trace. Any number of loads may run at once. */
#ifndef PARSERS_LOAD_H
#define PARSERS_LOAD_H

#include "parsers/input/input.h"
#include "store/trace.h"

struct load_request {
    const char *path; /* of a file or a folder, or a JSON array of them; NULL to read `blob` */
    struct bytes blob;
    struct interrupt interrupt;
    struct input_meter *meter; /* for the caller to watch; may be NULL */
    const char *symbol_path;   /* folders that hold binaries; may be NULL */
    size_t threads;            /* the caller's included; 0 for as many as there are idle cores */
};

/* The trace, with one reference; or NULL, with an error that names the file and the cause. */
MUST_CHECK struct trace *load_trace(const struct load_request *request, struct error *error);

#endif
