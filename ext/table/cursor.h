/* The reading half of the virtual table: these are its sqlite3_module methods. */
#ifndef EXT_TABLE_CURSOR_H
#define EXT_TABLE_CURSOR_H

#include "ext/table/state.h"

int cursor_open(sqlite3_vtab *base, sqlite3_vtab_cursor **result);
int cursor_close(sqlite3_vtab_cursor *base);
int cursor_filter(sqlite3_vtab_cursor *base, int plan_number, const char *plan_text, int count,
                  sqlite3_value **values);
int cursor_next(sqlite3_vtab_cursor *base);
int cursor_eof(sqlite3_vtab_cursor *base);
int cursor_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int position);
int cursor_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *id);

/* Sets the table's error to what mem_failures has just counted. */
int cursor_report_failure(const struct cursor *cursor);

#endif
