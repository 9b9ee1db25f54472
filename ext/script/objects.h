/* The names that scripts have defined on a connection, and how SQLite comes to know them. Nothing
 * goes anywhere but temp. */
#ifndef EXT_SCRIPT_OBJECTS_H
#define EXT_SCRIPT_OBJECTS_H

#include "ext/table/vtab.h"

/* The module of the table in temp that stands for a PERFETTO TABLE or a table function, so that no
 * table of the same name hides it. Its argument is the definition's serial. */
#define SCRIPT_TABLE_MODULE "perfetto_script_table"
/* Where each batch, whose arguments are the user's, has its serial. A rollback covers it too. */
#define BATCH_SERIALS "_perfetto_batches"

bool objects_register_module(struct session *session, struct error *error);

/* Registers the names of objects of the user's modules, and makes SQLite look them up afresh. */
bool objects_register(struct session *session, const definition_list *objects, struct error *error);

/* Whether the CREATE may go ahead. What an earlier script defined is replaced without being asked,
 * so that a script can be run again. False with no error if IF NOT EXISTS applies. */
MUST_CHECK bool objects_may_create(struct session *session, const struct statement *statement,
                                   struct error *error);

/* Gives the name to the definition. `in_temp` is the statement that makes its counterpart in temp,
 * or NULL if it has none; or SCRIPT_TABLE_MODULE for a table of that module. */
MUST_CHECK bool objects_define(struct session *session, struct definition *definition,
                               const char *in_temp, struct error *error);

/* A definition of rows that exist already, with one reference; or NULL. */
MUST_CHECK struct definition *objects_of_rows(const char *name, struct table *rows,
                                              struct error *error);

/* Notes that it is made from the trace in that slot, which may be NO_SLOT or SEVERAL_SLOTS. */
void objects_note_trace(struct session *session, struct definition *definition, int64_t slot);

/* The xDestroy and xRename of a table in temp that has a definition's rows. */
int objects_destroy_table(sqlite3_vtab *base);
int objects_rename_table(sqlite3_vtab *base, const char *name);

/* Drops whatever has the name, and returns whether something did. */
bool objects_drop(struct session *session, enum family family, const char *name,
                  struct error *error);

/* The same, but it leaves temp alone. */
bool objects_forget(struct session *session, enum family family, const char *name,
                    struct error *error);

MUST_CHECK bool objects_drop_all(struct session *session, struct error *error);

/* False under PRAGMA query_only. */
bool objects_can_use_temp(struct session *session, struct error *error);

#endif
