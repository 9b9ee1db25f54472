/* Functions that turn trace time into other clocks' readings, and into text.
 *
 *     SELECT abs_time_str(ts), to_timecode(ts - trace_start()) FROM slice;
 *     SELECT to_monotonic(ts, 'b') FROM b.slice;
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/calendar.h"
#include "base/sort.h"
#include "base/units.h"
#include "functions/function.h"
#include "store/schema/clocks.h"

enum {
    REALTIME_ID = 1,
    MONOTONIC_ID = 3,
    TEXT_SIZE = 96,
};

struct reading {
    int64_t ts, value;
};

/* One clock's snapshots on the host, by trace time. */
struct timeline {
    VEC(struct reading) readings;
};

static const int64_t realtime_id = REALTIME_ID;
static const int64_t monotonic_id = MONOTONIC_ID;

static void free_timeline(void *product) {
    VEC_FREE(&((struct timeline *)product)->readings);
    mem_free(product);
}

static void *build_timeline(struct trace *trace, void *clock_id, struct error *error) {
    const struct clock_snapshot_table *table = clock_snapshot_table(trace);
    unsigned failures = mem_failures();
    row_id count = table->base.row_count;
    struct timeline *timeline = mem_zalloc(1, sizeof *timeline);
    row_id *rows = sort_identity(count);
    uint64_t *keys = mem_alloc(count, sizeof *keys);
    for (row_id row = 0; keys && row < count; row++)
        keys[row] = sort_key_of_int(column_int(&table->ts, row));
    bool sorted = timeline && rows && keys && sort_rows_by_keys(rows, keys, count);
    for (row_id i = 0; sorted && i < count; i++) {
        struct reading reading = {column_int(&table->ts, rows[i]),
                                  column_int(&table->clock_value, rows[i])};
        if (column_int(&table->clock_id, rows[i]) == *(const int64_t *)clock_id &&
            column_int(&table->machine_id, rows[i]) == 0 &&
            (!timeline->readings.count || VEC_LAST(&timeline->readings)->ts != reading.ts))
            VEC_PUSH(&timeline->readings, reading);
    }
    mem_free(rows);
    mem_free(keys);
    if (error_check_memory(error, failures))
        return timeline;
    if (timeline)
        free_timeline(timeline);
    return NULL;
}

/* A clock runs with trace time from each snapshot, but stops at what the next one read: that is how
 * the monotonic clock leaves out a suspend. */
static int64_t read_timeline(const struct timeline *timeline, int64_t ts) {
    const struct reading *readings = timeline->readings.items;
    size_t count = timeline->readings.count;
    if (!count)
        return NULL_INT;
    size_t last = 0;
    for (size_t high = count; high - last > 1;) {
        size_t middle = last + (high - last) / 2;
        *(readings[middle].ts <= ts ? &last : &high) = middle;
    }
    if (ts <= readings[last].ts)
        return readings[last].value;
    int64_t value = saturating_add(readings[last].value, saturating_sub(ts, readings[last].ts));
    return last + 1 < count ? min_int(value, readings[last + 1].value) : value;
}

/* NULL_INT for NULL, and with the function's error set for anything else but an integer. */
static int64_t timestamp_of(sqlite3_context *context, sqlite3_value *argument) {
    int type = sqlite3_value_type(argument);
    if (type == SQLITE_INTEGER)
        return sqlite3_value_int64(argument);
    if (type != SQLITE_NULL)
        function_fail(context, "the timestamp must be an integer");
    return NULL_INT;
}

static int64_t convert(sqlite3_context *context, int count, sqlite3_value **arguments,
                       const int64_t *clock_id) {
    int64_t ts = timestamp_of(context, arguments[0]);
    if (ts == NULL_INT)
        return NULL_INT;
    struct trace *trace =
        function_trace(context, count > 1 ? host_read_text(arguments[1]).data : NULL);
    if (!trace)
        return NULL_INT;
    struct error error;
    error.code = ERROR_NONE;
    const struct timeline *timeline = trace_lazy_result(
        trace,
        &(struct trace_lazy_result){clock_id, build_timeline, free_timeline, (void *)clock_id},
        &error);
    if (timeline)
        return read_timeline(timeline, ts);
    host_return_error(context, &error);
    return NULL_INT;
}

static void return_reading(sqlite3_context *context, int64_t reading) {
    if (reading != NULL_INT)
        sqlite3_result_int64(context, reading);
}

static void to_monotonic(sqlite3_context *context, int count, sqlite3_value **arguments) {
    return_reading(context, convert(context, count, arguments, &monotonic_id));
}

static void to_realtime(sqlite3_context *context, int count, sqlite3_value **arguments) {
    return_reading(context, convert(context, count, arguments, &realtime_id));
}

static void abs_time_str(sqlite3_context *context, int count, sqlite3_value **arguments) {
    int64_t wall = convert(context, count, arguments, &realtime_id);
    if (wall == NULL_INT)
        return;
    int64_t ns;
    struct date date = date_at(wall, &ns);
    int seconds = (int)(ns / NS_PER_SECOND);
    char text[TEXT_SIZE];
    (void)snprintf(text, sizeof text, "%04d-%02d-%02dT%02d:%02d:%02d.%09d", date.year, date.month,
                   date.day, seconds / 3600, seconds / 60 % 60, seconds % 60,
                   (int)(ns % NS_PER_SECOND));
    host_return_value(context, value_text(bytes_of(text)));
}

static void to_timecode(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    int64_t ts = timestamp_of(context, arguments[0]);
    if (ts == NULL_INT)
        return;
    int64_t seconds = imaxabs(ts) / NS_PER_SECOND;
    int ns = (int)(imaxabs(ts) % NS_PER_SECOND);
    char text[TEXT_SIZE];
    (void)snprintf(text, sizeof text, "%s%02" PRId64 ":%02d:%02d %03d %03d %03d", ts < 0 ? "-" : "",
                   seconds / 3600, (int)(seconds / 60 % 60), (int)(seconds % 60), ns / 1000000,
                   ns / 1000 % 1000, ns % 1000);
    host_return_value(context, value_text(bytes_of(text)));
}

#define CONVERSION_PARAMETERS                                                              \
    {                                                                                      \
        {"ts", "TIMESTAMP", "A time in the trace."}, {                                     \
            "schema", "STRING", "The trace; by default the one that the statement reads.", \
                .optional = true                                                           \
        }                                                                                  \
    }

DEFINE_FUNCTION(to_monotonic,
                .description = "What the monotonic clock, which stops in suspend, read at a time. "
                               "NULL if the trace has no snapshot of it.",
                .parameters = CONVERSION_PARAMETERS, .returns = "LONG", .call = to_monotonic);
DEFINE_FUNCTION(to_realtime,
                .description = "A time as nanoseconds since 1970. NULL if the trace has no "
                               "snapshot of the wall clock.",
                .parameters = CONVERSION_PARAMETERS, .returns = "LONG", .call = to_realtime);
DEFINE_FUNCTION(abs_time_str,
                .description = "A time as an ISO 8601 date in UTC, to the nanosecond. NULL if the "
                               "trace has no snapshot of the wall clock.",
                .parameters = CONVERSION_PARAMETERS, .returns = "STRING", .call = abs_time_str);
DEFINE_FUNCTION(to_timecode, .description = "Nanoseconds as text, such as 01:02:03 004 005 006.",
                .parameters = {{"ts", "LONG", "A time or a duration."}}, .returns = "STRING",
                .pure = true, .call = to_timecode);
