/* pprof's profiles, as Go and many other runtimes write them. The parts of one refer to each other
 * in any order, so each kind is read in a pass of its own. Each measure is an aggregate_profile. */
#include "parsers/input/wire.h"
#include "parsers/load/format.h"
#include "parsers/trackers/stacks/callsite_tracker.h"
#include "parsers/trackers/stacks/sample_events.h"
#include "parsers/trackers/stacks/sample_tracker.h"
#include "parsers/trackers/stacks/stack_tracker.h"

#define UNKNOWN "[unknown]"

enum profile_field {
    PROFILE_MEASURES = 1,
    PROFILE_STACKS = 2,
    PROFILE_BINARIES = 3,
    PROFILE_FRAMES = 4,
    PROFILE_FUNCTIONS = 5,
    PROFILE_STRINGS = 6,
    PROFILE_PERIOD_MEASURE = 11,
    PROFILE_COMMENTS = 13,
    PROFILE_LAST_FIELD = 15,
};

/* The fields of its parts. Names and paths are positions among the strings. */
enum {
    PART_ID = 1,
    MEASURE_NAME = 1,
    MEASURE_UNIT = 2,
    STACK_FRAME_IDS = 1,
    STACK_WEIGHTS = 2,
    BINARY_START = 2,
    BINARY_END = 3,
    BINARY_OFFSET = 4,
    BINARY_PATH = 5,
    BINARY_BUILD_ID = 6,
    FRAME_BINARY_ID = 2,
    FRAME_ADDRESS = 3,
    FRAME_CALLS = 4,
    CALL_FUNCTION_ID = 1,
    CALL_LINE = 2,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
    FUNCTION_FIRST_LINE = 5,
    PART_FIELDS = 7,
};

struct reader {
    struct importer *importer;
    VEC(string_id) strings;
    VEC(struct stack_symbol) symbols;
    struct map mappings, functions, frames; /* from their ids to rows, or places in `symbols` */
    row_list profiles;                      /* by measure */
    row_list stack;                         /* scratch */
};

struct part {
    struct bytes message;
    struct wire_field fields[PART_FIELDS];
};

/* `missing` may be NULL. */
static string_id string_at(const struct reader *reader, struct wire_field field,
                           const char *missing) {
    if (!field.number || field.value >= reader->strings.count)
        return trace_intern_text(reader->importer->trace, missing);
    return reader->strings.items[field.value];
}

static void read_measure(struct reader *reader, const struct part *part) {
    struct trace *trace = reader->importer->trace;
    struct bytes name = trace_text(trace, string_at(reader, part->fields[MEASURE_NAME], "unknown"));
    struct bytes unit = trace_text(trace, string_at(reader, part->fields[MEASURE_UNIT], "count"));
    VEC_PUSH(&reader->profiles, aggregate_add_profile(trace, "pprof_file", "pprof", name, unit));
}

static void read_binary(struct reader *reader, const struct part *part) {
    struct stack_mapping mapping = {
        .name = string_at(reader, part->fields[BINARY_PATH], UNKNOWN),
        .build_id = string_at(reader, part->fields[BINARY_BUILD_ID], NULL),
        .start = part->fields[BINARY_START].value,
        .end = part->fields[BINARY_END].value,
        .exact_offset = part->fields[BINARY_OFFSET].value,
    };
    map_put(&reader->mappings, part->fields[PART_ID].value,
            stack_intern_mapping(reader->importer, &mapping));
}

static void read_function(struct reader *reader, const struct part *part) {
    int64_t line = wire_int64(part->fields[FUNCTION_FIRST_LINE]);
    struct stack_symbol symbol = {string_at(reader, part->fields[FUNCTION_NAME], UNKNOWN),
                                  string_at(reader, part->fields[FUNCTION_FILE], NULL),
                                  line > 0 ? line : NULL_INT};
    if (VEC_PUSH(&reader->symbols, symbol))
        map_put(&reader->functions, part->fields[PART_ID].value,
                (int64_t)reader->symbols.count - 1);
}

static row_id add_calls(struct reader *reader, struct bytes frame) {
    row_id set = NO_ROW;
    WIRE_FOR_EACH (call, frame) {
        row_id function =
            map_get_row(&reader->functions, wire_find(call.bytes, CALL_FUNCTION_ID).value);
        if (call.number != FRAME_CALLS || function >= reader->symbols.count)
            continue;
        struct stack_symbol symbol = reader->symbols.items[function];
        int64_t line = wire_int64(wire_find(call.bytes, CALL_LINE));
        if (line > 0)
            symbol.line = line;
        set = stack_add_symbol(reader->importer, set, &symbol);
    }
    stack_mark_inlined(reader->importer, set);
    return set;
}

