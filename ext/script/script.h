/* Runs PerfettoSQL on a connection. */
#ifndef EXT_SCRIPT_SCRIPT_H
#define EXT_SCRIPT_SCRIPT_H

#include "ext/session.h"

/* False for what cannot be a script: NULL, or text with a NUL in it. */
MUST_CHECK bool script_check_text(struct bytes text, struct error *error);

/* The rows of the last statement, with one reference. NULL sets `error`, which gives the line and
 * column in `text`. What the statements before the error did stays done. */
MUST_CHECK struct table *script_run(struct session *session, struct bytes text,
                                    struct error *error);

/* Puts "line 3, column 14: " in front of the error, for that offset in `text`. */
void script_place_error(struct bytes text, size_t offset, struct error *error);

#endif
