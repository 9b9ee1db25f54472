#include "store/trace.h"

#include "base/pool.h"

struct cached {
    void *product; /* NULL until built */
    void (*destroy)(void *product);
    bool building;
    pthread_t builder;
};

static struct table *create_parsed_table(struct trace *trace, const struct table_def *def) {
    struct table *table = table_create(def, NULL);
    if (table) {
        table->pool = &trace->strings;
        table_clear(table);
    }
    return table;
}

struct trace *trace_create(void) {
    struct trace *trace = mem_zalloc(1, sizeof *trace);
    if (!trace)
        return NULL;
    trace->start_ts = INT64_MAX;
    trace->end_ts = -INT64_MAX;
    atomic_init(&trace->references, 1);
    pthread_mutex_init(&trace->cache_lock, NULL);
    pthread_cond_init(&trace->cache_changed, NULL);
    arg_store_init(&trace->args, &trace->strings);

    unsigned failures = mem_failures();
    trace->tables = mem_zalloc(REGISTRY_COUNT(trace_tables), sizeof(struct table *));
    for (size_t i = 0; trace->tables && i < REGISTRY_COUNT(trace_tables); i++)
        if (!trace_tables_first[i]->derive)
            trace->tables[i] = create_parsed_table(trace, trace_tables_first[i]);
    if (mem_failures() == failures)
        return trace;
    trace_release(trace);
    return NULL;
}

struct trace *trace_retain(struct trace *trace) {
    if (trace)
        atomic_fetch_add(&trace->references, 1);
    return trace;
}

void trace_release(struct trace *trace) {
    if (!trace || atomic_fetch_sub(&trace->references, 1) > 1)
        return;
    MAP_FOR_EACH (&trace->cache, entry) {
        struct cached *cached = entry->pointer;
        if (cached->product)
            cached->destroy(cached->product);
        mem_free(cached);
    }
    map_free(&trace->cache);
    for (size_t i = 0; trace->tables && i < REGISTRY_COUNT(trace_tables); i++)
        table_release(trace->tables[i]);
    mem_free(trace->tables);
    if (trace->backing)
        trace->backing->close(trace->backing);
    arg_store_free(&trace->args);
    string_pool_free(&trace->strings);
    pthread_cond_destroy(&trace->cache_changed);
    pthread_mutex_destroy(&trace->cache_lock);
    mem_free(trace);
}

string_id trace_intern_printf(struct trace *trace, const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    string_id id = trace_intern(trace, buffer_bytes(&text));
    buffer_free(&text);
    return id;
}

static void widen_by_table(struct trace *trace, const struct table *table) {
    enum {
        BLOCK = 256
    };
    static const struct column absent;
    int dur_at = table_def_find(table->def, BYTES("dur"));
    const struct column *ts = &table->columns[table_def_find(table->def, BYTES("ts"))];
    const struct column *dur = dur_at < 0 ? &absent : &table->columns[dur_at];
    int64_t first = trace->start_ts;
    int64_t last = trace->end_ts;
    for (row_id row = 0, count; row < table->row_count; row += count) {
        uint64_t starts[BLOCK];
        uint64_t lengths[BLOCK];
        count = (row_id)min_size(table->row_count - row, BLOCK);
        column_read_codes(ts, row, count, starts);
        column_read_codes(dur, row, count, lengths);
        for (row_id i = 0; i < count; i++) {
            int64_t start = column_int_of_code(ts, starts[i]);
            if (start == NULL_INT)
                continue;
            first = min_int(first, start);
            last = max_int(last,
                           saturating_add(start, max_int(column_int_of_code(dur, lengths[i]), 0)));
        }
    }
    trace->start_ts = first;
    trace->end_ts = last;
}

void trace_finish_bounds(struct trace *trace) {
    for (size_t i = 0; i < REGISTRY_COUNT(trace_tables); i++)
        if (trace_tables_first[i]->timed)
            widen_by_table(trace, trace->tables[i]);
    if (trace->start_ts > trace->end_ts)
        trace->start_ts = trace->end_ts = 0;
    else if (trace->start_ts == trace->end_ts)
        trace->end_ts = saturating_add(trace->end_ts, 1);
}

