/* A record is a run of items. Each starts with a tag byte:
 *
 *     an arg_type           key, payload
 *     the same | HAS_FLAT   key, flat key, payload
 *     DEFERRED              decoder, size, that many bytes
 *
 * Numbers are varints, signed ones zigzagged, except that a real is its eight bytes.
 */
#include "store/args.h"

#include "base/hash.h"
#include "base/utf8.h"
#include "base/varint.h"
#include "store/wide_sets.h"

enum {
    TYPE_MASK = 7,
    HAS_FLAT = 8,
    DEFERRED = 16
};
enum {
    LONGEST_ITEM_HEAD = 1 + 3 * VARINT_MAX_SIZE,
    PREFETCHED_BYTES = 192,
    PREFETCHED_SETS = 24
};

/* Small enough to stay in cache: sharing saves memory, and no answer depends on it. */
enum {
    RECENT_BUCKETS = 1 << 12,
    RECENT_WAYS = 4
};

struct recent_set {
    uint32_t hash; /* never 0 when in use */
    row_id set;
};

void args_add(struct args *args, struct arg_key key, enum arg_type type, uint64_t payload) {
    char *at = buffer_room(&args->packed, LONGEST_ITEM_HEAD);
    if (!at)
        return;
    bool has_flat = key.flat && key.flat != key.key;
    *at++ = (char)((int)type | (has_flat ? HAS_FLAT : 0));
    at = varint_write(at, key.key);
    if (has_flat)
        at = varint_write(at, key.flat);
    if (type == ARG_REAL)
        at = copy_past(at, &payload, sizeof payload);
    else
        at = varint_write(at, type == ARG_INT ? zigzag_encode((int64_t)payload) : payload);
    args->packed.size = (size_t)(at - args->packed.data);
}

static ALWAYS_INLINE char *write_deferred(char *at, uint32_t decoder, struct bytes raw) {
    *at++ = DEFERRED;
    at = varint_write(varint_write(at, decoder), raw.size);
    return raw.size ? copy_past(at, raw.data, raw.size) : at;
}

void args_add_deferred(struct args *args, uint32_t decoder, struct bytes raw) {
    char *at = buffer_room(&args->packed, LONGEST_ITEM_HEAD + raw.size);
    if (at)
        args->packed.size = (size_t)(write_deferred(at, decoder, raw) - args->packed.data);
}

static arg_set_reader read_whole_set;

void arg_store_init(struct arg_store *store, const struct string_pool *strings) {
    memset(store, 0, sizeof *store);
    store->strings = strings;
    store->ends.storage = STORAGE_INT;
    store->wide = wide_sets_create(read_whole_set, store);
}

void arg_store_free(struct arg_store *store) {
    VEC_FOR_EACH (&store->decoders, decoder)
        buffer_free(&decoder->state);
    wide_sets_destroy(store->wide);
    VEC_FREE(&store->decoders);
    buffer_free(&store->records);
    column_free(&store->ends);
    mem_free(store->recent);
}

uint32_t arg_store_new_decoder(struct arg_store *store, arg_decode *decode, struct bytes state) {
    struct arg_decoder decoder = {decode};
    buffer_append(&decoder.state, state);
    if (decoder.state.data && VEC_PUSH(&store->decoders, decoder))
        return (uint32_t)store->decoders.count - 1;
    buffer_free(&decoder.state);
    return NO_DECODER;
}

static struct bytes record_of(const struct arg_store *store, row_id set) {
    if (set >= store->set_count)
        return NO_BYTES;
    int64_t start = set ? column_int(&store->ends, set - 1) : 0;
    return (struct bytes){store->records.data + start,
                          (size_t)(column_int(&store->ends, set) - start)};
}

/* Makes a set of the `size` bytes that have been written beyond the records. */
static row_id end_record(struct arg_store *store, size_t size) {
    if (UNLIKELY(store->set_count == NO_ROW - 1)) {
        mem_note_cause("too many arg sets: the limit is 4,294,967,294");
        return NO_ROW;
    }
    column_set_int(&store->ends, store->set_count, (int64_t)(store->records.size + size));
    if (store->ends.filled == store->set_count)
        return NO_ROW;
    store->records.size += size;
    return store->set_count++;
}

