/* Callsites are found by a hash of their whole path from the root. A stack's hashes can all be
 * computed before any is looked up, so the search starts at the leaf and stops at the first known
 * caller: a cache miss for each new callsite, where a walk from the root has one for each frame.
 * The root's hash differs in each process, so no trace can be written to make two paths equal. */
#include "parsers/trackers/stacks/callsite_index.h"

#include "base/hash.h"

enum {
    FIRST_SLOT_BITS = 8,
    SLOT_SIZE_BITS = 32,
    PREFETCHED_FRAMES = 6, /* from the leaf: a known caller is seldom further */
    PREFETCHED_ROWS = 16,  /* while the slots are rebuilt */
    STACKS_AT_ONCE = 16,   /* their waits for memory overlap */
};

/* Each frame waits for the one before, so this is half of hash_int. The next does the rest. */
static uint64_t extend_path(uint64_t path, row_id frame) {
    return ((path ^ path >> 32) + frame + 1) * HASH_GOLDEN;
}

/* A slot holds a callsite plus one in its low `slot_bits` bits, or 0 if it is unused. The rest is a
 * tag: the bits of the path's hash that follow those which choose its home. */
static size_t home_of(const struct callsite_index *index, uint64_t path) {
    return path >> (64 - index->slot_bits);
}

static uint32_t tag_of(const struct callsite_index *index, uint64_t path) {
    return (uint32_t)(path >> SLOT_SIZE_BITS << index->slot_bits);
}

static uint32_t low_bits(const struct callsite_index *index, size_t number) {
    return (uint32_t)(number & (((size_t)1 << index->slot_bits) - 1));
}

/* NO_ROW if the slot is unused. */
static row_id callsite_in(const struct callsite_index *index, size_t at) {
    return low_bits(index, index->slots[at]) - 1;
}

/* The first slot from `at` that is unused or has the path's tag. */
static size_t slot_with_tag(const struct callsite_index *index, size_t at, uint64_t path) {
    uint32_t tag = tag_of(index, path);
    while (index->slots[at] && index->slots[at] - low_bits(index, index->slots[at]) != tag)
        at = low_bits(index, at + 1);
    return at;
}

/* The slot that has the path, or else the unused one where it belongs. */
static ALWAYS_INLINE size_t slot_of(const struct callsite_index *index, uint64_t path) {
    for (size_t at = home_of(index, path);; at = low_bits(index, at + 1)) {
        at = slot_with_tag(index, at, path);
        if (!index->slots[at] || index->paths.items[callsite_in(index, at)] == path)
            return at;
    }
}

static bool rebuild_slots(struct callsite_index *index, unsigned bits) {
    mem_free(index->slots);
    index->slots = NULL;
    if (bits > SLOT_SIZE_BITS)
        mem_note_cause("too many callsites: the limit is 2 billion");
    else
        index->slots = mem_zalloc((size_t)1 << bits, sizeof *index->slots);
    if (!index->slots)
        return false;
    index->slot_bits = bits;
    const uint64_t *paths = index->paths.items;
    for (size_t row = 0; row < index->paths.count; row++) {
        if (row + PREFETCHED_ROWS < index->paths.count)
            __builtin_prefetch(&index->slots[home_of(index, paths[row + PREFETCHED_ROWS])]);
        index->slots[slot_of(index, paths[row])] = tag_of(index, paths[row]) | (row_id)(row + 1);
    }
    return true;
}

/* Room for `more` callsites, with the slots at most half full: most searches are for new ones. */
static bool reserve(struct callsite_index *index, size_t more) {
    size_t wanted = index->paths.count + more;
    unsigned bits = index->slots ? index->slot_bits : FIRST_SLOT_BITS;
    while (wanted > ((size_t)1 << bits) / 2)
        bits++;
    return ((index->slots && bits == index->slot_bits) || rebuild_slots(index, bits)) &&
           VEC_RESERVE(&index->paths, wanted);
}

struct call {
    row_id parent, frame;
    int64_t depth;
    uint64_t path;
};

