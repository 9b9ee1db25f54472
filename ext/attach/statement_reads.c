#include "ext/attach/statement_reads.h"

#include "ext/sqlite/connection.h"

struct walk {
    sqlite3 *db;
    struct attachments *attachments;
    const struct names *names;
    struct statement_reads *reads;
    VEC(struct bytes) texts; /* each once, so that a view which names itself ends the walk */
    struct arena arena;
};

static void join_slot(int64_t *slot, int64_t another) {
    *slot = slot_join(*slot, another);
}

static void add_text(struct walk *walk, struct bytes text) {
    VEC_FOR_EACH (&walk->texts, known)
        if (bytes_equal(*known, text))
            return;
    VEC_PUSH(&walk->texts, arena_copy(&walk->arena, text));
}

/* What cannot be looked up for an interrupt or for want of memory fails the operation, since a
 * guess could name the wrong trace. */
static bool find_entry(sqlite3 *db, const char *schema, const char *name, struct buffer *sql,
                       struct error *error) {
    error->code = ERROR_NONE;
    bool found = connection_find_entry(db, schema, name, sql, error);
    if (error->code && error->code != ERROR_INVALID)
        mem_note_cause(error->code == ERROR_INTERRUPTED ? "interrupted" : NULL);
    return found;
}

/* SQLite looks in temp, then in main, then in the attached databases in their order. */
static bool find_users_entry(sqlite3 *db, const struct attachments *attachments, const char *name,
                             struct buffer *sql) {
    const char *schema;
    for (int i = 0; (schema = sqlite3_db_name(db, i < 2 ? 1 - i : i)); i++) {
        struct error ignored;
        if (attachments_slot_named(attachments, schema) != NO_SLOT)
            break;
        if (find_entry(db, schema, name, sql, &ignored))
            return true;
    }
    return false;
}

bool name_is_users(sqlite3 *db, const struct attachments *attachments, const struct names *names,
                   const char *name) {
    return names_of_script(names, FAMILY_RELATION, name) ||
           find_users_entry(db, attachments, name, NULL);
}

void source_each_table_argument(const struct source *source, const char *name,
                                void (*visit)(void *context, struct tokens argument),
                                void *context) {
    const struct table_function *function =
        source->arguments.at ? library_find_table_function(name) : NULL;
    struct tokens rest = source->arguments;
    for (size_t i = 0; function && i < FUNCTION_MAX_PARAMETERS; i++) {
        struct tokens argument = tokens_take_item(&rest);
        if (parameter_names_table(&function->parameters[i]))
            visit(context, argument);
        tokens_accept(&rest, ",");
    }
}

/* It holds a name or a query, and either can follow a FROM in parentheses. */
static void add_table_argument(void *context, struct tokens argument) {
    if (!tokens_are_literal(argument))
        return;
    struct buffer text = {0};
    buffer_append_text(&text, "FROM (");
    token_unquote(argument.at, &text);
    add_text(context, buffer_bytes(&text));
    buffer_free(&text);
}

static bool needs_trace(const char *name) {
    const struct table_function *function = library_find_table_function(name);
    return !function || table_function_needs_trace(function);
}

/* A name that no schema has, so that SQLite falls back on the eponymous table. */
static void take_eponymous(struct walk *walk, const struct source *source, const char *name) {
    struct statement_reads *reads = walk->reads;
    if (!names_is_of_trace(walk->names, name) || !needs_trace(name))
        return;
    if (source->arguments.at)
        buffer_append(&reads->calls, (struct bytes){name, strlen(name) + 1});
    else
        reads->names_first = true;
}

static void take_unqualified(struct walk *walk, const struct source *source, const char *name,
                             struct buffer *sql) {
    const struct definition *own = names_of_script(walk->names, FAMILY_RELATION, name);
    if (own)
        join_slot(&walk->reads->slot_of_scripts, own->slot);
    if (own && !own->reads_temp)
        buffer_append_text(sql, own->sql);
    else if (!find_users_entry(walk->db, walk->attachments, name, sql))
        take_eponymous(walk, source, name);
}

/* False if the schema, which may not exist, lacks the name. */
static bool take_qualified(struct walk *walk, const struct source *source, const char *schema,
                           const char *name, struct buffer *sql) {
    struct error error;
    int64_t slot = attachments_slot_named(walk->attachments, schema);
    if (slot != NO_SLOT) {
        join_slot(&walk->reads->slot, needs_trace(name) ? slot : NO_SLOT);
        return names_is_of_trace(walk->names, name);
    }
    if (sqlite3_txn_state(walk->db, schema) < 0)
        return false;
    const struct definition *own = names_of_script(walk->names, FAMILY_RELATION, name);
    bool is_main = sqlite3_stricmp(schema, "main") == 0;
    if (own && (is_main || sqlite3_stricmp(schema, "temp") == 0))
        take_unqualified(walk, source, name, sql);
    else if (find_entry(walk->db, schema, name, sql, &error) || error.code)
        return true;
    else if (is_main)
        take_eponymous(walk, source, name);
    else
        return false;
    return true;
}

