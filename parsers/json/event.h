/* One event of a trace-event JSON file, on its way from a token through the sorter (event_queue.c)
 * to the trackers (event_parser.c, data_events.c). */
#ifndef PARSERS_JSON_EVENT_H
#define PARSERS_JSON_EVENT_H

#include "parsers/json/tokenizer.h"
#include "parsers/load/stats.h"

/* The numbers that an event may have. Times are in nanoseconds. */
enum json_event_field {
    EVENT_DUR, /* a begin gets it from its end */
    /* Of a flow: its id. Of an async event: a number for its id and all that it counts within.
     * Of a thread's begin or end: a number that it shares with the other. */
    EVENT_ID,
    EVENT_THREAD_TS,
    EVENT_THREAD_DUR,
    EVENT_ID_SPACE, /* a number for what a flow's id counts within, besides category and name */
    EVENT_BIND_ID,  /* of a flow that is part of a slice's event */
    EVENT_ID_TEXT,  /* a string_id: the id as written, where it is to be shown */
    EVENT_FIELD_COUNT
};

struct json_event {
    int64_t ts;
    char phase;
    uint16_t flags;
    uint32_t task; /* its place in json_events.tasks */
    string_id name;
    string_id category;
    int64_t fields[EVENT_FIELD_COUNT]; /* NULL_INT if absent */
    struct bytes args; /* the object's text if json_phase_reads_args; else a packed record */
};

/* A pid and tid that events name. Where the file gives text for either, that is its name, and its
 * number is made up. */
struct json_task {
    int64_t pid, tid;
    string_id process_name, thread_name;
    row_id utid, upid, track; /* NO_ROW until an event needs them */
    bool has_slices;
    bool has_complete_events;
    /* The task whose tid is this one's in quotes, or NO_ROW. Older PyTorch puts a slice on the one
     * and its flow on the other. */
    row_id quoted_twin;
    int64_t latest_end, latest_start; /* of the longest X event so far of those that end last */
};

/* What the events of a file share. */
struct json_events {
    struct importer *importer;
    struct json_args packer;
    bool has_system_events; /* so a tid may come to mean another thread */
    VEC(struct json_task) tasks;
    struct map moved_begins; /* by EVENT_ID: the track, or NO_ROW, if it is not the thread's */
    string_id unnamed;
    struct args args;
    struct buffer scratch;
    struct buffer text;
};

/* Whether json_event_parse has a place for the event other than the json_other_event table. */
bool json_event_is_on_timeline(const struct json_event *event);

/* Puts an event in the tables. Events come in time order. */
void json_event_parse(struct json_events *events, const struct json_event *event);

#endif
