#include "parsers/perfetto/heap/art_objects.h"

#include "parsers/input/wire.h"
#include "protos/perfetto/profiles/java_heap.pb.h"

static const char *const heap_type_names[] = {NULL, "HEAP_TYPE_APP", "HEAP_TYPE_ZYGOTE",
                                              "HEAP_TYPE_BOOT_IMAGE"};

static const struct {
    uint32_t number;
    const char *name, *type;
} bitmap_fields[] = {
    {OBJECT_BITMAP_ID_FIELD, "android.graphics.Bitmap.mId", "long"},
    {OBJECT_BITMAP_SOURCE_ID_FIELD, "android.graphics.Bitmap.mSourceId", "long"},
    {OBJECT_BITMAP_WIDTH_FIELD, "android.graphics.Bitmap.mWidth", "int"},
    {OBJECT_BITMAP_HEIGHT_FIELD, "android.graphics.Bitmap.mHeight", "int"},
};

enum {
    AHEAD = 24
};

/* The list has room: a number takes at least a byte. */
static ALWAYS_INLINE bool append_ids(art_id_list *ids, struct wire_field field) {
    uint64_t *next = ids->items + ids->count;
    if (field.type != WIRE_BYTES)
        *next++ = field.value;
    const char *at = field.bytes.data;
    const char *end = bytes_end(field.bytes);
    while (at && at != end)
        at = varint_read(at, end, next++);
    ids->count = (size_t)(next - ids->items);
    return at == end;
}

static ALWAYS_INLINE struct art_object decode_object(struct art_batch *batch,
                                                     struct bytes message) {
    size_t first_target = batch->targets.count;
    size_t first_field = batch->fields.count;
    struct art_object object = {.start = (uint32_t)(message.data - batch->bytes.data),
                                .length = (uint32_t)message.size,
                                .is_sound = true};
    uint64_t delta = 0;
    uint64_t base = 0;
    struct bytes rest = message;
    /* In the order that they usually come, these need no dispatch. */
    if (!wire_take_varint(&rest, OBJECT_ID_DELTA, &delta))
        wire_take_varint(&rest, OBJECT_ID, &object.id);
    wire_take_varint(&rest, OBJECT_TYPE_ID, &object.type_id);
    wire_take_varint(&rest, OBJECT_SELF_SIZE, &object.size);
    for (struct wire_field field; wire_next(&rest, &field);) {
        if (field.number == OBJECT_REFERENCE_OBJECT_ID)
            object.is_sound &= append_ids(&batch->targets, field);
        else if (field.number == OBJECT_REFERENCE_FIELD_ID)
            object.is_sound &= append_ids(&batch->fields, field);
        else if (field.number == OBJECT_REFERENCE_FIELD_ID_BASE)
            base = field.value;
        else if (field.number == OBJECT_ID)
            object.id = field.value;
        else if (field.number == OBJECT_ID_DELTA)
            delta = field.value;
        else if (field.number == OBJECT_TYPE_ID)
            object.type_id = field.value;
        else if (field.number == OBJECT_SELF_SIZE)
            object.size = field.value;
        else
            object.has_more = true;
    }
    object.targets_end = (uint32_t)batch->targets.count;
    object.fields_end = (uint32_t)batch->fields.count;
    size_t field_count = object.fields_end - first_field;
    object.is_sound &=
        !rest.size && (!field_count || field_count == object.targets_end - first_target);
    for (size_t i = first_target; base && i < object.targets_end; i++)
        batch->targets.items[i] += batch->targets.items[i] ? base : 0;
    object.is_relative = delta;
    object.id = delta ? delta : object.id;
    return object;
}

static void decode_batch(void *context, size_t index) {
    struct art_batch *batch = &((struct art_objects *)context)->batches[index];
    batch->objects.count = batch->targets.count = batch->fields.count = 0;
    if (!VEC_RESERVE(&batch->targets, batch->bytes.size) ||
        !VEC_RESERVE(&batch->fields, batch->bytes.size))
        return;
    WIRE_FOR_EACH (field, buffer_bytes(&batch->bytes))
        if (field.number == GRAPH_OBJECTS && field.type == WIRE_BYTES)
            VEC_PUSH(&batch->objects, decode_object(batch, field.bytes));
}

static void read_heap_type(struct art_graph *graph, struct bytes message) {
    struct wire_field type = wire_find(message, OBJECT_HEAP_TYPE_DELTA);
    if (type.number)
        graph->heap_type = trace_intern_text(
            graph->dump.heap.trace,
            heap_type_names[type.value < ARRAY_COUNT(heap_type_names) ? type.value : 0]);
}

static void add_rare_fields(struct art_graph *graph, row_id row, struct bytes message) {
    struct heap_dump *dump = &graph->dump;
    struct trace *trace = dump->heap.trace;
    uint64_t id;
    for (struct wire_numbers ids = {message, OBJECT_RUNTIME_INTERNAL_OBJECT_ID};
         wire_next_number(&ids, &id);)
        column_set_text(&dump->heap.references->field_name,
                        heap_dump_add_reference(dump, heap_dump_object(dump, id)),
                        BYTES("runtimeInternalObjects"));
    struct wire_field fields[OBJECT_FIELD_LIMIT];
    wire_index(message, fields, ARRAY_COUNT(fields));
    struct wire_field registry_size = fields[OBJECT_NATIVE_ALLOCATION_REGISTRY_SIZE_FIELD];
    if (registry_size.number)
        map_put(&graph->registry_sizes, row, wire_int64(registry_size));
    row_id set = dump->heap.primitives->base.row_count;
    for (size_t i = 0; i < ARRAY_COUNT(bitmap_fields); i++)
        if (fields[bitmap_fields[i].number].number)
            heap_dump_add_primitive(dump, set, row, trace_intern_text(trace, bitmap_fields[i].name),
                                    trace_intern_text(trace, bitmap_fields[i].type),
                                    wire_int64(fields[bitmap_fields[i].number]));
}

