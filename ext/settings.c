/* Reads and changes the settings.
 *
 *     SELECT perfetto_setting('progress', FALSE);
 *     SELECT perfetto_setting('memory_limit', 8e9);
 */
#include "base/os.h"
#include "ext/session.h"
#include "functions/function.h"

enum {
    MOST_THREADS = 1024
};

/* Each takes the new value, or NULL_INT to leave it, and returns the value in force. */

static int64_t progress(struct session *session, int64_t value) {
    if (value != NULL_INT)
        session->hides_progress = !value;
    return !session->hides_progress;
}

static int64_t locked(struct session *session, int64_t value) {
    session->is_locked = value > 0;
    return session->is_locked;
}

static int64_t batch_threads(struct session *session, int64_t value) {
    if (value != NULL_INT)
        session->batch_threads = min_size((size_t)value, MOST_THREADS);
    return (int64_t)(session->batch_threads ? session->batch_threads : os_core_count());
}

static int64_t memory_limit(struct session *session, int64_t value) {
    (void)session;
    if (value != NULL_INT)
        mem_set_limit((size_t)value);
    return (int64_t)mem_limit();
}

static const struct {
    const char *name;
    int64_t (*access)(struct session *session, int64_t value);
} settings[] = {{"progress", progress},
                {"locked", locked},
                {"batch_threads", batch_threads},
                {"memory_limit", memory_limit}};

static void perfetto_setting(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct session *session = session_of_host(function_host(context));
    struct bytes name = host_read_text(arguments[0]);
    int type = count > 1 ? sqlite3_value_numeric_type(arguments[1]) : SQLITE_INTEGER;
    int64_t value = count > 1 ? sqlite3_value_int64(arguments[1]) : NULL_INT;
    struct error error = {0};
    if (!session_check_direct(session, "perfetto_setting", &error)) {
        host_return_error(context, &error);
        return;
    }
    if (count > 1 && ((type != SQLITE_INTEGER && type != SQLITE_FLOAT) || value < 0)) {
        function_fail(context, "the value must be a number, 0 or more");
        return;
    }
    for (size_t i = 0; i < ARRAY_COUNT(settings); i++) {
        if (bytes_is(name, settings[i].name)) {
            sqlite3_result_int64(context, settings[i].access(session, value));
            return;
        }
    }
    function_fail(context,
                  "the settings are progress, locked, batch_threads and memory_limit, not '%.*s'",
                  BYTES_FORMAT(name));
}

DEFINE_FUNCTION(
    perfetto_setting, .description = "Returns a setting, after changing it if a value is given.",
    .parameters =
        {{"name", "STRING",
          "progress (whether long work shows it on a terminal), locked (from then on "
          "the connection reads no file, runs no script and changes no setting), batch_threads, or "
          "memory_limit (in bytes, for the whole process)."},
         {"value", "LONG", "The new value. For the last two, 0 means the default.",
          .optional = true}},
    .returns = "LONG", .direct_only = true, .call = perfetto_setting);
