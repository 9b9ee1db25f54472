/* Names that a trace lacks are looked up in this machine's binaries, once, when they are first
 * wanted. Until then stack_profile_symbol, symbol_files, and the name and symbol_set_id of
 * stack_profile_frame are unfinished, and whoever reads them after the load calls symbols_resolve
 * first. What it adds is in a string pool that extends the trace's: see symbols_strings.
 *
 * Everything here is thread-safe, and does nothing for a trace with no lookup pending. */
#ifndef STORE_SCHEMA_SYMBOLS_H
#define STORE_SCHEMA_SYMBOLS_H

#include "store/schema/stacks.h"

#define SYMBOL_FILES_COLUMNS(COLUMN)                                                 \
    COLUMN(name, TEXT, "The binary, as stack_profile_mapping names it.")             \
    COLUMN(build_id, TEXT, "Its recorded build id, in hex; empty if there is none.") \
    COLUMN(path, TEXT, "The file that its names were read from.")                    \
    COLUMN(debug_path, TEXT, "The file that its lines and inlined calls came from.") \
    COLUMN(frames, INT, "How many of its frames were looked up.")                    \
    COLUMN(named_frames, INT, "How many of those have a name.")                      \
    COLUMN(problem, TEXT, "Why it gave no names, and what to do; NULL if it gave any.")
DECLARE_TABLE(symbol_files, SYMBOL_FILES_COLUMNS);

/* The work that a load leaves for later. */
struct symbol_lookup {
    void *state;
    /* Fills the tables. After it has failed, it may be called again to do the rest. */
    bool (*run)(void *state, const char *search_path, const struct interrupt *interrupt,
                struct error *error);
    void (*destroy)(void *state);
};

/* Only while loading, and once. The trace owns the lookup's state, even if memory runs out. */
void symbols_defer(struct trace *trace, struct symbol_lookup lookup, const char *search_path);

/* The folders to search, with colons between; may be NULL. It has no effect once resolved. */
void symbols_set_search_path(struct trace *trace, const char *search_path);

/* Whether the trace's tables depend on any file but its own. It resolves nothing. */
bool symbols_depend_on_files(struct trace *trace);

/* Finishes the tables. It opens files, and after it has succeeded nothing here opens any.
 * `interrupt` may be NULL. */
MUST_CHECK bool symbols_resolve(struct trace *trace, const struct interrupt *interrupt,
                                struct error *error);

/* The same if `table` is one of those tables; for any other it does nothing. */
MUST_CHECK bool symbols_resolve_for(struct trace *trace, const struct table_def *table,
                                    const struct interrupt *interrupt, struct error *error);

/* The pool of those three tables, once resolved: the trace's own, or one that extends it. */
static inline const struct string_pool *symbols_strings(const struct trace *trace) {
    return stack_profile_frame_table(trace)->base.pool;
}

#endif
