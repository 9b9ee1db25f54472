/* Each track has a stack of the slices that enclose the time of its last event. A slice of known
 * duration stays there until an event falls after its end. */
#include "parsers/trackers/slice_tracker.h"

#include "parsers/trackers/flow_tracker.h"

enum {
    MAX_DEPTH = 512
};

DEFINE_STAT(misplaced_end_event, STAT_DATA_LOSS,
            "Slices cut short because the slice around them ended first.");
DEFINE_STAT(slice_negative_duration, STAT_ERROR, "Slices dropped for a negative duration.");
DEFINE_STAT(slice_max_depth_exceeded, STAT_ERROR, "Slices dropped for lying more than 512 deep.",
            .advice = "Look for code that begins a slice and never ends it.");
DEFINE_STAT(slice_drop_overlapping_complete_event, STAT_ERROR,
            "Slices dropped for straddling the end of another on their track.",
            .advice = "Put slices that overlap without nesting on separate tracks.");

struct stacked_slice {
    int64_t ts;
    int64_t end; /* once it is not open */
    row_id row;
    string_id category, name;
    bool open;
    struct args args; /* stored when it leaves the stack; the memory stays for the next slice */
};

struct slice_stack {
    VEC(struct stacked_slice) slots; /* the first `depth` are in use */
    uint32_t depth;
    uint32_t closed; /* how many of those are not open */
    bool unnestable;
    int64_t begin_count, last_begin_ts; /* on an unnestable track */
};

struct slice_tracker {
    struct trace *trace;
    struct slice_table *table;
    VEC(struct slice_stack) stacks; /* by track */
    struct map translations;
    struct args details; /* scratch */
};

static ALWAYS_INLINE void pop(struct slice_tracker *tracker, struct slice_stack *stack) {
    struct stacked_slice *top = &stack->slots.items[--stack->depth];
    stack->closed -= !top->open;
    if (!args_empty(&top->args))
        column_set_row(&tracker->table->arg_set_id, top->row,
                       arg_store_commit(&tracker->trace->args, &top->args));
}

static void init_tracker(void *state, struct machine *machine) {
    struct slice_tracker *tracker = state;
    tracker->trace = machine->trace;
    tracker->table = slice_table(machine->trace);
}

static void finish_tracker(void *state) {
    struct slice_tracker *tracker = state;
    VEC_FOR_EACH (&tracker->stacks, stack)
        while (stack->depth)
            pop(tracker, stack);
}

static void destroy_tracker(void *state) {
    struct slice_tracker *tracker = state;
    VEC_FOR_EACH (&tracker->stacks, stack) {
        VEC_FOR_EACH (&stack->slots, slot)
            args_free(&slot->args);
        VEC_FREE(&stack->slots);
    }
    VEC_FREE(&tracker->stacks);
    map_free(&tracker->translations);
    args_free(&tracker->details);
}

const struct component slice_tracker_component = {
    sizeof(struct slice_tracker), .init = init_tracker, .at[PHASE_CLOSE] = finish_tracker,
    .destroy = destroy_tracker};

static ALWAYS_INLINE struct slice_stack *stack_of(struct slice_tracker *tracker, row_id track) {
    return track != NO_ROW && VEC_EXTEND(&tracker->stacks, (size_t)track + 1)
               ? &tracker->stacks.items[track]
               : NULL;
}

static ALWAYS_INLINE string_id name_of(const struct slice_tracker *tracker,
                                       const struct slice_event *event) {
    return (string_id)map_get(&tracker->translations, event->name, event->name);
}

static ALWAYS_INLINE void close_slice(struct slice_tracker *tracker, struct slice_stack *stack,
                                      struct stacked_slice *slice, int64_t end) {
    stack->closed += slice->open;
    slice->open = false;
    slice->end = end;
    column_set_int(&tracker->table->dur, slice->row, saturating_sub(end, slice->ts));
}

/* Pops what is over when an event of duration `dur` comes at `ts`. False if the event would then
 * straddle the end of a slice. */
