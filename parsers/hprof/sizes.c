/* The layout comes from the constants of Unsafe, which are in the dump as static fields. That gives
 * every size but those of the few classes with fields that only the JVM knows, or with padding.
 * Ids are addresses, so those are measured: as the least distance to the next object. */
#include "parsers/hprof/sizes.h"

#include "parsers/hprof/classes.h"

enum {
    LEAST_ALIGNMENT = 8,
    MOST_ALIGNMENT = 256,
    LENGTH_SIZE = 4,     /* of an array's length, which follows the header */
    MOST_PADDING = 1024, /* @Contended adds 128 bytes on each side of a group of fields */
    MOST_MEASUREMENTS = 16,
    LEAST_REGION = 256 << 10, /* a region of the heap may end in unused bytes */
};

/* How many of a dump's objects must follow one with a lower address, if it lists the heap as it
 * lies. Collectors that follow references instead leave out the dead, and so leave holes. */
#define LEAST_SHARE_IN_ORDER 0.9

/* What an instance of one class takes. */
struct class_size {
    uint64_t stated;   /* by its fields; 0 until an instance is met */
    uint64_t padding;  /* the least that was measured beyond that */
    unsigned measured; /* how many instances */
};

struct layout {
    struct hprof *hprof;
    uint64_t header, array_header, reference, alignment;
    bool is_dense;
    struct class_size *classes; /* by place */
    const struct hprof_class *stack_chunk;
    string_id stack_words;
};

static uint64_t round_up(uint64_t size, uint64_t alignment) {
    return (size + alignment - 1) & ~(alignment - 1);
}

static bool read_constants(struct layout *layout) {
    const struct hprof *hprof = layout->hprof;
    const struct hprof_class *unsafe = hprof_boot_class(hprof, "jdk.internal.misc.Unsafe");
    if (!unsafe)
        unsafe = hprof_boot_class(hprof, "sun.misc.Unsafe");
    int64_t reference = hprof_static_value(hprof, unsafe, "ARRAY_OBJECT_INDEX_SCALE");
    int64_t elements = hprof_static_value(hprof, unsafe, "ARRAY_BYTE_BASE_OFFSET");
    if ((reference != 4 && reference != 8) || elements < 12 || elements > 24)
        return false;
    layout->reference = (uint64_t)reference;
    layout->array_header = (uint64_t)elements;
    /* Before Java 22, elements began at a multiple of 8, even after a header of 16 bytes. */
    layout->header = (uint64_t)min_int(elements - LENGTH_SIZE, 16);
    return true;
}

static void read_addresses(struct layout *layout) {
    uint64_t bits = MOST_ALIGNMENT;
    uint64_t previous = 0;
    size_t in_order = 0;
    VEC_FOR_EACH (&layout->hprof->objects, object) {
        bits |= object->id;
        in_order += object->id > previous || object->shape == HPROF_CLASS_OBJECT;
        previous = object->id;
    }
    bool are_addresses = bits % LEAST_ALIGNMENT == 0;
    layout->alignment = are_addresses ? bits & -bits : LEAST_ALIGNMENT;
    layout->is_dense =
        are_addresses &&
        (double)in_order >= LEAST_SHARE_IN_ORDER * (double)layout->hprof->objects.count;
}

static uint64_t value_size(const struct layout *layout, size_t type) {
    return type == HPROF_OBJECT ? layout->reference : hprof_types[type].size;
}

static uint64_t stated_size(const struct layout *layout, const struct hprof_class *class) {
    const struct hprof *hprof = layout->hprof;
    uint64_t size = layout->header;
    for (int depth = 0; class && depth < HEAP_MAX_CLASS_DEPTH; depth++) {
        for (size_t i = 0; i < class->field_count; i++)
            size += value_size(layout, hprof->fields.items[class->first_field + i].type);
        class = hprof_superclass(hprof, class);
    }
    return round_up(size, layout->alignment);
}

/* The bytes from `end` to the next object; false if they may be a hole. */
static bool measure_padding(const struct layout *layout, uint64_t end, uint64_t *padding) {
    for (*padding = 0; layout->is_dense && *padding <= MOST_PADDING; *padding += layout->alignment)
        if (heap_dump_find(&layout->hprof->dump, end + *padding) != NO_ROW)
            return !*padding || (end + *padding) % LEAST_REGION;
    return false;
}

