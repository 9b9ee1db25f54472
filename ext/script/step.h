/* One statement of a script while it is being run, and what every kind of statement needs. */
#ifndef EXT_SCRIPT_STEP_H
#define EXT_SCRIPT_STEP_H

#include "ext/dialect/sources.h"
#include "ext/library/expansion.h"
#include "ext/table/relation.h"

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

/* Runs the query, which is the step's body, and returns its rows under its column names; or NULL.
 * Those are made unique. If `headers` is not NULL, they are appended to it as they were, each with
 * a NUL after it. */
MUST_CHECK struct table *step_collect(struct step *step, sqlite3_stmt *query, bool unify_numbers,
                                      struct buffer *headers);

/* The trace that the step's body reads: a slot, NO_SLOT or SEVERAL_SLOTS. */
int64_t step_slot(const struct step *step);

/* Rewrites SQL so that its unqualified names mean the trace that the script is run on, if it has
 * been given one. What the script defines then goes on meaning that trace. */
void step_qualify(struct step *step, struct tokens sql);

/* Rewrites each subquery in the body that stands for a table's name as text, which is how a table
 * function takes one. */
void step_quote_subqueries(struct step *step);

/* See end_column.c, aggregates.c and ancestor_subqueries.c. */
void step_fit_end_column(struct step *step);
void step_fold_aggregates(struct step *step);
void step_remember_stacks(struct step *step);

/* Whether SQLite takes the body, from its first SELECT or WITH on. */
bool step_query_prepares(struct step *step);
/* The same, and it appends the name of each column, with a NUL after it. `names` may be NULL. */
bool step_list_columns(struct step *step, struct buffer *names);

/* Lets `rewrite` change the body, and undoes that unless it gives true and the query then prepares.
 * Returns whether the change stands. */
bool step_try_rewriting(struct step *step, bool (*rewrite)(void *context), void *context);

/* False unless the source is our virtual table. Either way, relation_free follows. */
MUST_CHECK bool step_find_relation(const struct step *step, const struct source *source,
                                   struct relation *relation);

/* Each runs one kind of statement. */
bool step_create(struct step *step);
bool step_drop(struct step *step);

/* The step's statement, ready to run, provided that it writes nowhere but in temp. */
MUST_CHECK sqlite3_stmt *step_prepare_confined(struct step *step);

#endif
