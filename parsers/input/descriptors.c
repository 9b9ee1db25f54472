#include "parsers/input/descriptors.h"

#include <stdlib.h>

static int compare_name(const void *name, const void *type) {
    return bytes_compare(*(const struct bytes *)name,
                         descriptor_text(((const struct descriptor *)type)->name));
}

const struct descriptor *descriptor_find(struct bytes full_name) {
    return bsearch(&full_name, descriptors, descriptor_count, sizeof *descriptors, compare_name);
}

static int compare_number(const void *number, const void *member) {
    uint32_t wanted = *(const uint32_t *)number;
    uint32_t found = ((const struct descriptor_member *)member)->number;
    return (wanted > found) - (wanted < found);
}

const struct descriptor_member *descriptor_member(const struct descriptor *type, uint32_t number) {
    return bsearch(&number, &descriptor_members[type->first_member], type->member_count,
                   sizeof *descriptor_members, compare_number);
}

enum wire_type wire_type_of(enum field_kind kind) {
    if (kind == KIND_DOUBLE || kind == KIND_FIXED64 || kind == KIND_SFIXED64)
        return WIRE_FIXED64;
    if (kind == KIND_FLOAT || kind == KIND_FIXED32 || kind == KIND_SFIXED32)
        return WIRE_FIXED32;
    return kind == KIND_STRING || kind == KIND_BYTES || kind == KIND_MESSAGE ? WIRE_BYTES
                                                                             : WIRE_VARINT;
}
