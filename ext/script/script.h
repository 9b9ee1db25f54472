/* Runs PerfettoSQL on a connection. */
#ifndef EXT_SCRIPT_SCRIPT_H
#define EXT_SCRIPT_SCRIPT_H

#include "ext/session/session.h"

/* False for what cannot be a script: NULL, or text with a NUL in it. */
MUST_CHECK bool script_check_text(struct bytes text, struct error *error);

/* What a statement with columns gave. */
struct result_set {
    struct table *rows;
    struct buffer headers; /* the columns' names, which may repeat, each with a NUL after it */
    int64_t slot;          /* of the trace that it read */
};

struct script {
    struct bytes text;
    int64_t slot;   /* of the trace to run it on, or NO_SLOT */
    bool keeps_all; /* of the result sets, and not only the last */

    VEC(struct result_set) results; /* they stay after an error */
    bool ends_with_result;          /* the last of them is the last statement's */
};

/* An error gives the line and column in the text. What the statements before it did stays done. */
bool script_run(struct session *session, struct script *script, struct error *error);
void script_free(struct script *script);

/* The rows of the last statement, or an empty table if it has no columns. It has one reference;
 * NULL sets `error`. */
MUST_CHECK struct table *script_last_rows(const struct script *script, struct error *error);

/* Puts "line 3, column 14: " in front of the error, for that offset in `text`. */
void script_place_error(struct bytes text, size_t offset, struct error *error);

#endif
