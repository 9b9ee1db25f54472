/* Which trace a table or a function means.
 *
 * A table means the trace whose schema it is in, or the first. A function or table function that is
 * given no trace means the one that its statement reads; failing that, the one that the statement's
 * caller reads or the script is run on; failing that, the first. With one trace attached, and none
 * replaced under a statement, none of this looks at a statement.
 */
#ifndef EXT_ATTACH_SCOPE_H
#define EXT_ATTACH_SCOPE_H

#include "ext/attach/statement_reads.h"

struct scope;

MUST_CHECK struct scope *scope_create(sqlite3 *db, struct attachments *attachments,
                                      const struct names *names);
void scope_free(struct scope *scope);

/* For a private connection: everything means this trace, which may be NULL. It is retained. */
void scope_confine(struct scope *scope, struct trace *trace);

/* Whether every name means what it meant a moment ago, whichever statement asks. */
bool scope_is_simple(const struct scope *scope);

/* To be called when a statement that reads a table of ours is being prepared. */
void scope_note_plan(struct scope *scope);

/* The trace attached as `*name`, or for NULL the one that the call means. `context` may be NULL for
 * a table function. If `wants_name`, it sets *name. NULL sets `error`. */
MUST_CHECK struct trace *scope_trace_of_call(struct scope *scope, sqlite3_context *context,
                                             const char **name, bool wants_name,
                                             struct error *error);

/* NULL if the slot is empty. */
struct trace *scope_trace_in_slot(struct scope *scope, sqlite3_context *context, int64_t slot);

/* A number that changes if anything does that the call of a script's function may depend on.
 * 0 if that cannot be told. */
uint64_t scope_age_of_call(struct scope *scope, sqlite3_context *context);

struct chosen_trace {
    struct trace *trace;
    int64_t slot;
};

/* The trace for a new cursor on a table of `schema`, which is NULL for an eponymous one. `function`
 * is the table's name if it takes arguments, else NULL. If `chosen` holds a trace, it is that of
 * the cursor which this one follows in a correlated subquery. False sets `error`. */
MUST_CHECK bool scope_choose(struct scope *scope, const char *schema, const char *function,
                             struct chosen_trace *chosen, struct error *error);

/* The same as far as can be told while a statement is being prepared. It may be NULL. */
struct trace *scope_guess(struct scope *scope, const char *schema);

/* For a cursor on an eponymous table. SQLite falls back on those for any schema.name that it does
 * not find, even if there is no such schema; this is false for a statement with such a name. */
MUST_CHECK bool scope_check_qualifiers(struct scope *scope, struct error *error);

/* Each enum statement_trait that the running statement may have. */
unsigned scope_traits(struct scope *scope);

/* The trace that SQL would mean if it were run now: a slot, NO_SLOT or SEVERAL_SLOTS. */
int64_t scope_slot_of_sql(struct scope *scope, struct bytes sql);

/* A script, or a call of what a script has defined, whose statements are being run. */
struct scope_frame {
    struct scope_frame *outer;
    sqlite3_stmt *caller; /* NULL where it does not matter */
    bool is_script;
    int64_t slot; /* that the script is run on, or NO_SLOT */
};

/* `context` is NULL for a table function or a view. */
void scope_enter_call(struct scope *scope, struct scope_frame *frame, sqlite3_context *context);
/* With NO_SLOT, a script keeps the trace of the script that it is part of. */
void scope_enter_script(struct scope *scope, struct scope_frame *frame, int64_t slot);
void scope_leave(struct scope *scope);

/* Whether something that a script has defined is being run. */
bool scope_is_in_call(const struct scope *scope);

/* The slot that the running script was given, or NO_SLOT. */
int64_t scope_slot_of_script(const struct scope *scope);

#endif
