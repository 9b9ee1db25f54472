#include "parsers/hprof/objects.h"

#include "parsers/hprof/classes.h"
#include "parsers/hprof/sizes.h"
#include "parsers/hprof/strings.h"
#include "parsers/hprof/threads.h"

struct writer {
    struct hprof *hprof;
    struct heap_dump *dump;
    struct trace *trace;
    row_id first_class; /* the row of classes[0] */
    uint32_t class_object_size;
    string_id type_names[HPROF_TYPE_END];
    string_id unknown_type, class_field;
    bool is_android;
    VEC(string_id) index_names; /* "[0]", "[1]", ... */
    /* The object being written, and its first field. */
    row_id object, field_set;
};

static void add_reference(struct writer *writer, string_id name, row_id target) {
    const struct hprof *hprof = writer->hprof;
    string_id type = writer->unknown_type;
    if (target != NO_ROW)
        type = hprof->classes.items[hprof->objects.items[target - hprof->first_object].class].name;
    struct heap_graph_reference_table *references = writer->dump->heap.references;
    row_id row = heap_dump_add_reference(writer->dump, target);
    column_set_string(&references->field_name, row, name);
    column_set_string(&references->field_type_name, row, type);
}

static int64_t stored_value(uint8_t type, uint64_t bits) {
    if (type == HPROF_FLOAT) {
        union {
            uint32_t bits;
            float real;
        } narrow = {.bits = (uint32_t)bits};
        return (int64_t)arg_real_payload(narrow.real);
    }
    if (type == HPROF_BOOLEAN)
        return bits != 0;
    if (type == HPROF_BYTE)
        return (int8_t)bits;
    if (type == HPROF_SHORT)
        return (int16_t)bits;
    return type == HPROF_INT ? (int32_t)bits : (int64_t)bits;
}

static void add_primitive(struct writer *writer, string_id name, uint8_t type, uint64_t bits) {
    heap_dump_add_primitive(writer->dump, writer->field_set, writer->object, name,
                            writer->type_names[type], stored_value(type, bits));
}

/* Returns the size of the values. */
static size_t write_statics(struct writer *writer, const struct hprof_class *class,
                            struct bytes rest) {
    struct hprof *hprof = writer->hprof;
    size_t total = 0;
    while (rest.size) {
        struct hprof_static field = hprof_take_static(hprof, &rest);
        total += hprof_value_size(hprof, field.type);
        row_id target = field.type == HPROF_OBJECT && field.value
                            ? heap_dump_find(writer->dump, field.value)
                            : NO_ROW;
        if (field.type != HPROF_OBJECT)
            add_primitive(writer, trace_intern(writer->trace, hprof_name(hprof, field.name_id)),
                          field.type, field.value);
        else if (target != NO_ROW)
            add_reference(writer, hprof_qualified_name(hprof, class, field.name_id), target);
    }
    return total;
}

static bool has_static_reference(const struct hprof *hprof, struct bytes rest) {
    while (rest.size) {
        struct hprof_static field = hprof_take_static(hprof, &rest);
        if (field.type == HPROF_OBJECT && field.value)
            return true;
    }
    return false;
}

/* On a JVM an object keeps its class alive, though no field says so. That matters unless the class
 * is a root, or holds nothing. Android's dumps have these links as fields. */
static void find_held_classes(struct writer *writer) {
    struct hprof *hprof = writer->hprof;
    VEC_FOR_EACH (&hprof->classes, class) {
        row_id row = writer->is_android ? NO_ROW : heap_dump_find(writer->dump, class->id);
        class->held_object = NO_ROW;
        if (row == NO_ROW || column_string(&writer->dump->heap.objects->root_type, row))
            continue;
        const struct hprof_object *object = &hprof->objects.items[row - hprof->first_object];
        if (object->shape == HPROF_CLASS_OBJECT &&
            (class->loader_id || has_static_reference(hprof, hprof_body(hprof, object))))
            class->held_object = row;
    }
}

static void add_link(struct writer *writer, const char *name, uint64_t id) {
    row_id target = id ? heap_dump_find(writer->dump, id) : NO_ROW;
    if (target != NO_ROW)
        add_reference(writer, trace_intern_text(writer->trace, name), target);
}

/* What a JVM's class keeps alive besides its statics. */
static void write_class_links(struct writer *writer, const struct hprof_class *class) {
    const struct hprof_class *superclass = hprof_superclass(writer->hprof, class);
    if (superclass && superclass->held_object != NO_ROW)
        add_link(writer, "<superclass>", superclass->id);
    add_link(writer, "<classloader>", class->loader_id);
    add_link(writer, "<signers>", class->signers_id);
    add_link(writer, "<protection domain>", class->domain_id);
}

