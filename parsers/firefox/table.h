/* Reads one column of a table in a Firefox profile, in either of its layouts:
 *
 *     {"stack": [0, 1], "time": [5, 6]}
 *     {"schema": {"stack": 0, "time": 1}, "data": [[0, 5], [1, 6]]}
 */
#ifndef PARSERS_FIREFOX_TABLE_H
#define PARSERS_FIREFOX_TABLE_H

#include "parsers/input/json_file.h"

struct cells {
    struct json list;
    int64_t position; /* in each row; NULL_INT if the list is the column itself */
    bool open;
    struct bytes text; /* of the current cell; absent if there is none */
};

/* A column that is missing has no cells. */
struct cells cells_of(struct bytes table, const char *column);

bool cells_next(struct cells *cells);

/* The same for several columns side by side. The first decides how many rows there are. */
void cells_open_all(struct cells *cells, struct bytes table, const char *const *columns,
                    size_t count);
bool cells_next_all(struct cells *cells, size_t count);

/* NULL_INT or NaN for a cell that is not a number. */
static inline int64_t cell_int(const struct cells *cells) {
    struct json json = json_open(cells->text);
    return json_int(&json);
}
static inline double cell_real(const struct cells *cells) {
    struct json json = json_open(cells->text);
    return json_real(&json);
}

#endif
