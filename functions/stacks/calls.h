/* The calls that each frame of a trace stands for: one, or several if functions were inlined, with
 * their best names. Computed once per trace, and read-only afterwards. */
#ifndef FUNCTIONS_STACKS_CALLS_H
#define FUNCTIONS_STACKS_CALLS_H

#include "store/schema/stacks.h"

#define KERNEL_SUFFIX "_[k]" /* as folded stacks mark kernel frames */

/* Its strings are ids in stack_calls.strings. */
struct stack_call {
    string_id name;  /* symbolized, deobfuscated and demangled; empty or NULL if unknown */
    string_id label; /* the name; or, for people to read, what stands in for an unknown one */
    string_id lasting_name; /* the label, less any line number: it is the same in another build */
    string_id place;        /* "file:line:column" for a function of a script */
    string_id mapping_name;
    /* Equal for calls of one function; the second only if they are in one binary, too. */
    uint32_t function, function_in_binary;
    row_id symbol; /* may be NO_ROW */
    bool in_kernel;
};

struct stack_calls {
    const struct stack_profile_callsite_table *callsites;
    struct string_pool strings; /* extends that of the symbols */
    size_t trace_strings;       /* ids below this are the trace's own */
    VEC(struct stack_call) all; /* by frame, and within a frame innermost first */
    row_id frame_count;         /* one more frame follows those, for callsites that name none */
    size_t *frame_starts;       /* where each frame's begin in `all`; then the end */
    bool has_inlined;           /* whether any frame has several */
};

/* Borrowed from the trace. NULL sets `error`. */
MUST_CHECK const struct stack_calls *
stack_calls_of(struct trace *trace, const struct interrupt *interrupt, struct error *error);

/* At least one call, innermost first. */
struct call_span {
    const struct stack_call *items;
    size_t count;
};

static inline struct call_span stack_calls_of_frame(const struct stack_calls *calls, row_id frame) {
    frame = frame < calls->frame_count ? frame : calls->frame_count;
    if (!calls->has_inlined) /* this spares a cache miss */
        return (struct call_span){calls->all.items + frame, 1};
    const size_t *start = &calls->frame_starts[frame];
    return (struct call_span){calls->all.items + start[0], start[1] - start[0]};
}

/* The calls of a callsite's own frame. */
static inline struct call_span stack_calls_at(const struct stack_calls *calls, row_id callsite) {
    return stack_calls_of_frame(calls, column_row(&calls->callsites->frame_id, callsite));
}

/* NO_ROW at a root. */
static inline row_id stack_calls_parent(const struct stack_calls *calls, row_id callsite) {
    return column_row_below(&calls->callsites->parent_id, callsite, callsite);
}

static inline struct bytes stack_calls_text(const struct stack_calls *calls, string_id id) {
    return string_pool_get(&calls->strings, id);
}

/* Sets a text cell, of a table that extends the trace's strings, to one of `calls`. */
static inline void stack_calls_set_text(const struct stack_calls *calls, struct column *column,
                                        row_id row, string_id id) {
    if (id < calls->trace_strings)
        column_set_string(column, row, id);
    else
        column_set_text(column, row, stack_calls_text(calls, id));
}

/* Of a stack as text, only this many of the innermost calls are written, after a "...". */
enum {
    STACK_TEXT_MAX_CALLS = 2048
};

#define STACK_SEPARATOR " > "

/* Appends the labels of a callsite's calls, outermost first. */
void stack_calls_print(const struct stack_calls *calls, row_id callsite, struct bytes separator,
                       struct buffer *text);

#endif
