/* Anything that SQL can read rows from, by name: a parsed table, a table function in C, or a
 * PerfettoSQL table, view or table function. This is where its columns and rows come from. */
#ifndef EXT_TABLE_RELATION_H
#define EXT_TABLE_RELATION_H

#include "ext/library/embedded.h"
#include "ext/session.h"
#include "functions/function.h"

#define RESULT_TABLE "perfetto_result"

enum {
    /* SQLite leaves no more constraints than this wholly to a virtual table. */
    RELATION_MAX_PARAMETERS = 16
};

enum trace_need {
    TRACE_UNUSED,
    TRACE_IF_ANY,
    TRACE_NEEDED
};

struct relation {
    const struct table_def *def;
    const char *parameters[RELATION_MAX_PARAMETERS];
    size_t parameter_count, required_count;
    enum trace_need trace_need;
    bool direct_only;
    double usual_rows; /* for the planner, until it knows better */

    /* Exactly one of these is set. */
    const struct table_def *const *parsed;
    const struct table_function *function;
    struct definition *definition; /* retained */
};

/* What one reading of a relation gave. Zeroed, it is empty; it may be read into again. */
struct relation_rows {
    struct table *table; /* lives as long as the trace or the definition, unless it is `scratch` */
    struct table *scratch;
    row_list selected;
    bool is_selection; /* only the `selected` rows of the table count */
};

/* What a script has defined counts only if `with_script`. */
MUST_CHECK bool relation_find(struct session *session, const char *name, bool with_script,
                              struct relation *relation, struct error *error);
void relation_free(struct relation *relation);

/* `arguments` has one for each parameter, NULL where it was left out. */
MUST_CHECK bool relation_read(const struct relation *relation, struct session *session,
                              struct trace *trace, sqlite3_value **arguments,
                              struct relation_rows *rows, struct error *error);
void relation_rows_free(struct relation_rows *rows);

/* Whether its rows are worked out once and kept. */
bool relation_is_kept(const struct relation *relation);

/* Its rows if they exist already, else NULL. `trace` may be NULL. */
struct table *relation_peek(const struct relation *relation, struct trace *trace);

/* Whether a table or function in C has the name. */
bool relation_is_native(const char *name);

/* Visits the names that every trace has, and those of the session's user modules, if it is not
 * NULL. `object` is NULL for what is not in the library's SQL. */
typedef void (*relation_visitor)(void *context, const char *name,
                                 const struct embedded_object *object);
void relation_each_name(const struct session *session, relation_visitor visit, void *context);

#endif
