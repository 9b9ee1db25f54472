/* One statement of a script while it is being run, and what every kind of statement needs. */
#ifndef EXT_SCRIPT_STEP_H
#define EXT_SCRIPT_STEP_H

#include "ext/library/library.h"

struct step {
    struct session *session;
    struct definition *definition;
    struct expansion body; /* of the statement, with macros expanded */
    struct token fault;    /* where the error lies, if that is known */
    struct error *error;
};

/* Blames the token, which may be NULL, for the error that has been set. Returns false. */
bool step_blame(struct step *step, const struct token *token);

/* Prepares `head`, followed by the tokens. NULL sets the error, and finds the token to blame. */
MUST_CHECK sqlite3_stmt *step_prepare(struct step *step, const char *head, struct tokens tokens);

/* The same for a query that will be kept, and run when "text" no longer counts as a string. Such
 * strings in `query`, a part of the step's body, are rewritten with single quotes. */
MUST_CHECK sqlite3_stmt *step_prepare_to_keep(struct step *step, struct tokens query);

/* Runs the query, and returns its rows under its column names; or NULL. */
MUST_CHECK struct table *step_collect(struct step *step, sqlite3_stmt *query, bool unify_numbers);

/* Each runs one kind of statement. */
bool step_create(struct step *step);
bool step_drop(struct step *step);

/* The step's statement, ready to run, provided that it writes nowhere but in temp. */
MUST_CHECK sqlite3_stmt *step_prepare_confined(struct step *step);

#endif
