/* Rewrites a script's aggregates so that a table does most of their work, as ext/table/folding.h
 * describes. In a join one table is folded: the one whose columns are aggregated, or else the
 * largest.
 */
#include "ext/dialect/aggregate_select.h"
#include "ext/script/step.h"
#include "ext/table/folding.h"

enum {
    MOST_TABLES = 8
};

struct folder {
    struct step *step;
    source_list sources;
    struct aggregate_select select;

    struct {
        const struct token *alias;
        struct relation relation;
    } tables[MOST_TABLES];
    size_t table_count, folded;
    struct buffer request;
    size_t part_count;
    bool is_rehearsal; /* no token is changed */
};

static void change(const struct folder *folder, const struct token *token, const char *instead,
                   const char *after) {
    if (!folder->is_rehearsal)
        token_rewrite(token, "", instead, after, &folder->step->body.arena);
}

static int position_in(const struct folder *folder, size_t table, struct column_name column) {
    if (column.table && !token_same_name(column.table, folder->tables[table].alias))
        return -1;
    struct buffer name = {0};
    token_unquote(column.name, &name);
    int position = table_def_find(folder->tables[table].relation.def, buffer_bytes(&name));
    buffer_free(&name);
    return position;
}

/* NOT_FOUND unless exactly one has the column. */
static size_t table_of(const struct folder *folder, struct column_name column) {
    size_t found = NOT_FOUND;
    size_t count = 0;
    for (size_t i = 0; i < folder->table_count; i++) {
        if (position_in(folder, i, column) >= 0) {
            found = i;
            count++;
        }
    }
    return count == 1 ? found : NOT_FOUND;
}

/* Another table's view might hold a function that gives a new value for each row. */
static bool find_tables(struct folder *folder) {
    struct tokens from = folder->select.from;
    VEC_FOR_EACH (&folder->sources, source) {
        if (!source->name || source->name < from.at || source->name >= from.end)
            continue;
        if (folder->table_count == MOST_TABLES || source->follows_in)
            return false;
        folder->tables[folder->table_count].alias = source->alias;
        if (!step_find_relation(folder->step, source,
                                &folder->tables[folder->table_count++].relation))
            return false;
    }
    return folder->table_count;
}

static size_t largest_table(const struct folder *folder) {
    struct trace *trace = scope_guess(folder->step->session->scope, NULL);
    size_t largest = 0;
    double most_rows = 0;
    for (size_t i = 0; i < folder->table_count && !folder->select.has_left_join; i++) {
        const struct relation *relation = &folder->tables[i].relation;
        const struct table *table = relation_peek(relation, trace);
        double rows = table ? table->row_count : relation->usual_rows;
        largest = rows > most_rows ? i : largest;
        most_rows = rows > most_rows ? rows : most_rows;
    }
    return largest;
}

/* With no groups, an index answers a lone min or max sooner. */
static bool choose_table(struct folder *folder) {
    bool is_worthwhile = folder->select.has_groups;
    folder->folded = NOT_FOUND;
    VEC_FOR_EACH (&folder->select.calls, call) {
        is_worthwhile |= folder->select.calls.count > 1 || !token_is_any(call->whole.at, "min max");
        if (!call->column.name)
            continue;
        size_t table = table_of(folder, call->column);
        if (table == NOT_FOUND || (folder->folded != NOT_FOUND && folder->folded != table))
            return false;
        folder->folded = table;
    }
    if (folder->folded == NOT_FOUND)
        folder->folded = largest_table(folder);
    return is_worthwhile && !(folder->select.has_left_join && folder->folded) &&
           relation_can_fold(&folder->tables[folder->folded].relation);
}

/* Appends the hidden column that has that part. Equal calls get the same, so that they stay equal.
 */
static void append_part(struct folder *folder, enum fold_op op, int position, struct buffer *sql) {
    struct buffer wanted = {0};
    buffer_printf(&wanted, "%c%d", FOLD_LETTERS[op], position);
    struct bytes rest = buffer_bytes(&folder->request);
    size_t part = 0;
    while (part < folder->part_count && !bytes_equal(bytes_take_word(&rest), buffer_bytes(&wanted)))
        part++;
    if (part == folder->part_count) {
        buffer_printf(&folder->request, "%s ", buffer_text(&wanted));
        folder->part_count++;
    }
    buffer_printf(sql, "(%.*s." FOLD_PART_COLUMN "%zu)",
                  BYTES_FORMAT(folder->tables[folder->folded].alias->text), part);
    buffer_free(&wanted);
}

