/* Extension descriptor packets: a FileDescriptorSet that gives the types of a writer's own fields
 * in its track events. */
#include "parsers/input/input.h"
#include "parsers/load/stats.h"
#include "parsers/perfetto/args/types.h"
#include "parsers/perfetto/packets/packet.h"
#include "protos/perfetto/packet.pb.h"

enum {
    MAX_TYPE_NESTING = 32,
    MAX_DESCRIPTOR_SET_SIZE = 64 << 20, /* after decompression */
};

/* Files and messages hold the same things under different numbers. */
struct container {
    uint32_t messages, enums, extensions;
};

static const struct container in_file = {FILE_SCHEMA_MESSAGE_TYPE, FILE_SCHEMA_ENUM_TYPE,
                                         FILE_SCHEMA_EXTENSION};
static const struct container in_message = {MESSAGE_SCHEMA_NESTED_TYPE, MESSAGE_SCHEMA_ENUM_TYPE,
                                            MESSAGE_SCHEMA_EXTENSION};

DEFINE_STAT(extension_descriptor_corrupt, STAT_ERROR,
            "Sets of embedded descriptors that could not be decompressed.");

/* Types are declared in a first pass, so that an extension may come before what it extends. */
struct loader {
    struct type_pool *pool;
    bool adds_extensions;
};

static void add_field(struct type_pool *pool, const struct proto_type *owner, struct bytes scope,
                      struct bytes descriptor) {
    struct wire_field fields[FIELD_SCHEMA_FIELD_LIMIT];
    wire_index(descriptor, fields, FIELD_SCHEMA_FIELD_LIMIT);
    if (!owner)
        owner = types_find(pool, scope, fields[FIELD_SCHEMA_EXTENDEE].bytes);
    if (!owner || owner->is_enum || fields[FIELD_SCHEMA_TYPE].value >= FIELD_KIND_VALUE_LIMIT)
        return;
    struct proto_member field = {.name = wire_text(fields[FIELD_SCHEMA_NAME]),
                                 .kind = (enum field_kind)fields[FIELD_SCHEMA_TYPE].value,
                                 .repeated = fields[FIELD_SCHEMA_LABEL].value == LABEL_REPEATED,
                                 .type_name = fields[FIELD_SCHEMA_TYPE_NAME].bytes,
                                 .scope = scope};
    WIRE_FOR_EACH (option, fields[FIELD_SCHEMA_OPTIONS].bytes) {
        if (option.number == FIELD_OPTIONS_FLAGS_ENUM && !fields[FIELD_SCHEMA_TYPE_NAME].number) {
            field.meaning = MEANS_FLAGS;
            field.type_name = option.bytes;
        } else if (option.value && (option.number == FIELD_OPTIONS_IS_PID ||
                                    option.number == FIELD_OPTIONS_IS_TID)) {
            field.meaning = option.number == FIELD_OPTIONS_IS_PID ? MEANS_PID : MEANS_TID;
        }
    }
    types_add_member(pool, owner, wire_uint32(fields[FIELD_SCHEMA_NUMBER]), &field);
}

static void add_enum(struct type_pool *pool, struct bytes scope, struct bytes descriptor) {
    const struct proto_type *type =
        types_declare(pool, scope, wire_find(descriptor, ENUM_SCHEMA_NAME).bytes, true);
    WIRE_FOR_EACH (value, descriptor)
        if (type && value.number == ENUM_SCHEMA_VALUE)
            types_add_member(pool, type, wire_uint32(wire_find(value.bytes, VALUE_SCHEMA_NUMBER)),
                             &(struct proto_member){
                                 .name = wire_text(wire_find(value.bytes, VALUE_SCHEMA_NAME))});
}

/* `message` is NULL for a file. Recursive: MAX_TYPE_NESTING bounds it. */
static void add_contents(const struct loader *loader, const struct proto_type *message,
                         struct bytes scope, struct bytes descriptor, unsigned depth) {
    const struct container *numbers = message ? &in_message : &in_file;
    WIRE_FOR_EACH (item, descriptor) {
        if (item.number == numbers->messages && depth < MAX_TYPE_NESTING) {
            const struct proto_type *inner = types_declare(
                loader->pool, scope, wire_find(item.bytes, MESSAGE_SCHEMA_NAME).bytes, false);
            if (inner)
                add_contents(loader, inner, inner->name, item.bytes, depth + 1);
        } else if (loader->adds_extensions) {
            if (item.number == numbers->extensions)
                add_field(loader->pool, NULL, scope, item.bytes);
        } else if (item.number == numbers->enums) {
            add_enum(loader->pool, scope, item.bytes);
        } else if (message && item.number == MESSAGE_SCHEMA_FIELD) {
            add_field(loader->pool, message, scope, item.bytes);
        }
    }
}

static struct bytes scope_of(struct importer *importer, struct bytes file) {
    struct bytes package = wire_find(file, FILE_SCHEMA_PACKAGE).bytes;
    char *scope = package.size ? arena_alloc(&importer->arena, package.size + 1) : NULL;
    if (!scope)
        return NO_BYTES;
    scope[0] = '.';
    memcpy(scope + 1, package.data, package.size);
    return (struct bytes){scope, package.size + 1};
}

static void add_set(struct importer *importer, struct bytes set) {
    struct loader loader = {type_pool_of(importer)};
    set = arena_copy(&importer->arena, set);
    for (int pass = 0; loader.pool && pass < 2; pass++, loader.adds_extensions = true)
        WIRE_FOR_EACH (file, set)
            if (file.number == FILE_SET_FILE)
                add_contents(&loader, NULL, scope_of(importer, file.bytes), file.bytes, 0);
}

static void add_compressed_set(const struct packet *packet, struct bytes bytes) {
    struct input compressed;
    struct input plain;
    input_open_memory(&compressed, bytes, packet->importer->error);
    if (input_open_compressed(&plain, &compressed, compression_of(bytes),
                              packet->importer->meter)) {
        struct bytes set = input_fill(&plain, MAX_DESCRIPTOR_SET_SIZE);
        if (plain.end == INPUT_ENDED)
            add_set(packet->importer, set);
        else
            stats_count(packet->machine, &stat_extension_descriptor_corrupt);
    }
    input_close(&plain);
    input_close(&compressed);
}

static void read_descriptors(const struct packet *packet) {
    WIRE_FOR_EACH (field, packet->payload) {
        if (field.number == EXTENSION_TYPES_EXTENSION_SET)
            add_set(packet->importer, field.bytes);
        else if (field.number == EXTENSION_TYPES_EXTENSION_SET_GZIP && compression_of(field.bytes))
            add_compressed_set(packet, field.bytes);
        else if (field.number == EXTENSION_TYPES_EXTENSION_SET_GZIP)
            stats_count(packet->machine, &stat_extension_descriptor_corrupt);
    }
}

DEFINE_PACKET_HANDLER(extension_descriptor, .field = PACKET_EXTENSION_DESCRIPTOR,
                      .read = read_descriptors);
