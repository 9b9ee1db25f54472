/* Makes slices of Flight Recorder's events, with their fields as args. */
#ifndef PARSERS_JFR_EVENTS_H
#define PARSERS_JFR_EVENTS_H

#include "parsers/jfr/stacks.h"
#include "parsers/load/sorter.h"

/* It must stay where it is until the sorter has delivered. */
struct jfr_events {
    struct importer *importer;
    struct sorter_stream *stream;
    sorter_sink sink;
    int64_t pid; /* may be NULL_INT */
    string_id process_name;
    struct buffer payload, key;
    struct args args;
};

/* A thread, from when an event is read until it is delivered. */
struct jfr_thread {
    int64_t pid, tid; /* each may be NULL_INT */
    string_id process_name, name;
};

void jfr_events_init(struct jfr_events *events, struct importer *importer);
void jfr_events_free(struct jfr_events *events);

struct jfr_thread jfr_thread_of(const struct jfr_events *events, struct jfr_chunk *chunk,
                                struct jfr_value thread);
/* Gives the utid, and sets `upid`. Either may be NO_ROW. */
row_id jfr_add_thread(struct machine *machine, const struct jfr_thread *thread, row_id *upid);

void jfr_queue_event(struct jfr_events *events, struct jfr_stacks *stacks, struct jfr_value event);

#endif
