/* heap_duplicates: reachable objects that are copies of each other.
 *
 * Strings and primitive arrays are equal if their contents are. Other objects are equal if their
 * fields are: the same numbers, and references to the same object or to equal strings or arrays.
 * Objects are grouped by a 64-bit hash of all that. */
#include <stdlib.h>

#include "base/hash.h"
#include "base/sort.h"
#include "functions/heap/retention.h"

#define DUPLICATE_COLUMNS(COLUMN)                                                                  \
    HEAP_DUMP_COLUMNS(COLUMN)                                                                      \
    COLUMN(kind, TEXT, "'string', 'array' or 'object'.")                                           \
    COLUMN(class_name, TEXT, "Their class.")                                                       \
    COLUMN(value, TEXT, "The text of a string.")                                                   \
    COLUMN(object_count, INT, "How many copies there are.")                                        \
    COLUMN(self_size, INT, "The bytes of one, without what it points to.")                         \
    COLUMN(wasted_size, INT, "The bytes that they retain, less those of one: what sharing saves.") \
    COLUMN(values_compared, INT,                                                                   \
           "0 if the dump has no values, so that only sizes and references are known to match.")   \
    COLUMN(object_id, INT, "The first of them.")
TABLE_STRUCT(duplicate, DUPLICATE_COLUMNS);

struct copies {
    row_id first, count;
    int64_t wasted;
};

struct matcher {
    struct heap_query query;
    const struct heap_dominators *dominators;
    string_id string_class, object_class, value_field, offset_field, lock_field;
    VEC(struct copies) groups;
};

static row_id data_of(const struct heap *heap, row_id object) {
    return column_row(&heap->objects->object_data_id, object);
}

static bool has_values(const struct heap *heap, row_id object) {
    return column_int(&heap->dumps->_has_values, heap_dump_of(heap, object)) == 1;
}

static uint64_t array_hash(const struct heap *heap, row_id object) {
    return column_code(&heap->data->array_data_hash, data_of(heap, object));
}

/* A hash of a string's text or a primitive array's elements; 0 for any other object. Text ends at a
 * NUL, so the array counts too, unless the string may be only a part of it. */
static uint64_t content_of(const struct matcher *matcher, row_id object) {
    const struct heap *heap = &matcher->query.heap;
    string_id text = column_string(&heap->data->value_string, data_of(heap, object));
    if (!text)
        return array_hash(heap, object);
    if (heap_primitive(heap, object, matcher->offset_field) != NULL_INT)
        return hash_int(text);
    return hash_pair(text, array_hash(heap, heap_follow(heap, object, matcher->value_field)));
}

static uint64_t key_of(const struct matcher *matcher, row_id object) {
    const struct heap *heap = &matcher->query.heap;
    uint64_t key =
        hash_pair((uint64_t)heap_dump_of(heap, object) << 32 | heap_class_name_of(heap, object),
                  (uint64_t)column_int(&heap->objects->self_size, object));
    uint64_t content = content_of(matcher, object);
    if (content)
        return hash_pair(key, content);
    HEAP_FOR_EACH_PRIMITIVE (heap, object, field)
        if (column_string(&heap->primitives->field_name, field) != matcher->lock_field)
            key = hash_pair(key, (uint64_t)column_int(&heap->primitives->_value, field));
    HEAP_FOR_EACH_REFERENCE (heap, object, reference) {
        row_id target = column_row(&heap->references->owned_id, reference);
        content = content_of(matcher, target);
        key = hash_pair(hash_pair(key, column_string(&heap->references->field_name, reference)),
                        content ? content : target);
    }
    return key;
}

/* A plain Object is there only for its identity, and so is a class. A string's own array is counted
 * with the string. An array whose elements the file leaves out cannot be compared. */
static bool is_candidate(const struct matcher *matcher, row_id object) {
    const struct heap *heap = &matcher->query.heap;
    const struct tree *tree = &matcher->dominators->tree;
    string_id class = heap_class_name_of(heap, object);
    if (!tree_has(tree, object) || column_int(&heap->objects->self_size, object) <= 0 ||
        class == matcher->object_class)
        return false;
    struct heap_type_name name = heap_split_type_name(trace_text(heap->trace, class));
    if (name.statics || heap_class_name_of(heap, tree->parent[object]) == matcher->string_class)
        return false;
    bool primitive_array = name.dimensions.size == 2 && !bytes_contains(name.element, ".") &&
                           heap_is_library_class(trace_text(heap->trace, class));
    return !primitive_array || !has_values(heap, object) || array_hash(heap, object);
}

