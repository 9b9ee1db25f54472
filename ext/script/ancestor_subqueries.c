/* Finds the subqueries whose answer depends on nothing but a slice's stack, and has them
 * remembered, as stack_memo.h describes:
 *
 *     (SELECT group_concat(name, ' > ') FROM ancestor_slice(s.id))
 *     EXISTS (SELECT 1 FROM ancestor_slice(s.id) WHERE name GLOB 'inflate*')
 *
 * Only an EXISTS or a function's result qualifies, since those have no affinity to lose.
 */
#include "ext/dialect/aggregate_select.h"
#include "ext/library/built_in.h"
#include "ext/script/stack_memo.h"
#include "ext/script/step.h"

enum {
    MOST_TRIED = 64 /* in one statement: each takes a look at all of it */
};

static const char refused[] =
    "* REGEXP MATCH WITH UNION EXCEPT INTERSECT CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP";

struct finder {
    struct step *step;
    struct tokens all;
    source_list sources;
};

struct subquery {
    const struct source *source;
    struct column_name argument;
    const struct token *first; /* its EXISTS, or else its parenthesis */
    struct tokens select;      /* inside the parentheses */
};

/* The last token before `at` that is not blank; or `at` itself. */
static const struct token *previous(const struct finder *finder, const struct token *at) {
    struct tokens before = tokens_trim((struct tokens){finder->all.at, at});
    return before.at == before.end ? at : before.end - 1;
}

/* The parenthesis that is open at `at`, or NULL. */
static const struct token *opener_of(const struct finder *finder, const struct token *at) {
    for (int depth = 0; at != finder->all.at;) {
        at--;
        depth += token_is(at, ")") - token_is(at, "(");
        if (depth < 0)
            return at;
    }
    return NULL;
}

static bool gives_one_call(struct tokens rest) {
    bool is_call = tokens_accept(&rest, "SELECT") &&
                   !token_is_any(tokens_peek(&rest), "CAST DISTINCT ALL") &&
                   tokens_next(&rest)->kind == TOKEN_WORD && tokens_accept(&rest, "(") &&
                   !token_is(tokens_peek(&rest), "SELECT");
    tokens_take_list(&rest);
    return is_call && tokens_accept(&rest, ") FROM");
}

static bool follows_in(const struct finder *finder, const struct token *at) {
    while (token_is(at, "(") && previous(finder, at) != at)
        at = previous(finder, at);
    return token_is(at, "IN");
}

/* Goes out through the subqueries that are only the FROM of another. */
static bool find_bounds(const struct finder *finder, struct subquery *subquery) {
    const struct token *opener = opener_of(finder, subquery->source->name);
    while (opener && token_is(previous(finder, opener), "FROM"))
        opener = opener_of(finder, opener);
    if (!opener)
        return false;
    struct tokens rest = {opener + 1, finder->all.end};
    subquery->select = tokens_take_list(&rest);
    bool is_test = token_is(previous(finder, opener), "EXISTS");
    subquery->first = is_test ? previous(finder, opener) : opener;
    return tokens_accept(&rest, ")") &&
           (is_test || (gives_one_call(subquery->select) && !follows_in(finder, opener)));
}

static bool has_one_source(const struct finder *finder, const struct subquery *subquery) {
    VEC_FOR_EACH (&finder->sources, source)
        if (source->name && source->name >= subquery->select.at &&
            source->name < subquery->select.end && source != subquery->source)
            return false;
    return true;
}

static bool is_steady_function(const struct token *name) {
    REGISTRY_FOR_EACH (functions, function)
        if (token_is(name, (*function)->name))
            return (*function)->pure;
    return token_is_any(name, AGGREGATES " group_concat string_agg FROM OR") ||
           token_is_steady_before_parenthesis(name);
}

/* Whether it may name something of an ancestor's that is not part of the stack. */
static bool names_other_column(const struct token *token) {
    struct buffer text = {0};
    token_unquote(token, &text);
    struct token name = {buffer_bytes(&text), TOKEN_WORD};
    bool is_other =
        token_is_rowid(token) || token_is(&name, "_slice_id") ||
        (table_def_find(&library_find_table_function(STACK_MEMO_SOURCE)->table, name.text) >= 0 &&
         !token_is_any(&name, STACK_MEMO_COLUMNS));
    buffer_free(&text);
    return is_other;
}

