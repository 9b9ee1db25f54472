#include "base/hash.h"

#include <stdatomic.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/os.h"

uint64_t hash_bytes(struct bytes bytes) {
    return XXH3_64bits(bytes.data ? bytes.data : "", bytes.size);
}

uint64_t hash_seed(void) {
    static _Atomic uint64_t known;
    uint64_t seed = atomic_load_explicit(&known, memory_order_relaxed);
    if (UNLIKELY(!seed))
        known = seed = hash_int(os_random_seed()) | 1;
    return seed;
}

uint64_t hash_for_table(struct bytes bytes) {
    return XXH3_64bits_withSeed(bytes.data ? bytes.data : "", bytes.size, hash_seed());
}
