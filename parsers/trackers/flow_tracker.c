#include "parsers/trackers/flow_tracker.h"

#include "base/hash.h"
#include "parsers/load/stats.h"
#include "store/schema/slices.h"

DEFINE_STAT(flow_no_enclosing_slice, STAT_ERROR,
            "Flow events dropped for lying outside any slice.");
DEFINE_STAT(flow_duplicate_id, STAT_ERROR, "Flows begun with an id that was in use.");
DEFINE_STAT(flow_step_without_start, STAT_INFO, "Flow steps whose flow had not begun.");
DEFINE_STAT(flow_end_without_start, STAT_INFO, "Flow ends whose flow had not begun.");

typedef VEC(uint64_t) flow_list;

struct legacy_flow {
    string_id category, name;
};

struct flow_tracker {
    struct map last_slices; /* by flow */
    struct map legacy_ids;
    VEC(struct legacy_flow) legacy; /* by flow */
    VEC(flow_list) waiting;         /* by track: flows that end at its next slice */
    struct args args;               /* scratch */
};

static void destroy_tracker(void *state) {
    struct flow_tracker *tracker = state;
    map_free(&tracker->last_slices);
    map_free(&tracker->legacy_ids);
    VEC_FREE(&tracker->legacy);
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

static void add_flow_link(struct importer *importer, uint64_t flow, row_id slice_out,
                          row_id slice_in) {
    struct flow_tracker *tracker = importer->flows;
    struct trace *trace = importer->trace;
    row_id row = add_link(trace, slice_out, slice_in);
    column_set_int(&flow_table(trace)->trace_id, row, (int64_t)flow);
    if (flow < tracker->legacy.count) {
        args_add_string(&tracker->args, trace_intern_text(trace, "name"),
                        tracker->legacy.items[flow].name);
        args_add_string(&tracker->args, trace_intern_text(trace, "cat"),
                        tracker->legacy.items[flow].category);
        column_set_row(&flow_table(trace)->arg_set_id, row,
                       arg_store_commit(&trace->args, &tracker->args));
    }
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
    else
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
        VEC_PUSH(&tracker->waiting.items[track], flow);
}

void flow_slice_began(struct importer *importer, row_id track, row_id slice) {
    struct flow_tracker *tracker = importer->flows;
    if (LIKELY(track >= tracker->waiting.count))
        return;
    VEC_FOR_EACH (&tracker->waiting.items[track], flow) {
        row_id last = map_get_row(&tracker->last_slices, *flow);
        if (last == NO_ROW)
            stats_count(importer->host, &stat_flow_end_without_start);
        else
            add_flow_link(importer, *flow, last, slice);
    }
    tracker->waiting.items[track].count = 0;
}

bool flow_is_active(struct importer *importer, uint64_t flow) {
    return map_find(&importer->flows->last_slices, flow);
}

uint64_t flow_for_legacy_id(struct importer *importer, uint64_t id, string_id category,
                            string_id name) {
    struct flow_tracker *tracker = importer->flows;
    bool added;
    struct map_entry *entry =
        map_insert(&tracker->legacy_ids, hash_pair(id, (uint64_t)category << 32 | name), &added);
    if (!entry)
        return 0;
    if (added) {
        entry->number = (int64_t)tracker->legacy.count;
        VEC_PUSH(&tracker->legacy, (struct legacy_flow){category, name});
    }
    return (uint64_t)entry->number;
}
