/* Callsites are found by a hash of their whole path from the root. A stack's hashes can all be
 * computed before any is looked up, so the search starts at the leaf and stops at the first known
 * caller: a cache miss for each new callsite, where a walk from the root has one for each frame. */
#include "parsers/common/stack_tracker.h"

#include "store/hash.h"

enum {
    BREAKPAD_ID_SIZE = 33, /* such a build id is hex already */
    FIRST_SLOT_BITS = 8,
    TAG_BITS = 32,
    PREFETCHED_FRAMES = 6, /* from the leaf: a known caller is seldom further */
};

struct callsite_slot {
    uint32_t tag;  /* the top of the path's hash */
    uint32_t next; /* the callsite plus one; 0 if unused */
};

struct stack_tracker {
    struct map mappings; /* these two go from a hash of the row's values to the row */
    struct map frames;
    VEC(uint64_t) paths;    /* each callsite's hash */
    VEC(uint64_t) prefixes; /* scratch: the hashes along one stack */
    struct callsite_slot *slots;
    unsigned slot_bits;
};

static void destroy(void *state) {
    struct stack_tracker *tracker = state;
    map_free(&tracker->mappings);
    map_free(&tracker->frames);
    VEC_FREE(&tracker->paths);
    VEC_FREE(&tracker->prefixes);
    mem_free(tracker->slots);
}

static struct stack_tracker *tracker_of(struct importer *importer) {
    static const struct component component = {sizeof(struct stack_tracker), .destroy = destroy};
    return machine_component(importer->host, &component);
}

static string_id or_empty(struct importer *importer, string_id text) {
    return text ? text : trace_intern_text(importer->trace, "");
}

string_id stack_build_id(struct trace *trace, struct bytes raw) {
    if (raw.size == BREAKPAD_ID_SIZE)
        return trace_intern(trace, raw);
    struct buffer hex = {0};
    for (size_t i = 0; i < raw.size; i++)
        buffer_printf(&hex, "%02x", (uint8_t)raw.data[i]);
    string_id id = trace_intern(trace, buffer_bytes(&hex));
    buffer_free(&hex);
    return id;
}

row_id stack_add_mapping(struct importer *importer, const struct stack_mapping *mapping) {
    struct stack_profile_mapping_table *table = stack_profile_mapping_table(importer->trace);
    row_id row = table_add_row(&table->base);
    column_set_string(&table->name, row, or_empty(importer, mapping->name));
    column_set_string(&table->build_id, row, or_empty(importer, mapping->build_id));
    column_set_int(&table->start, row, (int64_t)mapping->start);
    column_set_int(&table->end, row, (int64_t)mapping->end);
    column_set_int(&table->exact_offset, row, (int64_t)mapping->exact_offset);
    column_set_int(&table->start_offset, row, (int64_t)mapping->start_offset);
    column_set_int(&table->load_bias, row, (int64_t)mapping->load_bias);
    return row;
}

row_id stack_intern_mapping(struct importer *importer, const struct stack_mapping *mapping) {
    struct stack_tracker *tracker = tracker_of(importer);
    struct stack_mapping key = *mapping;
    key.name = or_empty(importer, key.name);
    key.build_id = or_empty(importer, key.build_id);
    uint64_t hash = hash_bytes((struct bytes){(const char *)&key, sizeof key});
    bool added = false;
    struct map_entry *entry = tracker ? map_insert(&tracker->mappings, hash, &added) : NULL;
    if (!entry)
        return NO_ROW;
    if (added)
        entry->number = stack_add_mapping(importer, &key);
    return (row_id)entry->number;
}

row_id stack_add_named_mapping(struct importer *importer, string_id name) {
    return stack_add_mapping(importer, &(struct stack_mapping){.name = name, .end = UINT64_MAX});
}

row_id stack_intern_named_mapping(struct importer *importer, struct bytes name) {
    struct stack_mapping mapping = {.name = trace_intern(importer->trace, name), .end = UINT64_MAX};
    return stack_intern_mapping(importer, &mapping);
}

row_id stack_add_symbol(struct importer *importer, row_id set, const struct stack_symbol *symbol) {
    struct stack_profile_symbol_table *table = stack_profile_symbol_table(importer->trace);
    row_id row = table_add_row(&table->base);
    if (set == NO_ROW)
        set = row;
    column_set_row(&table->symbol_set_id, row, set);
    column_set_string(&table->name, row, symbol->name);
    column_set_string(&table->source_file, row, symbol->source_file);
    column_set_int(&table->line_number, row, symbol->line);
    return set;
}

