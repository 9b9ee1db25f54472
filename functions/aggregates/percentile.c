/* percentile, for a SQLite that lacks its own, and with the same answers.
 *
 *     SELECT name, percentile(dur, 95) FROM slice GROUP BY name;
 */
#include <math.h>

#include "functions/function.h"
#include "store/column_order.h"

#define HUNDRED 100.0
/* How far the percentage may differ from row to row. */
#define PERCENT_TOLERANCE 0.1

struct sample {
    VEC(double) values;
    bool has_percent;
    double percent;
};

static void add_value(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct sample *sample = sqlite3_aggregate_context(context, sizeof *sample);
    if (!sample) {
        mem_note_failure();
        return;
    }
    int percent_type = sqlite3_value_numeric_type(arguments[1]);
    double percent = sqlite3_value_double(arguments[1]);
    if (!sample->has_percent)
        sample->percent = percent;
    sample->has_percent = true;
    int type = sqlite3_value_type(arguments[0]);
    double value = sqlite3_value_double(arguments[0]);
    if ((percent_type != SQLITE_INTEGER && percent_type != SQLITE_FLOAT) || percent < 0 ||
        percent > HUNDRED)
        function_fail(context, "the percentage must be a number from 0 to 100");
    else if (fabs(percent - sample->percent) > PERCENT_TOLERANCE)
        function_fail(context, "the percentage must be the same for every row");
    else if (type == SQLITE_TEXT || type == SQLITE_BLOB || isinf(value))
        function_fail(context, "the values must be finite numbers");
    else if (type != SQLITE_NULL)
        VEC_PUSH(&sample->values, value);
}

/* It reorders the values. Each round halves the range of their keys, so there are at most 64. */
static double value_of_rank(double *values, size_t count, size_t rank) {
    for (;;) {
        uint64_t least = UINT64_MAX;
        uint64_t most = 0;
        for (size_t i = 0; i < count; i++) {
            least = min_size(least, key_of_real(values[i]));
            most = max_size(most, key_of_real(values[i]));
        }
        if (least == most)
            return *values;
        size_t low_count = 0;
        for (size_t i = 0; i < count; i++) {
            double value = values[i];
            values[i] = values[low_count];
            values[low_count] = value;
            low_count += key_of_real(value) <= least + (most - least) / 2;
        }
        size_t passed = rank < low_count ? 0 : low_count;
        count = passed ? count - passed : low_count;
        values += passed;
        rank -= passed;
    }
}

static double interpolate(struct sample *sample) {
    double *values = sample->values.items;
    size_t count = sample->values.count;
    double rank = sample->percent / HUNDRED * (double)(count - 1);
    size_t below = (size_t)rank;
    double low = value_of_rank(values, count, below);
    double high = value_of_rank(values, count, min_size(below + 1, count - 1));
    return low + (high - low) * (rank - (double)below);
}

static void finish(sqlite3_context *context) {
    struct sample *sample = sqlite3_aggregate_context(context, 0);
    if (!sample)
        return;
    if (sample->values.count)
        sqlite3_result_double(context, interpolate(sample));
    VEC_FREE(&sample->values);
}

DEFINE_FUNCTION(percentile,
                .description = "Aggregate: the value below which that share of the values lie, "
                               "interpolated between the two nearest.",
                .parameters = {{"value", "DOUBLE", "A number; NULL is left out."},
                               {"percent", "DOUBLE", "From 0 to 100."}},
                .returns = "DOUBLE", .pure = true, .if_missing = true, .step = add_value,
                .final = finish);
