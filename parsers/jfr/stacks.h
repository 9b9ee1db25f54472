/* Turns a chunk's stack traces into callsites, with methods named as `jfr print` names them. */
#ifndef PARSERS_JFR_STACKS_H
#define PARSERS_JFR_STACKS_H

#include "parsers/jfr/chunk.h"

/* Zeroed but for its first two members, it is empty. It is for one chunk. */
struct jfr_stacks {
    struct jfr_chunk *chunk;
    row_id mapping;
    struct map callsites, methods, classes; /* each by the address of its constant */
    row_list frames;
    struct buffer name;
};

/* NO_ROW if the stack is absent or empty. */
row_id jfr_callsite(struct jfr_stacks *stacks, struct jfr_value stack);

/* Adds a frame such as "new byte[]" on top of `caller`, unless the class is absent. */
row_id jfr_allocation_callsite(struct jfr_stacks *stacks, row_id caller, struct jfr_value class);

/* As Java spells them: "byte[]", and "java.lang.String.indexOf(int)". */
string_id jfr_class_name(struct jfr_stacks *stacks, struct jfr_value class);
string_id jfr_method_name(struct jfr_stacks *stacks, struct jfr_value method);

void jfr_stacks_free(struct jfr_stacks *stacks);

#endif
