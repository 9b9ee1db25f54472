/* Behind _graph_scan! and _graph_aggregating_scan!: values flow along a graph's edges, and a query
 * of the caller's turns what arrives at some nodes into those nodes' own values.
 *
 * Every row of the result is sent to its node's successors. Arrivals wait in batches, and the query
 * reads one batch at a time as $table. A plain scan's batch is whatever the previous one sent. An
 * aggregating scan batches nodes by their longest path to a sink, longest first, so that all of a
 * node's arrivals are there when its turn comes. */
#include "functions/graph/graph_input.h"

#define SCAN_VALUE(COLUMN, name) COLUMN(name, ANY, "One of the scan's columns.")
#define SCAN_VALUES(COLUMN, a, b, c, d) \
    SCAN_VALUE(COLUMN, a) SCAN_VALUE(COLUMN, b) SCAN_VALUE(COLUMN, c) SCAN_VALUE(COLUMN, d)
#define SCAN_COLUMNS(COLUMN)            \
    COLUMN(id, INT, "A node.")          \
    SCAN_VALUES(COLUMN, c0, c1, c2, c3) \
    SCAN_VALUES(COLUMN, c4, c5, c6, c7) \
    SCAN_VALUES(COLUMN, c8, c9, c10, c11)

#define BATCH_POINTER_TYPE "perfetto_ext.graph_scan"
#define BATCH_PLACEHOLDER "$table"

enum {
    EDGES_ARGUMENT,
    SEEDS_ARGUMENT,
    COLUMNS_ARGUMENT,
    QUERY_ARGUMENT,
    AGGREGATING_ARGUMENT
};

struct arrival {
    row_id node;
    row_id row;  /* of the result: where its values are */
    row_id next; /* in the batch; 0 after the last */
};

/* Positions in `arrivals`, whose entry 0 is unused. */
struct batch {
    row_id first, last;
};

struct scan {
    struct graph_input input;
    struct table *result;
    size_t width; /* the id and the values */
    sqlite3_stmt *query;
    VEC(struct arrival) arrivals;
    VEC(struct batch) batches; /* by height; a plain scan has one */
    row_id *heights;           /* by node; NULL in a plain scan */
    struct batch current;
};

static void run_batch(struct table_call *call) {
    const struct scan *scan = sqlite3_value_pointer(call->arguments[0], BATCH_POINTER_TYPE);
    for (row_id at = scan ? scan->current.first : 0; at; at = scan->arrivals.items[at].next) {
        const struct arrival *arrival = &scan->arrivals.items[at];
        row_id row = table_add_row(call->result);
        column_set_int(&call->result->columns[0], row, graph_input_id(&scan->input, arrival->node));
        for (size_t i = 1; i < scan->width; i++)
            column_set_value(&call->result->columns[i], row,
                             column_value(&scan->result->columns[i], arrival->row));
    }
}

static bool prepare_query(struct scan *scan, struct table_call *call) {
    struct buffer batch = {0};
    buffer_append_text(&batch, "(SELECT id");
    scan->width = 1;
    for (struct bytes names = host_read_text(call->arguments[COLUMNS_ARGUMENT]); names.data;) {
        struct bytes name = bytes_take_until(&names, ',');
        buffer_printf(&batch, ", c%zu AS %.*s", scan->width++ - 1, BYTES_FORMAT(name));
    }
    buffer_append_text(&batch, " FROM _graph_scan_batch(:scan))");

    struct buffer sql = {0};
    buffer_append_text(&sql, "SELECT * FROM ");
    struct bytes rest = host_read_text(call->arguments[QUERY_ARGUMENT]);
    for (size_t at; (at = bytes_find(rest, BATCH_PLACEHOLDER)) != NOT_FOUND;) {
        buffer_append(&sql, bytes_first(rest, at));
        buffer_append(&sql, buffer_bytes(&batch));
        rest = bytes_after(rest, at + strlen(BATCH_PLACEHOLDER));
    }
    buffer_append(&sql, rest);
    if (scan->width > scan->result->def->column_count)
        error_set(call->error, "at most %zu columns can be scanned",
                  scan->result->def->column_count - 1);
    else
        scan->query = host_prepare(call->host->db, buffer_bytes(&sql), call->error);
    buffer_free(&batch);
    buffer_free(&sql);
    if (!scan->query)
        return false;
    if ((size_t)sqlite3_column_count(scan->query) != scan->width)
        return error_set(call->error,
                         "the query must give id and the %zu scanned columns, in order",
                         scan->width - 1);
    sqlite3_bind_pointer(scan->query, sqlite3_bind_parameter_index(scan->query, ":scan"), scan,
                         BATCH_POINTER_TYPE, NULL);
    return true;
}