row_id arg_store_add_set(struct arg_store *store, struct args *args) {
    struct bytes record = buffer_bytes(&args->packed);
    args_clear(args);
    char *room = buffer_room(&store->records, record.size);
    if (!room)
        return NO_ROW;
    memcpy(room, record.data, record.size);
    return end_record(store, record.size);
}

row_id arg_store_commit_unique(struct arg_store *store, struct args *args) {
    return args_empty(args) ? NO_ROW : arg_store_add_set(store, args);
}

row_id arg_store_commit_deferred(struct arg_store *store, uint32_t decoder, struct bytes raw) {
    char *room = raw.size ? buffer_room(&store->records, LONGEST_ITEM_HEAD + raw.size) : NULL;
    return room ? end_record(store, (size_t)(write_deferred(room, decoder, raw) - room)) : NO_ROW;
}

void arg_store_append(struct arg_store *store, const struct arg_store *more) {
    char *room = more->set_count ? buffer_room(&store->records, more->records.size) : NULL;
    for (row_id set = 0; room && set < more->set_count; set++) {
        struct bytes record = record_of(more, set);
        room = copy_past(room, record.data, record.size);
        if (end_record(store, record.size) == NO_ROW)
            return;
        mem_relieve_at(set);
    }
}

struct bytes arg_store_deferred_bytes(const struct arg_store *store, row_id set) {
    struct bytes record = record_of(store, set);
    if (!record.size || *record.data != DEFERRED)
        return NO_BYTES;
    const char *at = record.data + 1;
    /* Such sets are read in the order stored, but from more runs than the processor follows. */
    __builtin_prefetch(
        at + min_size(PREFETCHED_BYTES, store->records.size - (size_t)(at - store->records.data)));
    column_prefetch(&store->ends, set + PREFETCHED_SETS);
    varint_take(&at);
    size_t size = varint_take(&at);
    return at + size == bytes_end(record) ? (struct bytes){at, size} : NO_BYTES;
}

row_id arg_store_commit(struct arg_store *store, struct args *args) {
    if (args_empty(args))
        return NO_ROW;
    if (!store->recent)
        store->recent = mem_zalloc(RECENT_BUCKETS, RECENT_WAYS * sizeof *store->recent);
    if (!store->recent)
        return arg_store_commit_unique(store, args);

    struct bytes record = buffer_bytes(&args->packed);
    uint64_t hash = hash_bytes(record);
    struct recent_set *bucket = &store->recent[hash % RECENT_BUCKETS * RECENT_WAYS];
    struct recent_set added = {.hash = (uint32_t)(hash >> 32) | 1};
    for (int way = 0; way < RECENT_WAYS; way++) {
        if (bucket[way].hash == added.hash &&
            bytes_equal(record_of(store, bucket[way].set), record)) {
            args_clear(args);
            return bucket[way].set;
        }
    }
    added.set = arg_store_commit_unique(store, args);
    memmove(bucket + 1, bucket, (RECENT_WAYS - 1) * sizeof *bucket);
    bucket[0] = added;
    return added.set;
}

void arg_store_load(const struct arg_store *store, row_id set, struct args *args) {
    buffer_append(&args->packed, record_of(store, set));
}

static struct bytes take_text(const struct arg_store *store, const char **at, string_id *id) {
    string_id stored = (string_id)varint_take(at);
    /* A store of fetched sets has strings of its own beyond the trace's. */
    *id = store->strings->parent && stored > store->strings->inherited ? NULL_STRING : stored;
    return string_pool_get(store->strings, stored);
}

static struct value take_value(const struct arg_store *store, struct arg *arg, const char **at) {
    double real;
    switch (arg->type) {
    case ARG_REAL:
        memcpy(&real, *at, sizeof real);
        *at += sizeof real;
        return value_real(real);
    case ARG_STRING:
    case ARG_JSON:
        return value_text(take_text(store, at, &arg->text_id));
    case ARG_INT:
        return value_int(zigzag_decode(varint_take(at)));
    case ARG_NULL:
        varint_take(at);
        return NULL_VALUE;
    default:
        return value_int((int64_t)varint_take(at));
    }
}

