/* What the arguments of a span join say, and which columns it has.
 *
 * The arguments may come from the schema of an untrusted database, so they are read as names and
 * quoted again: none of their text runs as SQL.
 */
#ifndef FUNCTIONS_SPAN_JOIN_DEFINITION_H
#define FUNCTIONS_SPAN_JOIN_DEFINITION_H

#include "base/buffer.h"
#include "functions/host.h"
#include "functions/intervals/sweep.h"

/* The first columns of the join, if it is partitioned, and of every query of an input. */
enum {
    JOIN_TS,
    JOIN_DUR,
    JOIN_PARTITION,
    JOIN_FIRST_CARRIED
};

struct join_input {
    struct buffer table;     /* quoted, and perhaps qualified */
    struct buffer partition; /* a column's bare name; empty if there is none */
    bool has_dur;
    bool has_gaps; /* the other input's spans are kept where this one has none */
};

/* A column that the join passes on from one of its inputs. */
struct carried_column {
    struct bytes name;
    const char *affinity;
    int side;
};

/* A zeroed one is empty. */
struct join_definition {
    struct join_input inputs[SIDES];
    const char *partition_affinity; /* NULL if neither input is partitioned */
    VEC(struct carried_column) carried;
    struct arena names;
};

/* Reads `table [PARTITIONED column]` for each side, and asks `db` for the tables' columns. */
MUST_CHECK bool join_definition_read(struct join_definition *definition, sqlite3 *db,
                                     const char *const *arguments, struct error *error);

/* Appends the CREATE TABLE that declares the join to SQLite. */
void join_definition_declare(struct join_definition *definition, struct buffer *sql);

/* The position in the join of the first carried column. */
static inline size_t join_first_carried(const struct join_definition *definition) {
    return definition->partition_affinity ? JOIN_FIRST_CARRIED : JOIN_PARTITION;
}

void join_definition_free(struct join_definition *definition);

#endif