/* Sets each reachable node's height, from the sinks up. `waiting` counts the edges into a node
 * that have yet to be passed, and `sorted` receives the nodes in topological order. */
static bool measure_heights(struct scan *scan, const struct tree *reached, row_id *waiting,
                            row_id *sorted) {
    const struct graph *graph = &scan->input.graph;
    for (row_id at = 0; at < reached->count; at++) {
        row_id node = reached->order[at];
        for (row_id edge = graph->first[node]; edge < graph->first[node + 1]; edge++)
            waiting[graph->targets[edge]]++;
    }
    row_id count = 0;
    for (row_id at = 0; at < reached->count; at++)
        if (!waiting[reached->order[at]])
            sorted[count++] = reached->order[at];
    for (row_id at = 0; at < count; at++)
        for (row_id edge = graph->first[sorted[at]]; edge < graph->first[sorted[at] + 1]; edge++)
            if (!--waiting[graph->targets[edge]])
                sorted[count++] = graph->targets[edge];
    if (count < reached->count)
        return error_set(scan->input.call->error, "the graph has a cycle");
    while (count-- > 0) {
        row_id node = sorted[count];
        for (row_id edge = graph->first[node]; edge < graph->first[node + 1]; edge++)
            scan->heights[node] =
                (row_id)max_size(scan->heights[node], scan->heights[graph->targets[edge]] + 1);
        if (!VEC_EXTEND(&scan->batches, (size_t)scan->heights[node] + 1))
            return false;
    }
    return true;
}

static bool plan_aggregation(struct scan *scan, const row_list *seeds) {
    const struct graph *graph = &scan->input.graph;
    struct tree reached = {0};
    row_id *waiting = mem_zalloc(graph->node_count, sizeof *waiting);
    row_id *sorted = mem_alloc(graph->node_count, sizeof *sorted);
    scan->heights = mem_zalloc(graph->node_count, sizeof *scan->heights);
    bool ok = waiting && sorted && scan->heights &&
              graph_breadth_first(graph, seeds, &reached, &scan->input.pace) &&
              measure_heights(scan, &reached, waiting, sorted);
    tree_free(&reached);
    mem_free(waiting);
    mem_free(sorted);
    return ok;
}

/* Sends the newest row of the result along its node's edges. */
static bool send(struct scan *scan, row_id node) {
    const struct graph *graph = &scan->input.graph;
    if (node >= graph->node_count)
        return true;
    for (row_id edge = graph->first[node]; edge < graph->first[node + 1]; edge++) {
        row_id target = graph->targets[edge];
        row_id at = (row_id)scan->arrivals.count;
        if (at == NO_ROW ||
            !VEC_PUSH(&scan->arrivals, (struct arrival){target, scan->result->row_count - 1}))
            return error_set_memory(scan->input.call->error);
        struct batch *batch = &scan->batches.items[scan->heights ? scan->heights[target] : 0];
        *(batch->first ? &scan->arrivals.items[batch->last].next : &batch->first) = at;
        batch->last = at;
    }
    return true;
}