static void rewrite_call(struct folder *folder, const struct aggregate_call *call) {
    const struct token *name = call->whole.at;
    int position = call->column.name ? position_in(folder, folder->folded, call->column) : 0;
    struct buffer sql = {0};
    if (token_is(name, "count")) {
        buffer_append_text(&sql, " ifnull(sum");
        append_part(folder, call->column.name ? FOLD_COUNT : FOLD_ROWS, position, &sql);
        buffer_append_text(&sql, ", 0)");
    } else if (token_is(name, "avg")) {
        buffer_append_text(&sql, " (total");
        append_part(folder, FOLD_SUM, position, &sql);
        buffer_append_text(&sql, " / sum");
        append_part(folder, FOLD_COUNT, position, &sql);
        buffer_append_char(&sql, ')');
    } else {
        buffer_append(&sql, name->text);
        append_part(folder,
                    token_is(name, "min")   ? FOLD_MIN
                    : token_is(name, "max") ? FOLD_MAX
                                            : FOLD_SUM,
                    position, &sql);
    }
    for (const struct token *at = name; at != call->whole.end; at++)
        change(folder, at, at == name ? buffer_text(&sql) : "", "");
    buffer_free(&sql);
}

static bool has_call(const struct folder *folder, struct tokens item) {
    VEC_FOR_EACH (&folder->select.calls, call)
        if (call->whole.at >= item.at && call->whole.at < item.end)
            return true;
    return false;
}

/* A column with no alias is named after its text. False if it is not clear whether it has one. */
static bool keep_name(const struct folder *folder, struct tokens item) {
    const struct token *last = item.end - 1;
    const struct token *before = tokens_trim((struct tokens){item.at, last}).end - 1;
    if (!token_is(last, ")") && !(last->kind == TOKEN_WORD && char_is_digit(last->text.data[0])))
        return token_is(before, "AS") ||
               (token_is(before, ")") && !token_is_any(last, "END ISNULL NOTNULL"));
    struct buffer text = {0};
    struct buffer alias = {0};
    tokens_render_as_written(item, &text);
    buffer_append_text(&alias, " AS ");
    buffer_append_quoted(&alias, buffer_bytes(&text), '"');
    change(folder, last, NULL, buffer_text(&alias));
    buffer_free(&text);
    buffer_free(&alias);
    return true;
}

static bool keep_names(const struct folder *folder) {
    struct tokens rest = folder->select.columns;
    do {
        struct tokens item = tokens_take_item(&rest);
        if (has_call(folder, item) && !keep_name(folder, item))
            return false;
    } while (tokens_accept(&rest, ","));
    return true;
}

/* A * reads a column with no mention of it. */
static bool is_only_tested(const struct folder *folder, struct column_name column) {
    VEC_FOR_EACH (&folder->select.mentions, mention)
        if (token_same_name(*mention, column.name))
            return false;
    struct tokens rest = folder->select.columns;
    do {
        struct tokens item = tokens_take_item(&rest);
        if (item.at != item.end && token_is(item.end - 1, "*"))
            return false;
    } while (tokens_accept(&rest, ","));
    return table_of(folder, column) == folder->folded;
}

static void add_request(struct folder *folder) {
    const struct aggregate_select *select = &folder->select;
    VEC_FOR_EACH (&select->tested, column)
        if (is_only_tested(folder, *column))
            buffer_printf(&folder->request, "%c%d ", FOLD_TEST_LETTER,
                          position_in(folder, folder->folded, *column));
    struct buffer sql = {0};
    buffer_printf(&sql, " %s %.*s." FOLD_COLUMN " IS NOT '%s' ", select->where.at ? "AND" : "WHERE",
                  BYTES_FORMAT(folder->tables[folder->folded].alias->text),
                  buffer_text(&folder->request));
    change(folder, (select->where.at ? select->where : select->from).end - 1, NULL,
           buffer_text(&sql));
    buffer_free(&sql);
}

static bool rewrite_select(struct folder *folder, bool is_rehearsal) {
    folder->is_rehearsal = is_rehearsal;
    folder->part_count = folder->request.size = 0;
    VEC_FOR_EACH (&folder->select.calls, call)
        rewrite_call(folder, call);
    add_request(folder);
    return folder->part_count <= FOLD_MAX_PARTS && keep_names(folder);
}

