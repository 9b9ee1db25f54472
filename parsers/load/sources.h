/* Reads the files of a load, each as a source, and lists them in the trace_file table. */
#ifndef PARSERS_LOAD_SOURCES_H
#define PARSERS_LOAD_SOURCES_H

#include "parsers/input/input.h"
#include "parsers/load/importer.h"

struct source_request {
    struct bytes name;   /* as the user, the folder or the archive gave it; absent for a blob */
    const char *path;    /* NULL unless it is a file of its own */
    int64_t modified_ns; /* 0 if it is not known */
    /* It was found among others, not asked for. If it cannot be read, it is listed and skipped. */
    bool is_optional;
};

/* Reads a file of any format. If another source is being read, that one holds this one. */
void source_read(struct importer *importer, const struct source_request *request,
                 struct input *input);

/* Reads the file, or each file in the folder. */
void source_read_path(struct importer *importer, const char *path);

/* Reads several as one trace. Each is NUL-terminated. */
void source_read_paths(struct importer *importer, const struct bytes *paths, size_t count);

/* Lists a file of the current source without reading it. */
void source_skip(struct importer *importer, struct bytes name, const char *reason);

/* Fails the load if it has come upon no trace. `what` is the folder or archive, for the message. */
void sources_require_trace(struct importer *importer, const char *what);

#endif
