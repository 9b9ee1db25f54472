/* The rows of the tables and views of the library and of the user's modules. They are computed on
 * first use and live as long as the trace. */
#ifndef EXT_TABLE_COMPUTED_H
#define EXT_TABLE_COMPUTED_H

#include "ext/session/session.h"

/* The rows of the table of that name; or NULL, which need not be an error. */
typedef struct table *(*table_reader)(struct session *session, struct trace *trace,
                                      const char *name, struct error *error);

/* NULL sets `error`. */
MUST_CHECK struct table *computed_table(struct session *session, struct trace *trace,
                                        struct definition *definition, table_reader read,
                                        struct error *error);

/* NULL if they have not been computed. */
struct table *computed_table_if_built(struct trace *trace, const void *identity);

#endif