static void read_frame(struct reader *reader, const struct part *part) {
    struct importer *importer = reader->importer;
    row_id mapping = map_get_row(&reader->mappings, part->fields[FRAME_BINARY_ID].value);
    if (mapping == NO_ROW)
        mapping = stack_intern_named_mapping(importer, BYTES(UNKNOWN));
    uint64_t start =
        (uint64_t)column_int(&stack_profile_mapping_table(importer->trace)->start, mapping);
    uint64_t address = part->fields[FRAME_ADDRESS].value;
    row_id set = add_calls(reader, part->message);
    string_id name = set == NO_ROW
                         ? trace_intern_text(importer->trace, UNKNOWN)
                         : column_string(&stack_profile_symbol_table(importer->trace)->name, set);
    map_put(&reader->frames, part->fields[PART_ID].value,
            stack_add_frame(importer, mapping, address >= start ? address - start : address, name,
                            set));
}

static void read_stack(struct reader *reader, const struct part *part) {
    struct importer *importer = reader->importer;
    reader->stack.count = 0;
    uint64_t number;
    for (struct wire_numbers ids = {part->message, STACK_FRAME_IDS};
         wire_next_number(&ids, &number);) {
        row_id frame = map_get_row(&reader->frames, number);
        if (frame == NO_ROW)
            stats_count(importer->host, &stat_profile_malformed_entry);
        else
            VEC_PUSH(&reader->stack, frame);
    }
    row_id callsite =
        stack_callsite_of_reversed(importer, reader->stack.items, reader->stack.count);
    struct wire_numbers weights = {part->message, STACK_WEIGHTS};
    for (size_t i = 0; i < reader->profiles.count && wire_next_number(&weights, &number); i++)
        aggregate_add_sample(importer->trace, reader->profiles.items[i], callsite,
                             (double)(int64_t)number);
}

static void read_parts(struct reader *reader, struct bytes profile, uint32_t number,
                       void (*read)(struct reader *, const struct part *)) {
    WIRE_FOR_EACH (field, profile) {
        if (field.number != number || !importer_running(reader->importer))
            continue;
        struct part part = {field.bytes};
        wire_index(field.bytes, part.fields, PART_FIELDS);
        read(reader, &part);
    }
}

static void read_profile(struct importer *importer, struct input *input) {
    struct bytes profile = input_fill(input, SIZE_MAX);
    struct reader reader = {importer};
    struct bytes rest = profile;
    for (struct wire_field field; wire_next(&rest, &field) && importer_running(importer);)
        if (field.number == PROFILE_STRINGS)
            VEC_PUSH(&reader.strings, trace_intern(importer->trace, field.bytes));
    if (!reader.strings.count)
        error_set(importer->error, "it has no table of strings, so it may have been cut short");
    if (rest.size)
        stats_set(importer->host, &stat_trace_truncated, NULL_INT, 1);
    read_parts(&reader, profile, PROFILE_MEASURES, read_measure);
    read_parts(&reader, profile, PROFILE_BINARIES, read_binary);
    read_parts(&reader, profile, PROFILE_FUNCTIONS, read_function);
    read_parts(&reader, profile, PROFILE_FRAMES, read_frame);
    read_parts(&reader, profile, PROFILE_STACKS, read_stack);
    VEC_FREE(&reader.strings);
    VEC_FREE(&reader.symbols);
    VEC_FREE(&reader.profiles);
    VEC_FREE(&reader.stack);
    map_free(&reader.mappings);
    map_free(&reader.functions);
    map_free(&reader.frames);
}

/* There is no magic number. But every field must be one of a profile's, with its type, and a
 * Perfetto trace has only the first of them. */
static enum format_match sniff(struct bytes head) {
    enum {
        CONVINCING_PARTS = 16 /* for a head that ends within a field */
    };
    size_t parts = 0;
    bool has_measure = false;
    for (struct wire_field field; wire_next(&head, &field);) {
        bool is_message = field.number <= PROFILE_STRINGS || field.number == PROFILE_PERIOD_MEASURE;
        if (field.number > PROFILE_LAST_FIELD ||
            (field.number != PROFILE_COMMENTS &&
             field.type != (is_message ? WIRE_BYTES : WIRE_VARINT)))
            return MATCH_NONE;
        has_measure |= field.number == PROFILE_MEASURES;
        parts += field.number >= PROFILE_STACKS && field.number <= PROFILE_STRINGS;
    }
    return parts >= CONVINCING_PARTS || (parts && has_measure && !head.size) ? MATCH_SPECIFIC
                                                                             : MATCH_NONE;
}

DEFINE_FORMAT(pprof, .name = "pprof", .sniff = sniff, .read = read_profile);
