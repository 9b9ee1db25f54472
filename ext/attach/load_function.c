/* Attaches a trace as a schema.
 *
 *     SELECT perfetto_load('startup.pftrace');
 *     SELECT perfetto_load(readfile('before.pftrace'), 'a');
 */
#include "ext/attach/attachment.h"
#include "functions/function.h"

static bool load(struct session *session, struct value source, struct bytes name,
                 struct error *error) {
    if (!name.size)
        return error_set(error, "perfetto_load: the name must not be empty");
    if (source.type == VALUE_BLOB)
        return attachment_load(session, name.data, (struct load_request){.blob = source.bytes},
                               error);
    if (source.type != VALUE_TEXT)
        return error_set(error, "perfetto_load: the source must be a path or a blob%s",
                         source.type == VALUE_NULL ? ", not NULL; did readfile() fail?" : "");
    return attachment_load(session, name.data, (struct load_request){.path = source.bytes.data},
                           error);
}

static void perfetto_load(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct session *session = session_of_host(function_host(context));
    struct bytes name = count > 1 ? host_read_text(arguments[1]) : BYTES("trace");
    struct error error = {0};
    if (session_check_direct(session, "perfetto_load", &error) &&
        load(session, host_read_value(arguments[0]), name, &error))
        host_return_value(context, value_text(name));
    else
        host_return_error(context, &error);
}

DEFINE_FUNCTION(
    perfetto_load,
    .description = "Loads a trace, attaches it as a schema and returns the schema's "
                   "name. A trace of that name is replaced once the new one has loaded.",
    .parameters = {{"source", "ANY", "A path, or the trace itself as a blob."},
                   {"name", "STRING", "The schema; 'trace' by default.", .optional = true}},
    .returns = "STRING", .direct_only = true, .call = perfetto_load);
