/* Ftrace events, as the code that gives them meaning sees them. Every event becomes a row of
 * ftrace_event without any code. Making slices or counters of one more kind is a handler:
 *
 *     static void parse_irq_entry(const struct ftrace_event *event) {
 *         int64_t irq = ftrace_int(event, "irq");
 *         ...
 *     }
 *     DEFINE_FTRACE_HANDLER(irq_entry, .events = "irq_handler_entry", .parse = parse_irq_entry);
 *
 * Events and fields have the names that protos/perfetto/ftrace/ gives them. Lines of ftrace text
 * are put in the same form (text_events.c), so one handler serves both.
 */
#ifndef PARSERS_TRACKERS_FTRACE_EVENT_H
#define PARSERS_TRACKERS_FTRACE_EVENT_H

#include "parsers/input/wire.h"
#include "parsers/trackers/ftrace/event_kinds.h"
#include "parsers/trackers/ftrace/handler.h"

/* What a handler made of a message, in whichever members suit it. */
struct ftrace_memo {
    int64_t value;
    string_id texts[2];
    uint32_t id;
    uint8_t form;
};

/* The names of the kernel's functions, which a recorder writes once and then refers to by id. */
struct kernel_symbols {
    string_id (*find)(void *context, uint64_t id); /* NULL_STRING if there is none */
    void *context;
};

struct ftrace_event {
    struct importer *importer;
    struct trace *trace;
    struct machine *machine;
    int64_t ts;
    int64_t tid;  /* of the thread that was running */
    row_id utid;  /* the same thread; not set for `retime` */
    uint32_t cpu; /* less than CPUS_PER_MACHINE */
    const struct ftrace_kind *kind;
    const struct ftrace_handler *handler;
    const void *data;                     /* the handler's, or its row's */
    struct bytes payload;                 /* the event's own message, for repeated fields */
    const struct wire_field *fields;      /* by number, up to kind->field_count */
    const struct kernel_symbols *symbols; /* NULL for text */
    struct ftrace_memo *memo;             /* see `keeps_memo` */
};

/* Zeroed if the event lacks the field, or its kind has none of that name. */
static ALWAYS_INLINE struct wire_field ftrace_field(const struct ftrace_event *event,
                                                    const char *name) {
    uint32_t number = ftrace_kind_field(event->kind, bytes_of(name));
    return number ? event->fields[number] : (struct wire_field){0};
}

static ALWAYS_INLINE bool ftrace_has(const struct ftrace_event *event, const char *name) {
    return ftrace_field(event, name).number;
}

/* These give 0, or empty text, for a field that is absent. */
static ALWAYS_INLINE int64_t ftrace_int(const struct ftrace_event *event, const char *name) {
    return wire_int64(ftrace_field(event, name));
}
static ALWAYS_INLINE uint64_t ftrace_uint(const struct ftrace_event *event, const char *name) {
    return ftrace_field(event, name).value;
}
static ALWAYS_INLINE struct bytes ftrace_text(const struct ftrace_event *event, const char *name) {
    return wire_text(ftrace_field(event, name));
}
static ALWAYS_INLINE string_id ftrace_string(const struct ftrace_event *event, const char *name) {
    return trace_intern(event->trace, ftrace_text(event, name));
}

/* The name of the kernel function that a field refers to; NULL_STRING if the trace lacks it. */
string_id ftrace_symbol(const struct ftrace_event *event, const char *name);

#endif
