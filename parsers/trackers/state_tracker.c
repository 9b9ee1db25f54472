#include "parsers/trackers/state_tracker.h"

#include "store/schema/track_events.h"

struct current_state {
    row_id row;
    string_id value;  /* NULL_STRING if the track is in no state */
    struct args args; /* stored when the state is left */
};

struct state_tracker {
    struct trace *trace;
    struct map positions; /* by track */
    VEC(struct current_state) states;
};

static void store_args(struct trace *trace, struct current_state *state) {
    if (state->value)
        column_set_row(&state_table(trace)->arg_set_id, state->row,
                       arg_store_commit(&trace->args, &state->args));
}

static void init_tracker(void *state, struct machine *machine) {
    ((struct state_tracker *)state)->trace = machine->trace;
}

static void finish_tracker(void *state) {
    struct state_tracker *tracker = state;
    VEC_FOR_EACH (&tracker->states, current)
        store_args(tracker->trace, current);
}

static void destroy_tracker(void *state) {
    struct state_tracker *tracker = state;
    VEC_FOR_EACH (&tracker->states, current)
        args_free(&current->args);
    VEC_FREE(&tracker->states);
    map_free(&tracker->positions);
}

static const struct component state_component = {sizeof(struct state_tracker), .init = init_tracker,
                                                 .at[PHASE_CLOSE] = finish_tracker,
                                                 .destroy = destroy_tracker};

static struct current_state *state_of(struct importer *importer, row_id track) {
    struct state_tracker *tracker = load_component(importer, &state_component);
    if (!tracker || track == NO_ROW)
        return NULL;
    size_t position = (size_t)map_get(&tracker->positions, track, (int64_t)tracker->states.count);
    return VEC_EXTEND(&tracker->states, position + 1) &&
                   map_put(&tracker->positions, track, (int64_t)position)
               ? &tracker->states.items[position]
               : NULL;
}

static void change_state(struct trace *trace, struct current_state *state,
                         const struct slice_event *event) {
    struct state_table *table = state_table(trace);
    if (state->value)
        column_set_int(&table->dur, state->row,
                       saturating_sub(event->ts, column_int(&table->ts, state->row)));
    store_args(trace, state);
    state->value = event->name;
    if (!event->name)
        return;
    state->row = table_add_row(&table->base);
    column_set_int(&table->ts, state->row, event->ts);
    column_set_int(&table->dur, state->row, OPEN_DURATION);
    column_set_row(&table->track_id, state->row, event->track);
    column_set_string(&table->category, state->row, event->category);
    column_set_string(&table->value, state->row, event->name);
}

void state_enter(struct importer *importer, const struct slice_event *event) {
    struct current_state *state = state_of(importer, event->track);
    if (state && state->value != event->name)
        change_state(importer->trace, state, event);
    if (!event->args)
        return;
    if (state && state->value)
        args_append(&state->args, event->args);
    args_clear(event->args);
}
