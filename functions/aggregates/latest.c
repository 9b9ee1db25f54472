/* last_non_null and value_at_max_ts: aggregates that hold on to one of their values.
 *
 *     SELECT ts, last_non_null(freq) OVER (ORDER BY ts) FROM readings;
 *     SELECT track_id, value_at_max_ts(ts, value) FROM counter GROUP BY track_id;
 */
#include "functions/function.h"

struct latest {
    sqlite3_value *value;
    int64_t position;       /* of the value: its ts, or the number of rows that came before it */
    int64_t added, removed; /* rows, to and from the window */
};

static struct latest *state_of(sqlite3_context *context) {
    struct latest *latest = sqlite3_aggregate_context(context, sizeof *latest);
    if (!latest)
        mem_note_failure();
    return latest;
}

static void hold(struct latest *latest, sqlite3_value *value, int64_t position) {
    sqlite3_value_free(latest->value);
    latest->value = sqlite3_value_dup(value);
    latest->position = position;
    if (!latest->value)
        mem_note_failure();
}

static void add_row(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct latest *latest = state_of(context);
    if (!latest)
        return;
    if (sqlite3_value_type(arguments[0]) != SQLITE_NULL)
        hold(latest, arguments[0], latest->added);
    latest->added++;
}

static void remove_row(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    (void)arguments;
    struct latest *latest = state_of(context);
    if (latest && latest->removed++ == latest->position) {
        sqlite3_value_free(latest->value);
        latest->value = NULL;
    }
}

static void give_value(sqlite3_context *context) {
    const struct latest *latest = sqlite3_aggregate_context(context, 0);
    if (latest && latest->value)
        sqlite3_result_value(context, latest->value);
}

static void finish(sqlite3_context *context) {
    give_value(context);
    struct latest *latest = sqlite3_aggregate_context(context, 0);
    if (latest)
        sqlite3_value_free(latest->value);
}

DEFINE_FUNCTION(last_non_null,
                .description = "Window function: the last value in the frame that is not NULL.",
                .parameters = {{"value", "ANY", "Any value."}}, .returns = "ANY", .pure = true,
                .step = add_row, .inverse = remove_row, .value = give_value, .final = finish);

static void add_reading(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct latest *latest = state_of(context);
    struct value ts = host_read_value(arguments[0]);
    if (ts.type != VALUE_INT)
        function_fail(context, "ts must be an integer");
    else if (latest && (!latest->value || ts.integer >= latest->position))
        hold(latest, arguments[1], ts.integer);
}

DEFINE_FUNCTION(value_at_max_ts,
                .description = "Aggregate: the value in the row with the greatest ts, or in the "
                               "last of those.",
                .parameters = {{"ts", "LONG", "The row's time."}, {"value", "ANY", "Its value."}},
                .returns = "ANY", .pure = true, .step = add_reading, .final = finish);
