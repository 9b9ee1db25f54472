#include "base/varint.h"
#include "store/snapshot/parts.h"
#include "store/snapshot/snapshot.h"

struct stored_column {
    const struct column *column;
    struct column_lists lists;
};

struct snapshot {
    struct backing backing; /* it must come first */
    struct trace *trace;
    struct block_file file;
    VEC(struct stored_column) columns;
    struct block string_list, arg_list;
    pthread_mutex_t lock; /* of fetching strings and args */
    block_list arg_blocks;
    struct arg_block *_Atomic *_Atomic fetched_args; /* by block; NULL until those are listed */
};

/* Fetching */

static bool fetch_strings(struct backing *backing) {
    struct snapshot *snapshot = (struct snapshot *)backing;
    struct string_pool *pool = &snapshot->trace->strings;
    struct string_pool fetched = {0};
    pthread_mutex_lock(&snapshot->lock);
    mem_begin_trace();
    if (atomic_load(&pool->backing) &&
        read_strings(&snapshot->file, snapshot->string_list, pool->backed_count, &fetched))
        string_pool_adopt(pool, &fetched);
    else if (atomic_load(&pool->backing))
        block_give_up_if_damaged(&snapshot->string_list);
    mem_end_trace();
    pthread_mutex_unlock(&snapshot->lock);
    string_pool_free(&fetched);
    return !atomic_load(&pool->backing);
}

/* Code takes a text column's cells for string ids, whatever its storage. */
static bool holds_only_strings(const struct column *column) {
    for (row_id row = 0; column->tags && row < column->filled; row++)
        if (column->tags[row] == VALUE_INT || column->tags[row] == VALUE_REAL)
            return false;
    return true;
}

static bool fetch_column(struct backing *backing, struct table *table, size_t position) {
    struct snapshot *snapshot = (struct snapshot *)backing;
    struct column *column = &table->columns[position];
    struct column_lists none = {0};
    struct column_lists *lists = &none;
    VEC_FOR_EACH (&snapshot->columns, stored)
        if (stored->column == column)
            lists = &stored->lists;
    bool has_strings = column->storage == STORAGE_TEXT || column->storage == STORAGE_MIXED;
    struct column fetched = {.storage = column->storage, .pool = column->pool};
    bool sound = (!has_strings || string_pool_fetch(column->pool)) &&
                 read_column(&snapshot->file, *lists, table->row_count, &fetched) &&
                 (table->def->columns[position].type != COLUMN_TEXT ||
                  holds_only_strings(&fetched) || block_note_damage());
    if (sound)
        column_adopt(column, &fetched);
    else
        block_give_up_if_damaged(&lists->cells);
    column_free(&fetched);
    return sound;
}

static bool list_arg_blocks(struct snapshot *snapshot) {
    row_id count = snapshot->trace->args.set_count;
    block_list *blocks = &snapshot->arg_blocks;
    pthread_mutex_lock(&snapshot->lock);
    if (!snapshot->fetched_args) {
        VEC_FREE(blocks);
        if (block_read_list(&snapshot->file, snapshot->arg_list, count, blocks) &&
            (block_list_items(blocks) == count || block_note_damage()))
            snapshot->fetched_args = mem_zalloc(blocks->count, sizeof(struct arg_block *));
    }
    pthread_mutex_unlock(&snapshot->lock);
    return snapshot->fetched_args;
}

static size_t block_holding(const block_list *blocks, row_id item) {
    size_t low = 0;
    for (size_t high = blocks->count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(blocks->items[middle].first_item <= item ? &low : &high) = middle;
    }
    return low;
}

static const struct arg_store *fetch_args(struct backing *backing, row_id *set) {
    struct snapshot *snapshot = (struct snapshot *)backing;
    const struct string_pool *strings = &snapshot->trace->strings;
    if (UNLIKELY(!snapshot->fetched_args) &&
        !(string_pool_fetch(strings) && list_arg_blocks(snapshot)))
        return NULL;
    size_t number = block_holding(&snapshot->arg_blocks, *set);
    struct block *block = &snapshot->arg_blocks.items[number];
    struct arg_block *_Atomic *fetched = &snapshot->fetched_args[number];
    if (UNLIKELY(!*fetched)) {
        pthread_mutex_lock(&snapshot->lock);
        mem_begin_trace();
        if (!*fetched)
            *fetched = read_arg_block(&snapshot->file, *block, strings);
        if (!*fetched)
            block_give_up_if_damaged(block);
        mem_end_trace();
        pthread_mutex_unlock(&snapshot->lock);
    }
    struct arg_block *sets = *fetched;
    *set -= (row_id)block->first_item;
    return sets ? &sets->sets : NULL;
}

static void close_file(struct block_file *file) {
    file_close(&file->file);
    buffer_free(&file->copy);
}

static void close_snapshot(struct backing *backing) {
    struct snapshot *snapshot = (struct snapshot *)backing;
    for (size_t i = 0; snapshot->fetched_args && i < snapshot->arg_blocks.count; i++)
        arg_block_free(snapshot->fetched_args[i]);
    mem_free((void *)snapshot->fetched_args);
    VEC_FREE(&snapshot->arg_blocks);
    VEC_FREE(&snapshot->columns);
    close_file(&snapshot->file);
    pthread_mutex_destroy(&snapshot->lock);
    mem_free(snapshot);
}

/* The directory */

