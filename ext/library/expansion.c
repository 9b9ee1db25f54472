#include "ext/library/expansion.h"

#include "ext/dialect/adapt.h"
#include "ext/dialect/macro.h"

enum {
    SQLITE_WITH_ORDERED_AGGREGATES = 3044000
};

struct macro_scope {
    const struct names *names;
    bool with_script;
    definition_list *found;
};

static const struct statement *find_macro(void *context, struct bytes name, struct error *error) {
    const struct macro_scope *scope = context;
    struct definition *known = definition_list_find(scope->found, FAMILY_MACRO, name);
    if (known)
        return &known->statement;
    struct definition *macro =
        names_find(scope->names, FAMILY_MACRO, name, scope->with_script, error);
    if (macro && VEC_PUSH(scope->found, macro))
        return &macro->statement;
    definition_release(macro);
    return NULL;
}

static void adapt(const struct names *names, bool with_script, struct expansion *expansion) {
    struct tokens sql = tokens_of(&expansion->tokens);
    for (struct tokens rest = sql; tokens_peek(&rest)->kind != TOKEN_END;) {
        const struct token *token = tokens_next(&rest);
        if (token->kind == TOKEN_WORD && token_is(tokens_peek(&rest), "(") &&
            names_has_alias(names, token->text, with_script))
            token_rewrite(token, ALIAS_PREFIX, NULL, "", &expansion->arena);
    }
    if (names_has_alias(names, BYTES("regexp"), false))
        adapt_regexp_operator(sql, "_regexp_operator", &expansion->arena);
    if (sqlite3_libversion_number() < SQLITE_WITH_ORDERED_AGGREGATES)
        adapt_ordered_concat(sql, &expansion->arena);
}

bool expansion_make(const struct names *names, struct tokens tokens, bool with_script,
                    struct expansion *expansion, struct error *error) {
    unsigned failures = mem_failures();
    struct macro_scope scope = {names, with_script, &expansion->macros};
    struct macro_expansion expander = {find_macro, &scope, &expansion->arena, error};
    if (macro_expand(&expander, tokens, &expansion->tokens))
        adapt(names, with_script, expansion);
    else
        expansion->fault = expander.fault;
    return error_check_memory(error, failures);
}

void expansion_free(struct expansion *expansion) {
    VEC_FREE(&expansion->tokens);
    definition_list_free(&expansion->macros);
    arena_free(&expansion->arena);
}
