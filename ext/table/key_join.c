#include "ext/table/key_join.h"

#include "store/table_shape.h"

enum {
    MOST_SOURCES = 8,
    /* Keys are looked up in an array, so they must be ids of some table. */
    LARGEST_KEY = 1 << 24
};

/* The ON of a source: an equality of two columns. */
struct link {
    size_t sources[2];
    struct column *columns[2];
    bool is_left; /* then its own source is the one to be looked up */
    bool is_done;
};

struct join {
    const struct view_outline *outline;
    struct table *const *tables;
    size_t count;
    struct link links[MOST_SOURCES]; /* by source; the first has none */

    /* The steps, each from a source that is known to one that is not. */
    struct step {
        size_t from, to;
        const struct column *key;
        row_list rows; /* of `to`, by key: one more than the row, or 0 */
        bool is_left;
    } steps[MOST_SOURCES];
    size_t step_count;
};

static bool take_side(const struct join *join, struct tokens *rest, struct link *link, int side) {
    const struct token *alias = tokens_next(rest);
    if (!tokens_accept(rest, "."))
        return false;
    const struct token *name = tokens_next(rest);
    for (size_t i = 0; i < join->count; i++) {
        int position = table_def_find(join->tables[i]->def, name->text);
        if (position < 0 || !token_same_name(alias, join->outline->sources.items[i].alias))
            continue;
        struct column *column = link->columns[side] =
            table_column(join->tables[i], (size_t)position);
        link->sources[side] = i;
        return column && (column->storage == STORAGE_ID || column->storage == STORAGE_INT);
    }
    return false;
}

/* FROM a, then any number of [LEFT | CROSS] JOIN b ON x.c = y.d, and nothing else. */
static bool read_links(struct join *join) {
    struct tokens rest = join->outline->rest;
    rest.at = join->outline->sources.items[0].alias + 1;
    for (size_t i = 1; i < join->count; i++) {
        struct link *link = &join->links[i];
        link->is_left = tokens_accept(&rest, "LEFT");
        if (!tokens_accept(&rest, "JOIN") && !tokens_accept(&rest, "CROSS JOIN"))
            return false;
        rest.at = join->outline->sources.items[i].alias + 1;
        if (!tokens_accept(&rest, "ON") || !take_side(join, &rest, link, 0) ||
            !tokens_accept(&rest, "=") || !take_side(join, &rest, link, 1))
            return false;
    }
    return tokens_peek(&rest)->kind == TOKEN_END;
}

static ALWAYS_INLINE int64_t key_at(const struct column *column, row_id row) {
    return row == NO_ROW ? NULL_INT : column->storage == STORAGE_ID ? row : column_int(column, row);
}

/* False unless the keys are unique. */
static bool list_by_key(const struct table *table, const struct column *keys, row_list *rows) {
    for (row_id row = 0; row < table->row_count; row++) {
        int64_t key = key_at(keys, row);
        if (key == NULL_INT)
            continue;
        if (key < 0 || key > LARGEST_KEY || !VEC_EXTEND(rows, (size_t)key + 1) || rows->items[key])
            return false;
        rows->items[key] = row + 1;
    }
    return true;
}

/* Adds a step for a link that reaches a new source. False if none does, or it cannot be followed.
 */
static bool add_step(struct join *join, bool *is_known) {
    for (size_t i = 1; i < join->count; i++) {
        struct link *link = &join->links[i];
        if (link->is_done || is_known[link->sources[0]] == is_known[link->sources[1]])
            continue;
        int from = is_known[link->sources[1]];
        struct step *step = &join->steps[join->step_count++];
        *step = (struct step){link->sources[from], link->sources[!from], link->columns[from],
                              .is_left = link->is_left};
        link->is_done = is_known[step->to] = true;
        return (!link->is_left || step->to == i) &&
               list_by_key(join->tables[step->to], link->columns[!from], &step->rows);
    }
    return false;
}

static void follow(const struct join *join, size_t leading, struct table *joined) {
    for (row_id first = 0; first < join->tables[leading]->row_count; first++) {
        row_id rows[MOST_SOURCES];
        const struct step *step = join->steps;
        rows[leading] = first;
        for (; step < join->steps + join->step_count; step++) {
            uint64_t key = (uint64_t)key_at(step->key, rows[step->from]);
            rows[step->to] = key < step->rows.count ? step->rows.items[key] - 1 : NO_ROW;
            if (rows[step->to] == NO_ROW && !step->is_left)
                break;
        }
        if (step < join->steps + join->step_count)
            continue;
        row_id row = table_add_row(joined);
        for (size_t i = 0; i < join->count; i++)
            column_set_row(&joined->columns[i], row, rows[i]);
    }
}

struct table *key_join(const struct view_outline *outline, struct table *const *tables,
                       size_t leading) {
    struct join join = {outline, tables, outline->sources.count};
    bool is_known[MOST_SOURCES] = {false};
    bool fits = join.count <= MOST_SOURCES && leading < join.count;
    for (size_t i = 0; fits && i < join.count; i++)
        fits = tables[i];
    fits = fits && read_links(&join) && (is_known[leading] = true);
    while (fits && join.step_count + 1 < join.count)
        fits = add_step(&join, is_known);
    struct table *joined = fits ? table_create_untyped(join.count, NULL) : NULL;
    for (size_t i = 0; joined && i < join.count; i++)
        column_clear(&joined->columns[i], STORAGE_INT);
    if (joined)
        follow(&join, leading, joined);
    for (size_t i = 0; i < join.step_count; i++)
        VEC_FREE(&join.steps[i].rows);
    return joined;
}
