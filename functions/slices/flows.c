/* directly_connected_flow, following_flow and preceding_flow: the flows that can be reached from a
 * slice.
 *
 *     SELECT slice_in FROM following_flow(42);
 *
 * Each is a breadth-first search over lists of every slice's flows, built once per trace.
 */
#include "functions/slices/relatives.h"
#include "store/schema/slices.h"

enum direction {
    BACKWARD,
    FORWARD,
    DIRECTIONS
};

/* The flows that lead from each slice, as linked lists in order of id. */
struct flow_lists {
    struct map first[DIRECTIONS]; /* by slice */
    row_id *next[DIRECTIONS];     /* by flow */
};

struct visit {
    row_id slice;
    unsigned directions; /* a bit for each in which to follow flows */
    bool with_relatives;
};

struct search {
    struct table_call *call;
    const struct flow_table *flows;
    const struct flow_lists *lists;
    VEC(struct visit) queue;
    struct map seen;
    row_list relatives;
    struct pace pace;
};

#define REACHED_COLUMNS(COLUMN)                                                              \
    COLUMN(id, ID, "The order in which the flow was reached; not its id in the flow table.") \
    COLUMN(slice_out, INT, "The slice that the flow leaves.")                                \
    COLUMN(slice_in, INT, "The slice that it enters.")                                       \
    COLUMN(trace_id, INT, "Its id in the trace.")                                            \
    COLUMN(arg_set_id, ARG_SET, "Its args.")
TABLE_STRUCT(reached, REACHED_COLUMNS);

static row_id flow_target(const struct flow_table *flows, row_id flow, bool forward) {
    return column_row(forward ? &flows->slice_in : &flows->slice_out, flow);
}

static void destroy_lists(void *product) {
    struct flow_lists *lists = product;
    for (int direction = BACKWARD; lists && direction < DIRECTIONS; direction++) {
        map_free(&lists->first[direction]);
        mem_free(lists->next[direction]);
    }
    mem_free(lists);
}

static void *build_lists(struct trace *trace, void *context, struct error *error) {
    (void)context;
    const struct flow_table *flows = flow_table(trace);
    unsigned failures = mem_failures();
    struct flow_lists *lists = mem_zalloc(1, sizeof *lists);
    for (int direction = BACKWARD; lists && direction < DIRECTIONS; direction++) {
        row_id *next = lists->next[direction] = mem_alloc(flows->base.row_count, sizeof *next);
        for (row_id flow = flows->base.row_count; next && flow-- > 0;) {
            row_id from = flow_target(flows, flow, direction != FORWARD);
            next[flow] = map_get_row(&lists->first[direction], from);
            map_put(&lists->first[direction], from, flow);
        }
    }
    if (error_check_memory(error, failures))
        return lists;
    destroy_lists(lists);
    return NULL;
}

static void enqueue(struct search *search, struct visit visit) {
    bool added = false;
    if (pace_step(&search->pace) && visit.slice != NO_ROW &&
        map_insert(&search->seen, visit.slice, &added) && added)
        VEC_PUSH(&search->queue, visit);
}

/* Going forward, a slice's work includes what is nested in it; going back, what encloses it. */
static bool visit_relatives(struct search *search, struct visit visit) {
    struct table_call *call = search->call;
    search->relatives.count = 0;
    if (visit.directions == 1U << BACKWARD)
        slice_add_ancestors(call->trace, visit.slice, &search->relatives);
    else if (!slice_add_descendants(call->trace, visit.slice, &search->relatives, call->error))
        return false;
    VEC_FOR_EACH (&search->relatives, relative)
        enqueue(search, (struct visit){*relative, visit.directions, false});
    return true;
}

static void follow(struct search *search, row_id slice, int direction, bool with_relatives) {
    struct reached_table *reached = (struct reached_table *)search->call->result;
    const struct flow_table *flows = search->flows;
    for (row_id flow = map_get_row(&search->lists->first[direction], slice); flow != NO_ROW;
         flow = search->lists->next[direction][flow]) {
        row_id row = table_add_row(&reached->base);
        column_set_int(&reached->slice_out, row, column_int(&flows->slice_out, flow));
        column_set_int(&reached->slice_in, row, column_int(&flows->slice_in, flow));
        column_set_int(&reached->trace_id, row, column_int(&flows->trace_id, flow));
        column_set_int(&reached->arg_set_id, row, column_int(&flows->arg_set_id, flow));
        enqueue(search, (struct visit){flow_target(flows, flow, direction == FORWARD),
                                       1U << direction, with_relatives});
    }
}

static void search_flows(struct table_call *call, unsigned directions, bool with_relatives) {
    static const struct trace_lazy_result lists = {&lists, build_lists, destroy_lists};
    struct search search = {call, flow_table(call->trace),
                            trace_lazy_result(call->trace, &lists, call->error),
                            .pace = {&call->host->interrupt, call->error}};
    if (search.lists)
        enqueue(&search, (struct visit){slice_argument(call), directions, with_relatives});
    for (size_t i = 0; i < search.queue.count && !call->error->code; i++) {
        struct visit visit = search.queue.items[i];
        if (visit.with_relatives && !visit_relatives(&search, visit))
            break;
        for (int direction = BACKWARD; direction < DIRECTIONS; direction++)
            if (visit.directions & 1U << direction)
                follow(&search, visit.slice, direction, with_relatives);
    }
    VEC_FREE(&search.queue);
    VEC_FREE(&search.relatives);
    map_free(&search.seen);
}

static void search_connected(struct table_call *call) {
    search_flows(call, 1U << BACKWARD | 1U << FORWARD, false);
}

static void search_following(struct table_call *call) {
    search_flows(call, 1U << FORWARD, true);
}

static void search_preceding(struct table_call *call) {
    search_flows(call, 1U << BACKWARD, true);
}

#define DEFINE_FLOW_SEARCH(name, search, description)                                   \
    DEFINE_TABLE_FUNCTION(name, .table = TABLE_DEF(name, REACHED_COLUMNS, description), \
                          .parameters = {{"slice_id", "LONG", "Where to start."}},      \
                          .needs_trace = true, .usual_rows = 4, .run = (search))

DEFINE_FLOW_SEARCH(directly_connected_flow, search_connected,
                   "The chains of flows that lead into a slice and out of it.");
DEFINE_FLOW_SEARCH(following_flow, search_following,
                   "The flows that lead on from a slice, and from those nested in each slice "
                   "reached.");
DEFINE_FLOW_SEARCH(preceding_flow, search_preceding,
                   "The flows that lead to a slice, and to those that enclose each slice reached.");
