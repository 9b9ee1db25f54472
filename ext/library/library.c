#include "ext/library/library.h"

#include "ext/dialect/macro.h"
#include "ext/library/routine.h"

enum {
    LONGEST_SUGGESTED_NAME = 127
};

struct definition *library_find(struct session *session, enum family family, struct bytes name,
                                bool with_script, struct error *error) {
    struct definition **found =
        with_script ? definition_list_find(&session->script_objects, family, name) : NULL;
    if (!found)
        found = definition_list_find(&session->owner->user.objects, family, name);
    if (found)
        return definition_retain(*found);
    const struct embedded_object *object = library_find_embedded(family, name);
    return object ? library_parse(object, error) : NULL;
}

static size_t edit_distance(struct bytes a, struct bytes b) {
    size_t row[LONGEST_SUGGESTED_NAME + 1];
    b = bytes_first(b, LONGEST_SUGGESTED_NAME);
    for (size_t j = 0; j <= b.size; j++)
        row[j] = j;
    for (size_t i = 0; i < a.size; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b.size; j++) {
            size_t replaced = diagonal + (char_to_lower(a.data[i]) != b.data[j - 1]);
            diagonal = row[j];
            row[j] = min_size(replaced, min_size(row[j], row[j - 1]) + 1);
        }
    }
    return row[b.size];
}

static const char *module_name(const struct session *session, size_t position) {
    if (position < embedded_module_count)
        return embedded_modules[position].name;
    position -= embedded_module_count;
    return position < session->user.modules.count ? session->user.modules.items[position].name
                                                  : NULL;
}

bool library_has_module(const struct session *session, const char *name, struct error *error) {
    const char *module;
    for (size_t i = 0; (module = module_name(session, i)); i++)
        if (sqlite3_strglob(name, module) == 0)
            return true;
    const char *nearest = "";
    size_t least = SIZE_MAX;
    for (size_t i = 0; (module = module_name(session, i)); i++) {
        size_t distance =
            edit_distance(bytes_first(bytes_of(name), LONGEST_SUGGESTED_NAME), bytes_of(module));
        if (distance < least) {
            least = distance;
            nearest = module;
        }
    }
    return error_set(error, "no such module: %s; did you mean %s?", name, nearest);
}

const char *library_describe_module(struct bytes text, struct arena *arena) {
    token_list list = {0};
    tokenize(text, &list);
    struct tokens rest = tokens_of(&list);
    const char *description = take_description(&rest, arena);
    VEC_FREE(&list);
    return description;
}

struct macro_scope {
    struct session *session;
    bool with_script;
    definition_list *found;
};

static const struct statement *find_macro(void *context, struct bytes name, struct error *error) {
    const struct macro_scope *scope = context;
    struct definition **known = definition_list_find(scope->found, FAMILY_MACRO, name);
    if (known)
        return &(*known)->statement;
    struct definition *macro =
        library_find(scope->session, FAMILY_MACRO, name, scope->with_script, error);
    if (macro && VEC_PUSH(scope->found, macro))
        return &macro->statement;
    definition_release(macro);
    return NULL;
}

/* SQLite 3.41 added an unhex that differs from PerfettoSQL's, and stays the user's. */
static void rename_unhex(const struct session *session, token_list *tokens) {
    if (definition_list_find(&session->script_objects, FAMILY_FUNCTION, BYTES("unhex")))
        return;
    VEC_FOR_EACH (tokens, token) {
        struct tokens rest = {token + 1, tokens->items + tokens->count};
        if (token_is(token, "unhex") && tokens_accept(&rest, "("))
            token->text = BYTES("_perfetto_unhex");
    }
}

bool library_expand(struct session *session, struct tokens tokens, bool with_script,
                    struct expansion *expansion, struct error *error) {
    unsigned failures = mem_failures();
    struct macro_scope scope = {session, with_script, &expansion->macros};
    struct macro_expansion expander = {find_macro, &scope, &expansion->arena, error};
    if (!macro_expand(&expander, tokens, &expansion->tokens))
        expansion->fault = expander.fault;
    rename_unhex(session, &expansion->tokens);
    return error_check_memory(error, failures);
}

void expansion_free(struct expansion *expansion) {
    VEC_FREE(&expansion->tokens);
    definition_list_free(&expansion->macros);
    arena_free(&expansion->arena);
}

/* A user's view names its own columns: the list that it declares may be in any order. */
void library_append_view_head(const struct definition *view, struct buffer *sql) {
    const struct fields *columns = &view->statement.columns;
    size_t count = view->origin == ORIGIN_LIBRARY ? columns->count : 0;
    buffer_append_quoted(sql, bytes_of(view->statement.name), '"');
    for (size_t i = 0; i < count; i++) {
        buffer_append_char(sql, i ? ',' : '(');
        buffer_append_quoted(sql, bytes_of(columns->items[i].name), '"');
    }
    buffer_append_text(sql, count ? ") AS " : " AS ");
}

/* The definition holds the table's shape, and keeps its own address from naming anything else. */
struct computed {
    struct table *table;
    struct definition *definition;
};

struct computation {
    struct session *session;
    struct definition *definition;
};

static void destroy_computed(void *product) {
    struct computed *computed = product;
    table_release(computed->table);
    definition_release(computed->definition);
    mem_free(computed);
}

static void *compute(struct trace *trace, void *context, struct error *error) {
    const struct computation *computation = context;
    struct computed *computed = mem_alloc(1, sizeof *computed);
    if (!computed)
        return NULL;
    computed->definition = definition_retain(computation->definition);
    computed->table = table_create(&computed->definition->shape, &trace->strings);
    if (computed->table)
        routine_collect(computation->session, computed->definition, trace, NULL, computed->table,
                        error);
    return computed;
}

struct table *library_table(struct session *session, struct trace *trace,
                            struct definition *definition, struct error *error) {
    struct trace_lazy_result product = {definition->identity, compute, destroy_computed,
                                        &(struct computation){session, definition},
                                        &session->host.interrupt};
    const struct computed *computed = trace_lazy_result(trace, &product, error);
    return computed ? computed->table : NULL;
}

struct table *library_built_table(struct trace *trace, const void *identity) {
    const struct computed *computed = trace_lazy_result_if_built(trace, identity);
    return computed ? computed->table : NULL;
}
