/* The protobuf types that turn messages into args: those of protos/, and those whose descriptors
 * the trace carries, which may add to them. Each is taken in when it is first needed. */
#ifndef PARSERS_PERFETTO_ARGS_TYPES_H
#define PARSERS_PERFETTO_ARGS_TYPES_H

#include "parsers/input/descriptors.h"
#include "parsers/load/importer.h"

struct proto_type {
    struct bytes name; /* in full, with a leading dot */
    uint32_t index;
    bool is_enum;
    const struct descriptor *built_in; /* or NULL */
};

/* A field of a message, or a value of an enum. */
struct proto_member {
    struct bytes name;
    string_id name_id;    /* set by types_member, as is `type` */
    enum field_kind kind; /* 0 until then for a message or an enum that does not say which */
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

#endif
