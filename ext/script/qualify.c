/* Makes a script read the trace that it is run on. SQLite gives an unqualified name to the first
 * schema that has it, so the name is qualified: `FROM slice` becomes `FROM "after".slice`. */
#include "ext/script/step.h"

struct qualifier {
    struct session *session;
    const char *schema;
    struct arena *arena;
    bool in_string; /* so that strings in strings are left alone */
};

static void qualify(struct qualifier *qualifier, struct tokens sql);

static bool is_of_trace(const struct qualifier *qualifier, const char *name) {
    const struct session *session = qualifier->session;
    return names_is_of_trace(session->names, name) &&
           !name_is_users(session->host.db, session->attachments, session->names, name);
}

/* It holds a table's name or a query. */
static void qualify_argument(void *context, struct tokens argument) {
    const struct token *literal = argument.at;
    struct qualifier inner = *(struct qualifier *)context;
    if (inner.in_string || !tokens_are_literal(argument) || literal->rewritten)
        return;
    inner.in_string = true;
    struct buffer text = {0};
    struct buffer changed = {0};
    token_list tokens = {0};
    token_unquote(literal, &text);
    if (is_of_trace(&inner, buffer_text(&text))) {
        buffer_printf(&changed, "%s.%s", inner.schema, buffer_text(&text));
    } else {
        tokenize(buffer_bytes(&text), &tokens);
        qualify(&inner, tokens_of(&tokens));
        tokens_render(tokens_of(&tokens), &changed);
    }
    text.size = 0;
    buffer_append_quoted(&text, buffer_bytes(&changed), '\'');
    token_rewrite(literal, "", buffer_text(&text), "", inner.arena);
    VEC_FREE(&tokens);
    buffer_free(&changed);
    buffer_free(&text);
}

/* Where a statement names a trace itself, its table functions are left to follow it. */
static void qualify(struct qualifier *qualifier, struct tokens sql) {
    source_list sources = {0};
    struct buffer prefix = {0};
    struct buffer name = {0};
    bool names_trace = false;
    sources_find(sql, &sources);
    buffer_append_quoted(&prefix, bytes_of(qualifier->schema), '"');
    buffer_append_char(&prefix, '.');
    VEC_FOR_EACH (&sources, source) {
        name.size = 0;
        if (source->schema)
            token_unquote(source->schema, &name);
        names_trace |= source->schema && attachments_slot_named(qualifier->session->attachments,
                                                                buffer_text(&name)) != NO_SLOT;
    }
    VEC_FOR_EACH (&sources, source) {
        if (!source->name || source->is_cte)
            continue;
        name.size = 0;
        token_unquote(source->name, &name);
        source_each_table_argument(source, buffer_text(&name), qualify_argument, qualifier);
        if (!source->schema && !source->name->rewritten && !(names_trace && source->arguments.at) &&
            is_of_trace(qualifier, buffer_text(&name)))
            token_rewrite(source->name, buffer_text(&prefix), NULL, "", qualifier->arena);
    }
    buffer_free(&prefix);
    buffer_free(&name);
    VEC_FREE(&sources);
}

void step_qualify(struct step *step, struct tokens sql) {
    struct session *session = step->session;
    const char *schema =
        attachments_name_of(session->attachments, scope_slot_of_script(session->scope));
    if (schema)
        qualify(&(struct qualifier){session, schema, &step->body.arena}, sql);
}