static bool sow(struct scan *scan, const struct table *seeds, const row_list *nodes) {
    for (row_id seed = 0; seed < seeds->row_count; seed++) {
        row_id row = table_add_row(scan->result);
        column_set_int(&scan->result->columns[0], row,
                       graph_input_id(&scan->input, nodes->items[seed]));
        for (size_t i = 1; i < min_size(scan->width, seeds->def->column_count); i++)
            column_set_value(&scan->result->columns[i], row,
                             column_value(&seeds->columns[i], seed));
        if (!send(scan, nodes->items[seed]))
            return false;
    }
    return true;
}

static bool step(struct scan *scan, struct batch *batch) {
    scan->current = *batch;
    *batch = (struct batch){0};
    int status;
    while ((status = sqlite3_step(scan->query)) == SQLITE_ROW) {
        row_id node;
        if (!graph_input_node(&scan->input, host_read_column(scan->query, 0), &node))
            return false;
        row_id row = table_add_row(scan->result);
        column_set_int(&scan->result->columns[0], row, graph_input_id(&scan->input, node));
        for (size_t i = 1; i < scan->width; i++)
            column_set_value(&scan->result->columns[i], row, host_read_column(scan->query, (int)i));
        if (!send(scan, node))
            return false;
    }
    bool ok = host_check(scan->input.call->host->db, status, scan->input.call->error);
    sqlite3_reset(scan->query);
    return ok;
}

static bool begin(struct scan *scan, struct table_call *call) {
    struct table *edges = table_call_rows(call, EDGES_ARGUMENT, GRAPH_EDGE_COLUMNS);
    struct table *seeds = edges ? table_call_rows(call, SEEDS_ARGUMENT, "id") : NULL;
    row_list nodes = {0};
    bool ok = seeds && seeds->row_count && graph_input_edges(&scan->input, edges, NULL) &&
              graph_input_nodes(&scan->input, seeds, &nodes) &&
              graph_input_build(&scan->input, NULL) && prepare_query(scan, call) &&
              VEC_EXTEND(&scan->arrivals, 1) && VEC_EXTEND(&scan->batches, 1);
    VEC_FOR_EACH (&nodes, node)
        if (ok && *node == NO_ROW)
            ok = error_set(call->error, "a starting row's id is NULL");
    if (ok && sqlite3_value_int(call->arguments[AGGREGATING_ARGUMENT]))
        ok = plan_aggregation(scan, &nodes);
    ok = ok && sow(scan, seeds, &nodes);
    VEC_FREE(&nodes);
    table_release(edges);
    table_release(seeds);
    return ok;
}

static void run_scan(struct table_call *call) {
    struct scan scan = {.result = call->result};
    graph_input_init(&scan.input, call);
    bool ok = begin(&scan, call);
    for (size_t height = scan.batches.count; ok && height-- > 0;)
        while (ok && scan.batches.items[height].first)
            ok = step(&scan, &scan.batches.items[height]);
    sqlite3_finalize(scan.query);
    VEC_FREE(&scan.arrivals);
    VEC_FREE(&scan.batches);
    mem_free(scan.heights);
    graph_input_free(&scan.input);
}

DEFINE_TABLE_FUNCTION(_graph_scan_batch,
                      .table = TABLE_DEF(_graph_scan_batch, SCAN_COLUMNS,
                                         "The values that have just arrived at some nodes."),
                      .parameters = {{"scan", "ANY", "The scan in progress."}}, .usual_rows = 1,
                      .run = run_batch);

DEFINE_TABLE_FUNCTION(_graph_scan_rows,
                      .table = TABLE_DEF(_graph_scan_rows, SCAN_COLUMNS,
                                         "Values carried along the edges of a graph."),
                      .parameters = {{"edges", "ANY", "Rows of source and destination."},
                                     {"seeds", "ANY", "Rows of a node and its values."},
                                     {"columns", "STRING", "The values' names, between commas."},
                                     {"query", "STRING", "A subquery that reads $table."},
                                     {"aggregating", "BOOL", "Visit each node only once."}},
                      .run = run_scan);
