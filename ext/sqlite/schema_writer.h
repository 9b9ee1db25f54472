/* Writes an SQLite database file that holds only a schema, as sqlite.org/fileformat2.html lays it
 * out. Having SQLite insert the rows takes ten times as long, and its CREATE statements 300 times.
 *
 * The file has empty tables for statistics, so that ANALYZE need not change its schema, and its
 * last page is a free one.
 */
#ifndef EXT_SQLITE_SCHEMA_WRITER_H
#define EXT_SQLITE_SCHEMA_WRITER_H

#include "functions/host.h"

enum {
    SCHEMA_SOME_ROOT_PAGE = 2
};

struct schema_row {
    const char *type, *name;
    uint8_t root_page;
    struct bytes sql;
};

/* A zeroed one is ready. */
struct schema_writer {
    struct buffer file;
    size_t rows;
    bool is_full;
};

/* False, adding nothing, if the row is longer than a page. */
bool schema_writer_add(struct schema_writer *writer, struct schema_row row);

/* Ends the writer. The file is for sqlite3_free; NULL sets `error`. */
MUST_CHECK unsigned char *schema_writer_finish(struct schema_writer *writer, sqlite3_int64 *size,
                                               struct error *error);

#endif
