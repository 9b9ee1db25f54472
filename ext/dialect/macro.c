#include "ext/dialect/macro.h"

struct call {
    const struct token *name;
    VEC(token_list) arguments; /* expanded */
};

static bool fail_at(struct macro_expansion *expansion, const struct token *token) {
    if (!expansion->fault.text.data)
        expansion->fault = *token;
    return false;
}

static bool emit(struct macro_expansion *expansion, token_list *to, struct token token) {
    if (++expansion->tokens_made > MACRO_MAX_TOKENS)
        return error_set(expansion->error, "macros expand to more than %d tokens",
                         MACRO_MAX_TOKENS);
    return VEC_PUSH(to, token) || error_set_memory(expansion->error);
}

static bool emit_all(struct macro_expansion *expansion, token_list *to, struct tokens tokens) {
    for (; tokens.at != tokens.end; tokens.at++)
        if (!emit(expansion, to, *tokens.at))
            return false;
    return true;
}

/* Emits text that a built-in macro made, as if it stood at the call. */
static bool emit_text(struct macro_expansion *expansion, token_list *to, struct buffer *text,
                      const struct token *call) {
    struct bytes rest = arena_copy(expansion->arena, buffer_bytes(text));
    expansion->tokens_made += text->size / sizeof(struct token);
    buffer_free(text);
    while (rest.size) {
        struct token token = token_take(&rest);
        token.origin = call->origin;
        token.macro = call->macro;
        if (!emit(expansion, to, token))
            return false;
    }
    return true;
}

/* What lies between the parentheses that enclose all of a list, if some do. */
static struct tokens inside(const token_list *list) {
    struct tokens all = tokens_trim(tokens_of(list));
    struct tokens rest = all;
    if (!tokens_accept(&rest, "("))
        return all;
    struct tokens inner = tokens_take_list(&rest);
    return tokens_accept(&rest, ")") && rest.at == rest.end ? tokens_trim(inner) : all;
}

static bool expand_list(struct macro_expansion *expansion, const struct call *call,
                        token_list *to) {
    return emit_all(expansion, to, inside(&call->arguments.items[0]));
}

static bool expand_text(struct macro_expansion *expansion, const struct call *call,
                        token_list *to) {
    struct buffer plain = {0};
    struct buffer quoted = {0};
    tokens_render(tokens_of(&call->arguments.items[0]), &plain);
    buffer_append_quoted(&quoted, buffer_bytes(&plain), '\'');
    buffer_free(&plain);
    return emit_text(expansion, to, &quoted, call->name);
}

static bool expand_for_each(struct macro_expansion *expansion, const struct call *call,
                            token_list *to) {
    struct buffer template = {0};
    tokens_render(inside(&call->arguments.items[1]), &template);
    struct tokens items = inside(&call->arguments.items[0]);
    bool more = items.at != items.end;
    bool done = true;
    for (size_t index = 0; more && done; index++) {
        struct tokens item = tokens_take_item(&items);
        struct buffer text = {0};
        for (struct bytes rest = buffer_bytes(&template);
             rest.data && text.size < MACRO_MAX_TOKENS;) {
            buffer_append(&text, bytes_take_until(&rest, '{'));
            if (bytes_take_prefix(&rest, "item}"))
                tokens_render(item, &text);
            else if (bytes_take_prefix(&rest, "index}"))
                buffer_printf(&text, "%zu", index);
            else if (rest.data)
                buffer_append_char(&text, '{');
        }
        buffer_append_char(&text, ' ');
        done = emit_text(expansion, to, &text, call->name);
        more = tokens_accept(&items, ",");
    }
    buffer_free(&template);
    return done;
}

static bool has_arguments(struct macro_expansion *expansion, const struct call *call,
                          size_t count) {
    if (call->arguments.count == count)
        return true;
    error_set(expansion->error, "%.*s! takes %zu argument%s, not %zu",
              BYTES_FORMAT(call->name->text), count, count == 1 ? "" : "s", call->arguments.count);
    return false;
}

