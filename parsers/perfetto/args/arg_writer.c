#include "parsers/perfetto/args/arg_writer.h"

#include "parsers/trackers/json_args.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/track_event/sdk_args.pb.h"

enum {
    /* Longer keys are cut, so that a long key over a long array cannot take quadratic space. */
    MAX_KEY_SIZE = 2048,
    MAX_STALE_COUNTERS = 2048,
};

/* A deferred record is the key, the flat key and the text. */
static void decode_json(const struct string_pool *strings, struct bytes state, struct bytes record,
                        const struct arg_visitor *visitor) {
    (void)state;
    const char *at = record.data;
    struct bytes key = string_pool_get(strings, (string_id)varint_take(&at));
    struct bytes flat_key = string_pool_get(strings, (string_id)varint_take(&at));
    if (!visitor->only_key.data || bytes_equal(bytes_first(visitor->only_key, key.size), key))
        json_args_visit(key, flat_key, bytes_after(record, (size_t)(at - record.data)), visitor);
}

void arg_writer_init(void *state, struct machine *machine) {
    struct arg_writer *writer = state;
    struct trace *trace = machine->trace;
    writer->machine = machine;
    writer->trace = trace;
    writer->debug_key = trace_intern_text(trace, "debug");
    writer->json_decoder = arg_store_new_decoder(&trace->args, decode_json, NO_BYTES);
}

void arg_writer_destroy(void *state) {
    struct arg_writer *writer = state;
    args_free(&writer->args);
    buffer_free(&writer->text);
    map_free(&writer->members);
    map_free(&writer->items);
    VEC_FREE(&writer->locations);
    key_map_free(&writer->counters);
    map_free(&writer->special_fields);
}

void arg_writer_start(struct arg_writer *writer, struct sequence_state *state, int64_t ts,
                      const struct args *earlier) {
    writer->state = state;
    writer->ts = ts;
    writer->earlier = earlier;
    writer->event_serial++;
    if (UNLIKELY(writer->counters.entries.count > MAX_STALE_COUNTERS)) {
        key_map_free(&writer->counters);
        writer->counters = (struct key_map){0};
    }
}

static struct buffer *start_key(struct arg_writer *writer, string_id parent) {
    writer->text.size = 0;
    buffer_append(&writer->text, trace_text(writer->trace, parent));
    return &writer->text;
}

static string_id keep_key(struct arg_writer *writer, struct map *cache, uint64_t parts) {
    string_id key =
        trace_intern(writer->trace, bytes_first(buffer_bytes(&writer->text), MAX_KEY_SIZE));
    map_put(cache, parts, key);
    return key;
}

static __attribute__((noinline)) string_id
make_member_key(struct arg_writer *writer, string_id parent, string_id name, uint64_t parts) {
    struct buffer *text = start_key(writer, parent);
    if (text->size)
        buffer_append_char(text, '.');
    size_t start = text->size;
    buffer_append(text, bytes_first(trace_text(writer->trace, name), MAX_KEY_SIZE));
    for (size_t i = start; i < text->size; i++)
        if (strchr(".[]", text->data[i]))
            text->data[i] = '_';
    return keep_key(writer, &writer->members, parts);
}

static ALWAYS_INLINE string_id member_key(struct arg_writer *writer, string_id parent,
                                          string_id name) {
    uint64_t parts = (uint64_t)parent << 32 | name;
    const struct map_entry *known = map_find(&writer->members, parts);
    return LIKELY(known) ? (string_id)known->number : make_member_key(writer, parent, name, parts);
}

struct arg_key arg_writer_member(struct arg_writer *writer, struct arg_key parent, string_id name) {
    string_id key = member_key(writer, parent.key, name);
    return (struct arg_key){key, parent.flat == parent.key ? key
                                                           : member_key(writer, parent.flat, name)};
}

struct arg_key arg_writer_item(struct arg_writer *writer, struct arg_key array, uint32_t index) {
    uint64_t parts = (uint64_t)array.key << 32 | index;
    string_id key = (string_id)map_get(&writer->items, parts, NULL_STRING);
    if (UNLIKELY(!key)) {
        buffer_printf(start_key(writer, array.key), "[%u]", index);
        key = keep_key(writer, &writer->items, parts);
    }
    return (struct arg_key){key, array.flat};
}

void arg_writer_set_array_size(struct arg_writer *writer, struct arg_key array, uint32_t size) {
    key_map_put(&writer->counters, KEY(writer->event_serial << 1, array.key), size);
}

