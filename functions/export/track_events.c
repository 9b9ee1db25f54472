/* Slices with their args and flows, and counters, as track events. A reader sorts events by time
 * and keeps the file's order within one time, so an end only has to precede the track's next begin.
 */
#include "functions/export/export.h"
#include "functions/stacks/sample_window.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/track_event/event.pb.h"
#include "store/schema/tracks.h"

enum {
    MAX_ARG_NESTING = 16 /* the rest of a longer key is one name */
};

struct open_event {
    size_t packet, event;
};

static struct open_event begin_event(struct export *export, row_id track, int64_t ts, int type) {
    int64_t uuid = export_track_uuid(export, track);
    struct open_event open = {export_begin_packet(
        export, column_row(&track_table(export->trace)->machine_id, track), ts)};
    open.event = proto_begin(&export->out, PACKET_TRACK_EVENT);
    proto_number(&export->out, TRACK_EVENT_TYPE, type);
    proto_number(&export->out, TRACK_EVENT_TRACK_UUID, uuid);
    return open;
}

static void end_event(struct export *export, struct open_event open) {
    proto_end(&export->out, open.event);
    proto_end(&export->out, open.packet);
}

static void write_value(struct buffer *out, const struct arg *arg) {
    if (arg->value.type == VALUE_TEXT)
        proto_text(out, DEBUG_ANNOTATION_STRING_VALUE, arg->value.bytes);
    else if (arg->value.type == VALUE_REAL)
        proto_fixed64(out, DEBUG_ANNOTATION_DOUBLE_VALUE, arg_real_payload(arg->value.real));
    else if (arg->type == ARG_BOOL)
        proto_number(out, DEBUG_ANNOTATION_BOOL_VALUE, arg->value.integer);
    else if (arg->type == ARG_POINTER)
        proto_number(out, DEBUG_ANNOTATION_POINTER_VALUE, arg->value.integer);
    else
        proto_number(
            out, arg->type == ARG_UINT ? DEBUG_ANNOTATION_UINT_VALUE : DEBUG_ANNOTATION_INT_VALUE,
            arg->value.integer);
}

/* A reader puts "debug." before each key, and "." between the names of nested annotations. */
static void write_arg(void *context, const struct arg *arg) {
    struct buffer *out = context;
    struct bytes key = arg->key;
    if (arg->value.type == VALUE_NULL)
        return;
    bytes_take_prefix(&key, "debug.");
    size_t starts[MAX_ARG_NESTING];
    size_t depth = 0;
    for (; key.data && depth < MAX_ARG_NESTING; depth++) {
        starts[depth] =
            proto_begin(out, depth ? DEBUG_ANNOTATION_DICT_ENTRIES : TRACK_EVENT_DEBUG_ANNOTATIONS);
        proto_text(out, DEBUG_ANNOTATION_NAME,
                   depth + 1 < MAX_ARG_NESTING ? bytes_take_until(&key, '.') : key);
    }
    write_value(out, arg);
    while (depth--)
        proto_end(out, starts[depth]);
}

static bool has_slice(const struct export *export, row_id slice) {
    const struct slice_table *slices = slice_table(export->trace);
    return slice < slices->base.row_count &&
           export_overlaps(export, column_int(&slices->ts, slice), column_int(&slices->dur, slice));
}

/* A reader links two slices in the order that they began, so a flow the other way cannot be
 * written. */
static bool has_flow(const struct export *export, row_id flow) {
    const struct slice_table *slices = slice_table(export->trace);
    row_id from = column_row(&flow_table(export->trace)->slice_out, flow);
    row_id to = column_row(&flow_table(export->trace)->slice_in, flow);
    int64_t leaves = column_int(&slices->ts, from);
    int64_t enters = column_int(&slices->ts, to);
    return has_slice(export, from) && has_slice(export, to) &&
           (enters > leaves || (enters == leaves && to > from));
}