static const token_list *argument_named(const struct statement *macro, const struct call *call,
                                        const struct token *token) {
    for (size_t i = 0; token->kind == TOKEN_VARIABLE && i < call->arguments.count; i++)
        if (bytes_is(bytes_after(token->text, 1), macro->parameters.items[i].name))
            return &call->arguments.items[i];
    return NULL;
}

static bool substitute(struct macro_expansion *expansion, const struct statement *macro,
                       const struct call *call, token_list *to) {
    bool done = has_arguments(expansion, call, macro->parameters.count);
    for (const struct token *at = macro->body.at; done && at != macro->body.end; at++) {
        const token_list *argument = argument_named(macro, call, at);
        struct token own = {at->text, at->kind, call->name->origin, macro->name};
        /* "-$x" with -1 for x must not start a comment. */
        if (argument && argument->count && to->count && token_is(VEC_LAST(to), "-") &&
            token_is(argument->items, "-"))
            done =
                emit(expansion, to, (struct token){BYTES(" "), TOKEN_SPACE, own.origin, own.macro});
        done = done &&
               (argument ? emit_all(expansion, to, tokens_of(argument)) : emit(expansion, to, own));
    }
    return done;
}

static bool replace_call(struct macro_expansion *expansion, const struct call *call,
                         token_list *to) {
    static const struct {
        const char *name;
        size_t argument_count;
        bool (*expand)(struct macro_expansion *expansion, const struct call *call, token_list *to);
    } built_in[] = {
        {"_list", 1, expand_list}, {"_text", 1, expand_text}, {"_for_each", 2, expand_for_each}};
    const struct statement *macro =
        expansion->find(expansion->context, call->name->text, expansion->error);
    if (macro)
        return substitute(expansion, macro, call, to);
    for (size_t i = 0; i < ARRAY_COUNT(built_in); i++)
        if (token_is(call->name, built_in[i].name))
            return has_arguments(expansion, call, built_in[i].argument_count) &&
                   built_in[i].expand(expansion, call, to);
    return error_set(expansion->error, "no such macro: %.*s", BYTES_FORMAT(call->name->text));
}

static bool take_arguments(struct macro_expansion *expansion, struct tokens *rest,
                           struct call *call) {
    if (tokens_accept(rest, ")"))
        return true;
    do {
        if (!VEC_EXTEND(&call->arguments, call->arguments.count + 1))
            return error_set_memory(expansion->error);
        if (!macro_expand(expansion, tokens_take_item(rest), VEC_LAST(&call->arguments)))
            return false;
    } while (tokens_accept(rest, ","));
    return tokens_accept(rest, ")") ||
           error_set(expansion->error, "the call of %.*s! has no closing parenthesis",
                     BYTES_FORMAT(call->name->text));
}

static bool expand_call(struct macro_expansion *expansion, const struct token *name,
                        struct tokens *rest, token_list *expanded) {
    if (expansion->depth >= MACRO_MAX_DEPTH)
        return error_set(expansion->error, "macros nest more than %d deep; does %.*s! call itself?",
                         MACRO_MAX_DEPTH, BYTES_FORMAT(name->text));
    struct call call = {.name = name};
    token_list replacement = {0};
    expansion->depth++;
    bool done = take_arguments(expansion, rest, &call) &&
                replace_call(expansion, &call, &replacement) &&
                macro_expand(expansion, tokens_of(&replacement), expanded);
    expansion->depth--;
    VEC_FOR_EACH (&call.arguments, argument)
        VEC_FREE(argument);
    VEC_FREE(&call.arguments);
    VEC_FREE(&replacement);
    return done;
}

bool macro_expand(struct macro_expansion *expansion, struct tokens tokens, token_list *expanded) {
    while (tokens.at != tokens.end) {
        const struct token *token = tokens.at++;
        if (token->kind == TOKEN_WORD && tokens_accept(&tokens, "! (")) {
            if (!expand_call(expansion, token, &tokens, expanded))
                return fail_at(expansion, token);
        } else if (!expansion->depth ? !VEC_PUSH(expanded, *token)
                                     : !emit(expansion, expanded, *token)) {
            return error_set_memory(expansion->error);
        }
    }
    return true;
}
