/* The small database that SQLite sees as a trace's schema: a CREATE VIRTUAL TABLE row for every
 * table, and the library's views. It holds nothing of any trace. */
#ifndef EXT_ATTACH_IMAGE_H
#define EXT_ATTACH_IMAGE_H

#include "ext/session.h"

/* The file's bytes, for sqlite3_free; or NULL with `error` set. With a session, its user's modules
 * are in it too. */
MUST_CHECK unsigned char *image_build(const struct session *session, sqlite3_int64 *size,
                                      struct error *error);

#endif
