/* Finds PerfettoSQL objects by name, and computes the library's tables.
 *
 * A name means what a script has defined, else an object of the user's modules, else one of the
 * built-in library. Library SQL never sees a script's names.
 */
#ifndef EXT_LIBRARY_LIBRARY_H
#define EXT_LIBRARY_LIBRARY_H

#include "ext/library/built_in.h"
#include "ext/session.h"

/* A definition with one reference. It sets no error for an unknown name. */
MUST_CHECK struct definition *library_find(struct session *session, enum family family,
                                           struct bytes name, bool with_script,
                                           struct error *error);

/* False, suggesting the nearest name, unless a module matches `name`, which may end in a *. */
MUST_CHECK bool library_has_module(const struct session *session, const char *name,
                                   struct error *error);

/* The comment at the top of a module's text, as one line. */
const char *library_describe_module(struct bytes text, struct arena *arena);

/* SQL with its macros expanded. A zeroed one is empty. */
struct expansion {
    token_list tokens;
    definition_list macros; /* which the tokens borrow from */
    struct arena arena;
    struct token fault; /* the call that failed */
};

MUST_CHECK bool library_expand(struct session *session, struct tokens tokens, bool with_script,
                               struct expansion *expansion, struct error *error);
void expansion_free(struct expansion *expansion);

/* Appends what stands between CREATE VIEW and the view's query. */
void library_append_view_head(const struct definition *view, struct buffer *sql);

/* The rows of a table or view of the library or of a user's module. They are computed on first use
 * and live as long as the trace. */
MUST_CHECK struct table *library_table(struct session *session, struct trace *trace,
                                       struct definition *definition, struct error *error);
struct table *library_built_table(struct trace *trace, const void *identity);

#endif
