/* The args of ftrace events, which stay as bytes until SQL asks for them. */
#ifndef PARSERS_TRACKERS_FTRACE_EVENT_ARGS_H
#define PARSERS_TRACKERS_FTRACE_EVENT_ARGS_H

#include "store/trace.h"

enum ftrace_field_type {
    FTRACE_UNUSED,
    FTRACE_UNSIGNED,
    FTRACE_SIGNED,
    FTRACE_ZIGZAG,
    FTRACE_REAL,
    FTRACE_TEXT,
    FTRACE_SYMBOL, /* an id in the sequence's kernel symbols, or the symbol's text */
};

struct ftrace_field {
    struct bytes name;
    enum ftrace_field_type type;
};

/* Each gives a decoder for args_add_deferred, or NO_DECODER. Field n is at n - 1. */

/* For the message that the recorder wrote. */
uint32_t ftrace_message_decoder(struct trace *trace, const struct ftrace_field *fields,
                                size_t count);

/* For a zigzag varint per field, in which text is its string_id: a quarter of the message's size.
 * The field numbered `absent`, if any, has a varint but is no arg. */
uint32_t ftrace_packed_decoder(struct trace *trace, const struct ftrace_field *fields, size_t count,
                               uint32_t absent);

#endif
