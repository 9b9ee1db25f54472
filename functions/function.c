#include "functions/function.h"

#include <stdio.h>

struct host *function_host(sqlite3_context *context) {
    return ((const struct function_binding *)sqlite3_user_data(context))->host;
}

/* Adds to the error how this function is told which trace to use. */
static void fail_for_several(sqlite3_context *context, const struct error *error) {
    const struct function_binding *binding = sqlite3_user_data(context);
    const struct parameter *parameters = binding->function->parameters;
    for (size_t i = 0; i < FUNCTION_MAX_PARAMETERS && parameters[i].name; i++) {
        if (!strcmp(parameters[i].name, "schema") || !strcmp(parameters[i].name, "trace")) {
            function_fail(context, "%s: name one in argument %zu, %s", error->message, i + 1,
                          parameters[i].name);
            return;
        }
    }
    function_fail(context, "%s: call it in a statement that reads one", error->message);
}

static struct trace *find_trace(sqlite3_context *context, const char **schema, bool wants_name) {
    struct host *host = function_host(context);
    struct error error;
    error.code = ERROR_NONE;
    struct trace *trace = host->trace_of_call(host, context, schema, wants_name, &error);
    if (!trace && bytes_starts_with(bytes_of(error.message), SEVERAL_TRACES))
        fail_for_several(context, &error);
    else if (!trace)
        host_return_error(context, &error);
    return trace;
}

struct trace *function_trace(sqlite3_context *context, const char *schema) {
    return find_trace(context, &schema, false);
}

const char *function_schema(sqlite3_context *context, const char *schema) {
    return find_trace(context, &schema, true) ? schema : NULL;
}

bool parameter_names_table(const struct parameter *parameter) {
    return parameter->description && strstr(parameter->description, "name of a table");
}

void function_fail(sqlite3_context *context, const char *format, ...) {
    const struct function_binding *binding = sqlite3_user_data(context);
    struct error error = {ERROR_INVALID};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    error_prefix(&error, "%s: ", binding->function->name);
    host_return_error(context, &error);
}