static void add_group(struct matcher *matcher, const row_id *objects, size_t count) {
    int64_t total = 0;
    int64_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t size = matcher->dominators->retained[objects[i]].size;
        total = saturating_add(total, size);
        largest = max_int(largest, size);
    }
    if (total > largest)
        VEC_PUSH(&matcher->groups, (struct copies){objects[0], (row_id)count, total - largest});
}

static void find_groups(struct matcher *matcher) {
    row_id count = matcher->dominators->tree.node_count;
    uint64_t *keys = mem_zalloc(count, sizeof *keys);
    uint64_t *sort_keys = mem_alloc(count, sizeof *sort_keys);
    row_id *objects = mem_alloc(count, sizeof *objects);
    size_t used = 0;
    bool ok = keys && sort_keys && objects;
    for (row_id object = 0; ok && object < count; object++) {
        ok = pace_step(&matcher->query.pace);
        if (is_candidate(matcher, object)) {
            sort_keys[used] = keys[object] = key_of(matcher, object);
            objects[used++] = object;
        }
    }
    ok = ok && sort_rows_by_keys(objects, sort_keys, used);
    for (size_t begin = 0, end = 0; ok && begin < used; begin = end) {
        while (end < used && keys[objects[end]] == keys[objects[begin]])
            end++;
        if (end - begin > 1)
            add_group(matcher, &objects[begin], end - begin);
    }
    mem_free(keys);
    mem_free(sort_keys);
    mem_free(objects);
}

static int compare_groups(const void *a, const void *b) {
    const struct copies *first = a;
    const struct copies *second = b;
    if (first->wasted != second->wasted)
        return first->wasted > second->wasted ? -1 : 1;
    return (first->first > second->first) - (first->first < second->first);
}

static void write_group(struct matcher *matcher, const struct copies *group) {
    const struct heap *heap = &matcher->query.heap;
    struct duplicate_table *result = (struct duplicate_table *)matcher->query.call->result;
    row_id object = group->first;
    string_id class = heap_class_name_of(heap, object);
    const char *kind = bytes_ends_with(trace_text(heap->trace, class), "[]") ? "array" : "object";
    row_id row = heap_query_add_row(&matcher->query, heap_dump_of(heap, object));
    column_set_text(&result->kind, row, bytes_of(class == matcher->string_class ? "string" : kind));
    column_set_string(&result->class_name, row, class);
    column_set_string(&result->value, row,
                      column_string(&heap->data->value_string, data_of(heap, object)));
    column_set_int(&result->object_count, row, group->count);
    column_set_int(&result->self_size, row, column_int(&heap->objects->self_size, object));
    column_set_int(&result->wasted_size, row, group->wasted);
    column_set_int(&result->values_compared, row, has_values(heap, object));
    column_set_row(&result->object_id, row, object);
}

static void run(struct table_call *call) {
    struct matcher matcher = {heap_query_of(call)};
    const struct heap *heap = &matcher.query.heap;
    matcher.string_class = heap_name(heap, "java.lang.String");
    matcher.object_class = heap_name(heap, "java.lang.Object");
    matcher.value_field = heap_name(heap, "java.lang.String.value");
    matcher.offset_field = heap_name(heap, "java.lang.String.offset");
    matcher.lock_field = heap_name(heap, "java.lang.Object.shadow$_monitor_");
    matcher.dominators = heap_dominators_of(&matcher.query);
    if (matcher.dominators)
        find_groups(&matcher);
    if (matcher.groups.count)
        qsort(matcher.groups.items, matcher.groups.count, sizeof(struct copies), compare_groups);
    VEC_FOR_EACH (&matcher.groups, group)
        write_group(&matcher, group);
    VEC_FREE(&matcher.groups);
}

DEFINE_TABLE_FUNCTION(heap_duplicates,
                      .table = TABLE_DEF(heap_duplicates, DUPLICATE_COLUMNS,
                                         "Sets of equal Java strings, arrays and objects, with the "
                                         "most wasteful first."),
                      .module = "android.memory.heap_graph.waste", .needs_trace = true,
                      .cached = true, .run = run);
