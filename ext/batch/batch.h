/* One script over many traces.
 *
 *     CREATE VIRTUAL TABLE temp.fleet USING perfetto_batch('dumps/a*.pftrace', 'SELECT ...');
 *     SELECT * FROM perfetto_batch_errors;
 *
 * The CREATE does all the work. From then on the table is like one that a script has defined.
 */
#ifndef EXT_BATCH_BATCH_H
#define EXT_BATCH_BATCH_H

#include "ext/session.h"

#define BATCH_MODULE "perfetto_batch"

/* Runs the batch that the module's arguments describe, and gives `name` to its rows. */
MUST_CHECK bool batch_define(struct session *session, const char *name,
                             const char *const *arguments, int count, struct error *error);

#endif