void stack_mark_inlined(struct importer *importer, row_id set) {
    struct stack_profile_symbol_table *table = stack_profile_symbol_table(importer->trace);
    for (row_id row = set; row < table->base.row_count; row++)
        column_set_int(&table->inlined, row, row + 1 < table->base.row_count);
}

row_id stack_add_frame(struct importer *importer, row_id mapping, uint64_t rel_pc, string_id name,
                       row_id symbol_set) {
    if (mapping == NO_ROW)
        return NO_ROW;
    struct stack_profile_frame_table *table = stack_profile_frame_table(importer->trace);
    row_id row = table_add_row(&table->base);
    column_set_string(&table->name, row, name);
    column_set_row(&table->mapping, row, mapping);
    column_set_int(&table->rel_pc, row, (int64_t)rel_pc);
    column_set_row(&table->symbol_set_id, row, symbol_set);
    return row;
}

/* `symbol` is NULL for a frame at an address. */
static row_id intern_frame(struct importer *importer, row_id mapping, uint64_t rel_pc,
                           string_id name, const struct stack_symbol *symbol) {
    struct stack_tracker *tracker = tracker_of(importer);
    if (!tracker || mapping == NO_ROW)
        return NO_ROW;
    uint64_t place = symbol ? hash_pair(symbol->source_file, (uint64_t)symbol->line) : rel_pc;
    bool added = false;
    struct map_entry *entry =
        map_insert(&tracker->frames, hash_pair((uint64_t)mapping << 32 | name, place), &added);
    if (!entry)
        return NO_ROW;
    if (added)
        entry->number =
            stack_add_frame(importer, mapping, rel_pc, name,
                            symbol ? stack_add_symbol(importer, NO_ROW, symbol) : NO_ROW);
    return (row_id)entry->number;
}

row_id stack_frame(struct importer *importer, row_id mapping, uint64_t rel_pc, string_id name) {
    return intern_frame(importer, mapping, rel_pc, name, NULL);
}

row_id stack_source_frame(struct importer *importer, row_id mapping,
                          const struct stack_symbol *symbol) {
    return intern_frame(importer, mapping, 0, symbol->name, symbol);
}

row_id stack_named_frame(struct importer *importer, row_id mapping, struct bytes name) {
    struct stack_symbol symbol = {trace_intern(importer->trace, name), NULL_STRING, NULL_INT};
    return stack_source_frame(importer, mapping, &symbol);
}

static uint64_t extend_path(uint64_t path, row_id frame) {
    return hash_int(path + frame + 1);
}

static uint32_t tag_of(uint64_t path) {
    return (uint32_t)(path >> TAG_BITS);
}

static size_t home_of(const struct stack_tracker *tracker, uint32_t tag) {
    return tag >> (TAG_BITS - tracker->slot_bits);
}

static size_t slot_after(const struct stack_tracker *tracker, size_t slot) {
    return (slot + 1) & (((size_t)1 << tracker->slot_bits) - 1);
}

/* The first slot from `at` that is unused or has that tag. */
static size_t slot_with_tag(const struct stack_tracker *tracker, size_t at, uint32_t tag) {
    while (tracker->slots[at].next && tracker->slots[at].tag != tag)
        at = slot_after(tracker, at);
    return at;
}

static row_id find_callsite(const struct stack_tracker *tracker, uint64_t path) {
    if (!tracker->slots)
        return NO_ROW;
    uint32_t tag = tag_of(path);
    for (size_t at = home_of(tracker, tag);; at = slot_after(tracker, at)) {
        at = slot_with_tag(tracker, at, tag);
        row_id next = tracker->slots[at].next;
        if (!next || tracker->paths.items[next - 1] == path)
            return next - 1;
    }
}

static void place_slot(struct stack_tracker *tracker, struct callsite_slot slot) {
    size_t at = home_of(tracker, slot.tag);
    while (tracker->slots[at].next)
        at = slot_after(tracker, at);
    tracker->slots[at] = slot;
}

/* Keeps the slots at most three quarters full. */
static bool reserve_slot(struct stack_tracker *tracker) {
    struct callsite_slot *old = tracker->slots;
    size_t old_count = old ? (size_t)1 << tracker->slot_bits : 0;
    if (tracker->paths.count < old_count / 4 * 3)
        return true;
    unsigned bits = old ? tracker->slot_bits + 1 : FIRST_SLOT_BITS;
    if (bits > TAG_BITS) {
        mem_note_failure();
        return false;
    }
    struct callsite_slot *slots = mem_zalloc((size_t)1 << bits, sizeof *slots);
    if (!slots)
        return false;
    tracker->slots = slots;
    tracker->slot_bits = bits;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].next)
            place_slot(tracker, old[i]);
    mem_free(old);
    return true;
}