static void write_flows(struct export *export, row_id slice, struct column *side, uint32_t field) {
    struct row_span flows = rows_with(&flow_table(export->trace)->base, side, slice, NULL);
    for (size_t i = 0; i < flows.count; i++)
        if (has_flow(export, flows.rows[i]))
            proto_fixed64(&export->out, field, (uint64_t)flows.rows[i] + 1);
}

static void begin_slice(struct export *export, row_id slice, row_id track) {
    const struct slice_table *slices = slice_table(export->trace);
    struct open_event event =
        begin_event(export, track, column_int(&slices->ts, slice), EVENT_TYPE_BEGIN);
    proto_text(&export->out, TRACK_EVENT_CATEGORIES, column_text(&slices->category, slice));
    proto_text(&export->out, TRACK_EVENT_NAME, column_text(&slices->name, slice));
    arg_store_visit(&export->trace->args, column_row(&slices->arg_set_id, slice),
                    &(struct arg_visitor){write_arg, &export->out});
    write_flows(export, slice, &flow_table(export->trace)->slice_out, TRACK_EVENT_FLOW_IDS);
    write_flows(export, slice, &flow_table(export->trace)->slice_in,
                TRACK_EVENT_TERMINATING_FLOW_IDS);
    end_event(export, event);
}

/* Ends the track's open slices that are at least `depth` deep. */
static void end_slices(struct export *export, row_id track, row_list *open, int64_t depth) {
    const struct slice_table *slices = slice_table(export->trace);
    while (open->count && column_int(&slices->depth, *VEC_LAST(open)) >= depth) {
        row_id slice = open->items[--open->count];
        int64_t dur = column_int(&slices->dur, slice);
        if (dur >= 0)
            end_event(export, begin_event(export, track,
                                          saturating_add(column_int(&slices->ts, slice), dur),
                                          EVENT_TYPE_END));
    }
}

void export_slices(struct export *export) {
    const struct slice_table *slices = slice_table(export->trace);
    row_id track_count = track_table(export->trace)->base.row_count;
    row_list *open = mem_zalloc(track_count, sizeof *open);
    if (!open)
        return;
    for (row_id slice = 0; slice < slices->base.row_count && export_running(export); slice++) {
        row_id track = column_row_below(&slices->track_id, slice, track_count);
        if (track == NO_ROW || !has_slice(export, slice))
            continue;
        end_slices(export, track, &open[track], column_int(&slices->depth, slice));
        begin_slice(export, slice, track);
        VEC_PUSH(&open[track], slice);
    }
    for (row_id track = 0; track < track_count; track++) {
        end_slices(export, track, &open[track], NULL_INT);
        VEC_FREE(&open[track]);
    }
    mem_free(open);
}

static void write_counter(struct export *export, row_id row) {
    const struct counter_table *counters = counter_table(export->trace);
    if (export_kernel_counter(export, row))
        return;
    struct open_event event = begin_event(export, column_row(&counters->track_id, row),
                                          column_int(&counters->ts, row), EVENT_TYPE_COUNTER);
    proto_fixed64(&export->out, TRACK_EVENT_DOUBLE_COUNTER_VALUE,
                  arg_real_payload(column_real(&counters->value, row)));
    end_event(export, event);
}

/* A track's last value before the window holds at its start. */
void export_counters(struct export *export) {
    const struct counter_table *counters = counter_table(export->trace);
    row_id track_count = track_table(export->trace)->base.row_count;
    struct row_map holding = {0};
    for (row_id row = 0; row < counters->base.row_count && export_running(export); row++) {
        row_id track = column_row_below(&counters->track_id, row, track_count);
        int64_t ts = column_int(&counters->ts, row);
        if (track != NO_ROW && ts < export->start &&
            ts >= column_int(&counters->ts, row_map_get(&holding, track)))
            row_map_remember(&holding, track, row);
    }
    for (row_id row = 0; row < counters->base.row_count && export_running(export); row++) {
        row_id track = column_row_below(&counters->track_id, row, track_count);
        int64_t ts = column_int(&counters->ts, row);
        if (track != NO_ROW &&
            (ts < export->start ? row_map_get(&holding, track) == row : ts < export->end))
            write_counter(export, row);
    }
    row_map_free(&holding);
}
