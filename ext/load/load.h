/* Loads a trace as a session's settings say, and attaches it. Also perfetto_load:
 *
 *     SELECT perfetto_load('startup.pftrace');
 *     SELECT perfetto_load(readfile('before.pftrace'), 'a');
 */
#ifndef EXT_LOAD_LOAD_H
#define EXT_LOAD_LOAD_H

#include "ext/session/session.h"

/* `request` needs only its path or its blob. `session` may be NULL. NULL sets `error`. */
MUST_CHECK struct shared_trace *load_shared(struct session *session, struct load_request request,
                                            struct error *error);

/* Attaches the trace under `name`, or puts it in place of the trace of that name. */
MUST_CHECK bool load_and_attach(struct session *session, const char *name,
                                struct load_request request, struct error *error);

#endif
