/* The leaks that recur across a fleet of traces, from a table of (trace, path, size):
 *
 *     SELECT * FROM heap_leak_clusters('fleet');
 *     SELECT * FROM heap_leak_cluster_members('fleet') WHERE cluster_id = 1;
 */
#include "base/sort.h"
#include "functions/clusters/leak_paths.h"
#include "functions/function.h"

#define CLUSTER_COLUMNS(COLUMN)                                                                \
    COLUMN(cluster_id, INT, "1 for the cluster that is in the most traces, 2 for the next.")   \
    COLUMN(signature, TEXT, "Its most common path, without counts or a root tag.")             \
    COLUMN(class_name, TEXT, "The class that this path ends at.")                              \
    COLUMN(folded, TEXT, "How the path goes on, through classes that retain nearly as much.")  \
    COLUMN(trace_count, INT, "The traces that have it.")                                       \
    COLUMN(trace_share, REAL, "Those, as a fraction of all the traces in the table.")          \
    COLUMN(mean_size, REAL, "The mean size of its rows, not counting those that were folded.") \
    COLUMN(max_size, INT, "The largest.")                                                      \
    COLUMN(path_count, INT, "Its distinct paths.")                                             \
    COLUMN(example_trace, TEXT, "The trace in which it is largest.")
TABLE_STRUCT(cluster, CLUSTER_COLUMNS);

#define MEMBER_COLUMNS(COLUMN)                                            \
    COLUMN(cluster_id, INT, "The cluster, as heap_leak_clusters has it.") \
    COLUMN(trace, TEXT, "The row's trace.")                               \
    COLUMN(path, TEXT, "Its path, as it was given.")                      \
    COLUMN(size, INT, "Its size.")                                        \
    COLUMN(is_folded, INT, "1 if a shorter path of the same trace stands for it.")
TABLE_STRUCT(member, MEMBER_COLUMNS);

struct cluster {
    row_id group;
    row_id trace_count, leak_count, path_count;
    double total_size;
    const struct leak *latest, *largest, *typical;
    row_id typical_count; /* of the leaks with the path of `typical` */
};

struct fleet {
    struct table_call *call;
    struct table *rows;
    struct leak_paths paths;
    struct map traces;
    VEC(struct cluster) clusters;
    struct map places; /* from a group to its place in `clusters` */
};

/* A trace may be named by a number. */
static struct bytes trace_name(struct value trace, struct buffer *scratch) {
    if (!value_is_number(trace))
        return trace.type == VALUE_NULL ? NO_BYTES : trace.bytes;
    scratch->size = 0;
    buffer_printf(
        scratch, "%lld",
        (long long)(trace.type == VALUE_INT ? trace.integer : saturating_from_real(trace.real)));
    return buffer_bytes(scratch);
}

/* A table that was imported from CSV has its numbers as text. */
static bool read_size(struct value value, int64_t *size) {
    if (value.type == VALUE_TEXT) {
        if (!bytes_to_real(bytes_trim(value.bytes), &value.real))
            return false;
        value.type = VALUE_REAL;
    }
    *size = value.type == VALUE_INT ? value.integer : 0;
    if (value.type == VALUE_REAL)
        *size = saturating_from_real(value.real);
    return value.type != VALUE_BLOB && *size >= 0;
}

/* A row without a path still counts its trace, as one that has no leak. */
static bool read_rows(struct fleet *fleet, struct pace *pace) {
    const struct column *columns = fleet->rows->columns;
    struct buffer scratch = {0};
    bool ok = true;
    for (row_id row = 0; ok && row < fleet->rows->row_count; row++) {
        struct bytes trace = trace_name(column_value(&columns[0], row), &scratch);
        struct value path = column_value(&columns[1], row);
        int64_t size;
        map_put(&fleet->traces, string_pool_intern(fleet->paths.strings, trace), 1);
        if (path.type != VALUE_TEXT || !path.bytes.size)
            continue;
        if (read_size(column_value(&columns[2], row), &size))
            leak_paths_add(&fleet->paths, trace, path.bytes, size, row);
        else
            error_set(fleet->call->error, "the size in row %u is not a number of bytes", row + 1);
        ok = !fleet->call->error->code && pace_step(pace);
    }
    buffer_free(&scratch);
    return ok;
}

/* The leaks come in the order of their traces. `seen` counts each path of each group. */
static bool count_leak(struct fleet *fleet, const struct leak *leak, struct map *seen) {
    size_t place = (size_t)map_get(&fleet->places, leak->group, (int64_t)fleet->clusters.count);
    struct map_entry *same = map_insert(seen, (uint64_t)leak->group << 32 | leak->path, NULL);
    if (!same || !VEC_EXTEND(&fleet->clusters, place + 1) ||
        !map_put(&fleet->places, leak->group, (int64_t)place))
        return false;
    struct cluster *cluster = &fleet->clusters.items[place];
    cluster->group = leak->group;
    cluster->trace_count += !cluster->latest || cluster->latest->trace != leak->trace;
    cluster->latest = leak;
    cluster->leak_count++;
    cluster->path_count += !same->number++;
    cluster->total_size += (double)leak->size;
    if (!cluster->largest || leak->size > cluster->largest->size)
        cluster->largest = leak;
    if (same->number > cluster->typical_count) {
        cluster->typical = leak;
        cluster->typical_count = (row_id)same->number;
    }
    return true;
}

