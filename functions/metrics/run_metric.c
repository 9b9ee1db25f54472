/* RUN_METRIC, with which Perfetto's scripts ask for the tables that a metric's SQL leaves behind.
 *
 *     SELECT RUN_METRIC('android/process_mem.sql');
 *     SELECT * FROM rss_and_swap_span;
 *
 * Those tables are in the library, which needs no asking, so it only checks the name. */
#include "base/buffer.h"
#include "functions/function.h"

static const char *const files[] = {
    "android/android_batt.sql",
    "android/android_binder.sql",
    "android/android_boot.sql",
    "android/android_cpu.sql",
    "android/android_cpu_agg.sql",
    "android/android_frame_timeline_metric.sql",
    "android/android_mem.sql",
    "android/android_startup.sql",
    "android/cpu_info.sql",
    "android/process_mem.sql",
    "android/process_metadata.sql",
    "android/process_oom_score.sql",
    "android/startup/hsc.sql",
    "android/startup/launches.sql",
    "android/startup/mcycles_per_launch.sql",
    "android/startup/slice_functions.sql",
    "android/startup/thread_state_breakdown.sql",
};

static void run_metric(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct bytes path = host_read_text(arguments[0]);
    for (size_t i = 0; i < ARRAY_COUNT(files); i++)
        if (bytes_is(path, files[i]))
            return;
    struct buffer known = {0};
    for (size_t i = 0; i < ARRAY_COUNT(files); i++)
        buffer_printf(&known, "%s%s", i ? ", " : "", files[i]);
    function_fail(context, "the library does not have the tables of '%.*s'; it has those of: %s",
                  BYTES_FORMAT(path), buffer_text(&known));
    buffer_free(&known);
}

DEFINE_FUNCTION(run_metric,
                .description = "Checks that the library has the tables of one of Perfetto's metric "
                               "files, and returns NULL. They can be read without it.",
                .parameters = {{"path", "STRING", "The file, such as 'android/android_cpu.sql'."},
                               {"setting", "ANY", "No such file takes any.", .optional = true}},
                .variadic = true, .returns = "ANY", .call = run_metric);
