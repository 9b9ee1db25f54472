#include "store/table.h"

#include "store/index_list.h"

static enum column_storage first_storage(enum column_type type) {
    switch (type) {
    case COLUMN_ID:
        return STORAGE_ID;
    case COLUMN_INT:
    case COLUMN_ARG_SET:
        return STORAGE_INT;
    case COLUMN_REAL:
        return STORAGE_REAL;
    case COLUMN_TEXT:
        return STORAGE_TEXT;
    default:
        return STORAGE_NULL;
    }
}

/* A derived column adds its strings while others read the table's, so it has a pool of its own. */
static void drop_derived_pool(struct table *table, size_t position) {
    struct column *column = &table->columns[position];
    if (table->def->columns[position].derive && column->pool &&
        column->pool->parent == table->pool) {
        string_pool_free(column->pool);
        mem_free(column->pool);
    }
    column->pool = table->pool;
}

void table_clear(struct table *table) {
    index_list_free(atomic_exchange(&table->indexes, NULL));
    table->row_count = 0;
    for (size_t i = 0; i < table->def->column_count; i++) {
        const struct column_def *def = &table->def->columns[i];
        drop_derived_pool(table, i);
        column_clear(&table->columns[i], first_storage(def->type));
        atomic_init(&table->columns[i].pending, def->derive != NULL);
    }
}

struct table *table_create(const struct table_def *def, const struct string_pool *parent) {
    struct table *table = mem_zalloc(sizeof *table + def->column_count * sizeof(struct column), 1);
    if (!table)
        return NULL;
    table->def = def;
    table->columns = (struct column *)(table + 1);
    table->pool = &table->own_pool;
    string_pool_init(table->pool, parent);
    atomic_init(&table->references, 1);
    pthread_mutex_init(&table->lock, NULL);
    table_clear(table);
    return table;
}

struct table *table_retain(struct table *table) {
    if (table)
        atomic_fetch_add(&table->references, 1);
    return table;
}

void table_release(struct table *table) {
    if (!table || atomic_fetch_sub(&table->references, 1) > 1)
        return;
    index_list_free(atomic_exchange(&table->indexes, NULL));
    for (size_t i = 0; i < table->def->column_count; i++) {
        drop_derived_pool(table, i);
        column_free(&table->columns[i]);
    }
    string_pool_free(&table->own_pool);
    pthread_mutex_destroy(&table->lock);
    mem_free(table->owned_def);
    mem_free(table);
}

int table_def_find(const struct table_def *def, struct bytes name) {
    for (size_t i = 0; i < def->column_count; i++)
        if (bytes_equal_ignoring_case(bytes_of(def->columns[i].name), name))
            return (int)i;
    return -1;
}

size_t table_def_resolve(const struct table_def *def, size_t position) {
    const char *original = def->columns[position].alias_of;
    return original ? (size_t)table_def_find(def, bytes_of(original)) : position;
}

static bool derive_column(struct table *table, size_t position) {
    const struct column_def *def = &table->def->columns[position];
    struct column *column = &table->columns[position];
    unsigned failures = mem_failures();
    struct string_pool *pool = mem_alloc(1, sizeof *pool);
    if (!pool)
        return false;
    string_pool_init(pool, table->pool);
    column->pool = pool;
    def->derive(table, column);
    if (mem_failures() != failures) {
        drop_derived_pool(table, position);
        column_clear(column, first_storage(def->type));
        return false;
    }
    atomic_store(&column->pending, false);
    return true;
}

static bool fetch_column(struct table *table, size_t position) {
    if (!table->backing->fetch_column(table->backing, table, position))
        return false;
    atomic_store(&table->columns[position].pending, false);
    return true;
}

static bool fill_once(struct table *table, size_t position,
                      bool (*fill)(struct table *table, size_t position)) {
    pthread_mutex_lock(&table->lock);
    mem_begin_trace();
    bool ready = !atomic_load(&table->columns[position].pending) || fill(table, position);
    mem_end_trace();
    pthread_mutex_unlock(&table->lock);
    return ready;
}

bool table_fetch_columns(struct table *table) {
    if (LIKELY(!atomic_load(&table->lacks_columns)))
        return true;
    for (size_t i = 0; i < table->def->column_count; i++)
        if (!table->def->columns[i].derive && !fill_once(table, i, fetch_column))
            return false;
    atomic_store(&table->lacks_columns, false);
    return true;
}

struct column *table_column(struct table *table, size_t position) {
    position = table_def_resolve(table->def, position);
    struct column *column = &table->columns[position];
    if (!atomic_load(&column->pending))
        return column;
    bool ready = table->def->columns[position].derive
                     ? table_fetch_columns(table) && fill_once(table, position, derive_column)
                     : fill_once(table, position, fetch_column);
    return ready ? column : NULL;
}

size_t table_memory(struct table *table) {
    pthread_mutex_lock(&table->lock);
    size_t total =
        string_pool_memory(&table->own_pool) + index_list_memory(atomic_load(&table->indexes));
    for (size_t i = 0; i < table->def->column_count; i++) {
        const struct column *column = &table->columns[i];
        total += (size_t)column->filled * (column->width + (column->tags ? 1U : 0U));
        total += mem_size(column->facts.ranks);
        if (column->pool != table->pool)
            total += string_pool_memory(column->pool);
    }
    pthread_mutex_unlock(&table->lock);
    return total;
}
