#include "functions/function.h"

#include <stdio.h>

struct host *function_host(sqlite3_context *context) {
    return ((const struct function_binding *)sqlite3_user_data(context))->host;
}

struct trace *function_trace(sqlite3_context *context, const char *schema) {
    struct host *host = function_host(context);
    struct error error;
    error.code = ERROR_NONE;
    struct trace *trace = host->trace(host, schema, &error);
    if (!trace)
        host_return_error(context, &error);
    return trace;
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
