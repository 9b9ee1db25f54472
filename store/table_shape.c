#include "store/table_shape.h"

#include "base/buffer.h"

struct owned_def {
    struct table_def def;
    struct column_def columns[];
};

struct table *table_create_untyped(size_t count, const struct string_pool *parent) {
    struct owned_def *owned = mem_alloc(sizeof *owned + count * sizeof *owned->columns, 1);
    if (!owned)
        return NULL;
    owned->def = (struct table_def){.name = "", .columns = owned->columns, .column_count = count};
    for (size_t i = 0; i < count; i++)
        owned->columns[i] = (struct column_def){.name = "", .type = COLUMN_ANY};
    struct table *table = table_create(&owned->def, parent);
    if (table)
        table->owned_def = owned;
    else
        mem_free(owned);
    return table;
}

void table_shape_column(struct table *table, size_t position, struct bytes name,
                        enum column_type type) {
    struct column_def *def = &table->owned_def->columns[position];
    struct bytes copy = string_pool_get(table->pool, string_pool_intern(table->pool, name));
    def->name = copy.data ? copy.data : "";
    def->type = type;
}

static enum column_type type_of(const struct column *column) {
    switch ((enum column_storage)column->storage) {
    case STORAGE_REAL:
        return COLUMN_REAL;
    case STORAGE_TEXT:
        return COLUMN_TEXT;
    case STORAGE_MIXED:
        return COLUMN_ANY;
    default:
        return COLUMN_INT;
    }
}

void table_shape_as_filled(struct table *table, size_t position, const char *name) {
    struct table_def earlier = *table->def;
    earlier.column_count = position;
    struct buffer unique = {0};
    buffer_append_text(&unique, name);
    for (size_t copy = 1; copy <= position && table_def_find(&earlier, buffer_bytes(&unique)) >= 0;
         copy++) {
        unique.size = 0;
        buffer_printf(&unique, "%s:%zu", name, copy);
    }
    table_shape_column(table, position, buffer_bytes(&unique), type_of(&table->columns[position]));
    buffer_free(&unique);
}
