/* The reading half of the virtual table: these are its sqlite3_module methods. */
#ifndef EXT_TABLE_CURSOR_H
#define EXT_TABLE_CURSOR_H

#include "ext/table/plan.h"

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

int cursor_open(sqlite3_vtab *base, sqlite3_vtab_cursor **result);
int cursor_close(sqlite3_vtab_cursor *base);
int cursor_filter(sqlite3_vtab_cursor *base, int plan_number, const char *plan_text, int count,
                  sqlite3_value **values);
int cursor_next(sqlite3_vtab_cursor *base);
int cursor_eof(sqlite3_vtab_cursor *base);
int cursor_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int position);
int cursor_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *id);

#endif
