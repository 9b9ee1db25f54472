/* How a script asks a table to do most of an aggregate's work, which SQLite has no way to offer:
 *
 *     SELECT name, sum(dur)     FROM slice WHERE depth = 0                         GROUP BY name
 *     SELECT name, sum(__part0) FROM slice WHERE __fold IS NOT 's2 t6' AND depth = 0 GROUP BY name
 *
 * The table may then give one row for any rows that agree in every column that the statement reads.
 * The request has a word for each hidden part: a letter of FOLD_LETTERS and a column's position. It
 * has a `t` for each test of a column against constants, if the column is in nothing else. Such a
 * column need not agree, provided that the table takes over all of its tests.
 */
#ifndef EXT_TABLE_FOLDING_H
#define EXT_TABLE_FOLDING_H

#include "ext/table/relation.h"
#include "store/fold.h"

#define FOLD_COLUMN STORED_TABLE_COLUMN
#define FOLD_PART_COLUMN "__part"
#define FOLD_LETTERS "rcslh" /* by enum fold_op */
#define FOLD_TEST_LETTER 't'

enum {
    /* SQLite tells which of the first 63 columns a statement reads. */
    FOLD_MAX_COLUMNS = 63 - 1 - FOLD_MAX_PARTS
};

/* Part of a plan, so it has no padding. */
struct folding {
    int part_count; /* 0 if nothing is asked for */
    int key_count;  /* -1 if there are too many */
    int keys[FOLD_MAX_KEYS];
    struct {
        int op, column;
    } parts[FOLD_MAX_PARTS];
};

/* Whether its columns are followed by FOLD_COLUMN, and then by the parts. */
bool relation_can_fold(const struct relation *relation);

/* Takes in a request, and counts its tests of each column. False if it is not one. */
MUST_CHECK bool folding_parse(const struct relation *relation, struct bytes request,
                              struct folding *folding, int tests[FOLD_MAX_COLUMNS]);

#endif