static int compare_clusters(const void *a, const void *b, void *context) {
    (void)context;
    const struct cluster *first = a;
    const struct cluster *second = b;
    if (first->trace_count != second->trace_count)
        return first->trace_count > second->trace_count ? -1 : 1;
    if (first->total_size != second->total_size)
        return first->total_size > second->total_size ? -1 : 1;
    return (first->typical > second->typical) - (first->typical < second->typical);
}

static bool rank_clusters(struct fleet *fleet) {
    struct map seen = {0};
    bool ok = true;
    VEC_FOR_EACH (&fleet->paths.leaks, leak)
        if (ok && leak == &fleet->paths.leaks.items[leak->head])
            ok = count_leak(fleet, leak, &seen);
    map_free(&seen);
    if (!ok || !fleet->clusters.count)
        return false;
    sort_items(fleet->clusters.items, fleet->clusters.count, sizeof(struct cluster),
               compare_clusters, NULL);
    for (size_t i = 0; i < fleet->clusters.count; i++)
        map_put(&fleet->places, fleet->clusters.items[i].group, (int64_t)i);
    return true;
}

static void write_clusters(struct fleet *fleet) {
    struct cluster_table *result = (struct cluster_table *)fleet->call->result;
    VEC_FOR_EACH (&fleet->clusters, cluster) {
        struct bytes path = leak_paths_text(&fleet->paths, cluster->typical->path);
        struct bytes deepest = leak_paths_text(&fleet->paths, cluster->typical->deepest);
        row_id row = table_add_row(&result->base);
        column_set_int(&result->cluster_id, row, (int64_t)row + 1);
        column_set_string(&result->signature, row, cluster->typical->path);
        if (deepest.size > path.size)
            column_set_text(&result->folded, row,
                            bytes_after(deepest, path.size + strlen(LEAK_PATH_ARROW)));
        struct bytes class = NO_BYTES;
        while (path.data)
            class = leak_path_take_class(&path);
        column_set_text(&result->class_name, row, class);
        column_set_int(&result->trace_count, row, cluster->trace_count);
        column_set_real(&result->trace_share, row,
                        (double)cluster->trace_count / (double)fleet->traces.count);
        column_set_real(&result->mean_size, row, cluster->total_size / cluster->leak_count);
        column_set_int(&result->max_size, row, cluster->largest->size);
        column_set_int(&result->path_count, row, cluster->path_count);
        column_set_string(&result->example_trace, row, cluster->largest->trace);
    }
}

static void write_members(struct fleet *fleet) {
    struct member_table *result = (struct member_table *)fleet->call->result;
    VEC_FOR_EACH (&fleet->paths.leaks, leak) {
        row_id row = table_add_row(&result->base);
        column_set_int(&result->cluster_id, row, map_get(&fleet->places, leak->group, 0) + 1);
        column_set_string(&result->trace, row, leak->trace);
        column_set_text(&result->path, row,
                        column_value(&fleet->rows->columns[1], leak->source).bytes);
        column_set_int(&result->size, row, leak->size);
        column_set_int(&result->is_folded, row, leak != &fleet->paths.leaks.items[leak->head]);
    }
}

static void run(struct table_call *call, void (*write)(struct fleet *fleet)) {
    struct pace pace = {&call->host->interrupt, call->error};
    struct fleet fleet = {
        call, table_call_rows(call, 0, "trace, path, size"), {call->result->pool}};
    if (fleet.rows && read_rows(&fleet, &pace) && leak_paths_group(&fleet.paths, &pace) &&
        rank_clusters(&fleet))
        write(&fleet);
    table_release(fleet.rows);
    leak_paths_free(&fleet.paths);
    map_free(&fleet.traces);
    VEC_FREE(&fleet.clusters);
    map_free(&fleet.places);
}

static void run_clusters(struct table_call *call) {
    run(call, write_clusters);
}

static void run_members(struct table_call *call) {
    run(call, write_members);
}

#define PATHS_PARAMETER \
    { "paths", "STRING", "The name of a table or view with the columns trace, path and size." }

DEFINE_TABLE_FUNCTION(heap_leak_clusters,
                      .table = TABLE_DEF(heap_leak_clusters, CLUSTER_COLUMNS,
                                         "Groups of similar dominator paths across many traces."),
                      .module = "android.memory.heap_graph.leaks", .parameters = {PATHS_PARAMETER},
                      .run = run_clusters);

DEFINE_TABLE_FUNCTION(heap_leak_cluster_members,
                      .table = TABLE_DEF(heap_leak_cluster_members, MEMBER_COLUMNS,
                                         "The cluster that heap_leak_clusters puts each row in."),
                      .module = "android.memory.heap_graph.leaks", .parameters = {PATHS_PARAMETER},
                      .run = run_members);
