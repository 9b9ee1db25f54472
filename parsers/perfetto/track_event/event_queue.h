/* The form in which a track event waits in the sorter:
 *
 *     head, [category, name], [track uuid], [readings], its unsettled fields
 *
 * Most begins and ends are no more than the first two, and go straight to the slice tracker. */
#ifndef PARSERS_PERFETTO_TRACK_EVENT_EVENT_QUEUE_H
#define PARSERS_PERFETTO_TRACK_EVENT_EVENT_QUEUE_H

#include "parsers/perfetto/track_event/event.h"

enum {
    MAX_EVENT_CONTEXTS = 1 << 24,
    /* A byte, two clocks, and three numbers for each counter. */
    MAX_READINGS_SIZE = 1 + (2 + 3 * (1 + MAX_EXTRA_COUNTERS)) * VARINT_MAX_SIZE,
};

/* A head is these, an enum event_type, and the index of the context. */
enum {
    HEAD_NAMES = 1,
    HEAD_TRACK = 2,
    HEAD_READINGS = 4,
    HEAD_UNNAMED = 8, /* it has all of its fields, for the parser to look for its name again */
    HEAD_TYPE_SHIFT = 4,
    HEAD_CONTEXT_SHIFT = 8,
};

/* Writes the event's thread clocks and counter values, and returns their size. */
size_t event_write_readings(const struct event *event, char readings[MAX_READINGS_SIZE]);

static ALWAYS_INLINE void event_enqueue(const struct event *event, bool is_named) {
    const struct event_context *context = event->context;
    string_id names[] = {event->slice.category, event->slice.name};
    bool has_names = names[0] | names[1];
    char readings[MAX_READINGS_SIZE];
    size_t readings_size = event->type == EVENT_TYPE_COUNTER || event->extra_count ||
                                   event->thread_ts != NULL_INT || event->instructions != NULL_INT
                               ? event_write_readings(event, readings)
                               : 0;
    struct bytes fields = is_named ? event->unsettled : event->whole;
    uint32_t head = (has_names ? HEAD_NAMES : 0) | (event->names_track ? HEAD_TRACK : 0) |
                    (readings_size ? HEAD_READINGS : 0) | (is_named ? 0 : HEAD_UNNAMED) |
                    event->type << HEAD_TYPE_SHIFT | context->index << HEAD_CONTEXT_SHIFT;
    size_t size = sizeof head + has_names * sizeof names + event->names_track * sizeof event->uuid +
                  readings_size + fields.size;
    char *at = sorter_reserve(context->stream, context->importer->sink, event->ts, 0, size);
    if (UNLIKELY(!at))
        return;
    memcpy(at, &head, sizeof head);
    at += sizeof head;
    if (has_names)
        memcpy(at, names, sizeof names);
    at += has_names * sizeof names;
    if (event->names_track)
        memcpy(at, &event->uuid, sizeof event->uuid);
    at += event->names_track * sizeof event->uuid;
    if (readings_size)
        memcpy(at, readings, readings_size);
    if (fields.size)
        memcpy(at + readings_size, fields.data, fields.size);
}

/* The sorter's handler. `importer` is the struct event_importer. */
void event_deliver(void *importer, int64_t ts, struct bytes queued);

#endif