/* Room must have been reserved. */
static ALWAYS_INLINE row_id find_or_add(struct callsite_index *index, struct call call) {
    size_t at = slot_of(index, call.path);
    if (index->slots[at])
        return callsite_in(index, at);
    struct stack_profile_callsite_table *table = index->table;
    row_id row = table_add_row(&table->base);
    column_set_int(&table->depth, row, call.depth);
    column_set_row(&table->parent_id, row, call.parent);
    column_set_row(&table->frame_id, row, call.frame);
    index->paths.items[index->paths.count++] = call.path;
    index->slots[at] = tag_of(index, call.path) | (row + 1);
    return row;
}

row_id callsite_index_call(struct callsite_index *index, row_id parent, row_id frame) {
    if (!reserve(index, 1))
        return NO_ROW;
    uint64_t path = extend_path(parent == NO_ROW ? hash_seed() : index->paths.items[parent], frame);
    int64_t depth = max_int(column_int(&index->table->depth, parent), -1) + 1;
    return find_or_add(index, (struct call){parent, frame, depth, path});
}

struct stack {
    const row_id *frames;
    uint64_t *prefixes; /* the hash of the path to each frame */
    size_t depth;
    size_t known; /* how many of its frames seem to have callsites */
};

/* Hashes each prefix of the stack, and asks for the slots of the longest. */
static void hash_prefixes(const struct callsite_index *index, struct stack stack) {
    uint64_t path = hash_seed();
    for (size_t i = 0; i < stack.depth; i++)
        stack.prefixes[i] = path = extend_path(path, stack.frames[i]);
    for (size_t i = stack.depth; i > 0 && i + PREFETCHED_FRAMES > stack.depth; i--)
        __builtin_prefetch(&index->slots[home_of(index, stack.prefixes[i - 1])]);
}

/* Goes by tags alone, and asks for the hash that will confirm the guess. */
static size_t guess_known(const struct callsite_index *index, struct stack stack) {
    for (size_t known = stack.depth; known; known--) {
        uint64_t path = stack.prefixes[known - 1];
        size_t at = slot_with_tag(index, home_of(index, path), path);
        if (index->slots[at]) {
            __builtin_prefetch(&index->paths.items[callsite_in(index, at)]);
            return known;
        }
    }
    return 0;
}

/* The guess may be too long, if tags collided, or too short, if a stack has been added since. */
static row_id complete(struct callsite_index *index, struct stack stack) {
    row_id callsite = NO_ROW;
    size_t known = stack.known;
    while (known &&
           (callsite = callsite_in(index, slot_of(index, stack.prefixes[known - 1]))) == NO_ROW)
        known--;
    for (size_t i = known; i < stack.depth; i++)
        callsite = find_or_add(
            index, (struct call){callsite, stack.frames[i], (int64_t)i, stack.prefixes[i]});
    return callsite;
}

/* Returns the frames that follow theirs. */
static const row_id *find_some(struct callsite_index *index, const row_id *frames,
                               const size_t *depths, size_t count, row_id *callsites) {
    size_t frame_count = 0;
    for (size_t i = 0; i < count; i++) {
        frame_count += depths[i];
        callsites[i] = NO_ROW;
    }
    if (!frame_count || !reserve(index, frame_count) || !VEC_RESERVE(&index->prefixes, frame_count))
        return frames + frame_count;
    struct stack stacks[STACKS_AT_ONCE];
    for (size_t i = 0, first = 0; i < count; first += depths[i++]) {
        stacks[i] = (struct stack){frames + first, index->prefixes.items + first, depths[i]};
        hash_prefixes(index, stacks[i]);
    }
    for (size_t i = 0; i < count; i++)
        stacks[i].known = guess_known(index, stacks[i]);
    for (size_t i = 0; i < count; i++)
        callsites[i] = complete(index, stacks[i]);
    return frames + frame_count;
}

void callsite_index_stacks(struct callsite_index *index, const row_id *frames, const size_t *depths,
                           size_t count, row_id *callsites) {
    for (size_t i = 0; i < count; i += STACKS_AT_ONCE)
        frames = find_some(index, frames, depths + i, min_size(count - i, STACKS_AT_ONCE),
                           callsites + i);
}

void callsite_index_free(struct callsite_index *index) {
    VEC_FREE(&index->paths);
    VEC_FREE(&index->prefixes);
    mem_free(index->slots);
}
