#include "parsers/perfetto/gpu/correlation.h"

#include "parsers/input/wire.h"
#include "parsers/perfetto/track_event/extension.h"
#include "parsers/trackers/flow_tracker.h"
#include "protos/perfetto/track_event/event.pb.h"
#include "protos/perfetto/track_event/sdk_args.pb.h"

/* Each stage with an id is linked to each slice that waits for it, so both lists are bounded. */
enum {
    MAX_SLICES_PER_ID = 256
};

DEFINE_STAT(gpu_correlation_id_overused, STAT_INFO,
            "Flows of GPU render stages left out, because 256 others have the same event id.",
            .advice = "Have the driver give each render stage an id of its own.");

/* Slices in the order added. Nodes are counted from 1, so that a zeroed list is empty. */
struct slice_list {
    uint32_t first, last, count, left_out;
};

struct slice_node {
    row_id slice;
    uint32_t next;
};

struct gpu_event {
    struct slice_list stages;
    struct slice_list waiting_stages;
    row_id submitter, waiter; /* the latest on the host, or NO_ROW */
};

struct correlations {
    struct map events;  /* by id */
    struct arena arena; /* holds them */
    VEC(struct slice_node) nodes;
};

static void destroy_correlations(void *state) {
    struct correlations *correlations = state;
    map_free(&correlations->events);
    arena_free(&correlations->arena);
    VEC_FREE(&correlations->nodes);
}

static const struct component correlations_component = {sizeof(struct correlations),
                                                        .destroy = destroy_correlations};

/* NULL if memory runs out. */
static struct gpu_event *get_event(struct correlations *state, uint64_t id) {
    if (!state)
        return NULL;
    struct gpu_event *event = map_get_pointer(&state->events, id);
    if (!event && (event = arena_alloc(&state->arena, sizeof *event))) {
        event->submitter = event->waiter = NO_ROW;
        map_put_pointer(&state->events, id, event);
    }
    return event;
}

static void list_add(struct correlations *state, struct slice_list *list, row_id slice) {
    list->left_out += list->count == MAX_SLICES_PER_ID;
    if (list->left_out || !VEC_PUSH(&state->nodes, (struct slice_node){slice}))
        return;
    uint32_t node = (uint32_t)state->nodes.count;
    if (list->count++)
        state->nodes.items[list->last - 1].next = node;
    else
        list->first = node;
    list->last = node;
}

enum direction {
    TO_EACH,
    FROM_EACH
};

static void link_each(struct machine *machine, const struct correlations *state, row_id slice,
                      enum direction direction, struct slice_list list) {
    if (list.left_out)
        stats_add(machine, &stat_gpu_correlation_id_overused, NULL_INT, list.left_out);
    for (uint32_t node = list.first; node; node = state->nodes.items[node - 1].next) {
        row_id other = state->nodes.items[node - 1].slice;
        flow_link(machine->importer, direction == TO_EACH ? slice : other,
                  direction == TO_EACH ? other : slice);
    }
}

void gpu_correlate_stage(struct machine *machine, uint64_t event_id, row_id slice) {
    struct correlations *state = source_component(machine, &correlations_component);
    struct gpu_event *event = get_event(state, event_id);
    if (!event)
        return;
    list_add(state, &event->stages, slice);
    if (event->submitter != NO_ROW)
        flow_link(machine->importer, event->submitter, slice);
    if (event->waiter != NO_ROW)
        flow_link(machine->importer, slice, event->waiter);
    link_each(machine, state, slice, TO_EACH, event->waiting_stages);
}

void gpu_correlate_waiting_stage(struct machine *machine, uint64_t event_id, row_id slice) {
    struct correlations *state = source_component(machine, &correlations_component);
    struct gpu_event *event = get_event(state, event_id);
    if (!event)
        return;
    link_each(machine, state, slice, FROM_EACH, event->stages);
    list_add(state, &event->waiting_stages, slice);
}

static void correlate_host_call(struct machine *machine, row_id slice, struct bytes message) {
    struct correlations *state = source_component(machine, &correlations_component);
    struct gpu_event *event;
    uint64_t id;
    for (struct wire_numbers ids = {message, GPU_CORRELATION_RENDER_STAGE_SUBMISSION_EVENT_IDS};
         wire_next_number(&ids, &id) && (event = get_event(state, id));) {
        event->submitter = slice;
        link_each(machine, state, slice, TO_EACH, event->stages);
    }
    for (struct wire_numbers ids = {message, GPU_CORRELATION_RENDER_STAGE_WAIT_EVENT_IDS};
         wire_next_number(&ids, &id) && (event = get_event(state, id));) {
        event->waiter = slice;
        link_each(machine, state, slice, FROM_EACH, event->stages);
    }
}

DEFINE_EVENT_EXTENSION(gpu_correlation, .field = TRACK_EVENT_GPU_CORRELATION,
                       .on_slice = correlate_host_call);
