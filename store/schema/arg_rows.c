#include "store/schema/arg_rows.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static const char *const type_names[] = {"int",     "uint", "string", "real",
                                         "pointer", "bool", "json",   "null"};

struct key_use {
    row_id set_end; /* one more than the last set that had the key */
    row_id row;     /* its row in that set */
};

struct unpacker {
    struct args_table *table;
    row_id set;
    string_id types[ARRAY_COUNT(type_names)];
    VEC(struct key_use) uses; /* by key */
};

static ALWAYS_INLINE string_id id_of(struct args_table *table, struct bytes text, string_id known) {
    return known ? known : string_pool_intern(table->base.pool, text);
}

static void add_arg(void *context, const struct arg *arg) {
    struct unpacker *unpacker = context;
    struct args_table *table = unpacker->table;
    string_id key = id_of(table, arg->key, arg->key_id);
    if (!VEC_EXTEND(&unpacker->uses, (size_t)key + 1))
        return;
    struct key_use *use = &unpacker->uses.items[key];
    if (use->set_end != unpacker->set + 1) {
        *use = (struct key_use){unpacker->set + 1, table_add_row(&table->base)};
    } else {
        column_set_null(&table->int_value, use->row);
        column_set_null(&table->string_value, use->row);
        column_set_null(&table->real_value, use->row);
    }
    row_id row = use->row;
    column_set_row(&table->arg_set_id, row, unpacker->set);
    column_set_string(&table->key, row, key);
    column_set_string(&table->flat_key, row,
                      arg->flat_key.data ? id_of(table, arg->flat_key, arg->flat_key_id) : key);
    column_set_string(&table->value_type, row, unpacker->types[arg->type]);
    /* The smallest integer is a column's NULL_INT, and turns it to mixed storage. */
    if (arg->value.type == VALUE_INT && arg->value.integer != NULL_INT &&
        table->int_value.storage == STORAGE_INT)
        column_set_int(&table->int_value, row, arg->value.integer);
    else if (arg->value.type == VALUE_INT)
        column_set_value(&table->int_value, row, arg->value);
    else if (arg->value.type == VALUE_REAL)
        column_set_real(&table->real_value, row, arg->value.real);
    else if (arg->value.type == VALUE_TEXT)
        column_set_string(&table->string_value, row, id_of(table, arg->value.bytes, arg->text_id));
}

static void derive_args(struct trace *trace, struct table *table) {
    struct unpacker unpacker = {.table = (struct args_table *)table};
    for (size_t i = 0; i < ARRAY_COUNT(type_names); i++)
        unpacker.types[i] = string_pool_intern(table->pool, bytes_of(type_names[i]));
    unsigned failures = mem_failures();
    for (; unpacker.set < trace->args.set_count && mem_failures() == failures; unpacker.set++)
        arg_store_visit_unmended(&trace->args, unpacker.set,
                                 &(struct arg_visitor){add_arg, &unpacker});
    VEC_FREE(&unpacker.uses);
}

/* As SQLite casts a real to text: 15 digits, and always a point. */
static void append_real(struct buffer *text, double real) {
    if (isinf(real)) {
        buffer_append_text(text, real < 0 ? "-Inf" : "Inf");
        return;
    }
    char digits[32];
    (void)snprintf(digits, sizeof digits, "%.15g", real);
    size_t whole = strspn(digits, "-0123456789");
    const char *fraction = digits + whole + strcspn(digits + whole, "0123456789e");
    buffer_printf(text, "%.*s.%s%s", (int)whole, digits, char_is_digit(*fraction) ? "" : "0",
                  fraction);
}

static void derive_display_value(struct table *base, struct column *column) {
    const struct args_table *table = (const struct args_table *)base;
    struct buffer text = {0};
    for (row_id row = 0; row < base->row_count; row++) {
        struct bytes type = column_text(&table->value_type, row);
        struct value integer = column_value(&table->int_value, row);
        double real = column_real(&table->real_value, row);
        text.size = 0;
        if (!isnan(real))
            append_real(&text, real);
        else if (integer.type != VALUE_INT)
            column_set_string(column, row, column_string(&table->string_value, row));
        else if (bytes_is(type, "bool"))
            buffer_append_text(&text, integer.integer ? "true" : "false");
        else if (bytes_is(type, "int"))
            buffer_printf(&text, "%" PRId64, integer.integer);
        else
            buffer_printf(&text, bytes_is(type, "pointer") ? "0x%" PRIx64 : "%" PRIu64,
                          (uint64_t)integer.integer);
        if (text.size)
            column_set_text(column, row, buffer_bytes(&text));
    }
    buffer_free(&text);
}

DEFINE_TABLE(
    args, ARGS_COLUMNS,
    "The key-value pairs of slices, tracks and events. For one key, extract_arg is faster.",
    .derive = derive_args, .unsaved = true);
