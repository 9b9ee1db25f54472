#include "ext/table/view_outline.h"

/* False for what has rows that are not rows of its first FROM. */
static bool split_at_from(struct tokens body, struct view_outline *outline) {
    if (!tokens_accept(&body, "SELECT") || token_is(tokens_peek(&body), "DISTINCT"))
        return false;
    outline->items = body;
    for (int depth = 0; body.at != body.end; body.at++) {
        depth += token_is(body.at, "(") - token_is(body.at, ")");
        if (depth)
            continue;
        if (token_is_any(body.at, "UNION EXCEPT INTERSECT GROUP DISTINCT RIGHT FULL"))
            return false;
        outline->is_ordered |= token_is_any(body.at, "ORDER LIMIT");
        if (token_is(body.at, "FROM")) {
            outline->items.end = body.at;
            outline->rest = body;
        }
    }
    return outline->rest.at;
}

static struct view_column read_item(struct tokens item) {
    struct view_column column = {0};
    const struct token *name = tokens_next(&item);
    if (name->kind == TOKEN_WORD && tokens_accept(&item, ".")) {
        column.table = name;
        name = tokens_next(&item);
    }
    if (tokens_accept(&item, "AS"))
        tokens_next(&item);
    if ((name->kind == TOKEN_WORD || token_is(name, "*")) && tokens_peek(&item)->kind == TOKEN_END)
        column.name = name->text;
    return column;
}

/* A * is known only if it is all of a parsed table. */
static bool add_star(struct view_outline *outline, const struct token *table) {
    const struct table_def *def = NULL;
    VEC_FOR_EACH (&outline->sources, source) {
        if (source->name && source->name->kind == TOKEN_WORD &&
            (table ? token_same_name(table, source->alias) : outline->sources.count == 1)) {
            char *name = bytes_copy(source->name->text);
            def = name ? library_find_native(name) : NULL;
            mem_free(name);
        }
    }
    for (size_t i = 0; def && i < def->column_count; i++)
        if (!def->columns[i].hidden)
            VEC_PUSH(&outline->columns,
                     (struct view_column){table, bytes_of(def->columns[i].name)});
    return def;
}

bool view_outline_read(const struct definition *view, struct view_outline *outline) {
    *outline = (struct view_outline){view};
    if (view->origin != ORIGIN_LIBRARY || view->statement.kind != OBJECT_VIEW ||
        !library_view_is_table(view) || !split_at_from(view->statement.body, outline))
        return false;
    sources_find(outline->rest, &outline->sources);
    size_t kept = 0;
    VEC_FOR_EACH (&outline->sources, source)
        if (!source->depth && !source->follows_in)
            outline->sources.items[kept++] = *source;
    outline->sources.count = kept;
    struct tokens items = outline->items;
    do {
        struct view_column column = read_item(tokens_take_item(&items));
        if (!bytes_is(column.name, "*"))
            VEC_PUSH(&outline->columns, column);
        else if (!add_star(outline, column.table))
            return false;
    } while (tokens_accept(&items, ","));
    return kept && outline->columns.count == view->statement.columns.count;
}

void view_outline_free(struct view_outline *outline) {
    VEC_FREE(&outline->sources);
    VEC_FREE(&outline->columns);
}

struct bytes view_outline_table_of_ts(const struct view_outline *outline) {
    const struct view_column *ts =
        &outline->columns.items[table_def_find(&outline->view->shape, BYTES("ts"))];
    const struct token *at = outline->rest.at;
    VEC_FOR_EACH (&outline->sources, source) {
        if (!source->name || !bytes_is(ts->name, "ts") ||
            !(ts->table ? token_same_name(ts->table, source->alias) : outline->sources.count == 1))
            continue;
        while (at != source->name && !token_is(at, "LEFT"))
            at++;
        return at == source->name ? at->text : NO_BYTES;
    }
    return NO_BYTES;
}
