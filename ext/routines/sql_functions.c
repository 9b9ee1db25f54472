#include "ext/routines/sql_functions.h"

#include "ext/routines/routine.h"

struct binding {
    struct function_binding base; /* its function is NULL if there is none in C */
    int fewest, most;             /* arguments of the C function */
    bool is_sql;                  /* a PerfettoSQL definition may take its place */
    struct definition *definition;
    char name[];
};

struct sql_functions {
    VEC(struct binding *) bindings;
};

/* The names of the host's functions, each between commas. */
struct host_functions {
    struct buffer all;
    struct buffer unrivalled; /* those that ours would replace even if it took other arguments */
};

static struct session *session_of(const struct binding *binding) {
    return session_of_host(binding->base.host);
}

static void release_session(void *binding) {
    session_release(session_of(binding));
}

static void fail_for_memory(sqlite3_context *context) {
    struct error error = {0};
    error_check_memory(&error, mem_failures() - 1);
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
            names_find(session->names, FAMILY_FUNCTION, bytes_of(binding->name), true, &error);
    if (binding->definition) {
        unsigned failures = mem_failures();
        routine_call(session, binding->definition, context, count, arguments, &error);
        error_check_memory(&error, failures);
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
    if (!binding || !VEC_PUSH(&session->functions->bindings, binding)) {
        mem_free(binding);
        return NULL;
    }
    binding->base.host = &session->host;
    memcpy(binding->name, name, size);
    return binding;
}

static int create(struct binding *binding, const char *name) {
    /* As in Perfetto, a PerfettoSQL function counts as deterministic, so that a call with constant
     * arguments is made once per statement. */
    static const struct function written_in_sql = {.pure = true, .call = on_call};
    const struct function *function =
        binding->base.function ? binding->base.function : &written_in_sql;
    int flags = SQLITE_UTF8 | (function->pure ? SQLITE_DETERMINISTIC : 0) |
                (function->direct_only ? SQLITE_DIRECTONLY : SQLITE_INNOCUOUS);
    sqlite3 *db = session_retain(session_of(binding))->host.db;
    if (function->inverse)
        return sqlite3_create_window_function(db, name, -1, flags, binding, on_step, on_final,
                                              on_value, on_inverse, release_session);
    return sqlite3_create_function_v2(db, name, -1, flags, binding, function->call ? on_call : NULL,
                                      function->step ? on_step : NULL,
                                      function->step ? on_final : NULL, release_session);
}

static void list_host_functions(sqlite3 *db, struct host_functions *host, struct error *error) {
    enum {
        NAME_COLUMN = 0,
        BUILT_IN_COLUMN = 1,
        COUNT_COLUMN = 4
    };
    sqlite3_stmt *list = host_prepare(db, BYTES("PRAGMA function_list"), error);
    int status = SQLITE_DONE;
    buffer_append_char(&host->all, ',');
    buffer_append_char(&host->unrivalled, ',');
    while (list && (status = sqlite3_step(list)) == SQLITE_ROW) {
        size_t start = host->all.size;
        buffer_append(&host->all, host_read_column(list, NAME_COLUMN).bytes);
        buffer_append_char(&host->all, ',');
        if (sqlite3_column_int(list, BUILT_IN_COLUMN) || sqlite3_column_int(list, COUNT_COLUMN) < 0)
            buffer_append(&host->unrivalled, bytes_after(buffer_bytes(&host->all), start));
    }
    host_check(db, status, error);
    sqlite3_finalize(list);
}

static void host_functions_free(struct host_functions *host) {
    buffer_free(&host->all);
    buffer_free(&host->unrivalled);
}

/* SQLite lists names in lower case, and takes none longer than this. */
static bool is_listed(const struct buffer *list, const char *name) {
    enum {
        LONGEST_NAME = 255
    };
    char entry[LONGEST_NAME + sizeof ",,"] = ",";
    size_t size = 1;
    for (; list->size && *name && size <= LONGEST_NAME; name++)
        entry[size++] = char_to_lower(*name);
    entry[size] = ',';
    return bytes_contains(buffer_bytes(list), entry);
}

/* A function of the host's for exactly so many arguments is preferred to ours for any number, so
 * beside such a one ours still serves the other calls. */
static bool register_binding(struct binding *binding, const struct host_functions *host,
                             enum origin origin, struct error *error) {
    struct session *session = session_of(binding);
    const char *name = binding->name;
    bool is_taken = is_listed(&host->all, name);
    int status = is_taken && is_listed(&host->unrivalled, name) ? SQLITE_OK : create(binding, name);
    if (is_taken)
        names_add_alias(session->names, name, origin == ORIGIN_SCRIPT);
    else if (!names_has_alias(session->names, bytes_of(name), false))
        return host_check(session->host.db, status, error);
    struct buffer alias = {0};
    buffer_printf(&alias, ALIAS_PREFIX "%s", name);
    status = status == SQLITE_OK ? create(binding, buffer_text(&alias)) : status;
    buffer_free(&alias);
    return host_check(session->host.db, status, error);
}

static void add_native(struct session *session, const struct function *function,
                       const struct host_functions *host, struct error *error) {
    if (function->if_missing && is_listed(&host->all, function->name))
        return;
    struct binding *binding = add_binding(session, function->name);
    if (!binding)
        return;
    binding->base.function = function;
    for (; binding->most < FUNCTION_MAX_PARAMETERS && function->parameters[binding->most].name;
         binding->most++)
        binding->fewest +=
            binding->fewest == binding->most && !function->parameters[binding->most].optional;
    if (function->variadic)
        binding->most = INT32_MAX;
    register_binding(binding, host, ORIGIN_LIBRARY, error);
}

static bool add_written_in_sql(struct session *session, const char *name, enum origin origin,
                               const struct host_functions *host, struct error *error) {
    struct binding *binding = add_binding(session, name);
    if (!binding)
        return error_set_memory(error);
    binding->is_sql = true;
    return register_binding(binding, host, origin, error);
}

/* A private connection has no host to ask. It takes the aliases of its owner's. */
bool sql_functions_create(struct session *session, struct error *error) {
    unsigned failures = mem_failures();
    struct host_functions host = {0};
    if (!(session->functions = mem_zalloc(1, sizeof *session->functions)))
        return error_set_memory(error);
    if (!session_is_private(session))
        list_host_functions(session->host.db, &host, error);
    if (error_check_memory(error, failures)) {
        REGISTRY_FOR_EACH (functions, function)
            add_native(session, *function, &host, error);
        for (size_t i = 0; i < embedded_object_count; i++)
            if (embedded_objects[i].kind == OBJECT_FUNCTION)
                add_written_in_sql(session, embedded_objects[i].name, ORIGIN_LIBRARY, &host, error);
    }
    host_functions_free(&host);
    return error_check_memory(error, failures);
}

bool sql_functions_add(struct session *session, const char *name, enum origin origin,
                       struct error *error) {
    VEC_FOR_EACH (&session->functions->bindings, place) {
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
    unsigned failures = mem_failures();
    struct host_functions host = {0};
    if (!session_is_private(session))
        list_host_functions(session->host.db, &host, error);
    if (error_check_memory(error, failures))
        add_written_in_sql(session, name, origin, &host, error);
    host_functions_free(&host);
    return error_check_memory(error, failures);
}

void sql_functions_free(struct sql_functions *functions) {
    if (!functions)
        return;
    VEC_FOR_EACH (&functions->bindings, binding) {
        definition_release((*binding)->definition);
        mem_free(*binding);
    }
    VEC_FREE(&functions->bindings);
    mem_free(functions);
}