static bool pop_finished(struct importer *importer, struct slice_stack *stack, int64_t ts,
                         int64_t dur) {
    struct slice_tracker *tracker = importer->slices;
    bool open_inside = false;
    for (uint32_t at = stack->depth; stack->closed && at-- > 0;) {
        const struct stacked_slice *slice = &stack->slots.items[at];
        if (slice->open) {
            open_inside = true;
            continue;
        }
        /* Instants at one time nest in each other. */
        bool touches = slice->end == ts && !open_inside && (slice->ts != ts || dur != 0);
        if (slice->end >= ts && !touches) {
            if (!open_inside && dur != OPEN_DURATION && saturating_add(ts, dur) > slice->end)
                return false;
            continue;
        }
        if (open_inside)
            stats_count(importer->host, &stat_misplaced_end_event);
        while (stack->depth > at) {
            struct stacked_slice *top = &stack->slots.items[stack->depth - 1];
            if (open_inside && top != slice)
                close_slice(tracker, stack, top, slice->end);
            pop(tracker, stack);
        }
        open_inside = false;
    }
    return true;
}

static row_id drop(const struct slice_event *event) {
    if (event->args)
        args_clear(event->args);
    return NO_ROW;
}

static ALWAYS_INLINE void take_args(struct stacked_slice *slice, const struct slice_event *event) {
    if (event->args && !args_empty(event->args)) {
        args_append(&slice->args, event->args);
        args_clear(event->args);
    }
}

void slice_log_overlap(struct importer *importer, const struct stat_def *stat, row_id track,
                       int64_t ts) {
    struct trace *trace = importer->trace;
    const struct slice_stack *stack = stack_of(importer->slices, track);
    if (!stack || !stack->depth)
        return;
    const struct stacked_slice *other = &stack->slots.items[stack->depth - 1];
    struct args *details = &importer->slices->details;
    args_add_int(details, trace_intern_text(trace, "overlap_start"), ts);
    args_add_int(details, trace_intern_text(trace, "overlap_end"), other->end);
    args_add_string(details, trace_intern_text(trace, "conflicting_slice_name"), other->name);
    args_add_int(details, trace_intern_text(trace, "conflicting_slice_ts"), other->ts);
    args_add_int(details, trace_intern_text(trace, "conflicting_slice_dur"),
                 saturating_sub(other->end, other->ts));
    stats_log(importer->host, stat, ts, details);
}

static void log_too_deep(struct importer *importer, const struct slice_stack *stack,
                         const struct slice_event *event) {
    struct args *details = &importer->slices->details;
    args_add_string(details, trace_intern_text(importer->trace, "parent_slice_name"),
                    stack->slots.items[stack->depth - 1].name);
    args_add_string(details, trace_intern_text(importer->trace, "current_slice_name"), event->name);
    stats_log(importer->host, &stat_slice_max_depth_exceeded, event->ts, details);
}

static ALWAYS_INLINE bool make_room(struct importer *importer, struct slice_stack *stack,
                                    const struct slice_event *event, int64_t dur) {
    int64_t ts = event->ts;
    if (stack->unnestable) {
        stack->begin_count++;
        stack->last_begin_ts = ts;
        if (stack->depth)
            return false;
    }
    if (stack->closed && !pop_finished(importer, stack, ts, dur)) {
        slice_log_overlap(importer, &stat_slice_drop_overlapping_complete_event, event->track, ts);
        return false;
    }
    if (UNLIKELY(stack->depth >= MAX_DEPTH)) {
        log_too_deep(importer, stack, event);
        return false;
    }
    return VEC_EXTEND(&stack->slots, stack->depth + 1);
}

static ALWAYS_INLINE row_id push(struct importer *importer, const struct slice_event *event,
                                 int64_t dur) {
    struct slice_tracker *tracker = importer->slices;
    struct slice_stack *stack = stack_of(tracker, event->track);
    if (!stack || !make_room(importer, stack, event, dur))
        return drop(event);
    struct slice_table *table = tracker->table;
    struct stacked_slice *slice = &stack->slots.items[stack->depth];
    row_id row = table_add_row(&table->base);
    column_set_int(&table->ts, row, event->ts);
    column_set_int(&table->dur, row, dur);
    column_set_int(&table->track_id, row, event->track);
    column_set_string(&table->category, row, event->category);
    slice->name = name_of(tracker, event);
    column_set_string(&table->name, row, slice->name);
    column_set_int(&table->depth, row, stack->depth);
    if (stack->depth)
        column_set_int(&table->parent_id, row, slice[-1].row);
    slice->ts = event->ts;
    slice->end = saturating_add(event->ts, dur);
    slice->row = row;
    slice->category = event->category;
    slice->open = dur == OPEN_DURATION;
    stack->closed += !slice->open;
    stack->depth++;
    if (slice->open)
        take_args(slice, event);
    else if (event->args)
        column_set_row(&table->arg_set_id, row,
                       arg_store_commit(&tracker->trace->args, event->args));
    flow_slice_began(importer, event->track, row);
    return row;
}

