#include "parsers/perfetto/track_event/event_queue.h"

/* Readings are a byte of these, and then [thread time], [instructions], [value], extra values.
 * A value is its counter's uuid and a real, and with PART_TOTALS its total too. */
enum {
    PART_THREAD_TS = 1,
    PART_INSTRUCTIONS = 2,
    PART_TOTALS = 4,
    PART_EXTRAS_SHIFT = 3,
};

#define COUNTER_ADVICE "Write a descriptor for each counter, and again after clearing the state."
DEFINE_STAT(track_event_counter_invalid_track_uuid, STAT_ERROR,
            "Track events dropped because their track is not a known counter.",
            .advice = COUNTER_ADVICE);
DEFINE_STAT(track_event_extra_counter_invalid_track, STAT_ERROR,
            "Extra counter values dropped because their track is not a known counter.",
            .advice = COUNTER_ADVICE);

static ALWAYS_INLINE char *put_reading(char *at, const struct counter_reading *reading,
                                       bool with_total) {
    at = copy_past(varint_write(at, reading->uuid), &reading->value, sizeof reading->value);
    return with_total ? copy_past(at, &reading->total, sizeof reading->total) : at;
}

size_t event_write_readings(const struct event *event, char readings[MAX_READINGS_SIZE]) {
    char *at = readings;
    *at++ = (char)((event->thread_ts != NULL_INT ? PART_THREAD_TS : 0) |
                   (event->instructions != NULL_INT ? PART_INSTRUCTIONS : 0) |
                   (event->has_totals ? PART_TOTALS : 0) | event->extra_count << PART_EXTRAS_SHIFT);
    if (event->thread_ts != NULL_INT)
        at = varint_write(at, (uint64_t)event->thread_ts);
    if (event->instructions != NULL_INT)
        at = varint_write(at, (uint64_t)event->instructions);
    if (event->type == EVENT_TYPE_COUNTER)
        at = put_reading(at, &event->reading, event->has_totals);
    for (size_t i = 0; i < event->extra_count; i++)
        at = put_reading(at, &event->extras[i], event->has_totals);
    return (size_t)(at - readings);
}

static ALWAYS_INLINE double take_real(const char **at) {
    double real;
    memcpy(&real, *at, sizeof real);
    *at += sizeof real;
    return real;
}

/* Applies the counter's descriptor, which holds for the whole trace wherever it is in the file. */
static ALWAYS_INLINE bool take_reading(const struct event_importer *importer, const char **at,
                                       unsigned parts, struct counter_reading *reading,
                                       const struct stat_def *if_unknown) {
    reading->uuid = varint_take(at);
    reading->value = take_real(at);
    reading->total = parts & PART_TOTALS ? take_real(at) : reading->value;
    const struct described_track *track = tracks_find(importer->tracks, reading->uuid);
    if (UNLIKELY(!track || track->about.events != TRACK_OF_COUNTERS)) {
        log_track_fault(importer->machine, if_unknown, reading->uuid);
        return false;
    }
    if (track->about.counter.incremental)
        reading->value = reading->total;
    if (track->about.counter.multiplier > 0)
        reading->value *= (double)track->about.counter.multiplier;
    return true;
}

/* False if the event is of a counter that has no descriptor. */
static bool take_readings(struct event *event, const char **at) {
    const struct event_importer *importer = event->context->importer;
    unsigned parts = (uint8_t) * (*at)++;
    if (parts & PART_THREAD_TS)
        event->thread_ts = (int64_t)varint_take(at);
    if (parts & PART_INSTRUCTIONS)
        event->instructions = (int64_t)varint_take(at);
    if (event->type == EVENT_TYPE_COUNTER &&
        !take_reading(importer, at, parts, &event->reading,
                      &stat_track_event_counter_invalid_track_uuid))
        return false;
    for (size_t left = parts >> PART_EXTRAS_SHIFT; left; left--)
        event->extra_count += take_reading(importer, at, parts, &event->extras[event->extra_count],
                                           &stat_track_event_extra_counter_invalid_track);
    return true;
}

static enum event_type type_in(uint32_t head) {
    return (enum event_type)((uint8_t)head >> HEAD_TYPE_SHIFT);
}

static __attribute__((noinline)) void deliver_any(struct event_context *context, uint32_t head,
                                                  uint64_t uuid, const struct slice_event *slice,
                                                  struct bytes rest) {
    struct event event; /* not zeroed: it is large, and only the fields that are present are read */
    event.context = context;
    event.ts = slice->ts;
    event.type = type_in(head);
    event.uuid = uuid;
    event.names_track = head & HEAD_TRACK;
    event.slice = *slice;
    event.thread_ts = event.instructions = NULL_INT;
    event.extra_count = 0;
    const char *at = rest.data;
    if ((head & HEAD_READINGS) && !take_readings(&event, &at))
        return;
    event_decode(&event, bytes_after(rest, (size_t)(at - rest.data)));
    if (UNLIKELY(head & HEAD_UNNAMED) && !event_find_names(&event))
        stats_count(context->state->machine, &stat_track_event_parser_errors);
    event_parse(&event);
    if (uuid && !event.names_track)
        context->track = event.track;
}

/* The row for an event that has nothing but its names, if earlier ones have settled all else. */
static ALWAYS_INLINE row_id settled_row(const struct event_context *context, uint32_t head,
                                        uint64_t uuid) {
    const struct described_track *track = !(head & HEAD_TRACK) ? context->track
                                          : uuid ? tracks_find(context->importer->tracks, uuid)
                                                 : NULL;
    /* Off its own thread's tracks, an event keeps its writer as an arg. */
    return track && (track->utid != NO_ROW || !context->state->incremental->has_thread) ? track->row
                                                                                        : NO_ROW;
}

void event_deliver(void *importer, int64_t ts, struct bytes queued) {
    const char *at = queued.data;
    uint32_t head;
    memcpy(&head, at, sizeof head);
    at += sizeof head;
    const struct event_importer *events = importer;
    struct event_context *context = events->contexts.items[head >> HEAD_CONTEXT_SHIFT];
    struct slice_event slice = {ts, NO_ROW};
    uint64_t uuid = context->default_track.value;
    if (head & HEAD_NAMES) {
        memcpy(&slice.category, at, sizeof slice.category);
        memcpy(&slice.name, at + sizeof slice.category, sizeof slice.name);
        at += sizeof slice.category + sizeof slice.name;
    }
    if (head & HEAD_TRACK) {
        memcpy(&uuid, at, sizeof uuid);
        at += sizeof uuid;
    }
    struct bytes rest = {at, (size_t)(queued.data + queued.size - at)};
    enum event_type type = type_in(head);
    row_id row = !rest.size && type && type <= EVENT_TYPE_INSTANT ? settled_row(context, head, uuid)
                                                                  : NO_ROW;
    if (row == NO_ROW) {
        deliver_any(context, head, uuid, &slice, rest);
        return;
    }
    slice.track = row;
    if (type == EVENT_TYPE_BEGIN)
        slice_begin(events->machine->importer, &slice);
    else if (type == EVENT_TYPE_END)
        slice_end(events->machine->importer, &(struct slice_event){ts, row});
    else
        slice_complete(events->machine->importer, &slice, 0);
}
