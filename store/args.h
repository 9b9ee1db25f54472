/* Arg sets: the key-value pairs of a slice, track or event.
 *
 * A set is stored as one packed record, not as rows. Part or all of it may be deferred: the
 * record then keeps the event's own bytes and names a decoder, which runs only if SQL asks for
 * the args. Records concatenate, and where a key repeats the last value counts.
 *
 *     struct args args = {0};
 *     args_add_int(&args, trace_intern_text(trace, "prio"), 120);
 *     column_set_row(&table->arg_set_id, row, arg_store_commit(&trace->args, &args));
 *     args_free(&args);
 */
#ifndef STORE_ARGS_H
#define STORE_ARGS_H

#include "base/buffer.h"
#include "store/arg.h"
#include "store/column.h"

/* A key, such as "a[0].b", and its flat form, "a.b". `flat` is NULL_STRING if they are the same. */
struct arg_key {
    string_id key;
    string_id flat;
};

/* A set being built. A zeroed one is empty. */
struct args {
    struct buffer packed;
};

/* `payload` is the integer, the string_id (ARG_STRING, ARG_JSON), or arg_real_payload(). */
void args_add(struct args *args, struct arg_key key, enum arg_type type, uint64_t payload);

static inline uint64_t arg_real_payload(double real) {
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

static inline void args_add_int(struct args *args, string_id key, int64_t value) {
    args_add(args, (struct arg_key){.key = key}, ARG_INT, (uint64_t)value);
}
static inline void args_add_uint(struct args *args, string_id key, uint64_t value) {
    args_add(args, (struct arg_key){.key = key}, ARG_UINT, value);
}
static inline void args_add_bool(struct args *args, string_id key, bool value) {
    args_add(args, (struct arg_key){.key = key}, ARG_BOOL, value);
}
static inline void args_add_real(struct args *args, string_id key, double value) {
    args_add(args, (struct arg_key){.key = key}, ARG_REAL, arg_real_payload(value));
}
static inline void args_add_string(struct args *args, string_id key, string_id value) {
    args_add(args, (struct arg_key){.key = key}, ARG_STRING, value);
}

/* Copies `raw`, for the decoder that arg_store_new_decoder numbered. */
void args_add_deferred(struct args *args, uint32_t decoder, struct bytes raw);

static inline void args_append(struct args *args, const struct args *more) {
    buffer_append(&args->packed, buffer_bytes(&more->packed));
}
static inline bool args_empty(const struct args *args) {
    return !args->packed.size;
}
static inline void args_clear(struct args *args) {
    args->packed.size = 0;
}
static inline void args_free(struct args *args) {
    buffer_free(&args->packed);
}

/* Visits the args in `raw`. It runs after the load, on any thread. `state` is what the decoder was
 * made with, aligned for any type, and `strings` is the trace's pool. The text need not be UTF-8.
 * A snapshot holds the args themselves, so the layouts of `state` and `raw` are free to change. */
typedef void arg_decode(const struct string_pool *strings, struct bytes state, struct bytes raw,
                        const struct arg_visitor *visitor);

#define NO_DECODER UINT32_MAX

struct arg_decoder {
    arg_decode *decode;
    struct buffer state;
};

struct arg_store {
    const struct string_pool *strings;
    struct buffer records;
    struct column ends; /* where each set's record ends */
    row_id set_count;
    VEC(struct arg_decoder) decoders;
    struct backing *backing;   /* holds the sets instead, in stores of their own; or NULL */
    struct recent_set *recent; /* lets equal sets share an id */
    struct wide_sets *wide;    /* indexes by key; NULL if there was no memory for them */
};

void arg_store_init(struct arg_store *store, const struct string_pool *strings);
void arg_store_free(struct arg_store *store);

/* Copies `state`, which holds string ids and offsets but no pointers. Returns the id to pass to
 * args_add_deferred, or NO_DECODER if memory runs out. */
uint32_t arg_store_new_decoder(struct arg_store *store, arg_decode *decode, struct bytes state);

/* A decoder's state, which the load may go on changing; NULL for NO_DECODER. The pointer lasts
 * until the next decoder is made. */
static inline struct buffer *arg_store_decoder_state(struct arg_store *store, uint32_t decoder) {
    return decoder < store->decoders.count ? &store->decoders.items[decoder].state : NULL;
}

/* Stores the set and empties `args` for reuse. Returns its id, or NO_ROW if it is empty. A set
 * equal to a recent one gets that one's id. */
row_id arg_store_commit(struct arg_store *store, struct args *args);

/* The same without looking for an equal set, which is faster where there rarely is one. */
row_id arg_store_commit_unique(struct arg_store *store, struct args *args);

/* The same, but an empty set gets an id too. */
row_id arg_store_add_set(struct arg_store *store, struct args *args);

/* Stores a set that is one deferred part and no more; NO_ROW if `raw` is empty. `records` then
 * ends in a copy of `raw`. */
row_id arg_store_commit_deferred(struct arg_store *store, uint32_t decoder, struct bytes raw);

/* Copies every set of `more`, whose decoders are this store's, under the next ids. */
void arg_store_append(struct arg_store *store, const struct arg_store *more);

/* While loading, the bytes of such a set. They last until the next set is stored. */
struct bytes arg_store_deferred_bytes(const struct arg_store *store, row_id set);

/* Adds a stored set's args to one being built. NO_ROW adds nothing. */
void arg_store_load(const struct arg_store *store, row_id set, struct args *args);

/* Both visit in the order added, repeated keys too. The text that they give is UTF-8. */
void arg_store_visit(const struct arg_store *store, row_id set, const struct arg_visitor *visitor);
void args_visit(const struct arg_store *store, const struct args *args,
                const struct arg_visitor *visitor);

/* The same as arg_store_visit but for mending text: for a visitor that interns it anyway. */
void arg_store_visit_unmended(const struct arg_store *store, row_id set,
                              const struct arg_visitor *visitor);

/* The value of one key, or NULL. Text is copied to `scratch`, and lasts as long as that does. */
struct value arg_store_find(const struct arg_store *store, row_id set, struct bytes key,
                            struct buffer *scratch);

#endif