/* What a decoder gives goes to `of_decoded`, and the rest to `visitor`. */
static void visit_record(const struct arg_store *store, struct bytes record,
                         const struct arg_visitor *visitor, const struct arg_visitor *of_decoded) {
    if (!record.size)
        return;
    for (const char *at = record.data; at < record.data + record.size;) {
        int tag = (uint8_t)*at++;
        if (tag == DEFERRED) {
            uint64_t number = varint_take(&at);
            size_t size = varint_take(&at);
            if (number < store->decoders.count) {
                const struct arg_decoder *decoder = &store->decoders.items[number];
                decoder->decode(store->strings, buffer_bytes(&decoder->state),
                                (struct bytes){at, size}, of_decoded);
            }
            at += size;
            continue;
        }
        struct arg arg;
        arg.flat_key_id = arg.text_id = NULL_STRING;
        arg.type = (enum arg_type)(tag & TYPE_MASK);
        arg.key = take_text(store, &at, &arg.key_id);
        arg.flat_key = tag & HAS_FLAT ? take_text(store, &at, &arg.flat_key_id) : NO_BYTES;
        arg.value = take_value(store, &arg, &at);
        if (!visitor->only_key.data || bytes_equal(arg.key, visitor->only_key))
            visitor->visit(visitor->context, &arg);
    }
}

/* The store that holds the set, whose number there *set becomes; or NULL. */
static const struct arg_store *holder_of(const struct arg_store *store, row_id *set) {
    if (*set >= store->set_count)
        return NULL;
    return store->backing ? store->backing->fetch_args(store->backing, set) : store;
}

void arg_store_visit_unmended(const struct arg_store *store, row_id set,
                              const struct arg_visitor *visitor) {
    store = holder_of(store, &set);
    if (store)
        visit_record(store, record_of(store, set), visitor, visitor);
}

struct mender {
    const struct arg_visitor *visitor;
    struct buffer key, flat_key, text;
};

static void mend_arg(void *context, const struct arg *arg) {
    struct mender *mender = context;
    const struct arg_visitor *visitor = mender->visitor;
    struct arg mended = *arg;
    if (!arg->key_id) {
        mended.key = utf8_mend(arg->key, &mender->key);
        mended.flat_key = utf8_mend(arg->flat_key, &mender->flat_key);
    }
    if (arg->value.type == VALUE_TEXT && !arg->text_id)
        mended.value.bytes = utf8_mend(arg->value.bytes, &mender->text);
    if (!visitor->only_key.data || bytes_equal(mended.key, visitor->only_key))
        visitor->visit(visitor->context, &mended);
}

static void visit_mended(const struct arg_store *store, struct bytes record,
                         const struct arg_visitor *visitor) {
    struct mender mender = {visitor};
    /* A decoder would not know a key by its mended form. */
    bool may_be_mended = bytes_find_char(visitor->only_key, UTF8_REPLACEMENT[0]) != NOT_FOUND;
    visit_record(
        store, record, visitor,
        &(struct arg_visitor){mend_arg, &mender, may_be_mended ? NO_BYTES : visitor->only_key});
    if (UNLIKELY(mender.key.data || mender.flat_key.data || mender.text.data)) {
        buffer_free(&mender.key);
        buffer_free(&mender.flat_key);
        buffer_free(&mender.text);
    }
}

static void read_whole_set(const void *store, row_id set, const struct arg_visitor *visitor) {
    store = holder_of(store, &set);
    if (store)
        visit_mended(store, record_of(store, set), visitor);
}

void arg_store_visit(const struct arg_store *store, row_id set, const struct arg_visitor *visitor) {
    if (!visitor->only_key.data || !store->wide || !wide_sets_visit(store->wide, set, visitor))
        read_whole_set(store, set, visitor);
}

void args_visit(const struct arg_store *store, const struct args *args,
                const struct arg_visitor *visitor) {
    visit_mended(store, buffer_bytes(&args->packed), visitor);
}

struct search {
    struct buffer *scratch;
    struct value found;
};

static void keep_value(void *context, const struct arg *arg) {
    struct search *search = context;
    search->found = arg->value;
    if (arg->value.type == VALUE_TEXT) {
        search->scratch->size = 0;
        buffer_append(search->scratch, arg->value.bytes);
        search->found.bytes = buffer_bytes(search->scratch);
    }
}

struct value arg_store_find(const struct arg_store *store, row_id set, struct bytes key,
                            struct buffer *scratch) {
    struct search search = {.scratch = scratch};
    if (key.data)
        arg_store_visit(store, set, &(struct arg_visitor){keep_value, &search, key});
    return search.found;
}
