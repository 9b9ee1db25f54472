/* heap_class_growth: how the reachable instances of each class changed between two dumps.
 *
 *     SELECT * FROM heap_class_growth;             -- one process's first and last dump
 *     SELECT * FROM heap_class_growth(0, 2);       -- by heap_graph.id
 *     SELECT * FROM heap_class_growth('a', 'b');   -- the last dumps of two traces
 *
 * Classes are matched by name. */
#include <inttypes.h>

#include "base/sort.h"
#include "functions/heap/retention.h"

#define GROWTH_COLUMNS(COLUMN)                                                     \
    COLUMN(class_name, TEXT, "The class.")                                         \
    COLUMN(count_before, INT, "Its reachable instances in the first dump.")        \
    COLUMN(count_after, INT, "Those in the second.")                               \
    COLUMN(count_growth, INT, "The difference.")                                   \
    COLUMN(size_before, INT, "Their own Java and native bytes in the first dump.") \
    COLUMN(size_after, INT, "Those in the second.")                                \
    COLUMN(size_growth, INT, "The difference.")
TABLE_STRUCT(growth, GROWTH_COLUMNS);

enum side {
    BEFORE,
    AFTER,
    SIDES
};

struct chosen_dump {
    struct heap heap;
    row_id id;
};

struct class_growth {
    string_id name; /* in the result's strings */
    struct heap_amount amounts[SIDES];
};

struct comparison {
    struct heap_query query;
    VEC(struct class_growth) classes;
    struct map places; /* from a name to its place in `classes` */
};

/* The earliest or latest dump that has objects, of one process or (NULL_INT) of any; or NO_ROW. */
static row_id end_dump(const struct heap *heap, enum side side, int64_t upid) {
    row_id best = NO_ROW;
    row_id previous = NO_ROW;
    for (row_id object = 0; object < heap->objects->base.row_count; object++) {
        row_id dump = heap_dump_of(heap, object);
        if (dump == previous || (upid != NULL_INT && column_int(&heap->dumps->upid, dump) != upid))
            continue;
        previous = dump;
        bool later = column_int(&heap->dumps->ts, dump) >= column_int(&heap->dumps->ts, best);
        if (best == NO_ROW || later == (side == AFTER))
            best = dump;
    }
    return best;
}

/* An argument is a dump's id, "<schema>" or "<schema>.<id>". */
static bool choose_dump(struct table_call *call, enum side side, struct chosen_dump *chosen) {
    struct value given = host_read_value(call->arguments[side]);
    int64_t id = given.type == VALUE_INT ? given.integer : NULL_INT;
    struct trace *trace = call->trace;
    if (given.type == VALUE_TEXT) {
        size_t dot = bytes_find_last_char(given.bytes, '.');
        bool has_id = dot != NOT_FOUND && bytes_to_int(bytes_after(given.bytes, dot + 1), &id);
        char *schema = bytes_copy(has_id ? bytes_first(given.bytes, dot) : given.bytes);
        trace = schema ? call->host->trace(call->host, schema, call->error) : NULL;
        mem_free(schema);
        if (!trace)
            return false;
        id = has_id ? id : NULL_INT;
    } else if (given.type != VALUE_INT) {
        error_set(call->error, "a dump is an id of heap_graph, or the name of a trace");
        return false;
    }
    chosen->heap = heap_of(trace);
    if (id != NULL_INT && (id < 0 || id >= chosen->heap.dumps->base.row_count))
        return error_set(call->error, "heap_graph has no dump with the id %" PRId64, id);
    chosen->id = id == NULL_INT ? end_dump(&chosen->heap, AFTER, NULL_INT) : (row_id)id;
    return chosen->id != NO_ROW ||
           error_set(call->error, "%.*s has no Java heap dump", BYTES_FORMAT(given.bytes));
}

/* With no arguments there is nothing to compare, and no error, unless a process has two dumps. */
static bool choose_dumps(struct table_call *call, struct chosen_dump *dumps) {
    if (call->arguments[BEFORE] && call->arguments[AFTER])
        return choose_dump(call, BEFORE, &dumps[BEFORE]) && choose_dump(call, AFTER, &dumps[AFTER]);
    if (call->arguments[BEFORE] || call->arguments[AFTER]) {
        error_set(call->error, "give two dumps, or none");
        return false;
    }
    struct heap heap = heap_of(call->trace);
    row_id last = end_dump(&heap, AFTER, NULL_INT);
    row_id first = end_dump(&heap, BEFORE, column_int(&heap.dumps->upid, last));
    dumps[BEFORE] = (struct chosen_dump){heap, first};
    dumps[AFTER] = (struct chosen_dump){heap, last};
    return first != last;
}

