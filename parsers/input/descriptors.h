/* The messages and enums of protos/, as tables that protos/generate.py writes. They hold offsets
 * and indexes, so loading the extension relocates nothing, and a page is read only if it is used.
 * An index is good for one build: whatever outlives the process keeps names or numbers. */
#ifndef PARSERS_INPUT_DESCRIPTORS_H
#define PARSERS_INPUT_DESCRIPTORS_H

#include "parsers/input/wire.h"
#include "protos/descriptor.pb.h"

enum {
    NO_DESCRIPTOR = UINT16_MAX
};

/* What a field's options say its number stands for. */
enum field_meaning {
    MEANS_ITSELF,
    MEANS_PID,
    MEANS_TID,
    MEANS_FLAGS, /* each bit is a value of the field's enum */
    MEANS_KERNEL_SYMBOL,
};

struct descriptor_name {
    uint32_t offset : 24, size : 8; /* in descriptor_names */
};

/* A field of a message, or a value of an enum. */
struct descriptor_member {
    struct descriptor_name name;
    uint32_t number;
    uint16_t type;                     /* of a message or an enum, or NO_DESCRIPTOR */
    uint8_t kind;                      /* enum field_kind */
    uint8_t meaning : 7, repeated : 1; /* enum field_meaning */
};

/* A message or an enum. */
struct descriptor {
    struct descriptor_name name; /* in full, with a leading dot */
    uint32_t first_member;       /* its members are in the order of their numbers */
    uint16_t member_count;
    bool is_enum;
};

extern const struct descriptor descriptors[]; /* in the order of their names */
extern const size_t descriptor_count;
extern const struct descriptor_member descriptor_members[];
extern const char descriptor_names[];

/* A NUL follows it. */
static inline struct bytes descriptor_text(struct descriptor_name name) {
    return (struct bytes){descriptor_names + name.offset, name.size};
}

/* The type of a field that is a message or an enum; otherwise NULL. */
static inline const struct descriptor *descriptor_of_field(const struct descriptor_member *field) {
    return field->type == NO_DESCRIPTOR ? NULL : &descriptors[field->type];
}

/* Of one value, when it is not packed. */
enum wire_type wire_type_of(enum field_kind kind);

/* Each is NULL if there is none. A header of protos/ has each type's X_FULL_NAME. */
const struct descriptor *descriptor_find(struct bytes full_name);
const struct descriptor_member *descriptor_member(const struct descriptor *type, uint32_t number);

/* NOLINTBEGIN(bugprone-macro-parentheses): `member` is declared here. */
#define DESCRIPTOR_FOR_EACH(member, type)                                                    \
    for (const struct descriptor_member *member = &descriptor_members[(type)->first_member]; \
         member < &descriptor_members[(type)->first_member + (type)->member_count]; member++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
