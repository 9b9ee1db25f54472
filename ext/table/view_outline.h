/* The parts of a library view that is one SELECT over some tables, with no grouping. Such a view
 * needs only the ids of the rows that it joins; see computed.c. */
#ifndef EXT_TABLE_VIEW_OUTLINE_H
#define EXT_TABLE_VIEW_OUTLINE_H

#include "ext/dialect/sources.h"
#include "ext/library/built_in.h"

/* A column of the view that is a plain [table.]name. Otherwise `name` is absent. */
struct view_column {
    const struct token *table; /* may be NULL */
    struct bytes name;
};

struct view_outline {
    const struct definition *view;
    struct tokens items; /* between SELECT and FROM */
    struct tokens rest;  /* from FROM on */
    source_list sources; /* of that FROM */
    VEC(struct view_column) columns;
    bool is_ordered;
};

/* False if the definition is no such view. Either way the outline, which borrows from it, is for
 * view_outline_free. */
MUST_CHECK bool view_outline_read(const struct definition *view, struct view_outline *outline);
void view_outline_free(struct view_outline *outline);

/* The table whose ts is the view's in every row; absent if there is none. */
struct bytes view_outline_table_of_ts(const struct view_outline *outline);

#endif
