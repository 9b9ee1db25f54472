/* The server relies on fork, and on the modes of a Unix socket's folder to keep other users out. */
#include "cli/server.h"

static bool refuse(struct error *error) {
    return error_set(error, "there is no server on Windows; `perfetto-sql save` writes a snapshot, "
                            "which opens at once");
}

bool server_run(const struct options *options, const char *trace, struct error *error) {
    (void)options, (void)trace;
    return refuse(error);
}

bool server_ask(const char *name, struct bytes script, struct printer *printer,
                struct error *error) {
    (void)name, (void)script, (void)printer;
    return refuse(error);
}

bool server_kill(const char *name, struct error *error) {
    (void)name;
    return refuse(error);
}
