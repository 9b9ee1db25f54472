/* The slices above and below a slice on its track. */
#ifndef FUNCTIONS_SLICES_RELATIVES_H
#define FUNCTIONS_SLICES_RELATIVES_H

#include "functions/function.h"

/* The slice that the call's first argument names. NO_ROW if that is NULL, or with the call's error
 * set if it is anything but a slice's id. */
row_id slice_argument(struct table_call *call);

/* Both append to `rows`, in order of id. */
void slice_add_ancestors(const struct trace *trace, row_id slice, row_list *rows);
MUST_CHECK bool slice_add_descendants(struct trace *trace, row_id slice, row_list *rows,
                                      struct error *error);

#endif
