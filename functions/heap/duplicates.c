/* heap_duplicates: reachable objects that are copies of each other.
 *
 * Strings and primitive arrays are equal if their contents are. Other objects are equal if their
 * fields are: the same numbers, and references to the same object or to equal strings or arrays.
 * A hash of all that brings likely copies together, and then they are compared. Arrays keep no
 * elements, so theirs are compared by array_data_hash. */
#include "base/hash.h"
#include "base/sort.h"
#include "functions/heap/retention.h"

#define DUPLICATE_COLUMNS(COLUMN)                                                                  \
    HEAP_DUMP_COLUMNS(COLUMN)                                                                      \
    COLUMN(kind, TEXT, "'string', 'array' or 'object'.")                                           \
    COLUMN(class_name, TEXT, "Their class.")                                                       \
    COLUMN(value, TEXT, "The text of a string, or how a byte array begins.")                       \
    COLUMN(object_count, INT, "How many copies there are.")                                        \
    COLUMN(self_size, INT, "The bytes of one, without what it points to.")                         \
    COLUMN(wasted_size, INT, "The bytes that they retain, less those of one: what sharing saves.") \
    COLUMN(values_compared, INT,                                                                   \
           "0 if the dump has no values, so that only sizes and references are known to match.")   \
    COLUMN(object_id, INT, "The first of them.")
TABLE_STRUCT(duplicate, DUPLICATE_COLUMNS);

struct copies {
    row_id first, count;
    string_id value;
    int64_t wasted;
};

typedef VEC(uint64_t) word_list;

