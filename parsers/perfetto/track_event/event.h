/* One track event, on its way from the packet to the tables.
 *
 * The reader sees it in file order. It settles what depends on the events before it on the same
 * sequence (names, deltas and incremental counters), and queues the results with the fields that
 * are left. The parser gets both in time order, and finds the track and the args.
 */
#ifndef PARSERS_PERFETTO_TRACK_EVENT_EVENT_H
#define PARSERS_PERFETTO_TRACK_EVENT_EVENT_H

#include "parsers/perfetto/args/arg_writer.h"
#include "parsers/perfetto/track_event/event_fields.h"
#include "parsers/perfetto/track_event/tracks.h"
#include "parsers/trackers/slice_tracker.h"
#include "protos/perfetto/track_event/event.pb.h"

enum {
    MAX_EXTRA_COUNTERS = 8
};

/* What the events of one sequence state have in common. */
struct event_context {
    struct sequence_state *state;
    struct event_importer *importer;
    struct bytes defaults; /* TrackEventDefaults */
    struct wire_field default_track;
    const struct described_track *track; /* that one, once an event has been delivered to it */
    struct sorter_stream *stream;
    uint32_t index;
};

/* One per machine. */
struct event_importer {
    struct machine *machine;
    struct described_tracks *tracks;
    struct arg_writer writer;
    VEC(struct event_context *) contexts;
    sorter_sink sink;
    string_id thread_time_name, instructions_name;
};

/* The last field of each number. Only those whose bit is in `present` are set. */
struct event_fields {
    uint64_t present, repeated;
    struct wire_field by_number[TRACK_EVENT_FIELD_LIMIT + 1];
};

struct counter_reading {
    uint64_t uuid;
    double value;
    double total; /* the writer's sum so far, for a counter that turns out to be incremental */
};

struct event {
    const struct event_context *context;
    struct bytes whole;     /* for the parser, only what was `unsettled` for the reader */
    struct bytes unsettled; /* from the first field that the parser needs to the last */
    int64_t ts;
    enum event_type type;            /* 0 if it has none */
    uint64_t uuid;                   /* of its track */
    bool names_track;                /* that is its own choice, and not the sequence's default */
    struct slice_event slice;        /* the reader sets its name and category */
    int64_t thread_ts, instructions; /* NULL_INT if unknown */
    struct counter_reading reading;  /* of a counter event */
    size_t extra_count;
    struct counter_reading extras[MAX_EXTRA_COUNTERS];
    bool has_totals; /* a counter of those is not described yet */
    struct event_fields fields;

    /* The parser sets the rest. */
    struct described_track *track; /* NULL if it goes on its thread's own track */
    row_id utid, upid;
    row_id writer_utid; /* the thread that wrote it, if it lies on no track of that thread */
    row_id callsite;
    int64_t async_id;
    char async_phase; /* of a legacy async event that keeps it as an arg; else 0 */
    struct wire_field legacy[LEGACY_FIELD_LIMIT]; /* set only if it has a legacy part */
};

static ALWAYS_INLINE void event_decode(struct event *event, struct bytes whole) {
    uint64_t present = 0;
    uint64_t repeated = 0;
    const char *first = NULL;
    const char *last = NULL;
    event->whole = whole;
    while (whole.size) {
        const char *start = whole.data;
        uint8_t tag = (uint8_t)*start;
        struct wire_field field = {tag >> 3};
        /* Most fields are a small number under a small tag. */
        if (!(tag & (0x80 | 7)) && tag && whole.size > 1 && (uint8_t)start[1] < 0x80) {
            field.value = (uint8_t)start[1];
            whole = (struct bytes){start + 2, whole.size - 2};
        } else if (!wire_next(&whole, &field)) {
            break;
        }
        uint32_t number =
            field.number < TRACK_EVENT_FIELD_LIMIT ? field.number : TRACK_EVENT_FIELD_LIMIT;
        repeated |= present & EVENT_BIT(number);
        present |= EVENT_BIT(number);
        event->fields.by_number[number] = field;
        if (EVENT_BIT(number) & ~EVENT_SETTLED_FIELDS) {
            first = first ? first : start;
            last = whole.data;
        }
    }
    event->fields.present = present;
    event->fields.repeated = repeated;
    event->unsettled = (struct bytes){first, first ? (size_t)(last - first) : 0};
}

static ALWAYS_INLINE bool event_has(const struct event *event, uint32_t number) {
    return event->fields.present & EVENT_BIT(number);
}

/* Zeroed if it is absent. */
static ALWAYS_INLINE struct wire_field event_get(const struct event *event, uint32_t number) {
    return event_has(event, number) ? event->fields.by_number[number] : (struct wire_field){0};
}

/* Only in the parser. */
static ALWAYS_INLINE struct wire_field event_legacy(const struct event *event, uint32_t number) {
    return event_has(event, TRACK_EVENT_LEGACY_EVENT) ? event->legacy[number]
                                                      : (struct wire_field){0};
}

/* Sets the name and the category. False if the sequence has not interned the name. */
bool event_find_names(struct event *event);

/* Puts an event in the tables, given what the reader settled. */
void event_parse(struct event *event);

/* Writes the event's args, and sets `slice.args`. `earlier` is as for arg_writer_start. */
void event_write_args(struct event *event, const struct args *earlier);

/* Whether there is anything for event_write_args to do. */
static ALWAYS_INLINE bool event_has_args(const struct event *event) {
    return (event->fields.present & EVENT_ARG_FIELDS) || event->writer_utid != NO_ROW ||
           event->async_id != NULL_INT;
}

/* Events in the terms of Chrome's JSON format, which have a phase in place of a type. Each function
 * is false if the event makes no sense. */

/* Applies a pid or tid that the event gives in place of its writer's. */
bool legacy_override_thread(const struct event *event, int64_t *pid, int64_t *tid);
bool legacy_parse(struct event *event);
void legacy_link_flows(const struct event *event, row_id slice);

/* The steps that legacy events share with the others. event_find_row sets `slice.track`, which the
 * three that follow need. They return the slice, or NO_ROW. */
bool event_find_row(struct event *event, enum track_use use);
row_id event_begin_slice(struct event *event);
row_id event_end_slice(struct event *event);
row_id event_complete_slice(struct event *event, int64_t dur);

#endif
