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

/* The legacy flows of one category, name and space. */
struct flow_family {
    string_id category, name;
    row_id arg_set;     /* NO_ROW until a link needs it */
    struct map numbers; /* by id */
};

struct legacy_flow {
    row_id last_slice;
    uint32_t family;
};

struct flow_tracker {
    struct map last_slices; /* by flow, for all but the legacy ones */
    struct key_map family_numbers;
    VEC(struct flow_family) families;
    VEC(struct legacy_flow) legacy;
    VEC(flow_list) waiting; /* by track: flows that end at its next slice */
    struct args args;       /* scratch */
};

static void destroy_tracker(void *state) {
    struct flow_tracker *tracker = state;
    map_free(&tracker->last_slices);
    key_map_free(&tracker->family_numbers);
    VEC_FOR_EACH (&tracker->families, family)
        map_free(&family->numbers);
    VEC_FREE(&tracker->families);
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

/* NULL if the flow is of the other kind. */
static struct legacy_flow *legacy_flow_of(struct flow_tracker *tracker, uint64_t flow) {
    uint64_t number = flow - FIRST_LEGACY_FLOW;
    return number < tracker->legacy.count ? &tracker->legacy.items[number] : NULL;
}

row_id flow_last_slice(struct importer *importer, uint64_t flow) {
    const struct legacy_flow *legacy = legacy_flow_of(importer->flows, flow);
    return legacy ? legacy->last_slice : map_get_row(&importer->flows->last_slices, flow);
}

/* NO_ROW forgets the flow. */
static void set_last_slice(struct flow_tracker *tracker, uint64_t flow, row_id slice) {
    struct legacy_flow *legacy = legacy_flow_of(tracker, flow);
    if (legacy)
        legacy->last_slice = slice;
    else if (slice == NO_ROW)
        map_remove(&tracker->last_slices, flow);
    else
        map_put(&tracker->last_slices, flow, slice);
}

static row_id args_of(struct flow_tracker *tracker, struct trace *trace,
                      struct flow_family *family) {
    if (family->arg_set == NO_ROW) {
        args_add_string(&tracker->args, trace_intern_text(trace, "name"), family->name);
        args_add_string(&tracker->args, trace_intern_text(trace, "cat"), family->category);
        family->arg_set = arg_store_commit(&trace->args, &tracker->args);
    }
    return family->arg_set;
}

static void add_flow_link(struct importer *importer, uint64_t flow, row_id slice_out,
                          row_id slice_in) {
    struct flow_tracker *tracker = importer->flows;
    struct flow_table *table = flow_table(importer->trace);
    row_id row = add_link(importer->trace, slice_out, slice_in);
    const struct legacy_flow *legacy = legacy_flow_of(tracker, flow);
    column_set_int(&table->trace_id, row, (int64_t)(legacy ? flow - FIRST_LEGACY_FLOW : flow));
    if (legacy)
        column_set_row(&table->arg_set_id, row,
                       args_of(tracker, importer->trace, &tracker->families.items[legacy->family]));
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
    row_id last = flow_last_slice(importer, flow);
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
    set_last_slice(importer->flows, flow, slice);
}

void flow_step(struct importer *importer, row_id slice, uint64_t flow) {
    if (link_to_last(importer, slice, flow, &stat_flow_step_without_start))
        set_last_slice(importer->flows, flow, slice);
}

void flow_end(struct importer *importer, row_id slice, uint64_t flow, bool close) {
    if (link_to_last(importer, slice, flow, &stat_flow_end_without_start) && close)
        set_last_slice(importer->flows, flow, NO_ROW);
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
    return flow_last_slice(importer, flow) != NO_ROW;
}

uint64_t flow_for_scoped_id(struct importer *importer, uint64_t id, uint64_t space,
                            string_id category, string_id name) {
    struct flow_tracker *tracker = importer->flows;
    uint32_t family =
        key_map_number(&tracker->family_numbers, KEY(space, (uint64_t)category << 32 | name)) - 1;
    if (family == tracker->families.count)
        VEC_PUSH(&tracker->families, (struct flow_family){category, name, NO_ROW});
    bool added;
    struct map_entry *entry = family < tracker->families.count
                                  ? map_insert(&tracker->families.items[family].numbers, id, &added)
                                  : NULL;
    if (entry && added) {
        entry->number = (int64_t)tracker->legacy.count;
        VEC_PUSH(&tracker->legacy, (struct legacy_flow){NO_ROW, family});
    }
    return FIRST_LEGACY_FLOW + (entry ? (uint64_t)entry->number : 0);
}

uint64_t flow_for_legacy_id(struct importer *importer, uint64_t id, string_id category,
                            string_id name) {
    return flow_for_scoped_id(importer, id, 0, category, name);
}
