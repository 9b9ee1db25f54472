#include "parsers/trackers/counter_tracker.h"

#include "base/backlog.h"
#include "store/schema/tasks.h"

struct queued_value {
    int64_t ts;
    double value;
    row_id row, track;
};

static void write_values(void *context, const void *items, size_t size) {
    struct counter_table *table = context;
    const struct queued_value *at = items;
    for (const struct queued_value *end = at + size / sizeof *at; at < end; at++) {
        column_set_int(&table->ts, at->row, at->ts);
        column_set_row(&table->track_id, at->row, at->track);
        column_set_real(&table->value, at->row, at->value);
    }
}

static void init_queue(void *queue, struct machine *host) {
    *(struct backlog *)queue =
        (struct backlog){host->importer->pool, write_values, counter_table(host->trace)};
}

static void catch_up(void *queue) {
    backlog_catch_up(queue);
}

static void destroy_queue(void *queue) {
    backlog_free(queue);
}

/* Other trackers may add values as they close, so it is emptied in the last phase. */
static struct backlog *queue_of(struct importer *importer) {
    static const struct component component = {sizeof(struct backlog), init_queue,
                                               .at[PHASE_SUMMARY] = catch_up,
                                               .destroy = destroy_queue};
    return load_component(importer, &component);
}

/* For the loading thread to change, until the next value is pushed. */
static struct counter_table *written_table(struct importer *importer) {
    struct backlog *queue = queue_of(importer);
    if (queue)
        backlog_catch_up(queue);
    return counter_table(importer->trace);
}

/* Values whose track is not settled until the load ends. */
struct unsettled_track {
    struct track_spec on_thread;
    const struct track_kind *process_kind;
    row_id track;
};

struct unsettled_value {
    row_id row;
    uint32_t track; /* its position in `tracks` */
};

struct unsettled {
    struct machine *machine;
    VEC(struct unsettled_track) tracks;
    struct key_map positions;
    VEC(struct unsettled_value) values;
};

static void init_unsettled(void *state, struct machine *machine) {
    ((struct unsettled *)state)->machine = machine;
}

static void settle(void *state) {
    struct unsettled *unsettled = state;
    struct trace *trace = unsettled->machine->trace;
    VEC_FOR_EACH (&unsettled->tracks, pending) {
        struct track_spec spec = pending->on_thread;
        row_id upid = column_row(&thread_table(trace)->upid, (row_id)spec.dimensions[0]);
        if (upid != NO_ROW) {
            spec.kind = pending->process_kind;
            spec.dimensions[0] = upid;
        }
        pending->track = track_get(unsettled->machine, &spec);
    }
    struct counter_table *table = written_table(unsettled->machine->importer);
    VEC_FOR_EACH (&unsettled->values, value)
        column_set_row(&table->track_id, value->row, unsettled->tracks.items[value->track].track);
}

static void destroy_unsettled(void *state) {
    struct unsettled *unsettled = state;
    VEC_FREE(&unsettled->tracks);
    VEC_FREE(&unsettled->values);
    key_map_free(&unsettled->positions);
}

static const struct component unsettled_component = {
    sizeof(struct unsettled), .init = init_unsettled, .at[PHASE_CLOSE] = settle,
    .destroy = destroy_unsettled};

row_id counter_push(struct importer *importer, int64_t ts, row_id track, double value) {
    struct backlog *queue = queue_of(importer);
    struct queued_value *room = queue ? backlog_add(queue, sizeof *room) : NULL;
    if (UNLIKELY(!room))
        return NO_ROW;
    *room = (struct queued_value){ts, value, table_add_row(&counter_table(importer->trace)->base),
                                  track};
    return room->row;
}

void counter_correct(struct importer *importer, row_id row, double value) {
    column_set_real(&written_table(importer)->value, row, value);
}

row_id counter_push_for_process(struct machine *machine, int64_t ts,
                                const struct track_spec *on_thread,
                                const struct track_kind *process_kind, double value) {
    struct unsettled *unsettled = machine_component(machine, &unsettled_component);
    if (!unsettled)
        return NO_ROW;
    struct bytes key = track_spec_key(on_thread);
    row_id position = key_map_get_row(&unsettled->positions, key);
    if (position == NO_ROW) {
        position = (row_id)unsettled->tracks.count;
        if (!VEC_PUSH(&unsettled->tracks,
                      (struct unsettled_track){*on_thread, process_kind, NO_ROW}))
            return NO_ROW;
        VEC_LAST(&unsettled->tracks)->on_thread.source = NULL; /* it would not last */
        key_map_put(&unsettled->positions, key, position);
    }
    row_id row = counter_push(machine->importer, ts, NO_ROW, value);
    VEC_PUSH(&unsettled->values, (struct unsettled_value){row, position});
    return row;
}
