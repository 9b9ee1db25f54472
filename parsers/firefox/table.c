#include "parsers/firefox/table.h"

struct cells cells_of(struct bytes table, const char *column) {
    struct json schema = json_member(table, "schema");
    struct cells cells = {.position = NULL_INT};
    if (json_peek(&schema) == JSON_OBJECT) {
        if (!json_find_member(&schema, column) || (cells.position = json_int(&schema)) < 0)
            return cells;
        column = "data";
    }
    cells.list = json_member(table, column);
    cells.open = json_enter(&cells.list, '[');
    return cells;
}

bool cells_next(struct cells *cells) {
    cells->text = NO_BYTES;
    cells->open = cells->open && json_next_entry(&cells->list, ']');
    if (!cells->open)
        return false;
    if (cells->position == NULL_INT) {
        cells->text = json_skip(&cells->list);
        return true;
    }
    int64_t position = 0;
    JSON_FOR_EACH_ITEM (&cells->list) {
        struct bytes text = json_skip(&cells->list);
        if (position++ == cells->position)
            cells->text = text;
    }
    return true;
}

void cells_open_all(struct cells *cells, struct bytes table, const char *const *columns,
                    size_t count) {
    for (size_t i = 0; i < count; i++)
        cells[i] = cells_of(table, columns[i]);
}

bool cells_next_all(struct cells *cells, size_t count) {
    for (size_t i = 1; i < count; i++)
        cells_next(&cells[i]);
    return cells_next(cells);
}