/* Whether it is of one table, and reads nothing of that outside its WHERE but min(column). */
static bool is_lone_minimum(const struct folder *folder) {
    static const struct token end_name = {{END_COLUMN, sizeof END_COLUMN - 1}, TOKEN_WORD};
    const struct aggregate_select *select = &folder->select;
    const struct aggregate_call *call = select->calls.items;
    if (select->has_groups || select->has_tail || folder->table_count > 1 ||
        select->calls.count > 1 || !token_is(call->whole.at, "min") ||
        table_of(folder, call->column) != 0)
        return false;
    for (struct tokens rest = select->columns; tokens_peek(&rest)->kind != TOKEN_END;) {
        if (rest.at == call->whole.at) {
            rest.at = call->whole.end;
            continue;
        }
        struct column_name column = {NULL, tokens_next(&rest)};
        if (tokens_accept(&rest, "."))
            column = (struct column_name){column.name, tokens_next(&rest)};
        if (token_is(column.name, "AS"))
            tokens_next(&rest);
        else if (token_is(column.name, "*") || token_same_name(column.name, &end_name) ||
                 position_in(folder, 0, column) >= 0)
            return false;
    }
    return true;
}

/* SQLite asks a table for the order that answers min(x) only if x is declared NOT NULL. */
static bool ask_for_first_row(const struct folder *folder) {
    const struct aggregate_select *select = &folder->select;
    struct bytes alias = folder->tables[0].alias->text;
    struct bytes name = select->calls.items->column.name->text;
    struct arena *arena = &folder->step->body.arena;
    struct buffer column = {0};
    struct buffer sql = {0};
    buffer_printf(&column, "%.*s.%.*s", BYTES_FORMAT(alias), BYTES_FORMAT(name));
    buffer_printf(&sql, " (SELECT %s FROM ", buffer_text(&column));
    token_rewrite(select->from.at, buffer_text(&sql), NULL, "", arena);
    sql.size = 0;
    buffer_printf(&sql, " %s %s IS NOT NULL ORDER BY 1 LIMIT 1) AS %.*s ",
                  select->where.at ? "AND" : "WHERE", buffer_text(&column), BYTES_FORMAT(alias));
    token_rewrite((select->where.at ? select->where : select->from).end - 1, "", NULL,
                  buffer_text(&sql), arena);
    buffer_free(&column);
    buffer_free(&sql);
    return true;
}

static bool try_select(struct folder *folder, struct tokens rest, bool is_compound,
                       bool may_group) {
    folder->table_count = 0;
    bool is_rewritten =
        aggregate_select_read(&folder->select, rest, is_compound) &&
        (may_group || !folder->select.has_groups) && find_tables(folder) &&
        (is_lone_minimum(folder) ? ask_for_first_row(folder)
                                 : choose_table(folder) && rewrite_select(folder, true) &&
                                       rewrite_select(folder, false));
    aggregate_select_free(&folder->select);
    for (size_t i = 0; i < folder->table_count; i++)
        relation_free(&folder->tables[i].relation);
    return is_rewritten;
}

/* SQLite may move an outer OR into a subquery with groups, and then scan once for each side of it
 * and drop repeated rows. */
static bool rewrite_all(void *step) {
    struct folder folder = {step};
    struct tokens rest = tokens_of(&folder.step->body.tokens);
    bool has_or = false;
    for (const struct token *token = rest.at; token != rest.end; token++)
        has_or |= token_is(token, "OR");
    sources_find(rest, &folder.sources);
    bool is_compound = false;
    bool is_rewritten = false;
    for (int depth = 0; tokens_peek(&rest)->kind != TOKEN_END;) {
        const struct token *token = tokens_next(&rest);
        depth += token_is(token, "(") - token_is(token, ")");
        if (token_is(token, "SELECT"))
            is_rewritten |= try_select(&folder, rest, is_compound, !has_or || !depth);
        is_compound = token_is_any(token, "UNION ALL EXCEPT INTERSECT");
    }
    VEC_FREE(&folder.sources);
    buffer_free(&folder.request);
    return is_rewritten;
}

/* What is kept, such as a view, may later find another table under the same name. */
static bool runs_at_once(const struct step *step) {
    const struct statement *statement = &step->definition->statement;
    struct tokens body = tokens_of(&step->body.tokens);
    return statement->verb == VERB_CREATE ? statement->kind == OBJECT_TABLE
                                          : token_is_any(tokens_peek(&body), "SELECT WITH EXPLAIN");
}

void step_fold_aggregates(struct step *step) {
    if (runs_at_once(step))
        step_try_rewriting(step, rewrite_all, step);
}
