#include "parsers/perfetto/stacks/callstacks.h"

#include "parsers/trackers/stacks/callsite_tracker.h"
#include "parsers/trackers/stacks/sample_tracker.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/profiles/stacks.pb.h"

enum {
    BATCH_SIZE = 64,
    CACHE_LINE = 64,
    PREFETCHED_LINES = 3, /* of an interned stack */
};

DEFINE_STAT(stackprofile_invalid_callstack_id, STAT_ERROR,
            "Samples that name a stack which is not in the trace.", .advice = LOST_INTERNING);
DEFINE_STAT(stackprofile_empty_callstack, STAT_ERROR, "Stacks without a frame.");

/* Queues a stack, unless any of its frames is missing. */
static stack_number queue_frames(const struct frame_scope *scope, const uint64_t *iids,
                                 size_t depth) {
    row_id *frames = stack_queue_room(scope->machine->importer, depth);
    for (size_t at = 0; frames; at++) {
        at += row_map_get_many(&scope->rows->frames, iids + at, depth - at, frames + at);
        if (at == depth)
            return stack_queue(scope->machine->importer, depth);
        if ((frames[at] = interned_frame(scope, iids[at])) == NO_ROW)
            break;
    }
    return NO_ROW;
}

struct queued_sample {
    row_id row;
    row_id stack; /* its number, and at last its callsite */
};

/* Samples whose stacks have not been looked up yet. In a large profile each step of a lookup waits
 * for memory, so a batch takes each step together, having asked for that memory in the one before.
 * Any other lookup empties the batch first, so rows are numbered as if there were none. */
struct batch {
    struct importer *importer;
    size_t count;
    struct lookup {
        struct frame_scope scope;
        uint64_t iid;
        stack_number number;
        row_id row; /* of the sample; NO_ROW if there is none */
        struct sample sample;
    } lookups[BATCH_SIZE];
    VEC(uint64_t) frame_iids; /* scratch: those of one stack */
    /* Samples that have been looked up. They get their callsites when the load ends. */
    VEC(struct queued_sample) queued;
};

/* Lists the lookups that have no number yet, and returns their number. */
static size_t find_tickets(struct batch *batch, struct lookup **unknown) {
    struct lookup *end = batch->lookups + batch->count;
    for (struct lookup *lookup = batch->lookups; lookup < end; lookup++)
        __builtin_prefetch(row_map_find(&lookup->scope.rows->callstacks, lookup->iid));
    size_t count = 0;
    for (struct lookup *lookup = batch->lookups; lookup < end; lookup++) {
        lookup->number = row_map_get(&lookup->scope.rows->callstacks, lookup->iid);
        unknown[count] = lookup;
        count += lookup->number == NO_ROW;
    }
    return count;
}

static void find_entries(struct lookup *const *lookups, size_t count,
                         const struct interned **entries) {
    for (size_t i = 0; i < count; i++)
        sequence_prefetch(lookups[i]->scope.state, INTERNED_CALLSTACKS, lookups[i]->iid);
    for (size_t i = 0; i < count; i++) {
        entries[i] =
            sequence_interned(lookups[i]->scope.state, INTERNED_CALLSTACKS, lookups[i]->iid);
        for (size_t line = 0; entries[i] && line < PREFETCHED_LINES; line++)
            __builtin_prefetch((const char *)entries[i] + line * CACHE_LINE);
    }
}

static stack_number issue_ticket(struct batch *batch, const struct lookup *lookup,
                                 const struct interned *entry) {
    const struct frame_scope *scope = &lookup->scope;
    if (!entry)
        return count_missing(scope->machine, &stat_stackprofile_invalid_callstack_id);
    if (!VEC_RESERVE(&batch->frame_iids, entry->message.size))
        return NO_ROW;
    uint64_t *iids = batch->frame_iids.items;
    size_t depth = wire_read_numbers(entry->message, CALLSTACK_FRAME_IDS, iids);
    if (!depth)
        return count_missing(scope->machine, &stat_stackprofile_empty_callstack);
    return row_map_remember(&scope->rows->callstacks, lookup->iid,
                            queue_frames(scope, iids, depth));
}