/* A parked virtual thread's frames follow its chunk's fields, with a bit for each possible
 * reference in them. */
static uint64_t stack_size(const struct layout *layout, const struct hprof_object *object) {
    const struct hprof *hprof = layout->hprof;
    if (&hprof->classes.items[object->class] != layout->stack_chunk)
        return 0;
    row_id row = hprof->first_object + (row_id)(object - hprof->objects.items);
    uint64_t word = hprof->id_size;
    uint64_t bytes =
        (uint32_t)max_int(heap_primitive(&hprof->dump.heap, row, layout->stack_words), 0) * word;
    return round_up(bytes + round_up(bytes / layout->reference, 8 * word) / 8, layout->alignment);
}

static void measure_classes(struct layout *layout) {
    VEC_FOR_EACH (&layout->hprof->objects, object) {
        struct class_size *class = &layout->classes[object->class];
        if (object->shape != HPROF_INSTANCE || class->measured == MOST_MEASUREMENTS)
            continue;
        if (!importer_running(layout->hprof->dump.machine->importer))
            return;
        if (!class->stated)
            class->stated = stated_size(layout, &layout->hprof->classes.items[object->class]);
        uint64_t padding;
        if (measure_padding(layout, object->id + class->stated + stack_size(layout, object),
                            &padding) &&
            (!class->measured++ || padding < class->padding))
            class->padding = padding;
    }
}

/* HotSpot lists what else a class holds as statics with names in angle brackets. */
static uint64_t class_object_size(const struct layout *layout, const struct hprof_object *object,
                                  uint64_t without_statics) {
    const struct hprof *hprof = layout->hprof;
    uint64_t size = without_statics;
    for (struct bytes rest = hprof_body(hprof, object); rest.size;) {
        struct hprof_static field = hprof_take_static(hprof, &rest);
        if (!bytes_starts_with(hprof_name(hprof, field.name_id), "<"))
            size += value_size(layout, field.type);
    }
    return round_up(size, layout->alignment);
}

static uint64_t array_size(const struct layout *layout, const struct hprof_object *object) {
    size_t type = object->shape == HPROF_OBJECT_ARRAY ? HPROF_OBJECT : object->element_type;
    size_t stored_width = hprof_value_size(layout->hprof, type);
    INVARIANT(stored_width); /* the reader refuses an array of any other type */
    uint64_t length = object->size / stored_width;
    uint64_t width = value_size(layout, type);
    return round_up(round_up(layout->array_header, width) + length * width, layout->alignment);
}

static void write_sizes(const struct layout *layout) {
    const struct hprof *hprof = layout->hprof;
    /* The classes of the primitive types are dumped as instances, which gives this size. */
    const struct hprof_class *class_class = hprof_boot_class(hprof, "java.lang.Class");
    uint64_t bare_class = stated_size(layout, class_class);
    if (class_class)
        bare_class += layout->classes[class_class - hprof->classes.items].padding;
    row_id row = hprof->first_object;
    VEC_FOR_EACH (&hprof->objects, object) {
        const struct class_size *class = &layout->classes[object->class];
        uint64_t size;
        if (object->shape == HPROF_INSTANCE)
            size = class->stated + class->padding + stack_size(layout, object);
        else if (object->shape == HPROF_CLASS_OBJECT)
            size = class_object_size(layout, object, bare_class);
        else
            size = array_size(layout, object);
        column_set_int(&hprof->dump.heap.objects->self_size, row++, (int64_t)size);
    }
}

void hprof_write_hotspot_sizes(struct hprof *hprof) {
    struct layout layout = {.hprof = hprof,
                            .stack_chunk = hprof_boot_class(hprof, "jdk.internal.vm.StackChunk"),
                            .stack_words =
                                heap_name(&hprof->dump.heap, "jdk.internal.vm.StackChunk.size")};
    if (!read_constants(&layout))
        return;
    read_addresses(&layout);
    layout.classes = mem_zalloc(hprof->classes.count, sizeof *layout.classes);
    if (layout.classes) {
        measure_classes(&layout);
        write_sizes(&layout);
    }
    mem_free(layout.classes);
}