row_id slice_begin(struct importer *importer, const struct slice_event *event) {
    return push(importer, event, OPEN_DURATION);
}

row_id slice_complete(struct importer *importer, const struct slice_event *event, int64_t dur) {
    if (LIKELY(dur >= 0))
        return push(importer, event, dur);
    stats_log(importer->host, &stat_slice_negative_duration, event->ts, &importer->slices->details);
    return drop(event);
}

static ALWAYS_INLINE struct stacked_slice *matching_open_slice(const struct slice_tracker *tracker,
                                                               const struct slice_stack *stack,
                                                               const struct slice_event *event) {
    string_id name = name_of(tracker, event);
    for (uint32_t at = stack ? stack->depth : 0; at-- > 0;) {
        struct stacked_slice *slice = &stack->slots.items[at];
        if (slice->open && (!event->category || event->category == slice->category) &&
            (!name || !slice->name || name == slice->name))
            return slice;
    }
    return NULL;
}

row_id slice_end(struct importer *importer, const struct slice_event *event) {
    struct slice_tracker *tracker = importer->slices;
    struct slice_stack *stack = stack_of(tracker, event->track);
    if (!stack)
        return drop(event);
    if (stack->closed)
        pop_finished(importer, stack, event->ts, OPEN_DURATION);
    struct stacked_slice *slice = matching_open_slice(tracker, stack, event);
    if (!slice)
        return drop(event);
    close_slice(tracker, stack, slice, event->ts);
    take_args(slice, event);
    if (stack->unnestable) {
        args_add_int(&slice->args,
                     trace_intern_text(tracker->trace, "legacy_unnestable_begin_count"),
                     stack->begin_count);
        args_add_int(&slice->args,
                     trace_intern_text(tracker->trace, "legacy_unnestable_last_begin_ts"),
                     stack->last_begin_ts);
    }
    if (slice == &stack->slots.items[stack->depth - 1])
        pop(tracker, stack);
    return slice->row;
}

row_id slice_add_args(struct importer *importer, const struct slice_event *event) {
    struct stacked_slice *slice =
        matching_open_slice(importer->slices, stack_of(importer->slices, event->track), event);
    if (!slice)
        return drop(event);
    take_args(slice, event);
    return slice->row;
}

const struct args *slice_open_args(struct importer *importer, const struct slice_event *event) {
    const struct stacked_slice *slice =
        matching_open_slice(importer->slices, stack_of(importer->slices, event->track), event);
    return slice ? &slice->args : NULL;
}

void slice_translate_name(struct importer *importer, string_id from, string_id to) {
    map_put(&importer->slices->translations, from, to);
}

bool slice_fits(struct importer *importer, row_id track, int64_t ts, int64_t dur) {
    struct slice_stack *stack = stack_of(importer->slices, track);
    return !stack || pop_finished(importer, stack, ts, dur);
}

row_id slice_innermost(struct importer *importer, row_id track) {
    const struct slice_stack *stack = stack_of(importer->slices, track);
    return stack && stack->depth ? stack->slots.items[stack->depth - 1].row : NO_ROW;
}

row_id slice_enclosing(struct importer *importer, row_id track, int64_t ts) {
    const struct slice_stack *stack = stack_of(importer->slices, track);
    for (uint32_t at = stack ? stack->depth : 0; at-- > 0;)
        if (stack->slots.items[at].open || stack->slots.items[at].end >= ts)
            return stack->slots.items[at].row;
    return NO_ROW;
}

row_id slice_begun_at(struct importer *importer, row_id track, int64_t ts) {
    const struct slice_stack *stack = stack_of(importer->slices, track);
    row_id found = NO_ROW;
    for (uint32_t at = stack ? stack->depth : 0; at-- > 0 && stack->slots.items[at].ts == ts;)
        found = stack->slots.items[at].row;
    return found;
}

void slice_forbid_nesting(struct importer *importer, row_id track) {
    struct slice_stack *stack = stack_of(importer->slices, track);
    if (stack)
        stack->unnestable = true;
}
