/* Anything that SQL can read rows from, by name: a parsed table, a table function in C, or a
 * PerfettoSQL table, view or table function. This is where its columns and rows come from. */
#ifndef EXT_TABLE_RELATION_H
#define EXT_TABLE_RELATION_H

#include "ext/session/session.h"

enum {
    /* SQLite leaves no more constraints than this wholly to a virtual table. */
    RELATION_MAX_PARAMETERS = 16
};

enum trace_need {
    TRACE_UNUSED,
    TRACE_IF_ANY,
    TRACE_NEEDED
};

struct relation_methods;

/* In SQL its columns are those of `def`, then either its parameters or, if `has_end`, ts_end. */
struct relation {
    const struct relation_methods *methods; /* NULL for a table in temp whose rows are gone */
    const struct table_def *def;
    const char *parameters[RELATION_MAX_PARAMETERS];
    size_t parameter_count, required_count;
    enum trace_need trace_need;
    bool direct_only;
    bool is_kept;  /* its rows are worked out once */
    bool is_cheap; /* enough to be read for the planner's sake */
    bool has_end;
    bool always_has_ts; /* no row's is NULL */
    double usual_rows;  /* for the planner, until it knows better */

    /* Exactly one of these is set. */
    const struct table_def *const *parsed;
    const struct table_function *function;
    struct definition *definition; /* retained */
};

/* What one reading of a relation gave. Zeroed, it is empty; it may be read into again. */
struct relation_rows {
    struct table *table; /* lives as long as the trace or the definition, unless it is `scratch` */
    struct table *scratch;
    int64_t trace_end; /* for ts_end */
    row_list selected;
    bool is_selection; /* only the `selected` rows of the table count */
};

/* What a script has defined counts only if `with_script`. */
MUST_CHECK bool relation_find(struct session *session, const char *name, bool with_script,
                              struct relation *relation, struct error *error);
/* It retains the definition. */
MUST_CHECK bool relation_of_definition(struct session *session, struct definition *definition,
                                       struct relation *relation, struct error *error);
void relation_free(struct relation *relation);

/* `arguments` has one for each parameter, NULL where it was left out. */
MUST_CHECK bool relation_read(const struct relation *relation, struct session *session,
                              struct trace *trace, sqlite3_value **arguments,
                              struct relation_rows *rows, struct error *error);
void relation_rows_free(struct relation_rows *rows);

/* Its rows if they exist already, else NULL. `trace` may be NULL. */
struct table *relation_peek(const struct relation *relation, struct trace *trace);

/* How many columns have cells, which ts_end does too. */
static inline size_t relation_column_count(const struct relation *relation) {
    return relation->def->column_count + relation->has_end;
}

const struct column_def *relation_column_def(const struct relation *relation, size_t position);

/* NULL if memory runs out. */
MUST_CHECK struct column *relation_cells(const struct relation_rows *rows, size_t position);

/* Whether ts and dur are columns of integers. */
bool relation_has_whole_times(const struct relation *relation);

#endif
