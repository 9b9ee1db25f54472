/* What a snapshot's nodes and edges mean: which edges hold, what the roots are, and each node's
 * class. Classes are the groups of DevTools' Summary view. */
#include "parsers/heapsnapshot/snapshot.h"

struct graph {
    struct v8_snapshot *snapshot;
    const struct heap *heap;
    struct trace *trace;
    size_t missing;
    string_id element, hidden, internal, shortcut, weak; /* types of edge */
    string_id native, synthetic;                         /* types of node */
    struct row_map index_names;                          /* from 7 to the string "[7]" */
    struct row_map classes;                              /* by name */
};

static struct v8_node *node_of(const struct graph *graph, row_id object) {
    return &graph->snapshot->nodes.items[object - graph->snapshot->first_object];
}

static string_id type_of(const struct graph *graph, row_id object) {
    return graph->snapshot->node_types[node_of(graph, object)->type];
}

static string_id string_at(const struct graph *graph, uint32_t position) {
    return position < graph->snapshot->strings.count ? graph->snapshot->strings.items[position]
                                                     : NULL_STRING;
}

static string_id index_name(struct graph *graph, uint32_t index) {
    row_id name = row_map_get(&graph->index_names, index);
    return name != NO_ROW ? name
                          : row_map_remember(&graph->index_names, index,
                                             trace_intern_printf(graph->trace, "[%u]", index));
}

/* A WeakMap's value has an edge from its key and one from the map's table, both with one name that
 * ends in the table's id. It goes when the key does, so the table's edge holds nothing. */
static bool is_from_weak_map(struct bytes name, uint32_t owner_id) {
    if (!bytes_ends_with(name, ")"))
        return false;
    name.size--;
    size_t at = bytes_find_last_char(name, '@');
    int64_t table_id;
    return at != NOT_FOUND && bytes_ends_with(bytes_first(name, at), " pair in WeakMap (table ") &&
           bytes_to_int(bytes_after(name, at + 1), &table_id) && table_id == owner_id;
}

static void name_reference(struct graph *graph, row_id owner, row_id reference) {
    const struct v8_snapshot *snapshot = graph->snapshot;
    struct heap_graph_reference_table *references = graph->heap->references;
    struct v8_edge edge = snapshot->edges.items[reference - snapshot->first_reference];
    string_id type = snapshot->edge_types[edge.type];
    string_id name = type == graph->element || type == graph->hidden ? index_name(graph, edge.name)
                                                                     : string_at(graph, edge.name);
    graph->missing += !type || !name || column_row(&references->owned_id, reference) == NO_ROW;
    column_set_string(&references->field_name, reference, name);
    column_set_string(&references->field_type_name, reference, type);
    /* A shortcut repeats a longer path, but from the first node it marks a global object. */
    if (type == graph->weak || (type == graph->shortcut && owner != snapshot->first_object) ||
        (type == graph->internal &&
         is_from_weak_map(trace_text(graph->trace, name), node_of(graph, owner)->id)))
        column_set_int(&references->_weak, reference, 1);
}

static void assign_references(struct graph *graph) {
    struct v8_snapshot *snapshot = graph->snapshot;
    row_id next = snapshot->first_reference;
    row_id end = next + (row_id)snapshot->edges.count;
    HEAP_DUMP_FOR_EACH_OBJECT (&snapshot->dump, object) {
        row_id stated = node_of(graph, object)->edge_count;
        row_id count = (row_id)min_size(stated, end - next);
        graph->missing += stated - count;
        if (!count)
            continue;
        column_set_row(&graph->heap->objects->reference_set_id, object, next);
        column_set_int(&graph->heap->objects->_reference_count, object, count);
        for (; count; count--) {
            if (!importer_running(snapshot->importer))
                return;
            name_reference(graph, object, next++);
        }
    }
    graph->missing += end - next;
}

