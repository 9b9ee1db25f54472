/* Turns PerfettoSQL into the SQL that the host's SQLite is given. */
#ifndef EXT_LIBRARY_EXPANSION_H
#define EXT_LIBRARY_EXPANSION_H

#include "ext/library/names.h"

/* A zeroed one is empty. */
struct expansion {
    token_list tokens;
    definition_list macros; /* which the tokens borrow from */
    struct arena arena;
    struct token fault; /* the call that failed */
};

/* Expands the macros, and makes each function mean what it does in PerfettoSQL. What scripts have
 * defined counts only if `with_script`. */
MUST_CHECK bool expansion_make(const struct names *names, struct tokens tokens, bool with_script,
                               struct expansion *expansion, struct error *error);
void expansion_free(struct expansion *expansion);

#endif