static struct cached *find_or_add(struct trace *trace, const struct trace_lazy_result *product) {
    struct cached *cached = map_get_pointer(&trace->cache, (uintptr_t)product->key);
    if (cached)
        return cached;
    cached = mem_zalloc(1, sizeof *cached);
    if (!cached || !map_put_pointer(&trace->cache, (uintptr_t)product->key, cached)) {
        mem_free(cached);
        return NULL;
    }
    cached->destroy = product->destroy;
    return cached;
}

/* Called and returns with the lock held. */
static bool wait_for_builder(struct trace *trace, const struct cached *cached,
                             const struct interrupt *interrupt, struct error *error) {
    while (cached->building) {
        if (pthread_equal(cached->builder, pthread_self()))
            return error_set(error, "it is defined in terms of itself");
        if (!wait_interruptibly(&trace->cache_changed, &trace->cache_lock, interrupt, error))
            return false;
    }
    return true;
}

static void *build(struct trace *trace, const struct trace_lazy_result *product,
                   struct error *error) {
    unsigned failures = mem_failures();
    void *built = product->build(trace, product->context, error);
    if (error_check_memory(error, failures))
        return built;
    if (built)
        product->destroy(built);
    return NULL;
}

void *trace_lazy_result(struct trace *trace, const struct trace_lazy_result *product,
                        struct error *error) {
    void *built = NULL;
    pthread_mutex_lock(&trace->cache_lock);
    struct cached *cached = find_or_add(trace, product);
    if (!cached) {
        error_set_memory(error);
    } else if (wait_for_builder(trace, cached, product->interrupt, error)) {
        built = cached->product;
        if (!built) {
            cached->building = true;
            cached->builder = pthread_self();
            pthread_mutex_unlock(&trace->cache_lock);
            built = build(trace, product, error);
            pthread_mutex_lock(&trace->cache_lock);
            cached->product = built;
            cached->building = false;
            pthread_cond_broadcast(&trace->cache_changed);
        }
    }
    pthread_mutex_unlock(&trace->cache_lock);
    return built;
}

void *trace_lazy_result_if_built(struct trace *trace, const void *key) {
    pthread_mutex_lock(&trace->cache_lock);
    const struct cached *cached = map_get_pointer(&trace->cache, (uintptr_t)key);
    void *built = cached ? cached->product : NULL;
    pthread_mutex_unlock(&trace->cache_lock);
    return built;
}

static void *derive_table(struct trace *trace, void *context, struct error *error) {
    (void)error;
    const struct table_def *def = *(const struct table_def **)context;
    struct table *table = table_create(def, &trace->strings);
    mem_begin_trace();
    if (table)
        def->derive(trace, table);
    mem_end_trace();
    return table;
}

static void destroy_table(void *table) {
    table_release(table);
}

struct table *trace_table_to_fill(struct trace *trace, const struct table_def *const *entry) {
    struct table **table = &trace->tables[entry - trace_tables_first];
    if (!*table)
        *table = create_parsed_table(trace, *entry);
    return *table;
}

struct table *trace_table_on_demand(struct trace *trace, const struct table_def *const *entry,
                                    struct error *error) {
    const struct table_def *def = *entry;
    if (trace->tables[entry - trace_tables_first])
        return trace->tables[entry - trace_tables_first];
    struct trace_lazy_result product = {
        .key = def, .build = derive_table, .destroy = destroy_table, .context = &def};
    return trace_lazy_result(trace, &product, error);
}

struct table *trace_table(struct trace *trace, const struct table_def *const *entry,
                          struct error *error) {
    struct table *table = trace_table_on_demand(trace, entry, error);
    if (!table || table_fetch_columns(table))
        return table;
    error_set_memory(error);
    return NULL;
}
