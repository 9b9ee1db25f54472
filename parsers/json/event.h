/* One event of a Chrome JSON trace, on its way from the file (event_reader.c) through the sorter
 * to the trackers (event_parser.c). */
#ifndef PARSERS_JSON_EVENT_H
#define PARSERS_JSON_EVENT_H

#include "parsers/load/sorter.h"
#include "parsers/load/stats.h"
#include "parsers/trackers/json_args.h"

/* An event's `ph`. */
enum json_phase {
    PHASE_BEGIN = 'B',
    PHASE_END = 'E',
    PHASE_COMPLETE = 'X',
    PHASE_INSTANT = 'i',
    PHASE_OLD_INSTANT = 'I',
    PHASE_MARK = 'R',
    PHASE_COUNTER = 'C',
    PHASE_ASYNC_BEGIN = 'b',
    PHASE_ASYNC_INSTANT = 'n',
    PHASE_ASYNC_END = 'e',
    PHASE_FLOW_BEGIN = 's',
    PHASE_FLOW_STEP = 't',
    PHASE_FLOW_END = 'f',
    PHASE_SAMPLE = 'P',
    PHASE_THREAD_STATE = 'T', /* without a `dur`, a step of the oldest kind of async event */
    PHASE_METADATA = 'M',
};

enum json_event_flag {
    EVENT_HAS_PID = 1 << 0,
    EVENT_HAS_TID = 1 << 1,
    EVENT_LOCAL_ID = 1 << 2,       /* its id counts per process */
    EVENT_BIND_ENCLOSING = 1 << 3, /* a flow ends in the open slice, and not in the next */
    EVENT_FLOW_IN = 1 << 4,
    EVENT_FLOW_OUT = 1 << 5,
    EVENT_PROCESS_SCOPE = 1 << 6, /* of an instant */
    EVENT_GLOBAL_SCOPE = 1 << 7,
};

/* The numbers that an event may have. Times are in nanoseconds. */
enum json_event_field {
    EVENT_DUR,
    EVENT_THREAD_TS,
    EVENT_THREAD_DUR,
    EVENT_ID,      /* of an async event or a flow */
    EVENT_BIND_ID, /* of a flow that is part of a slice's event */
    EVENT_ID_TEXT, /* a string_id: the id as written, where it is to be shown */
    EVENT_FIELD_COUNT
};

struct json_event {
    int64_t ts;
    char phase;
    uint8_t flags;
    uint32_t task; /* its place in json_events.tasks */
    string_id name;
    string_id category;
    int64_t fields[EVENT_FIELD_COUNT]; /* NULL_INT if absent */
    struct bytes args; /* the object's text if json_event_needs_values; else a packed record */
};

/* A pid and tid that events name. Where the file gives text for either, that is its name, and its
 * number is made up. */
struct json_task {
    int64_t pid, tid;
    string_id process_name, thread_name;
    row_id utid, upid, track; /* NO_ROW until an event needs them */
};

/* The state of json_events_component. */
struct json_events {
    struct importer *importer;
    struct sorter_stream *stream;
    sorter_sink sink;
    struct json_args packer;
    struct json_marks digits; /* of the args of the event being read */
    bool has_system_events;   /* so a tid may come to mean another thread */

    VEC(struct json_task) tasks;
    struct map task_numbers; /* from a hash of pid and tid */
    struct map made_up_ids;  /* from a string_id */

    string_id unnamed;
    string_id whole_profile; /* the name of an event that carries all of a V8 profile */
    struct args args;
    struct buffer scratch;
    struct buffer text;
};

extern const struct component json_events_component;
extern const struct stat_def stat_json_tokenizer_failure;

/* Takes one event and queues it. If it leaves a fault in `json` it has done neither. */
void json_event_read(struct json_events *events, struct json *json);

/* Whether the event's args are its data, to be read while loading. */
static inline bool json_event_needs_values(const struct json_event *event) {
    return event->phase == PHASE_COUNTER || event->phase == PHASE_METADATA ||
           (event->phase == PHASE_THREAD_STATE && event->fields[EVENT_DUR] != NULL_INT);
}

/* Whether json_event_parse has a place for the event other than the json_other_event table. */
bool json_event_is_on_timeline(const struct json_event *event);

/* Puts an event in the tables. Events come in time order. */
void json_event_parse(struct json_events *events, const struct json_event *event);

#endif
