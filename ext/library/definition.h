/* One parsed PerfettoSQL statement, with its own copy of the text: an object of the library, of a
 * user's module or of a script. Reference-counted, because tables and statements that were made
 * from it may outlive its name. */
#ifndef EXT_LIBRARY_DEFINITION_H
#define EXT_LIBRARY_DEFINITION_H

#include "base/map.h"
#include "ext/dialect/statement.h"
#include "store/table.h"

#define RESULT_TABLE "perfetto_result"
/* The hidden column of each table with ts and dur. */
#define END_COLUMN "ts_end"

/* An attached trace is known by its slot. These stand for none, and for more than one. */
enum {
    NO_SLOT = -1,
    SEVERAL_SLOTS = -2
};

enum origin {
    ORIGIN_LIBRARY,
    ORIGIN_USER_MODULE,
    ORIGIN_SCRIPT
};

/* Objects of different families may have the same name. */
enum family {
    FAMILY_RELATION, /* whatever follows FROM */
    FAMILY_FUNCTION,
    FAMILY_MACRO,
    FAMILY_INDEX
};

struct definition {
    atomic_int references;
    enum origin origin;
    const void *identity; /* the same for every parse of one library object */
    const char *module;   /* NULL in a script */
    struct bytes text;
    token_list tokens;
    struct statement statement;
    struct table_def shape; /* of a relation; it has no columns until they are known */
    struct arena arena;
    bool reads_views_as_tables; /* its query needs their rowids */

    /* The rest is for what a script defines. */
    unsigned run;           /* which call of perfetto_exec made it */
    int64_t serial;         /* by which its table in temp finds it, whatever that is called now */
    int64_t slot;           /* of the trace that it was made from */
    int64_t trace_end;      /* of that trace, or NULL_INT */
    const char *sql;        /* the query, with macros expanded */
    struct table *rows;     /* of a PERFETTO TABLE */
    struct bytes headers;   /* of a result set */
    struct table *failures; /* of a batch: each file that gave no rows or too few, and why */
    bool reads_temp;        /* it stands for the SQLite table or view of the same name in temp */
    bool is_eponymous;      /* it has a module of its name */
    bool memoized;
    struct map memo;   /* from a memoized function's argument to its result */
    uint64_t memo_age; /* what its answers depended on besides, when they were given */
};

typedef VEC(struct definition *) definition_list;

/* Reads `text`, which is one statement. On a syntax error it returns NULL, and sets *fault, which
 * may be NULL, to an offset in `text`. */
MUST_CHECK struct definition *definition_parse(struct bytes text, enum origin origin, size_t *fault,
                                               struct error *error);
struct definition *definition_retain(struct definition *definition);
void definition_release(struct definition *definition);

/* Gives it the columns that its statement lists, by position. */
MUST_CHECK bool definition_shape_as_declared(struct definition *definition);

/* Appends what stands between CREATE VIEW and the view's query. */
void definition_append_view_head(const struct definition *view, struct buffer *sql);

/* Whether a table with these columns gets the hidden one below, unless it has parameters. */
bool table_takes_end(const struct table_def *def);
extern const struct column_def end_column;

/* How values of a PerfettoSQL type are stored. */
enum column_type column_type_named(const char *type);
const char *column_type_name(enum column_type type);

enum family family_of(enum object_kind kind);

/* Borrowed; or NULL. */
struct definition *definition_list_find(const definition_list *list, enum family family,
                                        struct bytes name);
void definition_list_free(definition_list *list);

#endif
