/* Rewrites what PerfettoSQL means otherwise than the host's SQLite, or has and that lacks. */
#ifndef EXT_DIALECT_ADAPT_H
#define EXT_DIALECT_ADAPT_H

#include "ext/dialect/token.h"

/* Makes each `a [NOT] REGEXP b` a call of `function`(a, b). */
void adapt_regexp_operator(struct tokens sql, const char *function, struct arena *arena);

/* Makes each group_concat(... ORDER BY ...), which came with SQLite 3.44, a call of
 * _ordered_concat. */
void adapt_ordered_concat(struct tokens sql, struct arena *arena);

#endif
