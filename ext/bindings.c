#include "ext/bindings.h"

#include "ext/library/library.h"
#include "ext/library/routine.h"

struct binding {
    struct function_binding base; /* its function is NULL if there is none in C */
    int fewest, most;             /* arguments of the C function */
    bool is_sql;                  /* a PerfettoSQL definition may take its place */
    struct definition *definition;
    char name[];
};

static struct session *session_of(const struct binding *binding) {
    return session_of_host(binding->base.host);
}

static void release_session(void *binding) {
    session_release(session_of(binding));
}

static void fail_for_memory(sqlite3_context *context) {
    struct error error = {0};
    error_set_memory(&error);
    function_fail(context, "%s", error.message);
}

static ALWAYS_INLINE void call_checked(const struct binding *binding, function_callback callback,
                                       sqlite3_context *context, int count,
                                       sqlite3_value **arguments) {
    if (UNLIKELY(count < binding->fewest || count > binding->most)) {
        function_fail(context, "wrong number of arguments (%d); see perfetto_catalog", count);
        return;
    }
    unsigned failures = mem_failures();
    callback(context, count, arguments);
    if (UNLIKELY(mem_failures() != failures))
        fail_for_memory(context);
}

/* True if a definition has answered the call, with a value or an error. */
static bool call_definition(struct binding *binding, sqlite3_context *context, int count,
                            sqlite3_value **arguments) {
    struct session *session = session_of(binding);
    struct error error;
    error.code = ERROR_NONE;
    if (!binding->definition)
        binding->definition =
            library_find(session, FAMILY_FUNCTION, bytes_of(binding->name), true, &error);
    if (binding->definition) {
        routine_call(session, binding->definition, context, count, arguments, &error);
    } else if (binding->base.function && !error.code) {
        binding->is_sql = false;
        return false;
    } else {
        error_set(&error, "no such function: %s", binding->name);
    }
    if (error.code)
        host_return_error(context, &error);
    return true;
}

static void on_call(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct binding *binding = sqlite3_user_data(context);
    if (!binding->is_sql || !call_definition(binding, context, count, arguments))
        call_checked(binding, binding->base.function->call, context, count, arguments);
}

static void on_step(sqlite3_context *context, int count, sqlite3_value **arguments) {
    const struct binding *binding = sqlite3_user_data(context);
    call_checked(binding, binding->base.function->step, context, count, arguments);
}

static void on_inverse(sqlite3_context *context, int count, sqlite3_value **arguments) {
    const struct binding *binding = sqlite3_user_data(context);
    call_checked(binding, binding->base.function->inverse, context, count, arguments);
}

static void finish_checked(void (*callback)(sqlite3_context *context), sqlite3_context *context) {
    unsigned failures = mem_failures();
    callback(context);
    if (mem_failures() != failures)
        fail_for_memory(context);
}

static void on_final(sqlite3_context *context) {
    const struct binding *binding = sqlite3_user_data(context);
    finish_checked(binding->base.function->final, context);
}

static void on_value(sqlite3_context *context) {
    const struct binding *binding = sqlite3_user_data(context);
    finish_checked(binding->base.function->value, context);
}

static struct binding *add_binding(struct session *session, const char *name) {
    size_t size = strlen(name) + 1;
    struct binding *binding = mem_zalloc(sizeof *binding + size, 1);
    if (!binding || !VEC_PUSH(&session->bindings, binding)) {
        mem_free(binding);
        return NULL;
    }
    binding->base.host = &session->host;
    memcpy(binding->name, name, size);
    return binding;
}

static int create(struct binding *binding, int count) {
    /* As in Perfetto, a PerfettoSQL function counts as deterministic, so that a call with constant
     * arguments is made once per statement. */
    static const struct function written_in_sql = {.pure = true, .call = on_call};
    const struct function *function =
        binding->base.function ? binding->base.function : &written_in_sql;
    int flags = SQLITE_UTF8 | (function->pure ? SQLITE_DETERMINISTIC : 0) |
                (function->direct_only ? SQLITE_DIRECTONLY : SQLITE_INNOCUOUS);
    sqlite3 *db = session_retain(session_of(binding))->host.db;
    if (function->inverse)
        return sqlite3_create_window_function(db, binding->name, count, flags, binding, on_step,
                                              on_final, on_value, on_inverse, release_session);
    return sqlite3_create_function_v2(
        db, binding->name, count, flags, binding, function->call ? on_call : NULL,
        function->step ? on_step : NULL, function->step ? on_final : NULL, release_session);
}

static bool host_has(sqlite3 *db, const char *name, int count) {
    struct buffer sql = {0};
    buffer_printf(&sql, "SELECT %s(", name);
    for (int i = 0; i < count; i++)
        buffer_append_text(&sql, i ? ", 0" : "0");
    buffer_append_char(&sql, ')');
    sqlite3_stmt *call = NULL;
    bool found = sqlite3_prepare_v2(db, buffer_text(&sql), -1, &call, NULL) == SQLITE_OK;
    sqlite3_finalize(call);
    buffer_free(&sql);
    /* This clears the error, which would fail the sqlite3_open of an automatic extension. */
    sqlite3_exec(db, "", NULL, NULL, NULL);
    return found;
}

bool bindings_add_function(struct session *session, const struct function *function,
                           struct error *error) {
    int fewest = 0;
    int most = 0;
    for (; most < FUNCTION_MAX_PARAMETERS && function->parameters[most].name; most++)
        fewest += fewest == most && !function->parameters[most].optional;
    sqlite3 *db = session->host.db;
    if (function->if_missing && host_has(db, function->name, fewest))
        return true;
    struct binding *binding = add_binding(session, function->name);
    if (!binding)
        return error_set_memory(error);
    binding->base.function = function;
    binding->fewest = fewest;
    binding->most = function->variadic ? INT32_MAX : most;
    /* A function of the host's for exactly that many arguments, such as the shell's regexp, would
     * be preferred. It is replaced where SQLite allows, which is outside a running statement. */
    for (int count = fewest; count <= most && !function->variadic; count++)
        create(binding, count);
    int status = create(binding, -1);
    return status == SQLITE_BUSY || host_check(db, status, error);
}

bool bindings_add_name(struct session *session, const char *name, struct error *error) {
    VEC_FOR_EACH (&session->bindings, place) {
        struct binding *binding = *place;
        if (sqlite3_stricmp(binding->name, name) != 0)
            continue;
        if (binding->base.function && !binding->base.function->call)
            return error_set(error, "%s is a built-in aggregate, and cannot be replaced", name);
        definition_release(binding->definition);
        binding->definition = NULL;
        binding->is_sql = true;
        return true;
    }
    struct binding *binding = add_binding(session, name);
    if (!binding)
        return error_set_memory(error);
    binding->is_sql = true;
    int status = create(binding, -1);
    if (status == SQLITE_OK)
        return true;
    session->bindings.count--;
    mem_free(binding);
    return status == SQLITE_BUSY
               ? error_set(error, "%s is one of SQLite's functions, and cannot be replaced", name)
               : host_check(session->host.db, status, error);
}

void bindings_free(struct session *session) {
    VEC_FOR_EACH (&session->bindings, binding) {
        definition_release((*binding)->definition);
        mem_free(*binding);
    }
    VEC_FREE(&session->bindings);
}
