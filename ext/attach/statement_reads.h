/* What a statement reads, as its text says, and that of the views and span joins that it names.
 * SQLite itself tells an extension neither this nor how a name was qualified. */
#ifndef EXT_ATTACH_STATEMENT_READS_H
#define EXT_ATTACH_STATEMENT_READS_H

#include "ext/attach/attachments.h"
#include "ext/dialect/sources.h"

/* What a virtual table is not told of a constraint, but may need to know. */
enum statement_trait {
    TRAIT_COLLATE = 1,
    TRAIT_ROW_VALUE_IN = 2,         /* (a, b) IN (...) */
    TRAIT_COLLATED_ROW_VALUE_IN = 4 /* with a COLLATE on either side */
};

struct statement_reads {
    /* Each is a slot, NO_SLOT or SEVERAL_SLOTS. */
    int64_t slot;            /* of the traces whose tables it names */
    int64_t slot_of_scripts; /* of those that the scripts' tables which it names were made from */

    bool names_first;    /* it has a table of a trace unqualified, which `slot` does not count */
    struct buffer calls; /* the table functions that need a trace and are given none */
    struct buffer false_name; /* a schema.table that does not exist, but which SQLite accepts */
    unsigned traits;
};

void statement_reads_find(sqlite3 *db, struct attachments *attachments, const struct names *names,
                          struct bytes sql, struct statement_reads *reads);
void statement_reads_free(struct statement_reads *reads);

static inline int64_t slot_join(int64_t a, int64_t b) {
    return a == NO_SLOT || a == b ? b : b == NO_SLOT ? a : SEVERAL_SLOTS;
}

/* Whether it calls that table function without naming a trace. */
bool statement_reads_calls(const struct statement_reads *reads, const char *function);

/* Whether an unqualified name means a table of the user's or a script's, whatever traces have. */
bool name_is_users(sqlite3 *db, const struct attachments *attachments, const struct names *names,
                   const char *name);

/* Visits the arguments that the source, if it calls a table function, gives for tables. */
void source_each_table_argument(const struct source *source, const char *name,
                                void (*visit)(void *context, struct tokens argument),
                                void *context);

static inline bool tokens_are_literal(struct tokens tokens) {
    return tokens.end - tokens.at == 1 && tokens.at->kind == TOKEN_STRING;
}

#endif
