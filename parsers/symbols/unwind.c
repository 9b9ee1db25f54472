/* libdw reads the call frame information, and gives each rule as a DWARF expression. Those of a
 * frame are kept, so most steps only evaluate a few short expressions. */
#include "parsers/symbols/unwind.h"

#include <stdlib.h>

#include "parsers/symbols/binary.h"
#include "parsers/symbols/symbolizer.h"

enum {
    MAX_OPERANDS = 16,
    SHORT_RULE_SIZE = 3, /* as dwarf_frame_register requires */
};

struct expression {
    const Dwarf_Op *operations;
    size_t count;
};

struct saved_register {
    unsigned number;
    struct expression place;
};

/* Registers that are not listed keep their values. */
struct frame_rule {
    struct expression frame_address; /* empty if there is no rule */
    unsigned return_register;
    bool is_root, is_signal_frame;
    size_t saved_count;
    struct saved_register saved[];
};

struct unwound_binary {
    struct binary binary;
    Dwarf_CFI *eh_frame, *debug_frame;
    Dwarf *dwarf; /* owns debug_frame */
};

struct unwinder {
    struct importer *importer;
    struct symbol_search search;
    struct map binaries;
    VEC(const struct frame_rule *) rules; /* by frame */
};

static const struct frame_rule no_rule;

static void begin_debug_frame(void *context) {
    struct unwound_binary *unwound = context;
    for (size_t i = 0; i < unwound->binary.file_count && !unwound->dwarf; i++)
        if (elf_section_named(unwound->binary.files[i].elf, ".debug_frame", &(GElf_Shdr){0}))
            unwound->dwarf = libdw_begin(unwound->binary.files[i].elf);
    unwound->debug_frame = libdw.dwarf_getcfi(unwound->dwarf);
}

static const struct unwound_binary *binary_for(struct unwinder *unwinder,
                                               const struct wanted_binary *wanted) {
    row_id key = wanted->first_mapping;
    struct unwound_binary *unwound = map_get_pointer(&unwinder->binaries, key);
    if (unwound)
        return unwound;
    unwound = arena_alloc(&unwinder->importer->arena, sizeof *unwound);
    if (!unwound || !map_put_pointer(&unwinder->binaries, key, unwound))
        return NULL;
    struct binary *binary = &unwound->binary;
    if (!binary_open(binary, &unwinder->search, wanted, 1 << PART_CODE | 1 << PART_DEBUG))
        return unwound;
    if (binary->parts[PART_CODE])
        unwound->eh_frame = libdw.dwarf_getcfi_elf(binary->parts[PART_CODE]->elf);
    libdw_run(begin_debug_frame, unwound);
    /* The segments are read now, as a recording may have more binaries than there are descriptors.
     */
    for (size_t i = 0; i < binary->file_count; i++)
        libdw.gelf_getphdr(binary->files[i].elf, 0, &(GElf_Phdr){0});
    binary_stop_reading(binary);
    return unwound;
}

static struct expression keep(struct arena *arena, const Dwarf_Op *operations, size_t count) {
    Dwarf_Op *copy = arena_alloc(arena, count * sizeof *copy);
    if (!copy)
        return (struct expression){0};
    return (struct expression){memcpy(copy, operations, count * sizeof *copy), count};
}

static const struct frame_rule *compile(struct arena *arena, Dwarf_Frame *frame, unsigned count) {
    struct frame_rule head = {0};
    struct saved_register saved[UNWIND_MAX_REGISTERS];
    Dwarf_Op *operations;
    size_t size;
    head.return_register =
        (unsigned)libdw.dwarf_frame_info(frame, NULL, NULL, &head.is_signal_frame);
    if (head.return_register >= count || libdw.dwarf_frame_cfa(frame, &operations, &size) || !size)
        return &no_rule;
    head.frame_address = keep(arena, operations, size);
    for (unsigned number = 0; number < count; number++) {
        Dwarf_Op room[SHORT_RULE_SIZE];
        if (libdw.dwarf_frame_register(frame, (int)number, room, &operations, &size) != 0)
            continue;
        if (size)
            saved[head.saved_count++] =
                (struct saved_register){number, keep(arena, operations, size)};
        else if (operations && number == head.return_register)
            head.is_root = true;
    }
    struct frame_rule *rule = arena_alloc(arena, sizeof head + head.saved_count * sizeof *saved);
    if (!rule)
        return &no_rule;
    *rule = head;
    memcpy(rule->saved, saved, head.saved_count * sizeof *saved);
    return rule;
}

