/* Takes an ftrace bundle apart, as far as that needs nothing but its bytes. Any thread may. */
#ifndef PARSERS_PERFETTO_FTRACE_BUNDLE_DIGEST_H
#define PARSERS_PERFETTO_FTRACE_BUNDLE_DIGEST_H

#include "base/buffer.h"
#include "parsers/input/wire.h"
#include "parsers/trackers/ftrace/sched_events.h"
#include "protos/perfetto/ftrace/bundle.pb.h"

struct recorded_message {
    uint32_t number; /* of its kind */
    uint32_t tid;
    uint32_t offset, size; /* in the bundle; an offset of 0 means that there is no message */
    uint32_t hash;
    bool has_tid;
};

/* The name of a compact event is still its place in the bundle's intern table. */
struct recorded_event {
    int64_t time; /* NULL_INT if it has none */
    union {
        struct recorded_message message;
        struct compact_switch compact_switch;
        struct compact_waking compact_waking;
    };
};

/* A CPU has a stream for each, since each is in time order by itself. */
enum event_form {
    FORM_MESSAGE,
    FORM_SWITCH,
    FORM_WAKING,
    FORM_COUNT
};

struct bundle_digest {
    struct wire_field fields[BUNDLE_FIELD_LIMIT]; /* but for the events */
    bool is_whole, compact_is_sound;
    size_t counts[FORM_COUNT];
    struct recorded_event events[]; /* form by form */
};

/* Appends a struct bundle_digest, which points into the bundle. */
void digest_bundle(struct bytes bundle, struct buffer *to);

#endif
