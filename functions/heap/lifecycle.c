/* heap_lifecycle_leaks: Android components whose life is over, and that something still holds.
 *
 * An .hprof file has the values of fields. A HeapGraph packet has only references, so there the
 * rules that need a value do not apply, and an activity is judged as a service is: by whether the
 * ActivityThread still lists it. A rule whose field the dump does not name stays silent. */
#include "functions/heap/retention.h"

#define LEAK_COLUMNS(COLUMN)                                                             \
    HEAP_DUMP_COLUMNS(COLUMN)                                                            \
    COLUMN(object_id, INT, "The leaked object.")                                         \
    COLUMN(kind, TEXT, "'activity', 'fragment', 'service' or 'view'.")                   \
    COLUMN(class_name, TEXT, "Its class.")                                               \
    COLUMN(reason, TEXT, "What shows that it should be gone.")                           \
    COLUMN(retained_size, INT, "The Java and native bytes that would be freed with it.") \
    COLUMN(path, TEXT, "A shortest path to it from a GC root, as classes and their fields.")
TABLE_STRUCT(leak, LEAK_COLUMNS);

enum role {
    ROLE_NONE,
    ROLE_ACTIVITY,
    ROLE_FRAGMENT,
    ROLE_SERVICE,
    ROLE_VIEW,
    ROLE_ACTIVITY_THREAD,
};

static const char *const role_names[] = {NULL, "activity", "fragment", "service", "view"};

/* The classes that give their subclasses a role. The first stands for all other classes. */
static const struct base {
    const char *name;
    enum role role;
    const char *manager_field, *called_field, *previous_field; /* of a fragment */
} bases[] = {
#define FRAGMENT(class) \
    { class, ROLE_FRAGMENT, class ".mFragmentManager", class ".mCalled", class ".mPreviousWho" }
    {"", ROLE_NONE},
    {"android.app.Activity", ROLE_ACTIVITY},
    {"android.app.Service", ROLE_SERVICE},
    {"android.view.View", ROLE_VIEW},
    {"android.app.ActivityThread", ROLE_ACTIVITY_THREAD},
    FRAGMENT("android.app.Fragment"),
    FRAGMENT("android.support.v4.app.Fragment"),
    FRAGMENT("androidx.fragment.app.Fragment"),
};

enum {
    MAX_CONTEXT_WRAPPERS = 16,
    MAX_STEPS_FROM_RECYCLER = 8,
    /* Flags, by dump. */
    LISTS_ACTIVITIES = 1,
    LISTS_SERVICES = 2,
};

struct inspector {
    struct heap_query query;
    const struct heap_paths *paths;
    uint8_t *base_of;  /* by class: a place in `bases` */
    uint8_t *lists;    /* by dump */
    struct map listed; /* the objects that an ActivityThread's maps hold */
    struct buffer text;
};

static void find_bases(struct inspector *inspector) {
    const struct heap *heap = &inspector->query.heap;
    string_id names[ARRAY_COUNT(bases)];
    for (size_t i = 1; i < ARRAY_COUNT(bases); i++)
        names[i] = heap_name(heap, bases[i].name);
    for (row_id class = 0; class < heap->classes->base.row_count; class ++) {
        row_id above = class;
        for (int depth = 0; above != NO_ROW && depth < HEAP_MAX_CLASS_DEPTH; depth++) {
            for (size_t i = 1; i < ARRAY_COUNT(bases); i++)
                if (heap_class_name(heap, above) == names[i])
                    inspector->base_of[class] = (uint8_t)i;
            above = column_row(&heap->classes->superclass_id, above);
        }
    }
}

static const struct base *base_of(const struct inspector *inspector, row_id object) {
    row_id class = heap_class_of(&inspector->query.heap, object);
    bool known = class < inspector->query.heap.classes->base.row_count;
    return &bases[known ? inspector->base_of[class] : 0];
}

static row_id follow(const struct inspector *inspector, row_id object, const char *field) {
    return heap_follow(&inspector->query.heap, object, heap_name(&inspector->query.heap, field));
}

static int64_t value_of(const struct inspector *inspector, row_id object, const char *field) {
    return heap_primitive(&inspector->query.heap, object, heap_name(&inspector->query.heap, field));
}

/* Whether the dump has the field, and it holds null. */
static bool is_null(const struct inspector *inspector, row_id object, const char *field) {
    return string_pool_find(&inspector->query.heap.trace->strings, bytes_of(field)) &&
           follow(inspector, object, field) == NO_ROW;
}

