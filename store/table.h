/* A table: named columns and a row count. Parsed tables, library tables and the results of table
 * functions are all this one type.
 *
 * A table is filled by one thread and read-only afterwards. From then on any thread may read it;
 * what is lazy (derived columns, indexes) is built under the table's lock.
 *
 * A table is declared once, as a list of COLUMN(name, TYPE, description, options...):
 *
 *     #define FLOW_COLUMNS(COLUMN) \
 *         COLUMN(id, ID, "The flow.") \
 *         COLUMN(slice_out, INT, "The slice that it leaves.")
 *
 * TABLE_STRUCT(flow, FLOW_COLUMNS) gives `struct flow_table`, with a member for each column, and
 * TABLE_DEF(...) the definition that the SQL declaration, the catalog and the docs come from.
 */
#ifndef STORE_TABLE_H
#define STORE_TABLE_H

#include <pthread.h>

#include "store/column.h"

struct table;
struct trace;

enum column_type {
    COLUMN_ID, /* the row's number */
    COLUMN_INT,
    COLUMN_REAL,
    COLUMN_TEXT,
    COLUMN_ARG_SET, /* an integer, to which SQL adds the slot of the trace's attachment */
    COLUMN_BLOB,    /* set with column_set_value */
    COLUMN_ANY,     /* likewise */
};

struct column_def {
    const char *name;
    enum column_type type;
    const char *description;
    bool hidden;          /* left out of SELECT * */
    const char *alias_of; /* another name for that column: it has no cells of its own */
    /* Fills the column when SQL first reads it. It holds the table's lock. */
    void (*derive)(struct table *table, struct column *column);
};

struct table_def {
    const char *name;
    const char *description;
    const struct column_def *columns;
    size_t column_count;
    bool timed; /* its `ts` column, and `dur` if it has one, count toward the trace's bounds */
    /* For a table of a trace that no parser fills: adds its rows when SQL first reads it. */
    void (*derive)(struct trace *trace, struct table *table);
    /* A snapshot leaves it out: it is derived from what a snapshot holds, or serves only to derive
     * a table that one holds. Every other table is saved, a derived one too. */
    bool unsaved;
};

struct table {
    const struct table_def *def; /* borrowed */
    struct owned_def *owned_def; /* holds `def`, if it was made at run time */
    row_id row_count;
    struct column *columns;   /* they follow this struct */
    struct string_pool *pool; /* of the text columns: `own_pool`, or the trace's */
    struct string_pool own_pool;
    struct backing
        *backing; /* where its pending columns come from, but for derived ones; or NULL */
    atomic_bool lacks_columns; /* some have yet to be fetched */
    struct index *_Atomic indexes;
    atomic_int references;
    pthread_mutex_t lock;
};

/* An empty table with one reference, or NULL. Its strings extend `parent`, which may be NULL and
 * otherwise must outlive it. */
MUST_CHECK struct table *table_create(const struct table_def *def,
                                      const struct string_pool *parent);
struct table *table_retain(struct table *table);
void table_release(struct table *table);

/* Removes every row, for reuse. Its strings stay. */
void table_clear(struct table *table);

/* A new row of NULLs. */
static inline row_id table_add_row(struct table *table) {
    if (UNLIKELY(table->row_count == NO_ROW - 1)) {
        mem_note_cause("too many rows: the limit is 4,294,967,294 in one table");
        return NO_ROW;
    }
    return table->row_count++;
}

/* The position of the column with that name, or -1. */
int table_def_find(const struct table_def *def, struct bytes name);

/* The position of the column that holds the values: not `position`, if that is an alias. */
size_t table_def_resolve(const struct table_def *def, size_t position);

/* The cells of any column, an alias or a derived one too. NULL is a failure that
 * mem_failures() has counted. */
MUST_CHECK struct column *table_column(struct table *table, size_t position);

/* Fetches every column that is in a snapshot, so that C can read the table's members directly.
 * After a failure, which mem_failures() has counted, the missing columns read as NULL. */
bool table_fetch_columns(struct table *table);

/* Bytes held by the cells, indexes and own strings. */
size_t table_memory(struct table *table);

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and designators. */
#define TABLE_MEMBER(member, ...) struct column member;
#define TABLE_STRUCT(table_name, COLUMNS) \
    struct table_name##_table {           \
        struct table base;                \
        COLUMNS(TABLE_MEMBER)             \
    }

#define TABLE_COLUMN_DEF(column, kind, ...) \
    {.name = #column, .type = COLUMN_##kind, .description = __VA_ARGS__},
#define TABLE_COLUMN_DEFS(COLUMNS) ((const struct column_def[]){COLUMNS(TABLE_COLUMN_DEF)})

/* An initialiser: TABLE_DEF(flow, FLOW_COLUMNS, "What a row is.", .derive = ...). */
#define TABLE_DEF(table_name, COLUMNS, ...)                                                 \
    {                                                                                       \
        .name = #table_name, .columns = TABLE_COLUMN_DEFS(COLUMNS),                         \
        .column_count = ARRAY_COUNT(TABLE_COLUMN_DEFS(COLUMNS)), .description = __VA_ARGS__ \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
