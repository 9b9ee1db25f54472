/* The pool decodes the sets in batches, and the calling thread writes the rows in order. */
#include "store/schema/arg_rows.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/pipeline.h"

enum {
    SETS_PER_BATCH = 512
};

static const char *const type_names[] = {"int",     "uint", "string", "real",
                                         "pointer", "bool", "json",   "null"};

struct decoded_arg {
    int64_t cell; /* an integer, a real's bits, or a string_id */
    row_id set;
    string_id key, flat_key;
    uint8_t type, value_type;
};

/* The args of some sets, as a job of the pool has decoded them. */
struct batch {
    row_id set, end_set;
    struct string_pool strings; /* it extends the trace's */
    VEC(struct decoded_arg) args;
};

struct key_use {
    row_id set_end; /* one more than the last set that had the key */
    row_id row;     /* its row in that set */
};

struct unpacker {
    const struct trace *trace;
    row_id next_set;
    struct batch batches[PIPELINE_MAX_DEPTH];
};

struct writer {
    struct args_table *table;
    string_id types[ARRAY_COUNT(type_names)];
    VEC(struct key_use) uses; /* by key */
    string_id last_of_trace;
    VEC(string_id) ids; /* in the table, of the batch's own strings */
};

static ALWAYS_INLINE string_id id_in_batch(struct batch *batch, struct bytes text,
                                           string_id known) {
    return known ? known : string_pool_intern(&batch->strings, text);
}

static void keep_arg(void *context, const struct arg *arg) {
    struct batch *batch = context;
    string_id key = id_in_batch(batch, arg->key, arg->key_id);
    string_id flat = arg->flat_key.data ? id_in_batch(batch, arg->flat_key, arg->flat_key_id) : key;
    int64_t cell = arg->value.type == VALUE_TEXT
                       ? id_in_batch(batch, arg->value.bytes, arg->text_id)
                       : arg->value.integer;
    VEC_PUSH(&batch->args, (struct decoded_arg){cell, batch->set, key, flat, (uint8_t)arg->type,
                                                (uint8_t)arg->value.type});
}

static bool take_sets(void *context, size_t slot) {
    struct unpacker *unpacker = context;
    row_id left = unpacker->trace->args.set_count - unpacker->next_set;
    unpacker->batches[slot].set = unpacker->next_set;
    unpacker->batches[slot].end_set = unpacker->next_set += (row_id)min_size(left, SETS_PER_BATCH);
    return left > SETS_PER_BATCH;
}

static void decode_sets(void *context, size_t slot) {
    struct unpacker *unpacker = context;
    struct batch batch = unpacker->batches[slot]; /* a copy, away from other threads' batches */
    string_pool_free(&batch.strings);
    string_pool_init(&batch.strings, &unpacker->trace->strings);
    batch.args.count = 0;
    for (unsigned failures = mem_failures();
         batch.set < batch.end_set && mem_failures() == failures; batch.set++)
        arg_store_visit_unmended(&unpacker->trace->args, batch.set,
                                 &(struct arg_visitor){keep_arg, &batch});
    unpacker->batches[slot] = batch;
}

static ALWAYS_INLINE string_id id_in_table(const struct writer *writer, string_id id) {
    return LIKELY(id <= writer->last_of_trace) ? id
                                               : writer->ids.items[id - writer->last_of_trace - 1];
}

/* A key that a set repeats has one row, with its last value. */
static ALWAYS_INLINE row_id row_for(struct writer *writer, row_id set, string_id key) {
    struct args_table *table = writer->table;
    if (!VEC_EXTEND(&writer->uses, (size_t)key + 1))
        return NO_ROW;
    struct key_use *use = &writer->uses.items[key];
    if (LIKELY(use->set_end != set + 1)) {
        *use = (struct key_use){set + 1, table_add_row(&table->base)};
    } else {
        column_set_null(&table->int_value, use->row);
        column_set_null(&table->string_value, use->row);
        column_set_null(&table->real_value, use->row);
    }
    return use->row;
}

static ALWAYS_INLINE void write_arg(struct writer *writer, struct decoded_arg arg) {
    struct args_table *table = writer->table;
    string_id key = id_in_table(writer, arg.key);
    row_id row = row_for(writer, arg.set, key);
    column_set_row(&table->arg_set_id, row, arg.set);
    column_set_string(&table->key, row, key);
    column_set_string(&table->flat_key, row, id_in_table(writer, arg.flat_key));
    column_set_string(&table->value_type, row, writer->types[arg.type]);
    struct value value = {arg.value_type, .integer = arg.cell};
    /* The smallest integer is a column's NULL_INT, and turns it to mixed storage. */
    if (value.type == VALUE_INT && value.integer != NULL_INT &&
        table->int_value.storage == STORAGE_INT)
        column_set_int(&table->int_value, row, value.integer);
    else if (value.type == VALUE_INT)
        column_set_value(&table->int_value, row, value);
    else if (value.type == VALUE_REAL)
        column_set_real(&table->real_value, row, value.real);
    else if (value.type == VALUE_TEXT)
        column_set_string(&table->string_value, row, id_in_table(writer, (string_id)arg.cell));
}

static void write_batch(struct writer *writer, const struct batch *batch) {
    writer->ids.count = 0;
    for (size_t id = writer->last_of_trace + 1U; id < string_pool_end(&batch->strings); id++)
        if (!VEC_PUSH(&writer->ids,
                      string_pool_intern(writer->table->base.pool,
                                         string_pool_get(&batch->strings, (string_id)id))))
            return;
    VEC_FOR_EACH (&batch->args, arg)
        write_arg(writer, *arg);
}

static void derive_args(struct trace *trace, struct table *table) {
    unsigned failures = mem_failures();
    struct writer writer = {(struct args_table *)table, .last_of_trace = table->pool->inherited};
    for (size_t i = 0; i < ARRAY_COUNT(type_names); i++)
        writer.types[i] = string_pool_intern(table->pool, bytes_of(type_names[i]));
    struct unpacker *unpacker = mem_zalloc(1, sizeof *unpacker);
    if (!unpacker)
        return;
    unpacker->trace = trace;
    struct pool pool;
    pool_init(&pool, pool_helpers_for(trace->threads));
    struct pipeline decoding = {&pool, take_sets, decode_sets, unpacker, pipeline_depth(&pool)};
    for (size_t slot; pipeline_take(&decoding, &slot) && mem_failures() == failures;)
        write_batch(&writer, &unpacker->batches[slot]);
    pipeline_end(&decoding);
    pool_free(&pool);
    for (size_t slot = 0; slot < decoding.depth; slot++) {
        string_pool_free(&unpacker->batches[slot].strings);
        VEC_FREE(&unpacker->batches[slot].args);
    }
    mem_free(unpacker);
    VEC_FREE(&writer.uses);
    VEC_FREE(&writer.ids);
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