/* V8 knows the state only of DOM nodes that scripts have touched. Native objects that those hold
 * share it. */
static void spread_attachment(struct graph *graph, enum v8_attachment state) {
    row_list pending = {0};
    HEAP_DUMP_FOR_EACH_OBJECT (&graph->snapshot->dump, object)
        if (node_of(graph, object)->attachment == state && type_of(graph, object) == graph->native)
            VEC_PUSH(&pending, object);
    while (pending.count && importer_running(graph->snapshot->importer)) {
        row_id object = pending.items[--pending.count];
        HEAP_FOR_EACH_REFERENCE (graph->heap, object, reference) {
            row_id target = heap_strong_target(graph->heap, reference);
            if (target == NO_ROW || node_of(graph, target)->attachment ||
                type_of(graph, target) != graph->native ||
                column_string(&graph->heap->references->field_type_name, reference) ==
                    graph->hidden)
                continue;
            node_of(graph, target)->attachment = (uint8_t)state;
            VEC_PUSH(&pending, target);
        }
    }
    VEC_FREE(&pending);
}

/* How the nodes of one type are grouped. */
struct grouping {
    string_id class; /* unless the node's name is that, and is not empty */
    bool name_is_class, name_is_value;
};

static struct grouping grouping_of(struct trace *trace, struct bytes type) {
    static const struct {
        const char *type, *class;
        bool name_is_class, name_is_value;
    } known[] = {
        {"object", "(object)", .name_is_class = true},
        {"native", "(native)", .name_is_class = true},
        {"synthetic", "(synthetic)", .name_is_class = true},
        {"string", "(string)", .name_is_value = true},
        {"symbol", "(symbol)", .name_is_value = true},
        {"closure", "Function", .name_is_value = true},
        {"regexp", "RegExp", .name_is_value = true},
        {"hidden", "(system)"},
        {"code", "(compiled code)"},
        {"", "(unknown)"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(known); i++)
        if (bytes_is(type, known[i].type))
            return (struct grouping){trace_intern_text(trace, known[i].class),
                                     known[i].name_is_class, known[i].name_is_value};
    return (struct grouping){trace_intern_printf(trace, "(%.*s)", BYTES_FORMAT(type))};
}

static row_id class_named(struct graph *graph, string_id name, bool is_detached) {
    uint64_t key = (uint64_t)name * 2 + is_detached;
    row_id class = row_map_get(&graph->classes, key);
    if (class != NO_ROW)
        return class;
    struct bytes text = trace_text(graph->trace, name);
    if (is_detached && !bytes_starts_with(text, "Detached "))
        name = trace_intern_printf(graph->trace, "Detached %.*s", BYTES_FORMAT(text));
    class = heap_dump_add_class(&graph->snapshot->dump);
    column_set_string(&graph->heap->classes->name, class, name);
    return row_map_remember(&graph->classes, key, class);
}

static void assign_classes(struct graph *graph) {
    struct v8_snapshot *snapshot = graph->snapshot;
    struct grouping groupings[V8_MAX_TYPES + 1];
    for (size_t i = 0; i < ARRAY_COUNT(groupings); i++)
        groupings[i] = grouping_of(graph->trace, trace_text(graph->trace, snapshot->node_types[i]));
    HEAP_DUMP_FOR_EACH_OBJECT (&snapshot->dump, object) {
        if (!importer_running(snapshot->importer))
            return;
        const struct v8_node *node = node_of(graph, object);
        const struct grouping *grouping = &groupings[node->type];
        string_id name = string_at(graph, node->name);
        graph->missing += !name || !type_of(graph, object);
        bool is_named = grouping->name_is_class && trace_text(graph->trace, name).size;
        bool is_detached =
            node->attachment == V8_DETACHED && type_of(graph, object) == graph->native;
        column_set_row(&graph->heap->objects->type_id, object,
                       class_named(graph, is_named ? name : grouping->class, is_detached));
        if (grouping->name_is_value && name)
            column_set_string(&graph->heap->data->value_string,
                              heap_dump_data(&snapshot->dump, object), name);
    }
}

/* Makes roots of what a heading holds. Those of "(Stack roots)" are of the kind STACK_ROOTS. */
static void add_roots_under(struct graph *graph, row_id heading) {
    enum {
        LONGEST_KIND = 63
    };
    struct bytes name = trace_text(graph->trace, string_at(graph, node_of(graph, heading)->name));
    char kind[LONGEST_KIND + 1] = {0};
    for (size_t i = 0, size = 0; i < min_size(name.size, LONGEST_KIND); i++) {
        char c = name.data[i];
        if (c == '+')
            kind[size++] = 'P'; /* C++ is CPP */
        else if (char_is_letter(c) || c == ' ' || c == '-')
            kind[size++] = (char)(char_is_letter(c) ? c & ~' ' : '_');
    }
    HEAP_FOR_EACH_REFERENCE (graph->heap, heading, reference)
        heap_dump_add_root(&graph->snapshot->dump, heap_strong_target(graph->heap, reference),
                           kind[0] ? kind : "UNKNOWN");
}

static bool is_heading(const struct graph *graph, row_id object) {
    return type_of(graph, object) == graph->synthetic &&
           column_int(&graph->heap->objects->self_size, object) == 0;
}

/* The first node holds the global objects and "(GC roots)", which holds a heading for each kind of
 * root. The headings are roots, and so is what they hold: otherwise one would retain everything. */
static void add_roots(struct graph *graph) {
    const struct heap *heap = graph->heap;
    struct heap_dump *dump = &graph->snapshot->dump;
    row_list headings = {0};
    heap_dump_add_root(dump, graph->snapshot->first_object, "SYNTHETIC");
    VEC_PUSH(&headings, graph->snapshot->first_object);
    for (size_t i = 0; i < headings.count && importer_running(graph->snapshot->importer); i++) {
        row_id heading = headings.items[i];
        HEAP_FOR_EACH_REFERENCE (heap, heading, reference) {
            row_id target = heap_strong_target(heap, reference);
            if (target == NO_ROW || column_string(&heap->objects->root_type, target))
                continue;
            if (is_heading(graph, target)) {
                heap_dump_add_root(dump, target, "SYNTHETIC");
                VEC_PUSH(&headings, target);
            } else if (i == 0) {
                bool is_global = type_of(graph, target) != graph->synthetic &&
                                 type_of(graph, target) != graph->native;
                heap_dump_add_root(dump, target, is_global ? "GLOBAL" : "EMBEDDER");
            }
        }
        add_roots_under(graph, heading);
    }
    VEC_FREE(&headings);
}

size_t v8_snapshot_finish(struct v8_snapshot *snapshot) {
    struct trace *trace = snapshot->importer->trace;
    struct graph graph = {snapshot,
                          &snapshot->dump.heap,
                          trace,
                          .element = trace_intern_text(trace, "element"),
                          .hidden = trace_intern_text(trace, "hidden"),
                          .internal = trace_intern_text(trace, "internal"),
                          .shortcut = trace_intern_text(trace, "shortcut"),
                          .weak = trace_intern_text(trace, "weak"),
                          .native = trace_intern_text(trace, "native"),
                          .synthetic = trace_intern_text(trace, "synthetic")};
    assign_references(&graph);
    VEC_FREE(&snapshot->edges);
    spread_attachment(&graph, V8_ATTACHED);
    spread_attachment(&graph, V8_DETACHED);
    assign_classes(&graph);
    if (snapshot->nodes.count && importer_poll(snapshot->importer)) {
        add_roots(&graph);
        heap_dump_finish(&snapshot->dump, (struct heap_completion){0});
    }
    row_map_free(&graph.index_names);
    row_map_free(&graph.classes);
    return graph.missing;
}