static void note_arrays(void *context, const struct arg *arg) {
    struct arg_writer *writer = context;
    for (struct bytes rest = arg->key; bytes_take_until(&rest, '['), rest.data;) {
        struct bytes array = bytes_first(arg->key, arg->key.size - rest.size - 1);
        int64_t index;
        if (bytes_to_int(bytes_take_until(&rest, ']'), &index))
            arg_writer_set_array_size(
                writer, (struct arg_key){string_pool_find(&writer->trace->strings, array)},
                (uint32_t)index + 1);
    }
}

uint32_t arg_writer_array_size(struct arg_writer *writer, struct arg_key array) {
    if (writer->earlier)
        args_visit(&writer->trace->args, writer->earlier,
                   &(struct arg_visitor){note_arrays, writer});
    writer->earlier = NULL;
    return (uint32_t)key_map_get(&writer->counters, KEY(writer->event_serial << 1, array.key), 0);
}

uint32_t arg_writer_next_repeat(struct arg_writer *writer, uint64_t message, uint32_t field) {
    struct key_map_entry *counter =
        key_map_insert(&writer->counters, KEY(message << 1 | 1, field), NULL);
    return counter ? (uint32_t)counter->number++ : 0;
}

void arg_writer_json(struct arg_writer *writer, struct arg_key key, struct bytes json) {
    if (!json.size || bytes_is(json, "{}") || bytes_is(json, "[]"))
        return;
    char head[2 * VARINT_MAX_SIZE];
    char *end = varint_write(varint_write(head, key.key), key.flat);
    writer->text.size = 0;
    if (!buffer_room(&writer->text, sizeof head + json.size))
        return;
    buffer_append(&writer->text, (struct bytes){head, (size_t)(end - head)});
    buffer_append(&writer->text, json);
    args_add_deferred(&writer->args, writer->json_decoder, buffer_bytes(&writer->text));
}

static string_id location_key(struct arg_writer *writer, string_id prefix, const char *name) {
    return member_key(writer, prefix, trace_intern_text(writer->trace, name));
}

static void write_location(struct arg_writer *writer, const char *prefix, struct bytes message,
                           enum location_style style) {
    struct wire_field fields[SOURCE_LOCATION_FIELD_LIMIT];
    wire_index(message, fields, SOURCE_LOCATION_FIELD_LIMIT);
    struct buffer *path = start_key(writer, NULL_STRING);
    buffer_append(path, fields[SOURCE_LOCATION_FILE_NAME].bytes);
    for (size_t i = 0; style != LOCATION_OF_LOG && i < path->size; i++)
        if (path->data[i] == '\\')
            path->data[i] = '/';
    string_id file = trace_intern(writer->trace, buffer_bytes(path));
    string_id parent = trace_intern_text(writer->trace, prefix);
    args_add_string(&writer->args, location_key(writer, parent, "file_name"), file);
    args_add_string(&writer->args, location_key(writer, parent, "function_name"),
                    trace_intern(writer->trace, wire_text(fields[SOURCE_LOCATION_FUNCTION_NAME])));
    if (style != LOCATION_OF_FIELD || fields[SOURCE_LOCATION_LINE_NUMBER].number)
        args_add(&writer->args, (struct arg_key){location_key(writer, parent, "line_number")},
                 style == LOCATION_OF_EVENT ? ARG_UINT : ARG_INT,
                 wire_uint32(fields[SOURCE_LOCATION_LINE_NUMBER]));
}

/* Each task of Chrome's has a location, so the args of each are made once and then copied. */
bool arg_writer_location(struct arg_writer *writer, const char *prefix, uint64_t iid,
                         enum location_style style) {
    struct interned *location = sequence_interned(writer->state, INTERNED_SOURCE_LOCATIONS, iid);
    if (!location)
        return false;
    struct buffer *packed = &writer->args.packed;
    const struct location_args *known = (uint64_t)location->memo < writer->locations.count
                                            ? &writer->locations.items[location->memo]
                                            : NULL;
    if (LIKELY(known && known->location == location && known->prefix == prefix)) {
        buffer_append(packed, known->packed);
        return true;
    }
    size_t start = packed->size;
    write_location(writer, prefix, location->message, style);
    if (location->memo == NULL_INT &&
        VEC_PUSH(&writer->locations,
                 (struct location_args){location, prefix,
                                        arena_copy(&writer->machine->importer->arena,
                                                   bytes_after(buffer_bytes(packed), start))}))
        location->memo = (int64_t)writer->locations.count - 1;
    return true;
}
