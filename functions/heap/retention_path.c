/* heap_retention_path: a shortest chain of strong references from a GC root to an object.
 *
 *     SELECT * FROM heap_retention_path(1234);
 *     SELECT * FROM heap_retention_path('com.example.MainActivity');
 *     SELECT * FROM heap_retention_path('*Activity');
 */
#include "functions/heap/retention.h"

#define STEP_COLUMNS(COLUMN)                                                                  \
    HEAP_DUMP_COLUMNS(COLUMN)                                                                 \
    COLUMN(target_id, INT, "The object that the path leads to.")                              \
    COLUMN(step, INT, "0 at the GC root, and one more for each reference from there.")        \
    COLUMN(object_id, INT, "The object at this step.")                                        \
    COLUMN(class_name, TEXT, "Its class.")                                                    \
    COLUMN(field_name, TEXT, "The field of the step before that holds it; NULL at the root.") \
    COLUMN(root_type, TEXT, "The kind of GC root that it is, at step 0.")                     \
    COLUMN(self_size, INT, "Its own bytes.")                                                  \
    COLUMN(retained_size, INT, "The Java and native bytes that would be freed with it.")
TABLE_STRUCT(step, STEP_COLUMNS);

struct tracer {
    struct heap_query query;
    const struct heap_paths *paths;
    const struct heap_dominators *dominators;
};

static void write_step(struct tracer *tracer, row_id target, row_id object) {
    const struct heap *heap = &tracer->query.heap;
    struct step_table *result = (struct step_table *)tracer->query.call->result;
    row_id row = heap_query_add_row(&tracer->query, heap_dump_of(heap, object));
    column_set_row(&result->target_id, row, target);
    column_set_int(&result->step, row, column_int(&heap->objects->root_distance, object));
    column_set_row(&result->object_id, row, object);
    column_set_string(&result->class_name, row, heap_class_name_of(heap, object));
    column_set_string(&result->field_name, row, heap_field_name(heap, tracer->paths->via[object]));
    column_set_string(&result->root_type, row, column_string(&heap->objects->root_type, object));
    column_set_int(&result->self_size, row, column_int(&heap->objects->self_size, object));
    column_set_int(&result->retained_size, row,
                   heap_amount_bytes(heap_retained(tracer->dominators, object)));
}

static void trace_object(struct tracer *tracer, int64_t target) {
    const struct tree *tree = &tracer->paths->tree;
    if (target < 0 || target >= tree->node_count || !tree_has(tree, (row_id)target))
        return;
    row_list upward = {0};
    for (row_id object = (row_id)target; object != NO_ROW; object = tree->parent[object])
        VEC_PUSH(&upward, object);
    while (upward.count && pace_step(&tracer->query.pace))
        write_step(tracer, (row_id)target, upward.items[--upward.count]);
    VEC_FREE(&upward);
}

/* The ways to name a class, in the order that they are tried. */
enum naming {
    FULL_NAME,
    SHORT_NAME, /* without its package, or its outer classes too */
    GLOB_OF_EITHER,
    NAMING_COUNT
};

static bool is_named(struct bytes class, const char *wanted, enum naming naming) {
    if (!class.data || naming == FULL_NAME)
        return class.data && bytes_is(class, wanted);
    if (naming == SHORT_NAME)
        return bytes_ends_with(class, wanted) && class.size > strlen(wanted) &&
               strchr(".$", class.data[class.size - strlen(wanted) - 1]);
    const char *dot = heap_split_type_name(class).statics ? NULL : strrchr(class.data, '.');
    return !sqlite3_strglob(wanted, class.data) || (dot && !sqlite3_strglob(wanted, dot + 1));
}

/* Sets `chosen`, by class. False if there is no such class. */
static bool choose_classes(struct heap_query *query, const char *name, bool *chosen) {
    const struct heap_graph_class_table *classes = query->heap.classes;
    bool found = false;
    for (enum naming naming = FULL_NAME; !found && naming < NAMING_COUNT; naming++)
        for (row_id row = 0; row < classes->base.row_count && pace_step(&query->pace); row++)
            found |= chosen[row] =
                is_named(column_text(&classes->name, row), name, naming) ||
                is_named(column_text(&classes->deobfuscated_name, row), name, naming);
    return found;
}

/* The whole paths to every node of a linked list would be quadratic, so only their ends are given.
 * An object that the dump only refers to has no known class. */
static void trace_instances(struct tracer *tracer, const bool *chosen) {
    const struct heap *heap = &tracer->query.heap;
    const struct tree *tree = &tracer->paths->tree;
    for (row_id object = 0; object < tree->node_count; object++) {
        row_id class = heap_class_of(heap, object);
        if (class >= heap->classes->base.row_count || !chosen[class] || !tree_has(tree, object) ||
            column_int(&heap->objects->self_size, object) < 0)
            continue;
        struct heap_path_ends ends = heap_path_ends_of(tracer->paths, object);
        for (size_t i = 0; i < ends.count; i++) {
            if (!pace_step(&tracer->query.pace))
                return;
            write_step(tracer, object, ends.objects[i]);
        }
    }
}

static void trace_class(struct tracer *tracer, struct bytes name) {
    struct heap_query *query = &tracer->query;
    bool *chosen = mem_zalloc(query->heap.classes->base.row_count, sizeof *chosen);
    char *text = bytes_copy(name);
    if (chosen && text && choose_classes(query, text, chosen))
        trace_instances(tracer, chosen);
    else if (chosen && text)
        error_set(query->call->error,
                  query->heap.classes->base.row_count
                      ? "no class of heap_graph_class matches '%s': try a glob, such as '*Activity'"
                      : "no class matches '%s': the trace has no Java heap dump",
                  text);
    mem_free(chosen);
    mem_free(text);
}

static void run(struct table_call *call) {
    struct tracer tracer = {heap_query_of(call)};
    struct value target = host_read_value(call->arguments[0]);
    if (target.type == VALUE_NULL)
        return;
    if (target.type != VALUE_INT && target.type != VALUE_TEXT) {
        error_set(call->error, "give an id of heap_graph_object, or the name of a class");
        return;
    }
    tracer.paths = heap_paths_of(&tracer.query);
    tracer.dominators = tracer.paths ? heap_dominators_of(&tracer.query) : NULL;
    if (tracer.dominators && target.type == VALUE_INT)
        trace_object(&tracer, target.integer);
    else if (tracer.dominators)
        trace_class(&tracer, target.bytes);
}

DEFINE_TABLE_FUNCTION(
    heap_retention_path,
    .table = TABLE_DEF(heap_retention_path, STEP_COLUMNS,
                       "A shortest path from a GC root to a Java object, a row for each step. An "
                       "unreachable object has none."),
    .module = "android.memory.heap_graph.leaks",
    .parameters =
        {{"target", "ANY",
          "An object's id; or a class's full name, short name or a glob of either, for the "
          "paths to all its instances, with only the first and last 24 steps of each."}},
    .needs_trace = true, .usual_rows = 10, .run = run);
