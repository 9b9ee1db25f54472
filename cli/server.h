/* A process that keeps a trace loaded, and answers queries one at a time on a Unix socket.
 *
 * A server NAME has NAME.sock and NAME.lock in a folder that only its user can enter. It holds a
 * lock on the second for as long as it lives, which tells a stale socket from a live one and gives
 * its pid. A request is one frame (output.h) of a script, whose kind is the format of the results.
 */
#ifndef CLI_SERVER_H
#define CLI_SERVER_H

#include "cli/database.h"

MUST_CHECK bool server_run(const struct options *options, const char *trace, struct error *error);

/* Has a server run the script, and passes on what it prints. If the script fails, its message has
 * been printed, and `error` is not set. */
MUST_CHECK bool server_ask(const char *name, struct bytes script, struct printer *printer,
                           struct error *error);

/* Returns once the server is gone. */
MUST_CHECK bool server_kill(const char *name, struct error *error);

#endif
