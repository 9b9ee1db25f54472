/* A sample's call stack. The kernel walks its own frames, and the user's too if they keep frame
 * pointers. Otherwise those come from a copy of the stack (--call-graph dwarf), or from the
 * processor's record of calls (lbr). */
#include "parsers/perf/recording.h"
#include "parsers/symbols/unwind.h"
#include "parsers/trackers/stacks/callsite_tracker.h"
#include "parsers/trackers/stacks/sample_tracker.h"

DEFINE_STAT(perf_stacks_too_deep, STAT_DATA_LOSS,
            "Samples whose outermost callers are missing, as perf copied too little of the stack.",
            .advice = "Copy more, with --call-graph dwarf,65528.");
DEFINE_STAT(
    perf_stacks_not_unwound, STAT_DATA_LOSS,
    "Samples whose callers are missing from some frame on, as its binary was not found or "
    "has no call frame information there.",
    .advice = "See symbol_files for the binaries. Set symbol_path, then load the file again.");

enum {
    /* A chain has these among its addresses, to say whose code follows. */
    LOWEST_MARK = -4095,
    MARK_KERNEL = -128,
    MARK_USER = -512,
    MARK_USER_DEFERRED = -640, /* then a cookie, which a later record with the rest has too */
    MAX_UNWOUND_FRAMES = 4096,
    PERF_REGISTERS = 33,
    PC = -1,
    OTHER = -2,
};

struct architecture {
    struct unwind_machine machine;
    char name[sizeof "aarch64"]; /* as uname gives it */
    bool is_32_bit;
    int8_t numbers[PERF_REGISTERS]; /* DWARF's for each of perf's registers */
    uint8_t count;
    int8_t pc_number; /* if rules may read it, as those of stubs do; else OTHER */
};

static const struct architecture architectures[] = {
    {.name = "x86_64",
     .machine = {.word_size = 8, 17, .stack_pointer = 7, .frame_pointer = 6, UINT64_MAX},
     .numbers = {0,     3,     2,     1,     4, 5, 6,  7,  PC, OTHER, OTHER, OTHER,
                 OTHER, OTHER, OTHER, OTHER, 8, 9, 10, 11, 12, 13,    14,    15},
     .count = 24,
     .pc_number = 16},
    {.name = "x86_64",
     .is_32_bit = true,
     .machine = {.word_size = 4, 9, .stack_pointer = 4, .frame_pointer = 5, UINT32_MAX},
     .numbers = {0, 3, 1, 2, 6, 7, 5, 4, PC},
     .count = 9,
     .pc_number = 8},
    {.name = "aarch64",
     .machine = {.word_size = 8, 32, .stack_pointer = 31, .frame_pointer = 29, UINT64_MAX >> 16},
     .numbers = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, PC},
     .count = 33,
     .pc_number = OTHER},
};

struct walk {
    struct perf_recording *recording;
    struct sample *sample;
    enum address_space space;
    bool is_exact; /* the next address is where code was stopped, not one that a call returns to */
    bool has_user_frames;
};

static row_id push(struct walk *walk, uint64_t address) {
    struct perf_recording *recording = walk->recording;
    /* The call lies before the address that it returns to. simpleperf has corrected that already.
     */
    address -= address && !walk->is_exact && !recording->from_simpleperf;
    walk->is_exact = false;
    walk->has_user_frames |= walk->space == SPACE_USER;
    row_id frame = perf_frame_at(recording, walk->sample->upid, walk->space, address);
    VEC_PUSH(&recording->stack, frame);
    return frame;
}

static void enter(struct walk *walk, enum address_space space) {
    walk->space = space;
    walk->is_exact = true;
}

/* With `only_first_user`, it ends at the first frame of user code. */
static void push_chain(struct walk *walk, struct bytes chain, int64_t tid, bool only_first_user) {
    for (bool may_defer = true; chain.size && !(only_first_user && walk->has_user_frames);) {
        uint64_t address = le_take_u64(&chain);
        if (address == (uint64_t)MARK_USER_DEFERRED) {
            uint64_t cookie = le_take_u64(&chain);
            const struct bytes *rest =
                key_map_get_pointer(&walk->recording->deferred_chains, KEY((uint64_t)tid, cookie));
            chain = rest && may_defer ? *rest : NO_BYTES;
            may_defer = false;
            enter(walk, SPACE_USER);
        } else if (address >= (uint64_t)LOWEST_MARK) {
            enter(walk, address == (uint64_t)MARK_KERNEL ? SPACE_KERNEL
                        : address == (uint64_t)MARK_USER ? SPACE_USER
                                                         : SPACE_GUEST);
        } else {
            push(walk, address);
        }
    }
}

