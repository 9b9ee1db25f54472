/* Keeps a script's INSERT, UPDATE, DELETE and ALTER out of the user's database. In Perfetto a
 * script has a scratch database to itself, so nobody wrote one with care for its neighbours. */
#include "ext/script/step.h"
#include "ext/sqlite/connection.h"

static bool skip_conflict_clause(struct tokens *rest) {
    if (tokens_accept(rest, "OR"))
        tokens_next(rest);
    return true;
}

/* Moves to the name of the table that the statement changes. False if it changes none. */
static bool find_target(struct tokens *rest) {
    if (tokens_accept(rest, "ALTER TABLE"))
        return true;
    for (size_t depth = 0; tokens_peek(rest)->kind != TOKEN_END;) {
        if (!depth && tokens_accept(rest, "INSERT"))
            return skip_conflict_clause(rest) && tokens_accept(rest, "INTO");
        if (!depth && tokens_accept(rest, "UPDATE"))
            return skip_conflict_clause(rest);
        if (!depth && (tokens_accept(rest, "REPLACE INTO") || tokens_accept(rest, "DELETE FROM")))
            return true;
        const struct token *token = tokens_next(rest);
        depth += (size_t)token_is(token, "(") - (size_t)token_is(token, ")");
    }
    return false;
}

/* An unqualified name means the one in temp, if there is one. */
static bool writes_to_temp(struct step *step, struct tokens rest) {
    if (!find_target(&rest))
        return error_set(step->error, "a script cannot write to your database; run this statement "
                                      "as plain SQL");
    const struct token *target = tokens_next(&rest);
    struct buffer name = {0};
    token_unquote(target, &name);
    bool in_temp = tokens_accept(&rest, ".")
                       ? sqlite3_stricmp(buffer_text(&name), "temp") == 0
                       : connection_find_entry(step->session->host.db, "temp", buffer_text(&name),
                                               NULL, step->error);
    buffer_free(&name);
    if (in_temp)
        return true;
    error_set(step->error, "a script can only change the tables that a script has created; run "
                           "this statement as plain SQL");
    return step_blame(step, target);
}

sqlite3_stmt *step_prepare_confined(struct step *step) {
    struct tokens tokens = tokens_of(&step->body.tokens);
    sqlite3_stmt *statement = step_prepare(step, "", tokens);
    if (!statement || sqlite3_stmt_readonly(statement) || sqlite3_stmt_isexplain(statement) ||
        writes_to_temp(step, tokens))
        return statement;
    sqlite3_finalize(statement);
    return NULL;
}