static struct bytes class_text(const struct inspector *inspector, row_id object) {
    const struct heap *heap = &inspector->query.heap;
    return trace_text(heap->trace, heap_class_name_of(heap, object));
}

/* The kind of map has changed between versions of Android, so this goes through any. */
static bool is_part_of_map(struct bytes class) {
    return bytes_starts_with(class, "java.util.") || bytes_is(class, "android.util.ArrayMap") ||
           bytes_is(class, "java.lang.Object[]");
}

static void list_contents(struct inspector *inspector, row_id map) {
    const struct heap *heap = &inspector->query.heap;
    row_list pending = {0};
    VEC_PUSH(&pending, map);
    while (pending.count && pace_step(&inspector->query.pace)) {
        row_id object = pending.items[--pending.count];
        if (object == NO_ROW || map_find(&inspector->listed, object) ||
            !map_put(&inspector->listed, object, 1))
            continue;
        if (!is_part_of_map(class_text(inspector, object))) {
            VEC_PUSH(&pending, follow(inspector, object,
                                      "android.app.ActivityThread$ActivityClientRecord.activity"));
            continue;
        }
        HEAP_FOR_EACH_REFERENCE (heap, object, reference)
            VEC_PUSH(&pending, column_row(&heap->references->owned_id, reference));
    }
    VEC_FREE(&pending);
}

static void read_activity_thread(struct inspector *inspector, row_id thread) {
    row_id activities = follow(inspector, thread, "android.app.ActivityThread.mActivities");
    row_id services = follow(inspector, thread, "android.app.ActivityThread.mServices");
    list_contents(inspector, activities);
    list_contents(inspector, services);
    inspector->lists[heap_dump_of(&inspector->query.heap, thread)] |=
        (activities != NO_ROW ? LISTS_ACTIVITIES : 0) | (services != NO_ROW ? LISTS_SERVICES : 0);
}

static bool is_unlisted(const struct inspector *inspector, row_id object, int list) {
    return inspector->lists[heap_dump_of(&inspector->query.heap, object)] & list &&
           !map_find(&inspector->listed, object);
}

/* Each judge gives the reason why the object should be gone, or NULL. */

static const char *judge_activity(const struct inspector *inspector, row_id activity) {
    int64_t destroyed = value_of(inspector, activity, "android.app.Activity.mDestroyed");
    if (destroyed != NULL_INT)
        return destroyed ? "mDestroyed is true" : NULL;
    return is_unlisted(inspector, activity, LISTS_ACTIVITIES)
               ? "ActivityThread.mActivities no longer holds it"
               : NULL;
}

/* A fragment that has never been added has no manager either. But it has had no lifecycle call,
 * and AndroidX has not yet retired its first identity. */
static const char *judge_fragment(const struct inspector *inspector, row_id fragment,
                                  const struct base *base) {
    bool was_added = value_of(inspector, fragment, base->called_field) > 0 ||
                     follow(inspector, fragment, base->previous_field) != NO_ROW;
    return was_added && is_null(inspector, fragment, base->manager_field)
               ? "mFragmentManager is null"
               : NULL;
}

static bool has_destroyed_context(const struct inspector *inspector, row_id view) {
    row_id context = follow(inspector, view, "android.view.View.mContext");
    for (int i = 0; context != NO_ROW && i < MAX_CONTEXT_WRAPPERS; i++) {
        if (base_of(inspector, context)->role == ROLE_ACTIVITY)
            return judge_activity(inspector, context);
        context = follow(inspector, context, "android.content.ContextWrapper.mBase");
    }
    return false;
}

/* Lists keep detached views on purpose, to use them again. */
static bool is_recycled(const struct inspector *inspector, row_id object) {
    for (int i = 0; object != NO_ROW && i < MAX_STEPS_FROM_RECYCLER; i++) {
        if (bytes_contains(class_text(inspector, object), "View$Recycle"))
            return true;
        object = inspector->paths->tree.parent[object];
    }
    return false;
}

/* A whole hierarchy is detached at once, so only its top is judged. */
static const char *judge_view(const struct inspector *inspector, row_id view) {
    if (base_of(inspector, follow(inspector, view, "android.view.View.mParent"))->role == ROLE_VIEW)
        return NULL;
    if (has_destroyed_context(inspector, view))
        return "its activity is destroyed";
    return is_null(inspector, view, "android.view.View.mAttachInfo") &&
                   value_of(inspector, view, "android.view.View.mWindowAttachCount") > 0 &&
                   !is_recycled(inspector, view)
               ? "it was attached to a window, and mAttachInfo is null"
               : NULL;
}

