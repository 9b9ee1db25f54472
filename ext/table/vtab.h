/* The one virtual table, which serves every relation. SQL reaches it in three ways:
 *
 *     b.slice      a row of a trace's image: it reads that trace
 *     slice        an eponymous module: it reads the first trace, and a view in main can see it
 *     temp.mine    what a script has defined, so that no table of the same name hides it
 */
#ifndef EXT_TABLE_VTAB_H
#define EXT_TABLE_VTAB_H

#include "ext/table/cursor.h"

/* The positions of xCreate's and xConnect's arguments. The module's own follow. */
enum {
    ARGUMENT_MODULE,
    ARGUMENT_SCHEMA,
    ARGUMENT_TABLE,
    ARGUMENT_OWN
};

/* Registers the module of a trace's image. */
bool vtab_register_module(struct session *session, struct error *error);

/* Makes `name` an eponymous table. Doing so again makes SQLite forget its columns. */
bool vtab_register_name(struct session *session, const char *name, struct error *error);

/* For a module of tables in temp: the xConnect of one that has the definition's rows. It must
 * connect even when that is NULL, or it could never be dropped; then it cannot be read. */
int vtab_connect_definition(struct session *session, const char *name,
                            struct definition *definition, sqlite3_vtab **result, char **message);

int vtab_best_index(sqlite3_vtab *base, sqlite3_index_info *info);
int vtab_disconnect(sqlite3_vtab *base);

#define VTAB_READING_METHODS                                                                    \
    .xBestIndex = vtab_best_index, .xDisconnect = vtab_disconnect, .xOpen = cursor_open,        \
    .xClose = cursor_close, .xFilter = cursor_filter, .xNext = cursor_next, .xEof = cursor_eof, \
    .xColumn = cursor_column, .xRowid = cursor_rowid

#endif
