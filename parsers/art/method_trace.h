/* ART's method traces, which Debug.startMethodTracing and `am profile` write: every call and
 * return, or those that sampling infers. Each layout lists methods, threads and settings, before or
 * after the events, so events are queued by number and named when they are delivered. */
#ifndef PARSERS_ART_METHOD_TRACE_H
#define PARSERS_ART_METHOD_TRACE_H

#include "parsers/load/importer.h"

#define ART_MAGIC "SLOW"

enum {
    ART_HEADER_SIZE = 32,
    ART_STREAMING = 0xf0, /* in the version */
    ART_FIRST_VERSION_WITH_BLOCKS = 4,
    ART_ACTION_BITS = 3, /* 0 for a call; otherwise it returns or throws */
};

struct method_trace;

struct method_event {
    uint64_t method;
    int64_t thread_ts; /* may be NULL_INT */
    uint32_t tid;
    uint32_t is_call;
};

/* NULL if memory runs out. It lasts as long as the load. */
MUST_CHECK struct method_trace *method_trace_of(struct importer *importer);

/* `line` is the class, the name, the signature, and perhaps the file and the line, between tabs. */
void method_trace_add_method(struct method_trace *trace, uint64_t id, struct bytes line);
/* The same with the id in front, in hex. */
void method_trace_add_listed_method(struct method_trace *trace, struct bytes line);
void method_trace_add_thread(struct method_trace *trace, uint32_t tid, struct bytes name);

/* A line of the text that has the sections *version, *threads and *methods. False after its *end.
 */
bool method_trace_read_text_line(struct method_trace *trace, struct bytes line);

void method_trace_queue(struct method_trace *trace, int64_t ts, const struct method_event *event);

#endif
