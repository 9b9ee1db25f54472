/* Lets a subquery on a slice's ancestors run once for each different stack. ancestor_subqueries.c
 * rewrites it to
 *
 *     CASE WHEN _recall_stack('trace', s.id) THEN _recalled() ELSE _remember((SELECT ...)) END
 *
 * Two slices have the same stack if their ancestors agree in STACK_MEMO_COLUMNS. The answers last
 * for one run of the statement.
 */
#ifndef EXT_SCRIPT_STACK_MEMO_H
#define EXT_SCRIPT_STACK_MEMO_H

#define STACK_MEMO_SOURCE "ancestor_slice"
#define STACK_MEMO_COLUMNS "category name depth"

#endif