static const struct frame_rule *find_rule(struct unwinder *unwinder, row_id frame,
                                          const struct unwind_machine *machine) {
    struct importer *importer = unwinder->importer;
    row_id mapping = column_row(&stack_profile_frame_table(importer->trace)->mapping, frame);
    struct wanted_binary wanted = symbolizer_binary_of(importer, mapping);
    const struct unwound_binary *unwound =
        wanted.origin.kind == CODE_AT_OFFSETS ? binary_for(unwinder, &wanted) : NULL;
    uint64_t address;
    Dwarf_Frame *found;
    if (!unwound || !unwound->binary.file_count ||
        !binary_address_of(&unwound->binary, importer->trace, CODE_AT_OFFSETS, frame, &address) ||
        (libdw.dwarf_cfi_addrframe(unwound->eh_frame, address, &found) != 0 &&
         libdw.dwarf_cfi_addrframe(unwound->debug_frame, address, &found) != 0))
        return &no_rule;
    const struct frame_rule *rule = compile(&importer->arena, found, machine->register_count);
    free(found);
    return rule;
}

static bool read_word(const struct unwind_state *state, uint64_t address, uint64_t *word) {
    uint64_t offset = address - state->stack_start;
    size_t size = state->machine->word_size;
    if (offset >= state->stack.size || state->stack.size - offset < size)
        return false;
    *word = 0;
    memcpy(word, state->stack.data + offset, size);
    return true;
}

static bool read_register(const struct unwind_state *state, uint64_t number, uint64_t *value) {
    if (number >= UNWIND_MAX_REGISTERS || !(state->known >> number & 1))
        return false;
    *value = state->registers[number];
    return true;
}

/* An operation that pushes a value and takes none. */
static bool operand_of(const struct unwind_state *state, const Dwarf_Op *operation,
                       uint64_t frame_address, uint64_t *value) {
    unsigned atom = operation->atom;
    uint64_t base = 0;
    bool known = true;
    if (atom == DW_OP_call_frame_cfa) {
        *value = frame_address;
    } else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
        *value = atom - DW_OP_lit0;
    } else if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
        *value = operation->number;
    } else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
        known = read_register(state, atom - DW_OP_breg0, &base);
        *value = base + operation->number;
    } else {
        known = (atom == DW_OP_bregx || atom == DW_OP_regx) &&
                read_register(state, operation->number, &base);
        *value = base + (atom == DW_OP_bregx ? operation->number2 : 0);
    }
    return known;
}

/* Those that compilers and linkers use, for stubs and for realigned stacks. */
static bool combine(unsigned atom, uint64_t *left, uint64_t right) {
    if (atom == DW_OP_plus)
        *left += right;
    else if (atom == DW_OP_minus)
        *left -= right;
    else if (atom == DW_OP_mul)
        *left *= right;
    else if (atom == DW_OP_and)
        *left &= right;
    else if (atom == DW_OP_shl)
        *left = right < 64 ? *left << right : 0;
    else if (atom == DW_OP_ge)
        *left = (int64_t)*left >= (int64_t)right;
    else
        return false;
    return true;
}

/* If `is_place`, the expression tells where the value is, unless it ends by saying otherwise. */
static enum unwind_outcome evaluate(const struct unwind_state *state, struct expression expression,
                                    uint64_t frame_address, bool is_place, uint64_t *value) {
    uint64_t stack[MAX_OPERANDS];
    size_t depth = 0;
    for (size_t i = 0; i < expression.count; i++) {
        const Dwarf_Op *operation = &expression.operations[i];
        is_place &= operation->atom != DW_OP_stack_value && operation->atom != DW_OP_regx;
        if (operation->atom == DW_OP_stack_value)
            continue;
        if (depth && operation->atom == DW_OP_plus_uconst) {
            stack[depth - 1] += operation->number;
        } else if (depth && operation->atom == DW_OP_deref) {
            if (!read_word(state, stack[depth - 1], &stack[depth - 1]))
                return UNWIND_OFF_STACK;
        } else if (depth > 1 && combine(operation->atom, &stack[depth - 2], stack[depth - 1])) {
            depth--;
        } else if (depth == MAX_OPERANDS ||
                   !operand_of(state, operation, frame_address, &stack[depth++])) {
            return UNWIND_NO_RULE;
        }
    }
    if (!depth)
        return UNWIND_NO_RULE;
    *value = stack[depth - 1];
    return !is_place || read_word(state, *value, value) ? UNWIND_STEPPED : UNWIND_OFF_STACK;
}