/* An object that others have mentioned has its row already, and that may lie anywhere. `id` is that
 * of the object before the one to come, and the result is its own. */
static ALWAYS_INLINE uint64_t expect_object(const struct heap_dump *dump,
                                            const struct art_object *object, uint64_t id) {
    id = object->id + (object->is_relative ? id : 0);
    heap_dump_expect(dump, id + 2 * (uint64_t)ROW_MAP_PAGE_SIZE);
    row_id row = heap_dump_find(dump, id);
    column_prefetch(&dump->heap.objects->type_id, row);
    column_prefetch(&dump->heap.objects->self_size, row);
    column_prefetch(&dump->heap.objects->reference_set_id, row);
    column_prefetch(&dump->heap.objects->_reference_count, row);
    return id;
}

/* Its lists begin where those of `previous` end. The targets may lie anywhere in the heap, so each
 * is asked for a few places ahead. */
static ALWAYS_INLINE void add_object(const struct art_batch *batch, struct art_field_ids *field_ids,
                                     const struct art_object *object,
                                     const struct art_object *previous) {
    struct art_graph *graph = batch->graph;
    struct heap_dump *dump = &graph->dump;
    struct bytes message = {batch->bytes.data + object->start, object->length};
    /* Even a bad object is the one that the next one's id and heap are relative to. */
    graph->last_object_id = object->id + (object->is_relative ? graph->last_object_id : 0);
    if (UNLIKELY(object->has_more))
        read_heap_type(graph, message);
    if (UNLIKELY(!object->is_sound)) {
        art_graph_count(graph, &stat_heap_graph_malformed_packet);
        return;
    }
    row_id row = heap_dump_object(dump, graph->last_object_id);
    column_set_row(&dump->heap.objects->type_id, row, art_graph_class_of(graph, object->type_id));
    column_set_int(&dump->heap.objects->self_size, row, art_size(object->size));
    column_set_string(&dump->heap.objects->heap_type, row, graph->heap_type);
    row_id first = dump->heap.references->base.row_count;
    size_t field = previous->fields_end;
    for (size_t i = previous->targets_end; i < object->targets_end; i++) {
        if (i + 2 * (size_t)AHEAD < batch->targets.count) {
            heap_dump_expect_page(dump, batch->targets.items[i + 2 * (size_t)AHEAD]);
            heap_dump_expect(dump, batch->targets.items[i + AHEAD]);
        }
        uint64_t id = batch->targets.items[i];
        row_id reference = heap_dump_add_reference(dump, id ? heap_dump_object(dump, id) : NO_ROW);
        if (field < object->fields_end && reference != NO_ROW)
            column_set_int(&field_ids->ids, reference - field_ids->first,
                           (int64_t)batch->fields.items[field++]);
    }
    if (UNLIKELY(object->has_more))
        add_rare_fields(graph, row, message);
    heap_dump_own_references(dump, row, first);
}

/* Returns that batch, which is then free and the newest. */
static struct art_batch *add_oldest(struct art_objects *objects) {
    static const struct art_object none;
    struct art_batch *batch = &objects->batches[objects->oldest];
    objects->oldest = (objects->oldest + 1) % ART_BATCHES;
    if (!batch->graph)
        return batch;
    pool_wait(objects->pool, &batch->job);
    const struct art_object *previous = &none;
    size_t expected = 0;
    uint64_t id = batch->graph->last_object_id;
    VEC_FOR_EACH (&batch->objects, object) {
        size_t horizon = (size_t)(object - batch->objects.items) + AHEAD;
        while (expected < horizon && expected < batch->objects.count)
            id = expect_object(&batch->graph->dump, &batch->objects.items[expected++], id);
        add_object(batch, &objects->field_ids, object, previous);
        previous = object;
    }
    batch->graph = NULL;
    return batch;
}

void art_objects_init(struct art_objects *objects, struct importer *importer) {
    row_id first = heap_graph_reference_table(importer->trace)->base.row_count;
    *objects = (struct art_objects){importer->pool, {{.storage = STORAGE_INT}, first}};
}

void art_objects_queue(struct art_objects *objects, struct art_graph *graph, struct bytes fields) {
    if (fields.size > UINT32_MAX) {
        art_graph_count(graph, &stat_heap_graph_malformed_packet);
        return;
    }
    struct art_batch *batch = add_oldest(objects);
    batch->graph = graph;
    batch->bytes.size = 0;
    buffer_append(&batch->bytes, fields);
    batch->job = (struct job){decode_batch, objects, (size_t)(batch - objects->batches)};
    pool_submit(objects->pool, &batch->job);
}

void art_objects_flush(struct art_objects *objects) {
    for (size_t i = 0; i < ART_BATCHES; i++)
        add_oldest(objects);
}

void art_objects_free(struct art_objects *objects) {
    for (struct art_batch *batch = objects->batches; batch < objects->batches + ART_BATCHES;
         batch++) {
        if (batch->graph)
            pool_wait(objects->pool, &batch->job);
        buffer_free(&batch->bytes);
        VEC_FREE(&batch->objects);
        VEC_FREE(&batch->targets);
        VEC_FREE(&batch->fields);
    }
    column_free(&objects->field_ids.ids);
}
