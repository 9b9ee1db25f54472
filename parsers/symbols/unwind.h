/* Finds the callers in a copy of a thread's stack, by the call frame information in its binaries.
 * The machine that recorded it may be of another kind than this one. */
#ifndef PARSERS_SYMBOLS_UNWIND_H
#define PARSERS_SYMBOLS_UNWIND_H

#include "parsers/load/importer.h"

enum {
    UNWIND_MAX_REGISTERS = 32
};

/* Registers go by their numbers in DWARF. */
struct unwind_machine {
    uint8_t word_size;
    uint8_t register_count;
    uint8_t stack_pointer, frame_pointer;
    uint64_t address_mask; /* arm64 signs a return address in its high bits */
};

struct unwind_state {
    const struct unwind_machine *machine;
    uint64_t pc;
    uint64_t registers[UNWIND_MAX_REGISTERS];
    uint32_t known;     /* a bit for each */
    bool was_preempted; /* `pc` is the next instruction to run, not one that a call returns to */
    struct bytes stack;
    uint64_t stack_start;
};

enum unwind_outcome {
    UNWIND_STEPPED,
    UNWIND_AT_ROOT,
    UNWIND_NO_RULE,   /* the binary was not found, or says nothing of this address */
    UNWIND_OFF_STACK, /* the caller lies beyond the copy */
};

/* Moves the state from `frame`, which must be the frame of its pc, to that of the caller. */
enum unwind_outcome unwind_step(struct importer *importer, row_id frame,
                                struct unwind_state *state);

#endif
