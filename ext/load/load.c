#include "ext/load/load.h"

#include "base/folder.h"
#include "ext/load/progress.h"

struct shared_trace *load_shared(struct session *session, struct load_request request,
                                 struct error *error) {
    unsigned failures = mem_failures();
    struct buffer path = {0};
    struct load_progress progress = {0};
    struct snapshot_cache cache = {0};
    if (request.path)
        request.path = path_expand(bytes_of(request.path), &path);
    if (session) {
        request.symbol_path = session->settings.symbol_path;
        request.threads = session->settings.load_threads;
        cache = (struct snapshot_cache){session->settings.cache_dir, session->settings.cache_limit};
        load_progress_start(&progress, session, &request);
    }
    struct shared_trace *shared =
        error_check_memory(error, failures) ? shared_trace_open(&request, &cache, error) : NULL;
    progress_end(&progress.line);
    buffer_free(&path);
    return shared;
}

bool load_and_attach(struct session *session, const char *name, struct load_request request,
                     struct error *error) {
    struct shared_trace *shared = attachments_check_name(session->attachments, name, error)
                                      ? load_shared(session, request, error)
                                      : NULL;
    return shared && attachments_put(session->attachments, name, shared, session->names, error);
}

static bool load(struct session *session, struct value source, struct bytes name,
                 struct error *error) {
    if (!name.size)
        return error_set(error, "perfetto_load: the name must not be empty");
    if (source.type == VALUE_BLOB)
        return load_and_attach(session, name.data, (struct load_request){.blob = source.bytes},
                               error);
    if (source.type != VALUE_TEXT)
        return error_set(error, "perfetto_load: the source must be a path or a blob%s",
                         source.type == VALUE_NULL ? ", not NULL; did readfile() fail?" : "");
    return load_and_attach(session, name.data, (struct load_request){.path = source.bytes.data},
                           error);
}

static void perfetto_load(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct session *session = session_of_call(context);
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