/* The argument must mean the same outside the subquery, so nothing inside may have its name. */
static bool reads_only_stack(const struct subquery *subquery) {
    const struct source *source = subquery->source;
    struct column_name argument = subquery->argument;
    const struct token *outer = argument.table ? argument.table : argument.name;
    for (struct tokens rest = subquery->select; tokens_peek(&rest)->kind != TOKEN_END;) {
        const struct token *token = tokens_next(&rest);
        if (token == source->name)
            rest.at = source->arguments.end;
        if (token_same_name(token, outer) || token->kind == TOKEN_QUOTED ||
            token_is_any(token, refused) || (token_is_name(token) && names_other_column(token)) ||
            (token->kind == TOKEN_WORD && token_is(tokens_peek(&rest), "(") &&
             !is_steady_function(token)))
            return false;
        tokens_accept(&rest, "( * )");
    }
    return argument.table ||
           !(names_other_column(outer) || token_is_any(outer, STACK_MEMO_COLUMNS));
}

/* Whether the argument is all that it takes from the query round it. */
static bool stands_alone(const struct finder *finder, const struct subquery *subquery) {
    struct tokens argument = subquery->source->arguments;
    struct buffer sql = {0};
    struct error objection = {0};
    tokens_render((struct tokens){subquery->select.at, argument.at}, &sql);
    buffer_append_text(&sql, "NULL");
    tokens_render((struct tokens){argument.end, subquery->select.end}, &sql);
    sqlite3_finalize(host_prepare(finder->step->session->host.db, buffer_bytes(&sql), &objection));
    buffer_free(&sql);
    return !objection.code;
}

/* Appends the trace that the source is qualified with, or NULL. False unless it is a trace's. */
static bool append_schema(const struct finder *finder, const struct source *source,
                          struct buffer *sql) {
    struct session *session = finder->step->session;
    struct buffer written = {0};
    const char *schema = NULL;
    if (source->schema) {
        token_unquote(source->schema, &written);
        schema = buffer_text(&written);
    } else if (source->name->rewritten) {
        schema = attachments_name_of(session->attachments, scope_slot_of_script(session->scope));
    }
    if (schema)
        buffer_append_quoted(sql, bytes_of(schema), '\'');
    else
        buffer_append_text(sql, "NULL");
    bool is_of_trace = schema ? attachments_slot_named(session->attachments, schema) != NO_SLOT
                              : !name_is_users(session->host.db, session->attachments,
                                               session->names, STACK_MEMO_SOURCE);
    buffer_free(&written);
    return is_of_trace;
}

static bool try_source(const struct finder *finder, const struct source *source) {
    struct tokens arguments = source->arguments;
    struct subquery subquery = {source, tokens_take_column(&arguments)};
    struct buffer before = {0};
    buffer_append_text(&before, " CASE WHEN _recall_stack(");
    bool qualifies = subquery.argument.name->kind == TOKEN_WORD &&
                     tokens_peek(&arguments)->kind == TOKEN_END && find_bounds(finder, &subquery) &&
                     has_one_source(finder, &subquery) && reads_only_stack(&subquery) &&
                     stands_alone(finder, &subquery) && append_schema(finder, source, &before);
    if (qualifies) {
        struct arena *arena = &finder->step->body.arena;
        buffer_append_text(&before, ", ");
        tokens_render(source->arguments, &before);
        buffer_append_text(&before, ") THEN _recalled() ELSE _remember(");
        token_rewrite(subquery.first, buffer_text(&before), NULL, "", arena);
        token_rewrite(subquery.select.end, "", NULL, ") END ", arena);
    }
    buffer_free(&before);
    return qualifies;
}

static bool is_candidate(const struct source *source) {
    return source->arguments.at && !source->is_cte && token_is(source->name, STACK_MEMO_SOURCE);
}

/* A column with no alias is named after its text, which a view would keep. */
static bool rewrite_all(void *context) {
    const struct finder *finder = context;
    struct buffer before = {0};
    struct buffer after = {0};
    bool is_rewritten = false;
    step_list_columns(finder->step, &before);
    size_t tried = 0;
    VEC_FOR_EACH (&finder->sources, source)
        is_rewritten |= is_candidate(source) && tried++ < MOST_TRIED && try_source(finder, source);
    is_rewritten = is_rewritten && step_list_columns(finder->step, &after) &&
                   bytes_equal(buffer_bytes(&before), buffer_bytes(&after));
    buffer_free(&before);
    buffer_free(&after);
    return is_rewritten;
}

void step_remember_stacks(struct step *step) {
    struct finder finder = {step, tokens_of(&step->body.tokens)};
    sources_find(finder.all, &finder.sources);
    bool has_candidate = false;
    VEC_FOR_EACH (&finder.sources, source)
        has_candidate |= is_candidate(source);
    if (has_candidate)
        step_try_rewriting(step, rewrite_all, &finder);
    VEC_FREE(&finder.sources);
}
