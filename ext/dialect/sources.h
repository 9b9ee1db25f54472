/* Finds where SQL names what it reads rows from, without parsing the rest of it. */
#ifndef EXT_DIALECT_SOURCES_H
#define EXT_DIALECT_SOURCES_H

#include "ext/dialect/token.h"

/* What follows a FROM, a JOIN or an IN, or is an input of a span join. */
struct source {
    const struct token *schema; /* NULL if the name is not qualified */
    const struct token *name;   /* NULL for a subquery */
    const struct token *alias;  /* what qualifies its columns: the name, if it is given no other */
    struct tokens arguments;    /* of a call; otherwise its `at` is NULL */
    size_t depth;               /* of parentheses */
    bool is_cte, follows_in;
};

typedef VEC(struct source) source_list;

/* Appends them in the order of the text. */
void sources_find(struct tokens sql, source_list *sources);

#endif
