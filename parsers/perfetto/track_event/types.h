/* The protobuf types that turn the typed fields of track events into args: those built in, and
 * those whose descriptors the trace carries. The pool is made when it is first needed.
 *
 * The built-in types are text, in statements that end with a semicolon:
 *
 *     package .a.b;
 *     message Outer.Inner id:int32/pid 7=tags:*string mode:Mode flags:int32/FlagEnum;
 *     enum Mode MODE_* OFF ON 9=AUTO;
 *
 * A member's number is one more than the last unless it is given. A star before a type makes the
 * field repeated, and one after an enum's first word makes that the prefix of all its names.
 */
#ifndef PARSERS_PERFETTO_TRACK_EVENT_TYPES_H
#define PARSERS_PERFETTO_TRACK_EVENT_TYPES_H

#include "parsers/load/importer.h"

/* The numbers are those of protobuf's own descriptors. */
enum field_kind {
    KIND_NAMED, /* a message or an enum, whichever its type is */
    KIND_DOUBLE,
    KIND_FLOAT,
    KIND_INT64,
    KIND_UINT64,
    KIND_INT32,
    KIND_FIXED64,
    KIND_FIXED32,
    KIND_BOOL,
    KIND_STRING,
    KIND_GROUP,
    KIND_MESSAGE,
    KIND_BYTES,
    KIND_UINT32,
    KIND_ENUM,
    KIND_SFIXED32,
    KIND_SFIXED64,
    KIND_SINT32,
    KIND_SINT64,
    KIND_COUNT
};

enum field_meaning {
    MEANS_ITSELF,
    MEANS_PID,
    MEANS_TID,
    MEANS_FLAGS, /* each bit is a value of the field's enum */
};

struct proto_type {
    struct bytes name; /* in full, with a leading dot */
    uint32_t index;
    bool is_enum;
};

/* A field of a message, or a value of an enum. */
struct proto_member {
    struct bytes name;
    string_id name_id; /* set by types_member, as is `type` */
    enum field_kind kind;
    enum field_meaning meaning;
    bool repeated;
    struct bytes type_name, scope; /* as written, and where */
    const struct proto_type *type;
};

struct type_pool;

/* One per load. NULL if memory runs out. */
MUST_CHECK struct type_pool *type_pool_of(struct importer *importer);

/* Looks in `scope` and then in each scope around it. NULL if there is no such type. */
const struct proto_type *types_find(struct type_pool *pool, struct bytes scope, struct bytes name);

/* NULL if the type has no member with that number. */
const struct proto_member *types_member(struct type_pool *pool, const struct proto_type *type,
                                        uint32_t number);

/* The type `name` in `scope`, added if need be; or NULL. */
const struct proto_type *types_declare(struct type_pool *pool, struct bytes scope,
                                       struct bytes name, bool is_enum);

/* The member's text must last as long as the load. A field that is known already stays as it is;
 * an enum's value takes the new name. */
void types_add_member(struct type_pool *pool, const struct proto_type *type, uint32_t number,
                      const struct proto_member *member);

/* Adds types in the text form. The text must last as long as the load. */
void types_add_text(struct type_pool *pool, const char *text);

#define SDK_PACKAGE ".perfetto.protos"

extern const char sdk_event_types[], android_event_types[];
extern const char chrome_event_types[], chrome_frame_types[];

#endif
