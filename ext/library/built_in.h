/* What every connection has, by name: the objects of sql_stdlib/, and the tables written in C. */
#ifndef EXT_LIBRARY_BUILT_IN_H
#define EXT_LIBRARY_BUILT_IN_H

#include "ext/library/definition.h"
#include "ext/library/embedded.h"
#include "functions/function.h"

/* Each is NULL if nothing of its kind has the name. */
const struct embedded_object *library_find_embedded(enum family family, struct bytes name);
const struct table_def *const *library_find_parsed(const char *name);
const struct table_function *library_find_table_function(const char *name);
/* A parsed table or a table function. */
const struct table_def *library_find_native(const char *name);

/* The comment at the top of a module's text, as one line. */
const char *library_describe_module(struct bytes text, struct arena *arena);

/* Whether users get the library's view as a virtual table. One with ts and dur must be, because a
 * view cannot hide ts_end. */
bool library_view_is_table(const struct definition *view);

/* A definition with one reference, in which each LIKE has become columns. NULL sets `error`. */
MUST_CHECK struct definition *library_parse(const struct embedded_object *object,
                                            struct error *error);

#endif
