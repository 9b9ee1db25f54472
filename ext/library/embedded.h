/* The text of sql_stdlib/, which tools/embed_modules.sh compiles into the extension. Both lists
 * are sorted by name. */
#ifndef EXT_LIBRARY_EMBEDDED_H
#define EXT_LIBRARY_EMBEDDED_H

#include "ext/dialect/statement.h"

struct embedded_module {
    const char *name;    /* "android.startup.startups" */
    const char *heading; /* the comment at its top */
};

struct embedded_object {
    const char *name; /* in lower case */
    const char *module;
    enum object_kind kind;
    const char *text; /* its comment and its statement */
    /* What follows CREATE VIEW in SQLite's own SQL; empty if library_view_is_table. NULL for what
     * is no view, or takes all of another table's columns. */
    const char *view;
};

extern const struct embedded_module embedded_modules[];
extern const size_t embedded_module_count;
extern const struct embedded_object embedded_objects[];
extern const size_t embedded_object_count;

#endif
