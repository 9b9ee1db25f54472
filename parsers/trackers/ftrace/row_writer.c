/* The loading thread owns the trace's arg store, so the sets that are made here go in one of their
 * own, and join the trace's when the load ends. */
#include "parsers/trackers/ftrace/row_writer.h"

#include "base/varint.h"

enum {
    RECENT_BITS = 12,
    ROWS_AT_ONCE = 512
};

struct recent_values {
    struct ftrace_values values;
    row_id set_end; /* one more than their arg set, so 0 while unused */
};

/* All that the pool touches, apart from the trace's packed rows. */
struct row_writer {
    struct trace *trace;
    struct arg_store sets;
    struct recent_values *recent; /* made when first needed */
};

struct row_queue {
    struct backlog rows;
    struct row_writer *writer;
};

static ALWAYS_INLINE row_id set_of(struct row_writer *writer, const struct ftrace_values *values) {
    if (UNLIKELY(!writer->recent) &&
        !(writer->recent = mem_zalloc(1 << RECENT_BITS, sizeof *writer->recent)))
        return NO_ROW;
    uint64_t words[sizeof *values / sizeof(uint64_t)];
    memcpy(words, values, sizeof words);
    uint64_t hash = 0;
    for (size_t i = 0; i < ARRAY_COUNT(words); i++)
        hash = ((hash ^ hash >> 32) + words[i]) * HASH_GOLDEN;
    struct recent_values *recent = &writer->recent[hash >> (64 - RECENT_BITS)];
    if (!recent->set_end || memcmp(&recent->values, values, sizeof *values) != 0) {
        char packed[FTRACE_MOST_VALUES * VARINT_MAX_SIZE];
        char *end = packed;
        for (size_t i = 0; i < FTRACE_MOST_VALUES; i++)
            end = varint_write(end, zigzag_encode(values->values[i]));
        struct bytes raw = {packed, (size_t)(end - packed)};
        *recent = (struct recent_values){
            *values, arg_store_commit_deferred(&writer->sets, values->decoder, raw) + 1};
    }
    return recent->set_end - 1;
}

static void write_rows(void *context, const void *items, size_t size) {
    struct row_writer *writer = context;
    struct ftrace_row rows[ROWS_AT_ONCE];
    for (const char *at = items, *end = at + size; at < end;) {
        size_t count = 0;
        for (; count < ROWS_AT_ONCE && at < end; count++) {
            rows[count] = *(const struct ftrace_row *)at;
            at += sizeof *rows;
            if (rows[count].has_late_set) {
                rows[count].arg_set = set_of(writer, (const struct ftrace_values *)at);
                at += sizeof(struct ftrace_values);
            }
        }
        ftrace_pack_rows(writer->trace, rows, count);
    }
}

static void init(void *state, struct machine *host) {
    struct row_queue *queue = state;
    struct row_writer *writer = queue->writer = mem_zalloc(1, sizeof *writer);
    queue->rows = (struct backlog){host->importer->pool, write_rows, writer};
    if (writer) {
        writer->trace = host->trace;
        arg_store_init(&writer->sets, &host->trace->strings);
    }
}

static void finish(void *state) {
    struct row_queue *queue = state;
    backlog_catch_up(&queue->rows);
    struct trace *trace = queue->writer->trace;
    ftrace_place_late_sets(trace, trace->args.set_count);
    arg_store_append(&trace->args, &queue->writer->sets);
}

static void destroy(void *state) {
    struct row_queue *queue = state;
    backlog_free(&queue->rows);
    if (queue->writer) {
        arg_store_free(&queue->writer->sets);
        mem_free(queue->writer->recent);
    }
    mem_free(queue->writer);
}

struct backlog *ftrace_rows_of(struct importer *importer) {
    static const struct component component = {sizeof(struct row_queue), init,
                                               .at[PHASE_CLOSE] = finish, .destroy = destroy};
    struct row_queue *queue = load_component(importer, &component);
    return queue && queue->writer ? &queue->rows : NULL;
}