static void set_register(struct unwind_state *state, unsigned number, uint64_t value) {
    state->registers[number] = value;
    state->known |= 1U << number;
}

static enum unwind_outcome step_by_rule(struct unwind_state *state, const struct frame_rule *rule) {
    uint64_t frame_address;
    enum unwind_outcome outcome = evaluate(state, rule->frame_address, 0, false, &frame_address);
    if (outcome != UNWIND_STEPPED)
        return outcome;
    struct unwind_state callee = *state;
    set_register(state, state->machine->stack_pointer, frame_address);
    for (const struct saved_register *saved = rule->saved; saved < rule->saved + rule->saved_count;
         saved++) {
        uint64_t value;
        outcome = evaluate(&callee, saved->place, frame_address, true, &value);
        if (outcome == UNWIND_STEPPED)
            set_register(state, saved->number, value);
        else if (saved->number == rule->return_register)
            return outcome;
        /* Any other keeps its value. An epilogue that has popped a register often still says that
         * it is saved, in a slot that is by then below the copy. */
    }
    state->was_preempted = rule->is_signal_frame;
    return read_register(state, rule->return_register, &state->pc) ? UNWIND_STEPPED
                                                                   : UNWIND_NO_RULE;
}

/* Code from a JIT compiler has no rules, but usually keeps a chain of frame pointers. */
static enum unwind_outcome step_by_frame_pointer(struct unwind_state *state) {
    const struct unwind_machine *machine = state->machine;
    uint64_t frame;
    uint64_t outer;
    if (!read_register(state, machine->frame_pointer, &frame) || !read_word(state, frame, &outer) ||
        frame < state->registers[machine->stack_pointer] ||
        !read_word(state, frame + machine->word_size, &state->pc))
        return UNWIND_NO_RULE;
    set_register(state, machine->frame_pointer, outer);
    set_register(state, machine->stack_pointer, frame + 2 * (uint64_t)machine->word_size);
    state->was_preempted = false;
    return UNWIND_STEPPED;
}

static void init(void *state, struct machine *machine) {
    struct importer *importer = machine->importer;
    *(struct unwinder *)state =
        (struct unwinder){importer, {importer->symbol_path, &importer->interrupt, importer->error}};
}

static void destroy(void *state) {
    struct unwinder *unwinder = state;
    MAP_FOR_EACH (&unwinder->binaries, entry) {
        struct unwound_binary *unwound = entry->pointer;
        if (unwound->eh_frame)
            libdw.dwarf_cfi_end(unwound->eh_frame);
        if (unwound->dwarf)
            libdw.dwarf_end(unwound->dwarf);
        binary_close(&unwound->binary);
    }
    map_free(&unwinder->binaries);
    VEC_FREE(&unwinder->rules);
    search_free(&unwinder->search);
}

enum unwind_outcome unwind_step(struct importer *importer, row_id frame,
                                struct unwind_state *state) {
    static const struct component component = {sizeof(struct unwinder), .init = init,
                                               .destroy = destroy};
    struct unwinder *unwinder = load_component(importer, &component);
    if (!unwinder || frame == NO_ROW || !VEC_EXTEND(&unwinder->rules, (size_t)frame + 1))
        return UNWIND_NO_RULE;
    const struct frame_rule **rule = &unwinder->rules.items[frame];
    if (!*rule)
        *rule = find_rule(unwinder, frame, state->machine);
    if ((*rule)->is_root)
        return UNWIND_AT_ROOT;
    uint64_t pc_before = state->pc;
    uint64_t top_before = state->registers[state->machine->stack_pointer];
    enum unwind_outcome outcome = UNWIND_NO_RULE;
    row_id mapping = column_row(&stack_profile_frame_table(importer->trace)->mapping, frame);
    if ((*rule)->frame_address.count)
        outcome = step_by_rule(state, *rule);
    else if (symbolizer_binary_of(importer, mapping).origin.kind == CODE_JIT)
        outcome = step_by_frame_pointer(state);
    if (outcome != UNWIND_STEPPED)
        return outcome;
    state->pc &= state->machine->address_mask;
    if (state->pc == pc_before && state->registers[state->machine->stack_pointer] == top_before)
        return UNWIND_NO_RULE;
    return state->pc ? UNWIND_STEPPED : UNWIND_AT_ROOT;
}
