#include "parsers/trackers/counter_tracker.h"

#include "store/schema/tasks.h"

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
    VEC_FOR_EACH (&unsettled->values, value)
        column_set_row(&counter_table(trace)->track_id, value->row,
                       unsettled->tracks.items[value->track].track);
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
    struct counter_table *table = counter_table(importer->trace);
    row_id row = table_add_row(&table->base);
    column_set_int(&table->ts, row, ts);
    column_set_row(&table->track_id, row, track);
    column_set_real(&table->value, row, value);
    return row;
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
