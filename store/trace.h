/* A trace in memory: its strings, arg sets and tables.
 *
 * One thread loads it. After that it is immutable and reference-counted, and any number of
 * connections and threads may share it. What is lazy is built once, under its own lock.
 *
 * The tables are declared in store/schema/, with DECLARE_TABLE in a header and DEFINE_TABLE in the
 * source file beside it. `slice_table(trace)` then gives the `struct slice_table`.
 */
#ifndef STORE_TRACE_H
#define STORE_TRACE_H

#include "base/error.h"
#include "base/map.h"
#include "base/registry.h"
#include "store/args.h"
#include "store/table.h"

REGISTRY_DECLARE(trace_tables, struct table_def);

struct trace {
    struct string_pool strings;
    struct arg_store args;
    int64_t start_ts, end_ts; /* the bounds; start_ts > end_ts until something widens them */
    struct table **tables;    /* in the order of the registry; NULL for one to be derived */
    struct backing *backing;  /* the snapshot that it was opened from, or NULL */
    size_t threads;           /* as many as its load could use, for what that put off */
    struct map cache;         /* from a key's address to a struct cached */
    pthread_mutex_t cache_lock;
    pthread_cond_t cache_changed;
    atomic_int references;
};

/* An empty trace with one reference, or NULL. */
MUST_CHECK struct trace *trace_create(void);
struct trace *trace_retain(struct trace *trace);
void trace_release(struct trace *trace);

/* For a table that parsers fill, whose strings are its trace's own. */
static inline const struct trace *trace_of_table(const struct table *table) {
    return (const struct trace *)((const char *)table->pool - offsetof(struct trace, strings));
}

/* Only while loading. Afterwards, add strings to a table of your own. */
static inline string_id trace_intern(struct trace *trace, struct bytes text) {
    return string_pool_intern(&trace->strings, text);
}
static inline string_id trace_intern_text(struct trace *trace, const char *text) {
    return trace_intern(trace, bytes_of(text));
}
string_id trace_intern_printf(struct trace *trace, const char *format, ...) PRINTF_LIKE(2, 3);

static inline struct bytes trace_text(const struct trace *trace, string_id id) {
    return string_pool_get(&trace->strings, id);
}

/* Makes the trace's bounds include `ts`. */
static inline void trace_widen_bounds(struct trace *trace, int64_t ts) {
    trace->start_ts = min_int(trace->start_ts, ts);
    trace->end_ts = max_int(trace->end_ts, ts);
}

/* Ends the load: takes in the timed tables, and makes the bounds 0 if there are none. */
void trace_finish_bounds(struct trace *trace);

/* Only while opening a snapshot: the table, empty. If it is a derived one, it is so no longer. */
MUST_CHECK struct table *trace_table_to_fill(struct trace *trace,
                                             const struct table_def *const *entry);

/* A table that parsers fill, with members that can be read directly. */
static inline struct table *trace_whole_table(const struct trace *trace, size_t position) {
    if (UNLIKELY(trace->backing))
        table_fetch_columns(trace->tables[position]);
    return trace->tables[position];
}

/* Any table of the registry, derived on first use if need be. NULL sets `error`. */
MUST_CHECK struct table *trace_table(struct trace *trace, const struct table_def *const *entry,
                                     struct error *error);

/* The same, but its columns may still be in a snapshot: read them with table_column. */
MUST_CHECK struct table *trace_table_on_demand(struct trace *trace,
                                               const struct table_def *const *entry,
                                               struct error *error);

/* Something computed from the trace once and kept as long as it: a library table, a graph. */
struct trace_lazy_result {
    const void *key; /* any address that names it and outlives the trace */
    /* Returns the product, or NULL with `error` set. It may ask for other products. */
    void *(*build)(struct trace *trace, void *context, struct error *error);
    void (*destroy)(void *product);
    void *context;
    const struct interrupt *interrupt; /* polled while another thread builds it; may be NULL */
};

/* The product, built now if need be. A failure is not remembered. NULL sets `error`. */
MUST_CHECK void *trace_lazy_result(struct trace *trace, const struct trace_lazy_result *product,
                                   struct error *error);

/* The product under `key` if it has been built, else NULL. */
void *trace_lazy_result_if_built(struct trace *trace, const void *key);

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and designators. */

/* For a table that parsers fill. */
#define DECLARE_TABLE(name, COLUMNS)                                                 \
    extern const struct table_def name##_def;                                        \
    extern const size_t name##_def_position;                                         \
    static inline struct name##_table *name##_table(const struct trace *trace) {     \
        return (struct name##_table *)trace_whole_table(trace, name##_def_position); \
    }                                                                                \
    TABLE_STRUCT(name, COLUMNS)

/* DEFINE_TABLE(flow, FLOW_COLUMNS, "What a row is."). A name that starts with _ is private: the
 * library reads it, and the catalog leaves it out. A table with `.derive` needs only a
 * TABLE_STRUCT, not DECLARE_TABLE. */
#define DEFINE_TABLE(name, COLUMNS, ...)                                       \
    const struct table_def name##_def = TABLE_DEF(name, COLUMNS, __VA_ARGS__); \
    REGISTRY_ADD(trace_tables, struct table_def, name##_def)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
