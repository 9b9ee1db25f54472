/* One parsed PerfettoSQL statement, with its own copy of the text: an object of the library, of a
 * user's module or of a script. Reference-counted, because tables and statements that were made
 * from it may outlive its name. */
#ifndef EXT_LIBRARY_DEFINITION_H
#define EXT_LIBRARY_DEFINITION_H

#include "base/map.h"
#include "ext/dialect/statement.h"
#include "store/table.h"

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

    /* The rest is for what a script defines. */
    unsigned run;           /* which call of perfetto_exec made it */
    const char *sql;        /* the query, with macros expanded */
    struct table *rows;     /* of a PERFETTO TABLE */
    struct table *failures; /* of a batch: each file that gave no rows, and why */
    bool reads_temp;        /* it stands for the SQLite table or view of the same name in temp */
    bool is_eponymous;      /* it has a module of its name */
    bool memoized;
    struct map memo; /* from a memoized function's argument to its result */
};

typedef VEC(struct definition *) definition_list;

/* Reads the first statement of `text`. On a syntax error it returns NULL, and sets *fault, which
 * may be NULL, to an offset in `text`. */
MUST_CHECK struct definition *definition_parse(struct bytes text, enum origin origin, size_t *fault,
                                               struct error *error);
struct definition *definition_retain(struct definition *definition);
void definition_release(struct definition *definition);

/* Gives it the columns that its statement lists, by position. */
MUST_CHECK bool definition_shape_as_declared(struct definition *definition);

/* How values of a PerfettoSQL type are stored. */
enum column_type column_type_named(const char *type);
const char *column_type_name(enum column_type type);

enum family family_of(enum object_kind kind);

/* The place in the list that holds the object, or NULL. */
struct definition **definition_list_find(const definition_list *list, enum family family,
                                         struct bytes name);
/* Releases the object at that place. */
void definition_list_remove(definition_list *list, struct definition **place);
void definition_list_free(definition_list *list);

#endif
