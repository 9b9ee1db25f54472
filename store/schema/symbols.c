#include "store/schema/symbols.h"

DEFINE_TABLE(symbol_files, SYMBOL_FILES_COLUMNS,
             "The binaries whose frames were recorded without names: where the names were found, "
             "or why they were not.");

struct pending {
    struct symbol_lookup lookup;
    struct string_pool strings;
    pthread_mutex_t path_lock;
    char *search_path;
};

/* Keys of the trace's products. The second exists once the lookup has run. */
static const char pending_key, resolved_key;

static void destroy_pending(void *product) {
    struct pending *pending = product;
    pending->lookup.destroy(pending->lookup.state);
    string_pool_free(&pending->strings);
    pthread_mutex_destroy(&pending->path_lock);
    mem_free(pending->search_path);
    mem_free(pending);
}

static void *build_pending(struct trace *trace, void *context, struct error *error) {
    (void)trace, (void)error;
    struct symbol_lookup *lookup = context;
    struct pending *pending = mem_zalloc(1, sizeof *pending);
    if (pending) {
        pending->lookup = *lookup;
        lookup->state = NULL;
        pthread_mutex_init(&pending->path_lock, NULL);
    }
    return pending;
}

void symbols_defer(struct trace *trace, struct symbol_lookup lookup, const char *search_path) {
    struct error error = {0};
    struct trace_lazy_result product = {&pending_key, build_pending, destroy_pending, &lookup};
    if (trace_lazy_result(trace, &product, &error))
        symbols_set_search_path(trace, search_path);
    if (lookup.state)
        lookup.destroy(lookup.state);
}

void symbols_set_search_path(struct trace *trace, const char *search_path) {
    struct pending *pending = trace_lazy_result_if_built(trace, &pending_key);
    char *copy = pending ? bytes_copy(bytes_of(search_path ? search_path : "")) : NULL;
    if (!copy)
        return;
    pthread_mutex_lock(&pending->path_lock);
    mem_free(pending->search_path);
    pending->search_path = copy;
    pthread_mutex_unlock(&pending->path_lock);
}

static void move_to_pool(struct table *table, struct string_pool *pool) {
    table->pool = pool;
    for (size_t i = 0; i < table->def->column_count; i++)
        table->columns[i].pool = pool;
}

static void *run_lookup(struct trace *trace, void *interrupt, struct error *error) {
    struct pending *pending = trace_lazy_result_if_built(trace, &pending_key);
    if (!pending->strings.parent) {
        string_pool_init(&pending->strings, &trace->strings);
        move_to_pool(&stack_profile_frame_table(trace)->base, &pending->strings);
        move_to_pool(&stack_profile_symbol_table(trace)->base, &pending->strings);
        move_to_pool(&symbol_files_table(trace)->base, &pending->strings);
    }
    pthread_mutex_lock(&pending->path_lock);
    char *search_path = bytes_copy(bytes_of(pending->search_path));
    pthread_mutex_unlock(&pending->path_lock);
    bool done =
        search_path && pending->lookup.run(pending->lookup.state, search_path, interrupt, error);
    mem_free(search_path);
    return done ? pending : NULL;
}

static void keep(void *pending) {
    (void)pending;
}

bool symbols_depend_on_files(struct trace *trace) {
    return trace_lazy_result_if_built(trace, &pending_key);
}

bool symbols_resolve(struct trace *trace, const struct interrupt *interrupt, struct error *error) {
    if (!symbols_depend_on_files(trace))
        return true;
    struct interrupt polled = interrupt ? *interrupt : (struct interrupt){0};
    struct trace_lazy_result product = {&resolved_key, run_lookup, keep, &polled, interrupt};
    return trace_lazy_result(trace, &product, error);
}

bool symbols_resolve_for(struct trace *trace, const struct table_def *table,
                         const struct interrupt *interrupt, struct error *error) {
    bool is_lazy = table == &stack_profile_frame_def || table == &stack_profile_symbol_def ||
                   table == &symbol_files_def;
    return !is_lazy || symbols_resolve(trace, interrupt, error);
}
