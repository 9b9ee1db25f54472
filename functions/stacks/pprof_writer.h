/* Builds a pprof profile. The messages live in an arena, and point at the trace's own strings.
 *
 * Add the measures, then for each stack its frames, innermost first, and pprof_end_stack.
 */
#ifndef FUNCTIONS_STACKS_PPROF_WRITER_H
#define FUNCTIONS_STACKS_PPROF_WRITER_H

#include "base/key_map.h"
#include "functions/host.h"
#include "functions/stacks/calls.h"
#include "protos/pprof/unpacked/profile.pb-c.h"

/* A zeroed one is empty. */
struct pprof_writer {
    /* Borrowed, and needed only for frames and callsites. */
    const struct trace *trace;
    const struct stack_calls *calls;

    struct arena arena;
    VEC(const char *) strings;
    VEC(Pprof__Measure *) measures;
    VEC(Pprof__Stack *) stacks;
    VEC(Pprof__Binary *) binaries;
    VEC(Pprof__Frame *) frames;
    VEC(Pprof__Function *) functions;
    /* From the trace's ids or a name to the profile's ids. */
    struct map string_ids, binary_ids, frame_ids, function_ids;
    struct key_map named_frame_ids;
    VEC(uint64_t) path; /* of the stack being added */
};

void pprof_add_measure(struct pprof_writer *writer, struct bytes name, struct bytes unit);

/* The row must exist. */
void pprof_add_frame(struct pprof_writer *writer, row_id frame);
void pprof_add_callsite(struct pprof_writer *writer, row_id callsite);
void pprof_add_named_frame(struct pprof_writer *writer, struct bytes name);

/* The stack's weights, one for each measure and all 0; or NULL. */
MUST_CHECK int64_t *pprof_end_stack(struct pprof_writer *writer);

/* Makes the profile the function's result. */
void pprof_return(const struct pprof_writer *writer, sqlite3_context *context, bool gzipped);

void pprof_writer_free(struct pprof_writer *writer);

#endif
