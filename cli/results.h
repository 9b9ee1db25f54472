/* Prints a statement's rows in one of several formats. */
#ifndef CLI_RESULTS_H
#define CLI_RESULTS_H

#include <sqlite3.h>

#include "cli/output.h"

enum result_format {
    FORMAT_CSV,        /* trace_processor's, which leaves a quote inside a string as it is */
    FORMAT_STRICT_CSV, /* RFC 4180 */
    FORMAT_JSON,
    FORMAT_JSON_ARRAYS,
    FORMAT_TABLE,
    FORMAT_COUNT
};

#define FORMAT_NAMES "csv, strict-csv, json, json-arrays or table"

/* FORMAT_COUNT if there is none of that name. */
enum result_format result_format_named(const char *name);

struct printer {
    struct output output;
    enum result_format format;
    size_t most_rows; /* that a table shows; 0 for all */
    size_t results;   /* printed so far */
};

/* Steps the statement to its end, and returns the last status. `names` has one for each column, or
 * is NULL for the statement's own. */
int print_result(struct printer *printer, sqlite3_stmt *statement, const char *const *names);

#endif
