/* Flattens what a track event carries into args: "a.b[2].c". A key is made from its parent's by a
 * lookup, so the text of each distinct key is built once. */
#ifndef PARSERS_PERFETTO_ARGS_ARG_WRITER_H
#define PARSERS_PERFETTO_ARGS_ARG_WRITER_H

#include "parsers/perfetto/args/types.h"
#include "parsers/perfetto/packets/packet.h"

enum {
    MAX_ARG_DEPTH = 256 /* of annotations and messages inside each other */
};

/* The args that a location gave under the first prefix that it was used with. */
struct location_args {
    const struct interned *location;
    const char *prefix;
    struct bytes packed;
};

struct arg_writer {
    struct machine *machine;
    struct trace *trace;
    struct args args;
    struct buffer text; /* scratch */

    /* About the event at hand. */
    struct sequence_state *state;
    int64_t ts;
    const struct args *earlier; /* those of the slice that it ends, until arrays have seen them */
    unsigned depth;

    struct map members, items; /* from a key and a name or index to the longer key */
    struct key_map counters;   /* of arrays and repeated fields; stale ones are dropped in bulk */
    uint64_t event_serial, message_serial;
    VEC(struct location_args) locations; /* by memo */
    struct map special_fields;           /* by flat key */
    struct type_pool *types;
    const struct proto_type *event_type, *annotation_type;
    string_id debug_key;
    uint32_t json_decoder;
};

/* They take void *, to serve as a component's callbacks. */
void arg_writer_init(void *state, struct machine *machine);
void arg_writer_destroy(void *state);

/* Moves on to the next event. `earlier` may be NULL. */
void arg_writer_start(struct arg_writer *writer, struct sequence_state *state, int64_t ts,
                      const struct args *earlier);

/* In these keys `flat` is always set. A zeroed one is the root. */
struct arg_key arg_writer_member(struct arg_writer *writer, struct arg_key parent, string_id name);
struct arg_key arg_writer_item(struct arg_writer *writer, struct arg_key array, uint32_t index);

/* How many items the array has so far. An end event continues the arrays of its begin. */
uint32_t arg_writer_array_size(struct arg_writer *writer, struct arg_key array);
void arg_writer_set_array_size(struct arg_writer *writer, struct arg_key array, uint32_t size);

/* Counts up from 0 for each field of each message, which `message_serial` numbers. */
uint32_t arg_writer_next_repeat(struct arg_writer *writer, uint64_t message, uint32_t field);

static inline void arg_writer_text(struct arg_writer *writer, struct arg_key key,
                                   struct bytes text) {
    args_add(&writer->args, key, ARG_STRING, trace_intern(writer->trace, text));
}

/* A JSON value, which is kept as text until SQL reads it. */
void arg_writer_json(struct arg_writer *writer, struct arg_key key, struct bytes json);

/* `prefix` + ".file_name", ".function_name" and ".line_number", from an interned SourceLocation.
 * False if there is none with that iid. `prefix` is static, and always goes with one style. */
enum location_style {
    LOCATION_OF_EVENT, /* forward slashes, and always a line */
    LOCATION_OF_FIELD, /* forward slashes, and a line if it has one */
    LOCATION_OF_LOG,   /* as written */
};
bool arg_writer_location(struct arg_writer *writer, const char *prefix, uint64_t iid,
                         enum location_style style);

/* Each of the next three stops at a fault, keeps the args that came before it, and is false. */

/* A DebugAnnotation, under its own name. */
bool write_annotation(struct arg_writer *writer, struct arg_key parent, struct bytes annotation);

/* A message whose type has that full name. */
bool write_named_message(struct arg_writer *writer, struct arg_key key, struct bytes type_name,
                         struct bytes message);

/* Those fields of a TrackEvent that `is_typed` accepts by number. */
bool write_typed_fields(struct arg_writer *writer, struct bytes event, bool (*is_typed)(uint32_t));

/* Gives special meaning to a few typed fields: it may add args, and is true if they replace the
 * field's own. `message` is the one that holds the field. */
void special_fields_init(struct arg_writer *writer);
bool write_special_field(struct arg_writer *writer, struct arg_key key, struct wire_field field,
                         struct bytes message);

#endif