static row_id add_callsite(struct importer *importer, struct stack_tracker *tracker, row_id parent,
                           row_id frame, int64_t depth, uint64_t path) {
    if (!reserve_slot(tracker) || !VEC_PUSH(&tracker->paths, path))
        return NO_ROW;
    struct stack_profile_callsite_table *table = stack_profile_callsite_table(importer->trace);
    row_id row = table_add_row(&table->base);
    column_set_int(&table->depth, row, depth);
    column_set_row(&table->parent_id, row, parent);
    column_set_row(&table->frame_id, row, frame);
    place_slot(tracker, (struct callsite_slot){tag_of(path), row + 1});
    return row;
}

row_id stack_callsite(struct importer *importer, row_id parent, row_id frame) {
    struct stack_tracker *tracker = tracker_of(importer);
    if (!tracker || frame == NO_ROW)
        return NO_ROW;
    uint64_t path = extend_path(parent == NO_ROW ? 0 : tracker->paths.items[parent], frame);
    row_id known = find_callsite(tracker, path);
    if (known != NO_ROW)
        return known;
    int64_t above = column_int(&stack_profile_callsite_table(importer->trace)->depth, parent);
    return add_callsite(importer, tracker, parent, frame, max_int(above, -1) + 1, path);
}

/* Hashes each prefix of the stack, and asks for the slots of the longest. */
static void hash_prefixes(const struct stack_tracker *tracker, const row_id *frames, size_t count,
                          uint64_t *prefixes) {
    uint64_t path = 0;
    for (size_t i = 0; i < count; i++)
        prefixes[i] = path = extend_path(path, frames[i]);
    for (size_t i = count; tracker->slots && i > 0 && i + PREFETCHED_FRAMES > count; i--)
        __builtin_prefetch(&tracker->slots[home_of(tracker, tag_of(prefixes[i - 1]))]);
}

/* Asks for the hash that will confirm the stack's innermost known callsite. */
static void prefetch_known_path(const struct stack_tracker *tracker, const uint64_t *prefixes,
                                size_t count) {
    for (size_t i = count; tracker->slots && i > 0 && i + PREFETCHED_FRAMES > count; i--) {
        size_t at = slot_with_tag(tracker, home_of(tracker, tag_of(prefixes[i - 1])),
                                  tag_of(prefixes[i - 1]));
        if (tracker->slots[at].next) {
            __builtin_prefetch(&tracker->paths.items[tracker->slots[at].next - 1]);
            return;
        }
    }
}

static row_id find_or_add(struct importer *importer, struct stack_tracker *tracker,
                          const row_id *frames, const uint64_t *prefixes, size_t count) {
    row_id callsite = NO_ROW;
    size_t known = count;
    while (known && (callsite = find_callsite(tracker, prefixes[known - 1])) == NO_ROW)
        known--;
    for (size_t i = known; i < count; i++) {
        callsite = add_callsite(importer, tracker, callsite, frames[i], (int64_t)i, prefixes[i]);
        if (callsite == NO_ROW)
            break;
    }
    return callsite;
}

void stack_callsites_of(struct importer *importer, const row_id *frames, size_t frame_count,
                        struct stack_query *stacks, size_t count) {
    struct stack_tracker *tracker = tracker_of(importer);
    if (!tracker || !frame_count || !VEC_RESERVE(&tracker->prefixes, frame_count))
        return;
    uint64_t *prefixes = tracker->prefixes.items;
    struct stack_query *end = stacks + count;
    for (struct stack_query *stack = stacks; stack < end; stack++)
        hash_prefixes(tracker, frames + stack->first, stack->depth, prefixes + stack->first);
    for (struct stack_query *stack = stacks; count > 1 && stack < end; stack++)
        prefetch_known_path(tracker, prefixes + stack->first, stack->depth);
    for (struct stack_query *stack = stacks; stack < end; stack++)
        if (stack->depth)
            stack->callsite = find_or_add(importer, tracker, frames + stack->first,
                                          prefixes + stack->first, stack->depth);
}

row_id stack_callsite_of(struct importer *importer, const row_id *frames, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (frames[i] == NO_ROW)
            return NO_ROW;
    struct stack_query stack = {0, count, NO_ROW};
    stack_callsites_of(importer, frames, count, &stack, 1);
    return stack.callsite;
}

row_id stack_callsite_of_reversed(struct importer *importer, row_id *frames, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        row_id inner = frames[i];
        frames[i] = frames[count - 1 - i];
        frames[count - 1 - i] = inner;
    }
    return stack_callsite_of(importer, frames, count);
}
