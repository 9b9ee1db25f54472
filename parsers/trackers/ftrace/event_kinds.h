/* The kinds of ftrace event that a load has met: their names, their fields and their handlers.
 */
#ifndef PARSERS_TRACKERS_FTRACE_EVENT_KINDS_H
#define PARSERS_TRACKERS_FTRACE_EVENT_KINDS_H

#include "parsers/input/descriptors.h"
#include "parsers/load/importer.h"
#include "parsers/trackers/ftrace/event_args.h"
#include "protos/perfetto/ftrace/event.pb.h"

enum {
    /* The highest field number in an event. Fields beyond it are left out. */
    FTRACE_MAX_FIELDS = 127
};

/* FTRACE_UNUSED for a kind that no arg can hold, such as a message. */
enum ftrace_field_type ftrace_field_type_of(uint64_t field_kind);

/* A handler that takes a kind of event, and the data to pass to it. */
struct ftrace_binding {
    const struct ftrace_handler *handler;
    const void *data;
};

struct ftrace_kind {
    struct bytes name;
    string_id name_id;
    uint32_t number;  /* its field in an FtraceEvent */
    uint32_t decoder; /* of its message, for args_add_deferred */
    uint32_t field_count;
    uint32_t symbol_field; /* the number of its FTRACE_SYMBOL field, or 0 */
    bool retimed;          /* some handler has a `retime` */
    VEC(struct ftrace_binding) bindings;
    struct ftrace_field fields[]; /* field n is at n - 1 */
};

/* The kinds of protos/perfetto/ftrace/event.proto, each made when it is first asked for. */
struct ftrace_kinds {
    struct trace *trace;
    const struct descriptor *events;
    struct ftrace_kind *by_number[FTRACE_FIELD_LIMIT];
    VEC(struct ftrace_kind *) all; /* those that the trace describes too */
};

/* NULL if memory runs out. They last as long as the load. */
MUST_CHECK struct ftrace_kinds *ftrace_kinds_of(struct importer *importer);

struct ftrace_kind *ftrace_look_for_kind(struct ftrace_kinds *kinds, uint32_t number);

/* The kind with that number or name. NULL if there is none, or memory runs out. */
static ALWAYS_INLINE struct ftrace_kind *ftrace_kind_by_number(struct ftrace_kinds *kinds,
                                                               uint32_t number) {
    struct ftrace_kind *kind = number < FTRACE_FIELD_LIMIT ? kinds->by_number[number] : NULL;
    return LIKELY(kind) ? kind : ftrace_look_for_kind(kinds, number);
}
struct ftrace_kind *ftrace_kind_by_name(struct ftrace_kinds *kinds, struct bytes name);

/* A kind that the trace itself describes, or NULL. The names of its fields must last as long as the
 * load. It has no handlers. */
MUST_CHECK struct ftrace_kind *ftrace_kind_create(struct ftrace_kinds *kinds, struct bytes name,
                                                  const struct ftrace_field *fields,
                                                  uint32_t field_count);

/* The number of the field with that name, or 0. */
static ALWAYS_INLINE uint32_t ftrace_kind_field(const struct ftrace_kind *kind, struct bytes name) {
    for (uint32_t i = 0; i < kind->field_count; i++)
        if (bytes_equal(name, kind->fields[i].name))
            return i + 1;
    return 0;
}

#endif