static void add_class(struct comparison *comparison, enum side side, struct bytes text,
                      struct heap_amount amount) {
    string_id name = string_pool_intern(comparison->query.call->result->pool, text);
    size_t place = (size_t)map_get(&comparison->places, name, (int64_t)comparison->classes.count);
    if (!VEC_EXTEND(&comparison->classes, place + 1))
        return;
    map_put(&comparison->places, name, (int64_t)place);
    comparison->classes.items[place].name = name;
    heap_amount_add(&comparison->classes.items[place].amounts[side], amount);
}

static bool add_dump(struct comparison *comparison, enum side side,
                     const struct chosen_dump *dump) {
    const struct heap *heap = &dump->heap;
    row_id class_count = heap->classes->base.row_count;
    struct heap_amount *by_class = mem_zalloc(class_count, sizeof *by_class);
    bool ok = by_class;
    for (row_id object = 0; ok && object < heap->objects->base.row_count; object++) {
        row_id class = heap_class_of(heap, object);
        if (heap_dump_of(heap, object) == dump->id && class < class_count &&
            column_int(&heap->objects->reachable, object) == 1 &&
            column_int(&heap->objects->self_size, object) >= 0)
            heap_amount_add(&by_class[class], heap_amount_of(heap, object));
        ok = pace_step(&comparison->query.pace);
    }
    for (row_id class = 0; ok && class < class_count; class ++)
        if (by_class[class].count)
            add_class(comparison, side, trace_text(heap->trace, heap_class_name(heap, class)),
                      by_class[class]);
    mem_free(by_class);
    return ok;
}

static int64_t size_growth(const struct class_growth *class) {
    return heap_amount_bytes(class->amounts[AFTER]) - heap_amount_bytes(class->amounts[BEFORE]);
}

static int compare_growth(const void *a, const void *b, void *pool) {
    const struct class_growth *first = a;
    const struct class_growth *second = b;
    if (size_growth(first) != size_growth(second))
        return size_growth(first) > size_growth(second) ? -1 : 1;
    return bytes_compare(string_pool_get(pool, first->name), string_pool_get(pool, second->name));
}

static void write_classes(struct comparison *comparison) {
    struct growth_table *result = (struct growth_table *)comparison->query.call->result;
    sort_items(comparison->classes.items, comparison->classes.count, sizeof(struct class_growth),
               compare_growth, result->base.pool);
    VEC_FOR_EACH (&comparison->classes, class) {
        const struct heap_amount *amounts = class->amounts;
        row_id row = table_add_row(&result->base);
        column_set_string(&result->class_name, row, class->name);
        column_set_int(&result->count_before, row, amounts[BEFORE].count);
        column_set_int(&result->count_after, row, amounts[AFTER].count);
        column_set_int(&result->count_growth, row, amounts[AFTER].count - amounts[BEFORE].count);
        column_set_int(&result->size_before, row, heap_amount_bytes(amounts[BEFORE]));
        column_set_int(&result->size_after, row, heap_amount_bytes(amounts[AFTER]));
        column_set_int(&result->size_growth, row, size_growth(class));
    }
}

static void run(struct table_call *call) {
    struct comparison comparison = {heap_query_of(call)};
    struct chosen_dump dumps[SIDES] = {0};
    if (choose_dumps(call, dumps) && add_dump(&comparison, BEFORE, &dumps[BEFORE]) &&
        add_dump(&comparison, AFTER, &dumps[AFTER]) && comparison.classes.count)
        write_classes(&comparison);
    VEC_FREE(&comparison.classes);
    map_free(&comparison.places);
}

DEFINE_TABLE_FUNCTION(
    heap_class_growth,
    .table = TABLE_DEF(heap_class_growth, GROWTH_COLUMNS,
                       "The change in each class between two Java heap dumps, largest growth "
                       "first. By default, the first and last dump of the process dumped last."),
    .module = "android.memory.heap_graph.leaks",
    .parameters = {{"before", "ANY",
                    "An id of heap_graph; a trace's name, for its last dump; or both, as 'a.2'.",
                    .optional = true},
                   {"after", "ANY", "The dump to compare it with, likewise.", .optional = true}},
    .needs_trace = true, .run = run);
