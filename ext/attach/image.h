/* The small database that SQLite sees as a trace's schema: a CREATE VIRTUAL TABLE row for every
 * table, and the library's views. It holds nothing of any trace. */
#ifndef EXT_ATTACH_IMAGE_H
#define EXT_ATTACH_IMAGE_H

#include "ext/library/names.h"

/* The module of its virtual tables. */
#define TRACE_TABLE_MODULE "perfetto_table"

/* The file's bytes, for sqlite3_free; or NULL with `error` set. With `names`, the user's modules
 * are in it too. */
MUST_CHECK unsigned char *image_build(const struct names *names, sqlite3_int64 *size,
                                      struct error *error);

#endif
