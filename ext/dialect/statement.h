/* The outline of a PerfettoSQL statement: what it makes or drops, and where its SQL lies. The SQL
 * itself is left to SQLite. Scripts and library modules are both read with this. */
#ifndef EXT_DIALECT_STATEMENT_H
#define EXT_DIALECT_STATEMENT_H

#include "base/arena.h"
#include "base/error.h"
#include "ext/dialect/token.h"

enum statement_verb {
    VERB_OTHER,
    VERB_INCLUDE,
    VERB_CREATE,
    VERB_DROP
};

enum object_kind {
    OBJECT_TABLE,
    OBJECT_VIEW,
    OBJECT_FUNCTION,
    OBJECT_TABLE_FUNCTION,
    OBJECT_MACRO,
    OBJECT_INDEX,
    OBJECT_VIRTUAL_TABLE,
    OBJECT_TRIGGER,
};

/* A column or a parameter. Its description is the comment above it. */
struct field {
    const char *name;
    const char *type; /* without what follows in parentheses: JOINID for JOINID(thread.id) */
    const char *description;
    /* For LIKE other(a, b), which stands for columns of another table: its name, and "a, b". */
    const char *like;
    struct tokens chosen;
};

struct fields {
    struct field *items;
    size_t count;
};

struct statement {
    enum statement_verb verb;
    enum object_kind kind;
    bool is_perfetto; /* it has the PERFETTO keyword */
    bool or_replace;
    bool is_unique;   /* CREATE UNIQUE INDEX */
    bool conditional; /* IF EXISTS or IF NOT EXISTS */
    bool variadic;
    const char *schema; /* NULL if the name is not qualified */
    const char *name;   /* of the object, or the module */
    const char *description;
    const char *returns;
    const char *delegate; /* the function that it DELEGATES TO, or NULL */
    struct fields parameters, columns;
    /* What follows AS in a PERFETTO statement, and otherwise what follows the name. */
    struct tokens body;
    const struct token *fault; /* where a syntax error lies */
};

/* Text and fields are put in `arena`. False, with `fault` set if it is known, on an error. */
MUST_CHECK bool statement_parse(struct tokens tokens, bool allows_like, struct arena *arena,
                                struct statement *statement, struct error *error);

/* Takes the block of comment lines that comes next, and returns it as one line. */
const char *take_description(struct tokens *rest, struct arena *arena);

const char *object_kind_name(enum object_kind kind);

#endif
