/* The math functions that PerfettoSQL relies on, for a SQLite that was built without its own. */
#include <math.h>

#include "functions/function.h"

/* Gives NULL for what is not a number, and for a result that is not one. */
static void apply(sqlite3_context *context, sqlite3_value *argument, double (*operation)(double)) {
    int type = sqlite3_value_numeric_type(argument);
    if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
        host_return_value(context, value_real(operation(sqlite3_value_double(argument))));
}

static double positive_log(double x) {
    return x > 0 ? log(x) : NAN;
}

#define DEFINE_MATH_FUNCTION(name, operation, text)                                                \
    static void call_##name(sqlite3_context *context, int count, sqlite3_value **arguments) {      \
        (void)count;                                                                               \
        apply(context, arguments[0], operation);                                                   \
    }                                                                                              \
    DEFINE_FUNCTION(name, .description = (text), .parameters = {{"input", "DOUBLE", "A number."}}, \
                    .returns = "DOUBLE", .pure = true, .if_missing = true, .call = call_##name)

DEFINE_MATH_FUNCTION(ln, positive_log, "The natural logarithm.");
DEFINE_MATH_FUNCTION(exp, exp, "e raised to a power.");
DEFINE_MATH_FUNCTION(sqrt, sqrt, "The square root.");