static void look_up(struct batch *batch) {
    struct lookup *unknown[BATCH_SIZE];
    const struct interned *entries[BATCH_SIZE];
    size_t unknown_count = find_tickets(batch, unknown);
    find_entries(unknown, unknown_count, entries);
    for (size_t i = 0; i < unknown_count; i++)
        unknown[i]->number = issue_ticket(batch, unknown[i], entries[i]);
    for (size_t i = 0; i < batch->count; i++) {
        const struct lookup *lookup = &batch->lookups[i];
        if (lookup->row == NO_ROW || lookup->number == NO_ROW)
            continue;
        sample_expect_callsite(lookup->scope.machine, lookup->row, &lookup->sample);
        VEC_PUSH(&batch->queued, (struct queued_sample){lookup->row, lookup->number});
    }
    batch->count = 0;
}

static void init_batch(void *state, struct machine *machine) {
    ((struct batch *)state)->importer = machine->importer;
}

static void settle(void *state) {
    struct batch *batch = state;
    look_up(batch);
    const row_id *callsites = stack_queued_callsites(batch->importer);
    if (!callsites)
        return;
    /* Two loops, so that the first is short enough for its cache misses to overlap. */
    VEC_FOR_EACH (&batch->queued, sample)
        sample->stack = callsites[sample->stack];
    struct column *column = &_sample_table(batch->importer->trace)->callsite_id;
    VEC_FOR_EACH (&batch->queued, sample)
        column_set_row(column, sample->row, sample->stack);
}

static void destroy_batch(void *state) {
    struct batch *batch = state;
    VEC_FREE(&batch->frame_iids);
    VEC_FREE(&batch->queued);
}

static struct batch *batch_of(struct machine *machine) {
    static const struct component component = {sizeof(struct batch), .init = init_batch,
                                               .at[PHASE_LAST_EVENTS] = settle,
                                               .destroy = destroy_batch};
    return load_component(machine->importer, &component);
}

static void do_earlier_lookups(struct machine *machine) {
    struct batch *batch = batch_of(machine);
    if (batch)
        look_up(batch);
}

/* NULL if memory runs out. */
static ALWAYS_INLINE struct lookup *add_lookup(struct batch *batch, struct frame_scope scope,
                                               uint64_t iid) {
    if (!batch || !scope.rows)
        return NULL;
    if (batch->count == BATCH_SIZE)
        look_up(batch);
    struct lookup *lookup = &batch->lookups[batch->count++];
    lookup->scope = scope;
    lookup->iid = iid;
    lookup->row = NO_ROW;
    return lookup;
}

void callstack_add_sample(struct machine *machine, struct sequence_state *state,
                          const struct sample *sample, uint64_t iid) {
    struct lookup *lookup =
        add_lookup(batch_of(machine), frame_scope_of(machine, state, sample->upid), iid);
    if (!lookup)
        return;
    lookup->sample = *sample;
    lookup->row = sample_add(machine, sample);
}

row_id callstack_of_iid(struct machine *machine, struct sequence_state *state, row_id upid,
                        uint64_t iid) {
    struct batch *batch = batch_of(machine);
    const struct lookup *lookup = add_lookup(batch, frame_scope_of(machine, state, upid), iid);
    if (!lookup)
        return NO_ROW;
    look_up(batch);
    const row_id *callsites = stack_queued_callsites(machine->importer);
    return callsites && lookup->number != NO_ROW ? callsites[lookup->number] : NO_ROW;
}

row_id callstack_mapping_of_iid(struct machine *machine, struct sequence_state *state, row_id upid,
                                uint64_t iid) {
    do_earlier_lookups(machine);
    struct frame_scope scope = frame_scope_of(machine, state, upid);
    return scope.rows ? interned_mapping(&scope, iid) : NO_ROW;
}

row_id callstack_inline(struct machine *machine, struct bytes message) {
    do_earlier_lookups(machine);
    struct importer *importer = machine->importer;
    row_id mapping = stack_intern_named_mapping(importer, NO_BYTES);
    row_id callsite = NO_ROW;
    WIRE_FOR_EACH (frame, message) {
        if (frame.number != INLINE_STACK_FRAMES)
            continue;
        struct wire_field fields[INLINE_FRAME_FIELD_LIMIT];
        wire_index(frame.bytes, fields, INLINE_FRAME_FIELD_LIMIT);
        struct stack_symbol symbol = {
            trace_intern(machine->trace, fields[INLINE_FRAME_FUNCTION_NAME].bytes),
            trace_intern(machine->trace, fields[INLINE_FRAME_SOURCE_FILE].bytes),
            wire_optional(fields[INLINE_FRAME_LINE_NUMBER]),
        };
        callsite =
            stack_callsite(importer, callsite, stack_source_frame(importer, mapping, &symbol));
    }
    return callsite;
}
