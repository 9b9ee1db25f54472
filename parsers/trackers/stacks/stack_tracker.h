/* Writes the mappings, frames and symbols that every kind of profile shares; callsite_tracker.h
 * makes stacks of them. Each function gives NO_ROW if memory runs out, or if it is given NO_ROW for
 * a mapping. */
#ifndef PARSERS_TRACKERS_STACKS_STACK_TRACKER_H
#define PARSERS_TRACKERS_STACKS_STACK_TRACKER_H

#include "parsers/load/importer.h"
#include "store/schema/stacks.h"

/* NULL_STRING stands for the empty string, in the name and in the build id. */
struct stack_mapping {
    string_id name;
    string_id build_id; /* from stack_build_id */
    uint64_t start, end;
    uint64_t exact_offset, start_offset, load_bias;
};

/* A build id's bytes, as the table spells them. */
string_id stack_build_id(struct trace *trace, struct bytes raw);

/* Always a new mapping. */
row_id stack_add_mapping(struct importer *importer, const struct stack_mapping *mapping);
/* The row that this function last gave for an equal mapping, or a new one. */
row_id stack_intern_mapping(struct importer *importer, const struct stack_mapping *mapping);
/* A new mapping of all addresses, for frames that are known by name alone. */
row_id stack_add_named_mapping(struct importer *importer, string_id name);
/* The same, shared by all who ask for that name. */
row_id stack_intern_named_mapping(struct importer *importer, struct bytes name);

struct stack_symbol {
    string_id name;
    string_id source_file; /* may be NULL_STRING */
    int64_t line;          /* may be NULL_INT */
};

/* Adds a symbol to the newest set, or to a new one if `set` is NO_ROW. Returns the set. */
row_id stack_add_symbol(struct importer *importer, row_id set, const struct stack_symbol *symbol);

/* Records that in the newest set each symbol is inlined into the next. */
void stack_mark_inlined(struct importer *importer, row_id set);

/* Always a new frame. `symbol_set` may be NO_ROW. */
row_id stack_add_frame(struct importer *importer, row_id mapping, uint64_t rel_pc, string_id name,
                       row_id symbol_set);
/* The frame with that name at an address in a mapping, added if need be. If the mapping has a build
 * id, the address is looked up in that binary: less the load bias, it must be an offset there. */
row_id stack_frame(struct importer *importer, row_id mapping, uint64_t rel_pc, string_id name);
/* The same for a frame that has no address, and is told from others by its symbol. */
row_id stack_source_frame(struct importer *importer, row_id mapping,
                          const struct stack_symbol *symbol);
/* The same where only the function's name is known. */
row_id stack_named_frame(struct importer *importer, row_id mapping, struct bytes name);

#endif
