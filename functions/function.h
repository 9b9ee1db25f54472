/* SQL functions, table functions and virtual table modules written in C. Each is registered on
 * every connection, and listed in the catalog, by the macro that defines it. A name that starts
 * with _ is private: the library uses it, and the catalog leaves it out. */
#ifndef FUNCTIONS_FUNCTION_H
#define FUNCTIONS_FUNCTION_H

#include "functions/host.h"

enum {
    FUNCTION_MAX_PARAMETERS = 8
};

struct parameter {
    const char *name;
    const char *type; /* as the library spells them: LONG, STRING, DOUBLE, BYTES, ANY, ... */
    const char *description;
    bool optional; /* so are all that follow */
};

/* Whether its argument is for table_call_rows. Its description then says "name of a table". */
bool parameter_names_table(const struct parameter *parameter);

typedef void (*function_callback)(sqlite3_context *context, int count, sqlite3_value **arguments);

/* A scalar, aggregate or window function. The number of arguments is checked for it, and an
 * allocation that fails during a callback becomes its error. sqlite3_user_data is not its own. */
struct function {
    const char *name;
    const char *module; /* the library module that PerfettoSQL has it in; NULL for the prelude */
    const char *description;
    struct parameter parameters[FUNCTION_MAX_PARAMETERS];
    const char *returns;
    bool variadic;    /* the last parameter may repeat */
    bool pure;        /* the result depends on the arguments alone */
    bool direct_only; /* it reads files or runs scripts: not for views and triggers */
    bool if_missing;  /* a function of the host's with this name means the same, so scripts use that
                       */

    function_callback call; /* a scalar */
    function_callback step; /* an aggregate, with `final` */
    void (*final)(sqlite3_context *context);
    function_callback inverse; /* a window function, with `value` */
    void (*value)(sqlite3_context *context);
};

struct host *function_host(sqlite3_context *context);

/* The trace attached as `schema`; for NULL the one that the calling statement reads, or else the
 * first. If none, it sets the function's error. Call the parameter for the name `schema`. */
MUST_CHECK struct trace *function_trace(sqlite3_context *context, const char *schema);

/* That trace's name, to qualify tables with. */
MUST_CHECK const char *function_schema(sqlite3_context *context, const char *schema);

/* Sets the function's error to "<name>: <message>". */
void function_fail(sqlite3_context *context, const char *format, ...) PRINTF_LIKE(2, 3);

/* One call of a table function. */
struct table_call {
    struct host *host;
    struct trace *trace; /* of the schema that it was called in; NULL unless `needs_trace` */
    /* One for each parameter. An optional one that was left out is a NULL pointer. */
    sqlite3_value *arguments[FUNCTION_MAX_PARAMETERS];
    struct table *result; /* empty, to fill. The trace's string ids are valid in it. */
    row_list *selected;   /* instead of `result`, for a function that `selects_from` a table */
    struct error *error;
};

/* A table function. Its result is filtered, ordered and indexed like any table, and is reused
 * while a query calls it with the same arguments. In SQL its parameters are hidden columns named
 * _<parameter>. */
struct table_function {
    struct table_def table; /* its name, description and columns */
    const char *module;
    struct parameter parameters[FUNCTION_MAX_PARAMETERS];
    bool needs_trace;
    bool direct_only; /* it reads files or runs SQL that it is given: not for views and triggers */
    /* When called with no arguments it is computed once per trace, and shared. `run` may then use
     * the host only for its interrupt. */
    bool cached;
    /* If set, the result is rows of this parsed table: `&slice_def_position`. `table` then declares
     * its first columns. None may be hidden, or SQLite would take it for the first parameter. */
    const size_t *selects_from;
    row_id usual_rows; /* for the planner; 0 means many */
    void (*run)(struct table_call *call);
};

static inline bool table_function_needs_trace(const struct table_function *function) {
    return function->needs_trace || function->cached || function->selects_from;
}

/* The rows that an argument stands for, with one reference; or NULL with the call's error set.
 *
 * In plain SQL the argument is the name of a table or view, and `columns` ("id, ts, dur") are read
 * from it. A macro passes (SELECT _rows(id, ts, dur) FROM $table) instead, which also works for a
 * subquery or CTE, and may add more columns. Either way they are result->columns[0], [1], ..., of
 * whatever type the values had. */
MUST_CHECK struct table *table_call_rows(struct table_call *call, int parameter,
                                         const char *columns);

/* The table behind a value that _rows() made, borrowed; otherwise NULL. */
struct table *function_rows_of(sqlite3_value *value);

/* A module for CREATE VIRTUAL TABLE. Its xCreate and xConnect get the struct host as `aux`. */
struct table_module {
    const char *name;
    const char *description;
    struct parameter parameters[FUNCTION_MAX_PARAMETERS];
    const sqlite3_module *methods;
};

REGISTRY_DECLARE(functions, struct function);
REGISTRY_DECLARE(table_functions, struct table_function);
REGISTRY_DECLARE(table_modules, struct table_module);

#define DEFINE_FUNCTION(id, ...)                                      \
    const struct function id##_function = {.name = #id, __VA_ARGS__}; \
    REGISTRY_ADD(functions, struct function, id##_function)

/* DEFINE_TABLE_FUNCTION(f, .table = TABLE_DEF(f, F_COLUMNS, "What it gives."), .run = run). */
#define DEFINE_TABLE_FUNCTION(id, ...)                               \
    const struct table_function id##_table_function = {__VA_ARGS__}; \
    REGISTRY_ADD(table_functions, struct table_function, id##_table_function)

#define DEFINE_TABLE_MODULE(id, ...)                                          \
    const struct table_module id##_table_module = {.name = #id, __VA_ARGS__}; \
    REGISTRY_ADD(table_modules, struct table_module, id##_table_module)

/* A function as one connection has it: its sqlite3_user_data. */
struct function_binding {
    struct host *host;
    const struct function *function;
};

#endif
