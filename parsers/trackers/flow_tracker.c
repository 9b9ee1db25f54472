#include "parsers/trackers/flow_tracker.h"

#include "parsers/load/stats.h"
#include "store/schema/slices.h"

DEFINE_STAT(flow_no_enclosing_slice, STAT_ERROR,
            "Flow events dropped for lying outside any slice.");
DEFINE_STAT(flow_duplicate_id, STAT_INFO,
            "Flows begun with the id of an earlier one, which ends there.");
DEFINE_STAT(flow_step_without_start, STAT_INFO, "Flow steps whose flow had not begun.");
DEFINE_STAT(flow_end_without_start, STAT_INFO, "Flow ends whose flow had not begun.");

/* An end that waits for a slice. By then its id may have begun another flow. */
struct waiting_end {
    uint64_t flow;
    row_id last_slice; /* NO_ROW if the flow had not begun */
};

typedef VEC(struct waiting_end) flow_list;

/* Legacy flows are numbered from here, far from the counters and addresses that serve as other
 * flows' ids. */
#define FIRST_LEGACY_FLOW UINT64_C(0x9000000000000000)

struct flow_tracker {
    struct map last_slices; /* by flow */
    struct key_map legacy_ids;
    struct map legacy_args;     /* by category and name */
    VEC(uint64_t) legacy_names; /* by flow: its category and name */
    VEC(flow_list) waiting;     /* by track: flows that end at its next slice */
    struct args args;           /* scratch */
};

static void destroy_tracker(void *state) {
    struct flow_tracker *tracker = state;
    map_free(&tracker->last_slices);
    key_map_free(&tracker->legacy_ids);
    map_free(&tracker->legacy_args);
    VEC_FREE(&tracker->legacy_names);
    VEC_FOR_EACH (&tracker->waiting, flows)
        VEC_FREE(flows);
    VEC_FREE(&tracker->waiting);
    args_free(&tracker->args);
}

const struct component flow_tracker_component = {sizeof(struct flow_tracker),
                                                 .destroy = destroy_tracker};

static row_id add_link(struct trace *trace, row_id slice_out, row_id slice_in) {
    struct flow_table *table = flow_table(trace);
    row_id row = table_add_row(&table->base);
    column_set_row(&table->slice_out, row, slice_out);
    column_set_row(&table->slice_in, row, slice_in);
    return row;
}

void flow_link(struct importer *importer, row_id slice_out, row_id slice_in) {
    if (slice_out != NO_ROW && slice_in != NO_ROW)
        add_link(importer->trace, slice_out, slice_in);
}

static row_id legacy_arg_set(struct flow_tracker *tracker, struct trace *trace, uint64_t names) {
    row_id set = map_get_row(&tracker->legacy_args, names);
    if (set != NO_ROW)
        return set;
    args_add_string(&tracker->args, trace_intern_text(trace, "name"), (string_id)names);
    args_add_string(&tracker->args, trace_intern_text(trace, "cat"), (string_id)(names >> 32));
    set = arg_store_commit(&trace->args, &tracker->args);
    map_put(&tracker->legacy_args, names, set);
    return set;
}

static void add_flow_link(struct importer *importer, uint64_t flow, row_id slice_out,
                          row_id slice_in) {
    struct flow_tracker *tracker = importer->flows;
    struct flow_table *table = flow_table(importer->trace);
    row_id row = add_link(importer->trace, slice_out, slice_in);
    uint64_t number = flow - FIRST_LEGACY_FLOW;
    bool is_legacy = number < tracker->legacy_names.count;
    column_set_int(&table->trace_id, row, (int64_t)(is_legacy ? number : flow));
    if (is_legacy)
        column_set_row(
            &table->arg_set_id, row,
            legacy_arg_set(tracker, importer->trace, tracker->legacy_names.items[number]));
}

static bool is_in_slice(struct importer *importer, row_id slice) {
    if (slice == NO_ROW)
        stats_count(importer->host, &stat_flow_no_enclosing_slice);
    return slice != NO_ROW;
}

/* Links from whichever of the two slices began first. */
static bool link_to_last(struct importer *importer, row_id slice, uint64_t flow,
                         const struct stat_def *if_unknown) {
    if (!is_in_slice(importer, slice))
        return false;
    row_id last = map_get_row(&importer->flows->last_slices, flow);
    if (last == NO_ROW) {
        stats_count(importer->host, if_unknown);
        return false;
    }
    const struct column *ts = &slice_table(importer->trace)->ts;
    bool backward = column_int(ts, last) > column_int(ts, slice);
    add_flow_link(importer, flow, backward ? slice : last, backward ? last : slice);
    return true;
}

void flow_begin(struct importer *importer, row_id slice, uint64_t flow) {
    if (!is_in_slice(importer, slice))
        return;
    if (flow_is_active(importer, flow))
        stats_count(importer->host, &stat_flow_duplicate_id);
    map_put(&importer->flows->last_slices, flow, slice);
}

void flow_step(struct importer *importer, row_id slice, uint64_t flow) {
    if (link_to_last(importer, slice, flow, &stat_flow_step_without_start))
        map_put(&importer->flows->last_slices, flow, slice);
}

void flow_end(struct importer *importer, row_id slice, uint64_t flow, bool close) {
    if (link_to_last(importer, slice, flow, &stat_flow_end_without_start) && close)
        map_remove(&importer->flows->last_slices, flow);
}

void flow_end_at_next_slice(struct importer *importer, row_id track, uint64_t flow) {
    struct flow_tracker *tracker = importer->flows;
    if (track != NO_ROW && VEC_EXTEND(&tracker->waiting, (size_t)track + 1))
        VEC_PUSH(&tracker->waiting.items[track],
                 (struct waiting_end){flow, flow_last_slice(importer, flow)});
}

void flow_slice_began(struct importer *importer, row_id track, row_id slice) {
    struct flow_tracker *tracker = importer->flows;
    if (LIKELY(track >= tracker->waiting.count))
        return;
    VEC_FOR_EACH (&tracker->waiting.items[track], end) {
        row_id last =
            end->last_slice != NO_ROW ? end->last_slice : flow_last_slice(importer, end->flow);
        if (last == NO_ROW)
            stats_count(importer->host, &stat_flow_end_without_start);
        else
            add_flow_link(importer, end->flow, last, slice);
    }
    tracker->waiting.items[track].count = 0;
}

bool flow_is_active(struct importer *importer, uint64_t flow) {
    return map_find(&importer->flows->last_slices, flow);
}

row_id flow_last_slice(struct importer *importer, uint64_t flow) {
    return map_get_row(&importer->flows->last_slices, flow);
}

uint64_t flow_for_scoped_id(struct importer *importer, uint64_t id, uint64_t space,
                            string_id category, string_id name) {
    struct flow_tracker *tracker = importer->flows;
    uint64_t names = (uint64_t)category << 32 | name;
    uint32_t number = key_map_number(&tracker->legacy_ids, KEY(id, space, names));
    if (number > tracker->legacy_names.count)
        VEC_PUSH(&tracker->legacy_names, names);
    return FIRST_LEGACY_FLOW + number - 1;
}

uint64_t flow_for_legacy_id(struct importer *importer, uint64_t id, string_id category,
                            string_id name) {
    return flow_for_scoped_id(importer, id, 0, category, name);
}