static const char *judge(const struct inspector *inspector, row_id object) {
    const struct base *base = base_of(inspector, object);
    switch (base->role) {
    case ROLE_ACTIVITY:
        return judge_activity(inspector, object);
    case ROLE_FRAGMENT:
        return judge_fragment(inspector, object, base);
    case ROLE_SERVICE:
        return is_unlisted(inspector, object, LISTS_SERVICES)
                   ? "ActivityThread.mServices no longer holds it"
                   : NULL;
    case ROLE_VIEW:
        return judge_view(inspector, object);
    default:
        return NULL;
    }
}

/* "[JNI_GLOBAL] a.Binder.this$0 -> a.Service": each class is followed by the field that leads on.
 */
static struct bytes path_text(struct inspector *inspector, row_id object) {
    const struct heap *heap = &inspector->query.heap;
    struct heap_path_ends ends = heap_path_ends_of(inspector->paths, object);
    struct buffer *text = &inspector->text;
    text->size = 0;
    buffer_printf(text, "[%.*s] ",
                  BYTES_FORMAT(column_text(&heap->objects->root_type, ends.objects[0])));
    for (size_t i = 1; i < ends.count; i++) {
        buffer_append(text, class_text(inspector, ends.objects[i - 1]));
        row_id via = inspector->paths->via[ends.objects[i]];
        struct bytes field = trace_text(heap->trace, heap_field_name(heap, via));
        size_t dot = bytes_find_last_char(field, '.');
        if (inspector->paths->tree.parent[ends.objects[i]] != ends.objects[i - 1])
            buffer_append_text(text, " -> ...");
        else if (dot != NOT_FOUND)
            buffer_append(text, bytes_after(field, dot));
        buffer_append_text(text, " -> ");
    }
    buffer_append(text, class_text(inspector, object));
    return buffer_bytes(text);
}

static bool write_leak(struct inspector *inspector, row_id object, const char *reason) {
    struct heap_query *query = &inspector->query;
    const struct heap_dominators *dominators = heap_dominators_of(query);
    if (!dominators)
        return false;
    struct leak_table *result = (struct leak_table *)query->call->result;
    row_id row = heap_query_add_row(query, heap_dump_of(&query->heap, object));
    column_set_row(&result->object_id, row, object);
    column_set_text(&result->kind, row, bytes_of(role_names[base_of(inspector, object)->role]));
    column_set_string(&result->class_name, row, heap_class_name_of(&query->heap, object));
    column_set_text(&result->reason, row, bytes_of(reason));
    column_set_int(&result->retained_size, row,
                   heap_amount_bytes(heap_retained(dominators, object)));
    column_set_text(&result->path, row, path_text(inspector, object));
    return true;
}

static void inspect(struct inspector *inspector) {
    const struct tree *tree = &inspector->paths->tree;
    find_bases(inspector);
    for (row_id at = 0; at < tree->count; at++)
        if (base_of(inspector, tree->order[at])->role == ROLE_ACTIVITY_THREAD)
            read_activity_thread(inspector, tree->order[at]);
    for (row_id object = 0; object < tree->node_count; object++) {
        const char *reason = tree_has(tree, object) ? judge(inspector, object) : NULL;
        if (!pace_step(&inspector->query.pace) ||
            (reason && !write_leak(inspector, object, reason)))
            return;
    }
}

static void run(struct table_call *call) {
    struct inspector inspector = {heap_query_of(call)};
    const struct heap *heap = &inspector.query.heap;
    inspector.paths = heap_paths_of(&inspector.query);
    inspector.base_of = mem_zalloc(heap->classes->base.row_count, sizeof *inspector.base_of);
    inspector.lists = mem_zalloc(heap->dumps->base.row_count, sizeof *inspector.lists);
    if (inspector.paths && inspector.base_of && inspector.lists)
        inspect(&inspector);
    mem_free(inspector.base_of);
    mem_free(inspector.lists);
    map_free(&inspector.listed);
    buffer_free(&inspector.text);
}

DEFINE_TABLE_FUNCTION(heap_lifecycle_leaks,
                      .table = TABLE_DEF(heap_lifecycle_leaks, LEAK_COLUMNS,
                                         "Activities, fragments, services and views that are "
                                         "destroyed or detached, yet still reachable."),
                      .module = "android.memory.heap_graph.leaks", .needs_trace = true,
                      .cached = true, .run = run);
