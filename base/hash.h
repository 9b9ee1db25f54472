/* 64-bit hashes. A trace can be written to make two of them equal, so none may stand for its key:
 * see key_map.h. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include "base/bytes.h"

/* 2^64 over the golden ratio. A product with it has well-mixed top bits. */
#define HASH_GOLDEN 0x9e3779b97f4a7c15U

/* The same in every process, for a value that users see or store. */
uint64_t hash_bytes(struct bytes bytes);

/* Different in each process, so that no trace can crowd one slot of a hash table. */
uint64_t hash_for_table(struct bytes bytes);
uint64_t hash_seed(void);

/* A bijection that spreads every bit of `value` over the result. */
static inline uint64_t hash_int(uint64_t value) {
    value = (value ^ value >> 32) * 0xd6e8feb86659fd93U;
    value = (value ^ value >> 32) * 0xd6e8feb86659fd93U;
    return value ^ value >> 32;
}

/* The hash of `first` followed by `second`. Nest calls for longer keys. */
static inline uint64_t hash_pair(uint64_t first, uint64_t second) {
    return hash_int(hash_int(first + HASH_GOLDEN) ^ second);
}

#endif
