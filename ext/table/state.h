/* What SQLite holds for the virtual table, and for each of its cursors. */
#ifndef EXT_TABLE_STATE_H
#define EXT_TABLE_STATE_H

#include "ext/table/plan.h"
#include "store/scan.h"

enum {
    PREFETCHED_COLUMNS = 8
};

struct known_plan {
    struct plan plan;
    struct buffer text;
};

struct vtab {
    sqlite3_vtab base;
    struct session *session;
    struct relation relation;
    char *name;
    char *schema; /* of its trace; NULL if it is not in a trace's image */
    bool is_eponymous;

    VEC(struct known_plan *) plans; /* SQLite knows a plan by its position here */
    struct cursor *unused_cursor;   /* the one last opened, until its first xFilter */
    struct cursor *spare_cursor;    /* zeroed; it is freed before the last open one is */
};

/* A copy of an argument, to tell whether the next call has the same. */
struct argument {
    struct value value;
    struct buffer bytes;
    struct table *rows; /* retained, if it came from _rows() */
};

/* What a cursor has read, which it keeps from one xFilter to the next. */
struct reading {
    struct relation_rows rows; /* it has no table until a read succeeds */
    struct chosen_trace chosen;
    bool knows_traits;
    unsigned traits; /* of its statement */
    unsigned given;
    VEC(struct argument) arguments;
    VEC(struct filter) filters;
    int64_t arg_set_bias;
    string_id last_lasting_string; /* those up to here outlive the statement */
};

struct cursor {
    sqlite3_vtab_cursor base;
    size_t at, count; /* in the scan's batch */
    bool is_last_batch, has_chosen;
    size_t prefetched_count;
    const struct column *prefetched[PREFETCHED_COLUMNS];
    /* If the batch is the whole answer to a lookup of one integer: its plan, and that integer. */
    const struct plan *answered_plan;
    int64_t answered_key;
    struct reading reading;
    struct order_term order[PLAN_MAX_ORDER];
    struct scan scan;
    const struct folding *folding; /* of its plan */
    enum {
        UNFOLDED,
        FOLDED_WHOLE,   /* the scan is of the groups' first rows */
        FOLDED_BY_BATCH /* until one proves not worth it */
    } fold_state;
    struct fold fold;
    struct stored_table stored;
    struct column *columns[]; /* by position; NULL until first read */
};

static inline struct vtab *vtab_of(const struct cursor *cursor) {
    return (struct vtab *)cursor->base.pVtab;
}

/* NULL if memory runs out. */
static inline struct column *column_at(struct cursor *cursor, int position) {
    static struct column rowids = {.storage = STORAGE_ID};
    if (position == ROWID_COLUMN)
        return &rowids;
    if (!cursor->columns[position])
        cursor->columns[position] = relation_cells(&cursor->reading.rows, (size_t)position);
    return cursor->columns[position];
}

static inline int64_t bias_at(const struct cursor *cursor, int position) {
    const struct reading *reading = &cursor->reading;
    return reading->arg_set_bias && position != ROWID_COLUMN &&
                   relation_column_def(&vtab_of(cursor)->relation, (size_t)position)->type ==
                       COLUMN_ARG_SET
               ? reading->arg_set_bias
               : 0;
}

#endif