static bool is_ours(const struct walk *walk, const char *name) {
    return names_is_of_trace(walk->names, name) ||
           names_of_script(walk->names, FAMILY_RELATION, name);
}

static void take_source(struct walk *walk, const struct source *source) {
    struct buffer name = {0};
    struct buffer schema = {0};
    struct buffer sql = {0};
    token_unquote(source->name, &name);
    if (source->schema)
        token_unquote(source->schema, &schema);
    if (!source->schema)
        take_unqualified(walk, source, buffer_text(&name), &sql);
    else if (!take_qualified(walk, source, buffer_text(&schema), buffer_text(&name), &sql) &&
             is_ours(walk, buffer_text(&name)) && !walk->reads->false_name.size)
        buffer_printf(&walk->reads->false_name, "%s.%s", buffer_text(&schema), buffer_text(&name));
    if (sql.size)
        add_text(walk, buffer_bytes(&sql));
    source_each_table_argument(source, buffer_text(&name), add_table_argument, walk);
    buffer_free(&name);
    buffer_free(&schema);
    buffer_free(&sql);
}

static bool has_collate(struct tokens tokens) {
    while (tokens.at != tokens.end && !token_is(tokens.at, "COLLATE"))
        tokens.at++;
    return tokens.at != tokens.end;
}

/* `closer` ends what precedes an IN. A row value has a comma, and is no function's arguments. */
static unsigned traits_of_in(struct tokens all, const struct token *closer, struct tokens right) {
    const struct token *opener = closer;
    bool has_comma = false;
    for (int depth = 1; depth && opener != all.at;) {
        opener--;
        depth += token_is(opener, ")") - token_is(opener, "(");
        has_comma |= depth == 1 && token_is(opener, ",");
    }
    struct tokens before = tokens_trim((struct tokens){all.at, opener});
    if (!has_comma || (before.at != before.end && before.end[-1].kind == TOKEN_WORD &&
                       !token_is_any(before.end - 1, "WHERE ON AND OR HAVING")))
        return 0;
    bool collates = has_collate((struct tokens){opener, closer}) ||
                    (tokens_accept(&right, "(") && has_collate(tokens_take_list(&right)));
    return TRAIT_ROW_VALUE_IN | (collates ? TRAIT_COLLATED_ROW_VALUE_IN : 0);
}

static unsigned traits_of(struct tokens all) {
    unsigned traits = has_collate(all) ? TRAIT_COLLATE : 0;
    for (const struct token *at = all.at; at != all.end; at++) {
        struct tokens rest = {at + 1, all.end};
        if (token_is(at, ")") && tokens_accept(&rest, "IN"))
            traits |= traits_of_in(all, at, rest);
    }
    return traits;
}

void statement_reads_find(sqlite3 *db, struct attachments *attachments, const struct names *names,
                          struct bytes sql, struct statement_reads *reads) {
    *reads = (struct statement_reads){NO_SLOT, NO_SLOT};
    struct walk walk = {db, attachments, names, reads};
    token_list tokens = {0};
    source_list sources = {0};
    VEC_PUSH(&walk.texts, sql);
    for (size_t i = 0; i < walk.texts.count; i++) {
        tokens.count = sources.count = 0;
        tokenize(walk.texts.items[i], &tokens);
        sources_find(tokens_of(&tokens), &sources);
        reads->traits |= traits_of(tokens_of(&tokens));
        VEC_FOR_EACH (&sources, source)
            if (source->name && !source->is_cte)
                take_source(&walk, source);
    }
    VEC_FREE(&tokens);
    VEC_FREE(&sources);
    VEC_FREE(&walk.texts);
    arena_free(&walk.arena);
}

void statement_reads_free(struct statement_reads *reads) {
    buffer_free(&reads->calls);
    buffer_free(&reads->false_name);
}

bool statement_reads_calls(const struct statement_reads *reads, const char *function) {
    for (size_t at = 0; at < reads->calls.size; at += strlen(reads->calls.data + at) + 1)
        if (sqlite3_stricmp(reads->calls.data + at, function) == 0)
            return true;
    return false;
}
