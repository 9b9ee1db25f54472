/* The lookup of one binary's frames, and the sources that can answer it. */
#ifndef PARSERS_SYMBOLS_LOOKUP_H
#define PARSERS_SYMBOLS_LOOKUP_H

#include "parsers/symbols/origin.h"
#include "parsers/symbols/places.h"
#include "parsers/symbols/search.h"
#include "store/schema/stacks.h"

struct lookup {
    const struct trace *trace;
    struct symbol_search *search;
    struct wanted_binary wanted;
    struct places places; /* the source sets their addresses, and sorts them */

    /* A source that finds its files calls this once, while the texts that it offered still last.
     * `debug_path` may be NULL. */
    void (*accept)(struct lookup *lookup, const char *path, const char *debug_path);
    const char *problem; /* set by a source that does not */

    struct buffer *running_kernel; /* /proc/kallsyms, kept between lookups */
};

/* The place's address in the process that was sampled. */
static inline uint64_t lookup_live_address(const struct lookup *lookup, const struct place *place) {
    const struct stack_profile_frame_table *frames = stack_profile_frame_table(lookup->trace);
    const struct stack_profile_mapping_table *maps = stack_profile_mapping_table(lookup->trace);
    row_id mapping = column_row(&frames->mapping, place->frame);
    return (uint64_t)column_int(&frames->rel_pc, place->frame) -
           (uint64_t)column_int(&maps->exact_offset, mapping) +
           (uint64_t)column_int(&maps->start, mapping);
}

/* The kernel's mapping is named after a symbol, whose address tells how far it was moved at boot.
 */
static inline struct bytes lookup_anchor_name(struct bytes mapping_name) {
    struct bytes name = bytes_after(mapping_name, bytes_find_char(mapping_name, ']'));
    return name.size > 1 ? bytes_after(name, 1) : BYTES("_text");
}

/* An ELF file and its debug information; for the kernel, vmlinux. */
void lookup_in_binary(struct lookup *lookup);

/* The perf-PID.map file of a JIT compiler. */
void lookup_in_jit_map(struct lookup *lookup);

/* A kallsyms list. `kernel` is the kernel itself, which for a module is not what is wanted. False
 * if there is none for that kernel. */
bool lookup_in_kallsyms(struct lookup *lookup, const struct wanted_binary *kernel);

#endif
