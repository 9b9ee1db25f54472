/* Where the server of a name has its socket and its lock. */
#ifndef CLI_ADDRESS_H
#define CLI_ADDRESS_H

#include <sys/un.h>

#include "base/error.h"

struct server_address {
    struct sockaddr_un socket;
    char lock[sizeof(((struct sockaddr_un *)0)->sun_path)];
};

/* Makes the folder if need be, and refuses one that is not the user's alone. */
MUST_CHECK bool server_address_of(const char *name, struct server_address *address,
                                  struct error *error);

#endif
