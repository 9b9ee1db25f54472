/* The commands that draw. Each chooses rows, and the extension draws them. */
#ifndef CLI_PICTURES_H
#define CLI_PICTURES_H

#include "cli/database.h"

/* Each appends an SVG. */
MUST_CHECK bool draw_flamegraph(sqlite3 *db, const struct options *options, struct buffer *picture,
                                struct error *error);
MUST_CHECK bool draw_timeline(sqlite3 *db, const struct options *options, struct buffer *picture,
                              struct error *error);

#endif
