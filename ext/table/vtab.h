/* The one virtual table, which serves every relation. SQL reaches it in three ways:
 *
 *     b.slice      a row of a trace's image: it reads that trace
 *     slice        an eponymous module: it reads the first trace, and a view in main can see it
 *     temp.mine    what a script has defined, so that no table of the same name hides it
 */
#ifndef EXT_TABLE_VTAB_H
#define EXT_TABLE_VTAB_H

#include "ext/table/plan.h"

#define TRACE_TABLE_MODULE "perfetto_table"
#define SCRIPT_TABLE_MODULE "perfetto_script_table"

struct known_plan {
    struct plan plan;
    struct buffer text;
};

struct vtab {
    sqlite3_vtab base;
    struct session *session;
    struct relation relation; /* it has no source if a rollback has brought back a dropped table */
    char *name;
    char *schema; /* of its trace; NULL for the first one */

    /* The trace, as of that generation of the session. */
    uint64_t generation;
    struct trace *trace;
    int64_t slot;

    VEC(struct known_plan *) plans; /* SQLite knows a plan by its position here */
    struct cursor *unused_cursor;   /* the one last opened, until its first xFilter */
};

bool vtab_register_modules(struct session *session, struct error *error);

/* Makes `name` an eponymous table. Doing so again makes SQLite forget its columns. */
bool vtab_register_name(struct session *session, const char *name, struct error *error);

/* Brings `trace` and `slot` up to date. False if it needs a trace and has none. */
MUST_CHECK bool vtab_resolve_trace(struct vtab *vtab, struct error *error);

#endif