/* The values of a class's own fields come first, then those of its superclass. */
static void write_fields(struct writer *writer, const struct hprof_class *class,
                         struct bytes rest) {
    const struct hprof *hprof = writer->hprof;
    for (int depth = 0; class && rest.size && depth < HEAP_MAX_CLASS_DEPTH; depth++) {
        for (size_t i = 0; i < class->field_count; i++) {
            const struct hprof_field *field = &hprof->fields.items[class->first_field + i];
            size_t size = hprof_value_size(hprof, field->type);
            if (size > rest.size)
                return;
            uint64_t value = hprof_take_number(&rest, size);
            if (field->type != HPROF_OBJECT)
                add_primitive(writer, field->name, field->type, value);
            else if (value)
                add_reference(writer, field->name, heap_dump_find(writer->dump, value));
        }
        class = hprof_superclass(hprof, class);
    }
}

static void write_elements(struct writer *writer, struct bytes rest) {
    struct importer *importer = writer->dump->machine->importer;
    for (size_t index = 0; rest.size && importer_running(importer); index++) {
        uint64_t id = hprof_take_number(&rest, writer->hprof->id_size);
        row_id target = id ? heap_dump_find(writer->dump, id) : NO_ROW;
        if (target == NO_ROW || !VEC_EXTEND(&writer->index_names, index + 1))
            continue;
        string_id *name = &writer->index_names.items[index];
        if (!*name)
            *name = trace_intern_printf(writer->trace, "[%zu]", index);
        add_reference(writer, *name, target);
    }
}

static void write_object(struct writer *writer, const struct hprof_object *object) {
    const struct heap *heap = &writer->dump->heap;
    const struct hprof_class *class = &writer->hprof->classes.items[object->class];
    struct bytes body = hprof_body(writer->hprof, object);
    row_id first_reference = heap->references->base.row_count;
    writer->field_set = heap->primitives->base.row_count;
    row_id type = writer->first_class + object->class;
    size_t size = class->instance_size;
    if (object->shape == HPROF_CLASS_OBJECT) {
        type = hprof_add_statics_class(writer->hprof, class);
        size = writer->class_object_size + write_statics(writer, class, body);
        if (!writer->is_android)
            write_class_links(writer, class);
    } else if (object->shape == HPROF_INSTANCE) {
        write_fields(writer, class, body);
    } else {
        size += object->size;
        if (object->shape == HPROF_OBJECT_ARRAY)
            write_elements(writer, body);
    }
    if (object->shape != HPROF_CLASS_OBJECT && class->held_object != NO_ROW)
        add_reference(writer, writer->class_field, class->held_object);
    heap_dump_own_references(writer->dump, writer->object, first_reference);
    column_set_row(&heap->objects->type_id, writer->object, type);
    column_set_int(&heap->objects->self_size, writer->object, (int64_t)size);
}

static int64_t native_size_of(void *context, row_id cleaner, row_id registry) {
    (void)cleaner;
    const struct heap *heap = context;
    return heap_primitive(heap, registry,
                          heap_name(heap, "libcore.util.NativeAllocationRegistry.size"));
}

static void write_all(struct writer *writer) {
    struct hprof *hprof = writer->hprof;
    struct importer *importer = writer->dump->machine->importer;
    writer->first_class = writer->dump->heap.classes->base.row_count;
    if (!hprof_write_classes(hprof))
        return;
    const struct hprof_class *class_class = hprof_boot_class(hprof, "java.lang.Class");
    const struct hprof_class *object_class = hprof_boot_class(hprof, "java.lang.Object");
    writer->class_object_size = class_class ? class_class->instance_size : 0;
    writer->is_android = object_class && object_class->field_count;
    VEC_FOR_EACH (&hprof->roots, root)
        heap_dump_add_root(writer->dump, heap_dump_find(writer->dump, root->id), root->kind);
    find_held_classes(writer);
    for (row_id i = 0; i < hprof->objects.count && importer_running(importer); i++) {
        writer->object = hprof->first_object + i;
        write_object(writer, &hprof->objects.items[i]);
    }
    if (!importer_poll(importer))
        return;
    hprof_write_strings(hprof);
    if (!writer->is_android) {
        hprof_write_hotspot_sizes(hprof);
        hprof_write_threads(hprof);
    }
    buffer_free(&hprof->bodies);
    heap_dump_add_native_sizes(writer->dump, native_size_of, &writer->dump->heap);
    heap_dump_finish(writer->dump, (struct heap_completion){0});
}

void hprof_write_objects(struct hprof *hprof) {
    struct writer writer = {.hprof = hprof, .dump = &hprof->dump, .trace = hprof->dump.heap.trace};
    writer.unknown_type = trace_intern_text(writer.trace, "unknown");
    writer.class_field = trace_intern_text(writer.trace, "<class>");
    for (int type = HPROF_BOOLEAN; type < HPROF_TYPE_END; type++)
        writer.type_names[type] = trace_intern_text(writer.trace, hprof_types[type].name);
    write_all(&writer);
    VEC_FREE(&writer.index_names);
}
