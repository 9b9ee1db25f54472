/* Writes an attached trace as a snapshot.
 *
 *     SELECT perfetto_save('big.snapshot');
 *     SELECT perfetto_save('after.snapshot', 'after');
 */
#include "base/folder.h"
#include "ext/session/session.h"
#include "functions/function.h"
#include "store/snapshot/snapshot_file.h"

static void perfetto_save(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct error error = {0};
    if (!session_check_direct(session_of_call(context), "perfetto_save", &error)) {
        host_return_error(context, &error);
        return;
    }
    struct value given = host_read_value(arguments[0]);
    if (given.type != VALUE_TEXT || !given.bytes.size ||
        bytes_find_char(given.bytes, '\0') != NOT_FOUND) {
        function_fail(context, "the first argument must be a path");
        return;
    }
    const char *schema = count > 1 ? host_read_text(arguments[1]).data : NULL;
    struct trace *trace = trace_retain(function_trace(context, schema));
    if (!trace)
        return;
    struct buffer expanded = {0};
    unsigned failures = mem_failures();
    const char *path = path_expand(given.bytes, &expanded);
    uint64_t size = error_check_memory(&error, failures)
                        ? snapshot_file_save(trace, path, DRAFT_USUAL_READERS,
                                             &function_host(context)->interrupt, &error)
                        : 0;
    buffer_free(&expanded);
    trace_release(trace);
    if (size) {
        sqlite3_result_int64(context, (int64_t)size);
    } else {
        error_prefix(&error, "cannot save '%s': ", given.bytes.data);
        host_return_error(context, &error);
    }
}

DEFINE_FUNCTION(
    perfetto_save,
    .description = "Writes a trace as a snapshot, which perfetto_load opens without parsing, and "
                   "returns its size in bytes. It replaces no file but another snapshot.",
    .parameters = {{"path", "STRING", "The file to write."},
                   {"schema", "STRING", "The trace; the first by default.", .optional = true}},
    .returns = "LONG", .direct_only = true, .call = perfetto_save);