/* STORAGE_NULL if there is none of that name that the column can have. */
static enum column_storage storage_named(struct bytes name, const struct column *column) {
    for (enum column_storage storage = STORAGE_INT; storage <= STORAGE_MIXED; storage++)
        if (bytes_is(name, storage_names[storage]) &&
            (column->storage == storage || column->storage == STORAGE_NULL ||
             (storage == STORAGE_MIXED && column->storage != STORAGE_ID)))
            return storage;
    return STORAGE_NULL;
}

/* A table or column that this release does not know is from a later one, and nothing here could
 * ask for it. One that the snapshot lacks stays empty. */
static void read_columns(struct snapshot *snapshot, struct decoder *decoder, struct table *table) {
    for (struct bytes name; (name = decode_name(decoder)).size;) {
        struct bytes storage_name = decode_name(decoder);
        struct column_lists lists = {decode_block(decoder)};
        if (decode_at_most(decoder, 1)) {
            lists.gap_start = decode_block(decoder);
            lists.gap_key = decode_block(decoder);
        }
        int position = table ? table_def_find(table->def, name) : -1;
        if (position < 0 || table->def->columns[position].derive)
            continue;
        struct column *column = &table->columns[table_def_resolve(table->def, (size_t)position)];
        enum column_storage storage = storage_named(storage_name, column);
        if (!decoder_require(decoder, storage != STORAGE_NULL && !column->pending))
            return;
        column->storage = (uint8_t)storage;
        column->pending = table->lacks_columns = true;
        VEC_PUSH(&snapshot->columns, (struct stored_column){column, lists});
    }
}

static struct table *table_named(struct trace *trace, struct bytes name) {
    REGISTRY_FOR_EACH (trace_tables, entry)
        if (!(*entry)->unsaved && bytes_is(name, (*entry)->name))
            return trace_table_to_fill(trace, entry);
    return NULL;
}

static void read_directory(struct snapshot *snapshot, struct decoder *decoder) {
    struct trace *trace = snapshot->trace;
    trace->start_ts = zigzag_decode(decode_varint(decoder));
    trace->end_ts = zigzag_decode(decode_varint(decoder));
    decoder_require(decoder, trace->start_ts != NULL_INT && trace->start_ts <= trace->end_ts);
    for (struct bytes name; (name = decode_name(decoder)).size;) {
        struct table *table = table_named(trace, name);
        row_id row_count = (row_id)decode_at_most(decoder, NO_ROW - 1);
        if (table && decoder_require(decoder, !table->backing)) {
            table->backing = &snapshot->backing;
            table->row_count = row_count;
        }
        read_columns(snapshot, decoder, table);
    }
    trace->strings.backed_count = (string_id)decode_at_most(decoder, UINT32_MAX - 1);
    snapshot->string_list = decode_block(decoder);
    trace->args.set_count = (row_id)decode_at_most(decoder, NO_ROW - 1);
    snapshot->arg_list = decode_block(decoder);
    trace->strings.backing = trace->args.backing = &snapshot->backing;
}

/* Takes over the file. */
static struct trace *open_snapshot(struct block_file file, struct error *error) {
    unsigned failures = mem_failures();
    struct block directory = {0};
    struct trace *trace = block_file_check(&file, &directory, error) ? trace_create() : NULL;
    struct snapshot *snapshot = trace ? mem_zalloc(1, sizeof *snapshot) : NULL;
    if (snapshot) {
        snapshot->backing =
            (struct backing){fetch_strings, fetch_column, fetch_args, close_snapshot};
        snapshot->trace = trace;
        snapshot->file = file;
        pthread_mutex_init(&snapshot->lock, NULL);
        trace->backing = &snapshot->backing;
        struct buffer scratch = {0};
        struct decoder decoder = block_read(&file, directory, &scratch);
        read_directory(snapshot, &decoder);
        buffer_free(&scratch);
        if (block_was_read(&decoder, failures))
            return trace;
    } else {
        close_file(&file);
    }
    error_check_memory(error, failures);
    trace_release(trace);
    return NULL;
}

struct trace *snapshot_open_file(struct file file, struct error *error) {
    return open_snapshot((struct block_file){file, .size = (uint64_t)file.version.size}, error);
}

struct trace *snapshot_open_bytes(struct bytes bytes, struct error *error) {
    struct block_file file = {{.handle = -1}, .size = bytes.size};
    buffer_append(&file.copy, bytes);
    if (file.copy.data)
        return open_snapshot(file, error);
    error_set_memory(error);
    return NULL;
}

static bool verify_list(const struct snapshot *snapshot, struct block list,
                        const struct interrupt *interrupt, struct error *error) {
    block_list blocks = {0};
    bool sound = block_read_list(&snapshot->file, list, NO_ROW, &blocks);
    for (size_t i = 0; sound && i < blocks.count; i++)
        sound =
            block_is_sound(&snapshot->file, blocks.items[i]) && interrupt_poll(interrupt, error);
    VEC_FREE(&blocks);
    return sound || error_set_memory(error);
}

bool snapshot_verify(const struct trace *trace, const struct interrupt *interrupt,
                     struct error *error) {
    const struct snapshot *snapshot = (const struct snapshot *)trace->backing;
    VEC_FOR_EACH (&snapshot->columns, stored)
        if (!verify_list(snapshot, stored->lists.cells, interrupt, error))
            return false;
    return verify_list(snapshot, snapshot->string_list, interrupt, error) &&
           verify_list(snapshot, snapshot->arg_list, interrupt, error);
}