struct matcher {
    struct heap_query query;
    const struct heap_dominators *dominators;
    const struct tree *tree;
    string_id string_class, object_class, value_field, offset_field, lock_field;
    VEC(struct copies) groups;
    word_list words[2]; /* scratch space for describe */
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

/* What an object is compared by as the target of a reference. */
struct content {
    uint64_t array;  /* the hash of a primitive array, or of a string's */
    string_id label; /* a string's text, or an array's class */
    row_id identity; /* of any other object; NO_ROW for those */
};

/* Text ends at a NUL, so a string's array counts too, unless the string may be only a part of it.
 */
static struct content content_of(const struct matcher *matcher, row_id object) {
    const struct heap *heap = &matcher->query.heap;
    string_id text = column_string(&heap->data->value_string, data_of(heap, object));
    if (!text && !array_hash(heap, object))
        return (struct content){.identity = object};
    if (!text)
        return (struct content){array_hash(heap, object), heap_class_name_of(heap, object), NO_ROW};
    bool is_part = heap_primitive(heap, object, matcher->offset_field) != NULL_INT;
    row_id array = is_part ? NO_ROW : heap_follow(heap, object, matcher->value_field);
    return (struct content){array_hash(heap, array), text, NO_ROW};
}

static void describe_content(word_list *words, struct content content) {
    VEC_PUSH(words, content.array);
    VEC_PUSH(words, (uint64_t)content.label << 32 | content.identity);
}

/* Words that are the same for two objects just if they are copies. */
static struct bytes describe(const struct matcher *matcher, row_id object, word_list *words) {
    const struct heap *heap = &matcher->query.heap;
    words->count = 0;
    VEC_PUSH(words, (uint64_t)heap_dump_of(heap, object) << 32 | heap_class_name_of(heap, object));
    VEC_PUSH(words, (uint64_t)column_int(&heap->objects->self_size, object));
    struct content content = content_of(matcher, object);
    if (content.identity == NO_ROW) {
        describe_content(words, content);
    } else {
        HEAP_FOR_EACH_PRIMITIVE (heap, object, field)
            if (column_string(&heap->primitives->field_name, field) != matcher->lock_field)
                VEC_PUSH(words, (uint64_t)column_int(&heap->primitives->_value, field));
        HEAP_FOR_EACH_REFERENCE (heap, object, reference) {
            VEC_PUSH(words, column_string(&heap->references->field_name, reference));
            describe_content(
                words, content_of(matcher, column_row(&heap->references->owned_id, reference)));
        }
    }
    return (struct bytes){(const char *)words->items, words->count * sizeof *words->items};
}

/* A plain Object is there only for its identity, and so is a class. A string's own array is counted
 * with the string. An array whose elements the file leaves out cannot be compared. */
static bool is_candidate(const struct matcher *matcher, row_id object) {
    const struct heap *heap = &matcher->query.heap;
    const struct tree *tree = matcher->tree;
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

/* Makes a group of the first object and its copies. Moves the others to the front, and returns how
 * many they are. */
static size_t take_group(struct matcher *matcher, row_id *objects, size_t count) {
    const struct heap *heap = &matcher->query.heap;
    struct bytes first = describe(matcher, objects[0], &matcher->words[0]);
    struct copies group = {.first = objects[0]};
    int64_t largest = 0;
    size_t others = 0;
    for (size_t i = 0; i < count && pace_step(&matcher->query.pace); i++) {
        if (i && !bytes_equal(first, describe(matcher, objects[i], &matcher->words[1]))) {
            objects[others++] = objects[i];
            continue;
        }
        int64_t size = heap_retained(matcher->dominators, objects[i]).size;
        group.count++;
        group.wasted = saturating_add(group.wasted, size);
        largest = max_int(largest, size);
        if (!group.value)
            group.value = column_string(&heap->data->value_string, data_of(heap, objects[i]));
        if (!group.value)
            group.value = column_string(&heap->data->_preview, data_of(heap, objects[i]));
    }
    group.wasted -= largest;
    if (group.wasted > 0)
        VEC_PUSH(&matcher->groups, group);
    return others;
}

static void find_groups(struct matcher *matcher) {
    row_id count = matcher->tree->node_count;
    uint64_t *keys = mem_zalloc(count, sizeof *keys);
    uint64_t *sort_keys = mem_alloc(count, sizeof *sort_keys);
    row_id *objects = mem_alloc(count, sizeof *objects);
    size_t used = 0;
    bool ok = keys && sort_keys && objects;
    for (row_id object = 0; ok && object < count; object++) {
        ok = pace_step(&matcher->query.pace);
        if (is_candidate(matcher, object)) {
            sort_keys[used] = keys[object] =
                hash_for_table(describe(matcher, object, &matcher->words[0]));
            objects[used++] = object;
        }
    }
    ok = ok && sort_rows_by_keys(objects, sort_keys, used);
    for (size_t begin = 0, end = 0; ok && begin < used; begin = end) {
        while (end < used && keys[objects[end]] == keys[objects[begin]])
            end++;
        for (size_t left = end - begin; left > 1;)
            left = take_group(matcher, &objects[begin], left);
    }
    mem_free(keys);
    mem_free(sort_keys);
    mem_free(objects);
}

static int compare_groups(const void *a, const void *b, void *context) {
    (void)context;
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
    column_set_string(&result->value, row, group->value);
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
    matcher.tree = heap_dominator_tree_of(&matcher.query);
    matcher.dominators = matcher.tree ? heap_dominators_of(&matcher.query) : NULL;
    if (matcher.dominators)
        find_groups(&matcher);
    sort_items(matcher.groups.items, matcher.groups.count, sizeof(struct copies), compare_groups,
               NULL);
    VEC_FOR_EACH (&matcher.groups, group)
        write_group(&matcher, group);
    VEC_FREE(&matcher.groups);
    VEC_FREE(&matcher.words[0]);
    VEC_FREE(&matcher.words[1]);
}

DEFINE_TABLE_FUNCTION(heap_duplicates,
                      .table = TABLE_DEF(heap_duplicates, DUPLICATE_COLUMNS,
                                         "Sets of equal Java strings, arrays and objects, with the "
                                         "most wasteful first."),
                      .module = "android.memory.heap_graph.waste", .needs_trace = true,
                      .cached = true, .run = run);
