/* DeobfuscationMapping packets, for Java heap dumps: the names that classes and fields had before
 * ProGuard or R8 shortened them. They are applied when the load ends, and the last mapping of a
 * name stands. A class takes the mappings of its own app; if that is unknown, those of any. */
#include "parsers/perfetto/packets/packet.h"
#include "parsers/trackers/stacks/android_package.h"
#include "protos/perfetto/android/deobfuscation.pb.h"
#include "protos/perfetto/packet.pb.h"
#include "store/schema/heap_rows.h"
#include "store/schema/system.h"
#include "store/schema/tasks.h"

struct renamer {
    struct trace *trace;
    struct string_pool names; /* most of a mapping never reaches a table */
    struct map classes;       /* from a package, or 0 for any, << 32 | a short name */
    struct map fields;        /* from "<class>.<field>" */
    struct buffer text;
};

static string_id intern_joined(struct renamer *renamer, struct bytes class, struct bytes field) {
    renamer->text.size = 0;
    buffer_printf(&renamer->text, "%.*s.%.*s", BYTES_FORMAT(class), BYTES_FORMAT(field));
    return string_pool_intern(&renamer->names, buffer_bytes(&renamer->text));
}

/* A field that was moved from another class comes with that class's name. */
static void read_class(struct renamer *renamer, string_id package, struct bytes class) {
    struct bytes short_name = wire_text(wire_find(class, CLASS_RENAME_OBFUSCATED_NAME));
    struct bytes original = wire_text(wire_find(class, CLASS_RENAME_DEOBFUSCATED_NAME));
    string_id from = string_pool_intern(&renamer->names, short_name);
    string_id to = string_pool_intern(&renamer->names, original);
    map_put(&renamer->classes, from, to);
    map_put(&renamer->classes, (uint64_t)package << 32 | from, to);
    WIRE_FOR_EACH (field, class) {
        if (field.number != CLASS_RENAME_OBFUSCATED_MEMBERS)
            continue;
        struct bytes name = wire_text(wire_find(field.bytes, MEMBER_RENAME_DEOBFUSCATED_NAME));
        to = bytes_contains(name, ".") ? string_pool_intern(&renamer->names, name)
                                       : intern_joined(renamer, original, name);
        from = intern_joined(renamer, short_name,
                             wire_find(field.bytes, MEMBER_RENAME_OBFUSCATED_NAME).bytes);
        map_put(&renamer->fields, from, to);
    }
}

/* Absent if `names` has nothing for it. */
static struct bytes original_of(const struct renamer *renamer, const struct map *names,
                                string_id package, struct bytes name) {
    string_id from = name.data ? string_pool_find(&renamer->names, name) : NULL_STRING;
    if (!from)
        return NO_BYTES;
    return string_pool_get(&renamer->names,
                           (string_id)map_get(names, (uint64_t)package << 32 | from, NULL_STRING));
}

static struct bytes package_of(const struct heap *heap, const struct map *packages, row_id class) {
    struct bytes package = android_package_of_path(column_text(&heap->classes->location, class));
    if (package.data)
        return package;
    row_id upid = column_row(&heap->dumps->upid, column_row(&heap->classes->_dump, class));
    int64_t app = column_int(&process_table(heap->trace)->android_appid, upid);
    return trace_text(heap->trace, (string_id)map_get(packages, (uint64_t)app, NULL_STRING));
}

static void rename_class(struct renamer *renamer, const struct heap *heap, row_id class,
                         struct bytes package) {
    string_id scope = package.data ? string_pool_find(&renamer->names, package) : NULL_STRING;
    struct heap_type_name name = heap_split_type_name(column_text(&heap->classes->name, class));
    struct bytes original = original_of(renamer, &renamer->classes, scope, name.element);
    if (original.data && (scope || !package.data))
        column_set_string(&heap->classes->deobfuscated_name, class,
                          trace_intern_printf(heap->trace, "%s%.*s%.*s%s",
                                              name.statics ? "java.lang.Class<" : "",
                                              BYTES_FORMAT(original), BYTES_FORMAT(name.dimensions),
                                              name.statics ? ">" : ""));
}

static void rename_classes(struct renamer *renamer, const struct heap *heap) {
    const struct package_list_table *list = package_list_table(heap->trace);
    struct map packages = {0}; /* by uid, the first that has it */
    for (row_id row = list->base.row_count; row-- > 0;)
        if (column_int(&list->uid, row) != NULL_INT)
            map_put(&packages, (uint64_t)column_int(&list->uid, row),
                    column_string(&list->package_name, row));
    for (row_id class = 0; class < heap->classes->base.row_count; class ++)
        rename_class(renamer, heap, class, package_of(heap, &packages, class));
    map_free(&packages);
}

static void rename_fields(const struct renamer *renamer, const struct heap *heap) {
    struct heap_graph_reference_table *references = heap->references;
    struct map renamed = {0}; /* between the trace's own string ids */
    for (row_id row = 0; row < references->base.row_count; row++) {
        string_id name = column_string(&references->field_name, row);
        bool added;
        struct map_entry *entry = map_insert(&renamed, name, &added);
        if (!entry)
            break;
        if (added)
            entry->number = trace_intern(heap->trace, original_of(renamer, &renamer->fields, 0,
                                                                  trace_text(heap->trace, name)));
        column_set_string(&references->deobfuscated_field_name, row, (string_id)entry->number);
    }
    map_free(&renamed);
}

static void init(void *state, struct machine *machine) {
    ((struct renamer *)state)->trace = machine->trace;
}

static void finish(void *state) {
    struct renamer *renamer = state;
    struct heap heap = heap_of(renamer->trace);
    rename_classes(renamer, &heap);
    rename_fields(renamer, &heap);
}

static void destroy(void *state) {
    struct renamer *renamer = state;
    string_pool_free(&renamer->names);
    map_free(&renamer->classes);
    map_free(&renamer->fields);
    buffer_free(&renamer->text);
}

static const struct component renamer_component = {sizeof(struct renamer), .init = init,
                                                   .at[PHASE_NAMES] = finish, .destroy = destroy};

/* Read in file order: the component is then older than the one that ends unfinished dumps, and so
 * finishes after it. */
static void read_mapping(const struct packet *packet) {
    struct renamer *renamer = load_component(packet->importer, &renamer_component);
    if (!renamer)
        return;
    string_id package =
        string_pool_intern(&renamer->names, wire_find(packet->payload, RENAMES_PACKAGE_NAME).bytes);
    WIRE_FOR_EACH (field, packet->payload)
        if (field.number == RENAMES_OBFUSCATED_CLASSES && importer_running(packet->importer))
            read_class(renamer, package, field.bytes);
}

DEFINE_PACKET_HANDLER(heap_deobfuscation, .field = PACKET_DEOBFUSCATION_MAPPING,
                      .read = read_mapping);
