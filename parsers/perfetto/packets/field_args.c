/* Turns the fields of a message into args, by a table. */
#include "parsers/perfetto/packets/field_args.h"

/* No table names a field with a higher number. */
enum {
    FIELD_LIMIT = 24
};

static uint64_t payload_of(struct trace *trace, const struct field_arg *arg,
                           struct wire_field field) {
    if (arg->names)
        return trace_intern_text(trace,
                                 name_or(arg->names, arg->name_count, field.value, arg->names[0]));
    if (arg->type == ARG_STRING)
        return trace_intern(trace, field.bytes);
    return arg->type == ARG_REAL ? arg_real_payload(wire_real(field)) : field.value;
}

void field_args_add(struct trace *trace, struct args *args, const struct field_arg *list,
                    struct bytes message) {
    struct wire_field fields[FIELD_LIMIT];
    wire_index(message, fields, FIELD_LIMIT);
    for (const struct field_arg *arg = list; arg->key; arg++) {
        struct wire_field field = fields[arg->number];
        if (field.number || !arg->optional)
            args_add(args, (struct arg_key){.key = trace_intern_text(trace, arg->key)}, arg->type,
                     payload_of(trace, arg, field));
    }
}

void *keyed_state(struct importer *importer, struct key_map *map, struct bytes key, size_t size) {
    struct key_map_entry *entry = key_map_insert(map, key, NULL);
    if (entry && !entry->pointer)
        entry->pointer = arena_alloc(&importer->arena, size);
    return entry ? entry->pointer : NULL;
}
