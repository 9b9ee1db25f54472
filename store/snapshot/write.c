#include "base/varint.h"
#include "store/schema/symbols.h"
#include "store/snapshot/parts.h"
#include "store/snapshot/snapshot.h"

struct saver {
    struct block_writer writer;
    struct string_pool strings; /* the trace's, and then those of its lazy tables */
    struct encoder directory;
};

/* NULL for a column that has nothing to save. */
static const struct column *cells_to_save(struct table *table, size_t position) {
    const struct column_def *def = &table->def->columns[position];
    const struct column *column = def->derive || def->alias_of ? NULL : &table->columns[position];
    return column && column->filled ? column : NULL;
}

static struct block save_column(struct saver *saver, const struct table *table,
                                const struct column *column, struct gap_columns gaps) {
    struct block list = write_column(&saver->writer, column, gaps, &saver->strings);
    encode_name(&saver->directory, table->def->columns[column - table->columns].name);
    encode_name(&saver->directory, storage_names[column->storage]);
    encode_block(&saver->directory, list);
    encode_varint(&saver->directory, gaps.key != NULL);
    return list;
}

static const struct column *integers_named(struct table *table, const char *name) {
    int position = table_def_find(table->def, bytes_of(name));
    const struct column *column = position < 0 ? NULL : cells_to_save(table, (size_t)position);
    return column && column->storage == STORAGE_INT ? column : NULL;
}

static void save_table(struct saver *saver, struct table *table) {
    size_t count = table->def->column_count;
    struct block *lists = mem_alloc(count, sizeof *lists);
    VEC(const struct column *) keys = {0};
    if (!lists)
        return;
    const struct column *ts = integers_named(table, "ts");
    const struct column *dur = ts ? integers_named(table, "dur") : NULL;
    encode_name(&saver->directory, table->def->name);
    encode_varint(&saver->directory, table->row_count);
    for (size_t i = 0; i < count; i++) {
        const struct column *column = cells_to_save(table, i);
        if (!column || column == dur)
            continue;
        lists[i] = save_column(saver, table, column, (struct gap_columns){0});
        if (column->storage == STORAGE_INT && column != ts)
            VEC_PUSH(&keys, column);
    }
    if (dur) {
        struct gap_columns gaps = choose_gap_columns(dur, ts, keys.items, keys.count);
        save_column(saver, table, dur, gaps);
        if (gaps.key) {
            encode_block(&saver->directory, lists[gaps.start - table->columns]);
            encode_block(&saver->directory, lists[gaps.key - table->columns]);
        }
    }
    encode_name(&saver->directory, "");
    VEC_FREE(&keys);
    mem_free(lists);
}

bool snapshot_write(struct trace *trace, struct byte_sink sink, const struct interrupt *interrupt,
                    struct error *error) {
    if (!symbols_resolve(trace, interrupt, error))
        return false;
    if (!string_pool_fetch(&trace->strings))
        return error_set_memory(error);
    struct saver saver = {0};
    struct encoder *directory = &saver.directory;
    block_writer_begin(&saver.writer, sink, interrupt, error);
    string_pool_init(&saver.strings, &trace->strings);
    encode_varint(directory, zigzag_encode(trace->start_ts));
    encode_varint(directory, zigzag_encode(trace->end_ts));
    REGISTRY_FOR_EACH (trace_tables, entry) {
        struct table *table =
            error->code || (*entry)->unsaved ? NULL : trace_table(trace, entry, error);
        if (table)
            save_table(&saver, table);
    }
    encode_name(directory, "");
    encode_varint(directory, string_pool_end(&saver.strings) - 1);
    encode_block(directory, write_strings(&saver.writer, &saver.strings));
    encode_varint(directory, trace->args.set_count);
    encode_block(directory, write_arg_sets(&saver.writer, &trace->args, &saver.strings));
    bool written = block_writer_end(&saver.writer, buffer_bytes(&directory->bytes));
    encoder_free(directory);
    string_pool_free(&saver.strings);
    return written;
}