static void push_branches(struct walk *walk, struct bytes branches) {
    while (branches.size) {
        struct bytes branch = le_take(&branches, PERF_BRANCH_SIZE);
        uint64_t call = le_take_u64(&branch);
        enter(walk, SPACE_USER);
        if (!walk->has_user_frames)
            push(walk, le_take_u64(&branch));
        enter(walk, SPACE_USER);
        push(walk, call);
    }
}

static const struct architecture *architecture_of(const struct perf_recording *recording,
                                                  bool is_32_bit) {
    struct bytes name = trace_text(recording->importer->trace, recording->architecture);
    /* A file that perf did not finish lacks the name, and its binaries are of use only here. */
#if defined(__x86_64__)
    name = name.size ? name : BYTES("x86_64");
#elif defined(__aarch64__)
    name = name.size ? name : BYTES("aarch64");
#endif
    if (bytes_is(name, "i686"))
        name = BYTES("x86_64");
    for (size_t i = 0; i < ARRAY_COUNT(architectures); i++)
        if (architectures[i].is_32_bit == is_32_bit && bytes_is(name, architectures[i].name))
            return &architectures[i];
    return NULL;
}

static struct unwind_state first_state(const struct architecture *architecture, uint64_t present,
                                       const struct perf_sample *raw) {
    struct unwind_state state = {&architecture->machine, .was_preempted = true,
                                 .stack = raw->stack};
    struct bytes values = raw->registers;
    for (unsigned i = 0; i < architecture->count; i++) {
        if (!(present >> i & 1))
            continue;
        uint64_t value = le_take_u64(&values);
        int8_t number = architecture->numbers[i];
        if (number == PC) {
            state.pc = value;
            number = architecture->pc_number;
        }
        if (number != OTHER) {
            state.registers[number] = value;
            state.known |= 1U << number;
        }
    }
    state.stack_start = state.registers[architecture->machine.stack_pointer];
    return state;
}

static void push_unwound(struct walk *walk, const struct perf_event *event,
                         const struct perf_sample *raw) {
    struct importer *importer = walk->recording->importer;
    const struct architecture *architecture = architecture_of(walk->recording, raw->is_32_bit);
    if (!architecture) {
        stats_count_kind(importer->host, &stat_perf_data_unread,
                         BYTES("stack copies of this architecture"));
        return;
    }
    struct unwind_state state = first_state(architecture, event->user_registers, raw);
    enum unwind_outcome outcome = state.pc ? UNWIND_STEPPED : UNWIND_AT_ROOT;
    walk->space = SPACE_USER;
    for (unsigned depth = 0; outcome == UNWIND_STEPPED; depth++) {
        walk->is_exact = state.was_preempted;
        outcome = depth == MAX_UNWOUND_FRAMES ? UNWIND_OFF_STACK
                                              : unwind_step(importer, push(walk, state.pc), &state);
    }
    if (outcome == UNWIND_AT_ROOT)
        return;
    /* The kernel copies nothing of a stack that is being replaced or torn down. */
    bool is_deep = outcome == UNWIND_OFF_STACK;
    if (raw->stack.size)
        stats_count(importer->host,
                    is_deep ? &stat_perf_stacks_too_deep : &stat_perf_stacks_not_unwound);
    walk->sample->unwind_error =
        trace_intern_text(importer->trace, is_deep ? "memory_invalid" : "unwind_info");
}

void perf_find_stack(struct perf_recording *recording, const struct perf_event *event,
                     const struct perf_sample *raw, struct sample *sample) {
    enum address_space space = sample->mode == CPU_MODE_KERNEL ? SPACE_KERNEL
                               : sample->mode > CPU_MODE_USER  ? SPACE_GUEST
                                                               : SPACE_USER;
    struct walk walk = {recording, sample, space, true};
    bool has_calls = event->branch_options & BRANCHES_ARE_CALL_STACK && raw->branches.size;
    bool has_copy = raw->registers.size && raw->stack.data && space != SPACE_GUEST;
    recording->stack.count = 0;
    push_chain(&walk, raw->chain, raw->stamp.tid, has_calls);
    if (!recording->stack.count && !(has_copy && space == SPACE_USER)) {
        enter(&walk, space);
        push_chain(&walk, raw->ip, raw->stamp.tid, false);
    }
    if (has_calls)
        push_branches(&walk, raw->branches);
    else if (has_copy && !walk.has_user_frames)
        push_unwound(&walk, event, raw);
    if (!recording->stack.count)
        push_chain(&walk, raw->ip, raw->stamp.tid, false);
    sample->callsite = stack_callsite_of_reversed(recording->importer, recording->stack.items,
                                                  recording->stack.count);
}
