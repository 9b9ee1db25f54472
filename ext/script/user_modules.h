/* Folders of the user's own modules. Their objects work like the library's. */
#ifndef EXT_SCRIPT_USER_MODULES_H
#define EXT_SCRIPT_USER_MODULES_H

#include "ext/session/session.h"

/* Reads the folders, and makes them the session's in place of those that it had. If one cannot be
 * read, nothing changes. */
MUST_CHECK bool user_modules_read(struct session *session, const struct module_folder *folders,
                                  size_t count, struct error *error);

#endif
