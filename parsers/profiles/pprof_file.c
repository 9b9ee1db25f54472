/* pprof's profiles, as Go and many other runtimes write them. The parts of one refer to each other
 * in any order, so each kind is read in a pass of its own. Each measure is an aggregate_profile. */
#include <math.h>

#include "parsers/input/wire.h"
#include "parsers/load/format.h"
#include "parsers/load/metadata.h"
#include "parsers/trackers/stacks/callsite_tracker.h"
#include "parsers/trackers/stacks/sample_files.h"
#include "parsers/trackers/stacks/sample_tracker.h"
#include "protos/pprof/unpacked/profile.pb.h"

/* In the output of `pprof -diff_base`, this labels the samples of the base. */
#define BASE_LABEL "pprof::base"

enum {
    PART_FIELDS = BINARY_FIELD_LIMIT /* no other part has more */
};

struct reader {
    struct importer *importer;
    VEC(string_id) strings;
    VEC(struct stack_symbol) symbols;
    struct map mappings, functions, frames; /* from their ids to rows, or places in `symbols` */
    row_list profiles;                      /* by measure */
    bool has_samples;
    /* Scratch. */
    row_list stack;
    struct args labels;
    struct map label_counts; /* by key */
};

struct part {
    struct bytes message;
    struct wire_field fields[PART_FIELDS];
};

/* `missing` may be NULL. */
static string_id string_at(const struct reader *reader, struct wire_field field,
                           const char *missing) {
    if (field.value >= reader->strings.count)
        stats_add(reader->importer->host, &stat_profile_malformed_entry, NULL_INT,
                  field.value != 0);
    if (!field.value ||
        field.value >= reader->strings.count) /* the first string is the empty one */
        return trace_intern_text(reader->importer->trace, missing);
    return reader->strings.items[field.value];
}

static void read_measure(struct reader *reader, const struct part *part) {
    struct trace *trace = reader->importer->trace;
    string_id id = string_at(reader, part->fields[MEASURE_NAME], NULL);
    struct bytes name = trace_text(
        trace, id ? id : trace_intern_printf(trace, "measure %zu", reader->profiles.count + 1));
    struct bytes unit = trace_text(trace, string_at(reader, part->fields[MEASURE_UNIT], "count"));
    VEC_PUSH(&reader->profiles, aggregate_add_profile(trace, "pprof_file", "pprof", name, unit));
}

static void read_binary(struct reader *reader, const struct part *part) {
    struct stack_mapping mapping = {
        .name = string_at(reader, part->fields[BINARY_PATH], UNKNOWN_FUNCTION),
        .build_id = string_at(reader, part->fields[BINARY_BUILD_ID], NULL),
        .start = part->fields[BINARY_START].value,
        .end = part->fields[BINARY_END].value,
        .exact_offset = part->fields[BINARY_OFFSET].value,
    };
    map_put(&reader->mappings, part->fields[BINARY_ID].value,
            stack_intern_mapping(reader->importer, &mapping));
}

static void read_function(struct reader *reader, const struct part *part) {
    int64_t line = wire_int64(part->fields[FUNCTION_FIRST_LINE]);
    struct wire_field name =
        part->fields[part->fields[FUNCTION_NAME].value ? FUNCTION_NAME : FUNCTION_SYSTEM_NAME];
    struct stack_symbol symbol = {string_at(reader, name, UNKNOWN_FUNCTION),
                                  string_at(reader, part->fields[FUNCTION_SOURCE_FILE], NULL),
                                  line > 0 ? line : NULL_INT};
    if (VEC_PUSH(&reader->symbols, symbol))
        map_put(&reader->functions, part->fields[FUNCTION_ID].value,
                (int64_t)reader->symbols.count - 1);
}

static row_id add_calls(struct reader *reader, struct bytes frame) {
    row_id set = NO_ROW;
    WIRE_FOR_EACH (call, frame) {
        if (call.number != FRAME_CALLS)
            continue;
        row_id function =
            map_get_row(&reader->functions, wire_find(call.bytes, CALL_FUNCTION_ID).value);
        if (function >= reader->symbols.count) {
            stats_count(reader->importer->host, &stat_profile_malformed_entry);
            continue;
        }
        struct stack_symbol symbol = reader->symbols.items[function];
        int64_t line = wire_int64(wire_find(call.bytes, CALL_LINE_NUMBER));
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
        mapping = stack_intern_named_mapping(importer, BYTES(UNKNOWN_FUNCTION));
    uint64_t start =
        (uint64_t)column_int(&stack_profile_mapping_table(importer->trace)->start, mapping);
    uint64_t address = part->fields[FRAME_ADDRESS].value;
    row_id set = add_calls(reader, part->message);
    string_id name = set == NO_ROW
                         ? trace_intern_text(importer->trace, UNKNOWN_FUNCTION)
                         : column_string(&stack_profile_symbol_table(importer->trace)->name, set);
    map_put(&reader->frames, part->fields[FRAME_ID].value,
            stack_add_frame(importer, mapping, address >= start ? address - start : address, name,
                            set));
}

/* A key's further values are "key[1]" and so on. A number's unit is "key.unit". */
static void add_label(struct reader *reader, struct bytes label) {
    struct trace *trace = reader->importer->trace;
    struct wire_field fields[PART_FIELDS];
    wire_index(label, fields, PART_FIELDS);
    string_id key = string_at(reader, fields[LABEL_KEY], "");
    int64_t earlier = map_get(&reader->label_counts, key, 0);
    map_put(&reader->label_counts, key, earlier + 1);
    if (earlier)
        key = trace_intern_printf(trace, "%.*s[%lld]", BYTES_FORMAT(trace_text(trace, key)),
                                  (long long)earlier);
    if (fields[LABEL_TEXT].value)
        args_add_string(&reader->labels, key, string_at(reader, fields[LABEL_TEXT], ""));
    else
        args_add_int(&reader->labels, key, wire_int64(fields[LABEL_NUMBER]));
    if (fields[LABEL_UNIT].value)
        args_add_string(
            &reader->labels,
            trace_intern_printf(trace, "%.*s.unit", BYTES_FORMAT(trace_text(trace, key))),
            string_at(reader, fields[LABEL_UNIT], ""));
}

/* A location that is missing keeps its place, so that its weight does not go to its caller. */
static row_id callsite_of(struct reader *reader, struct bytes stack) {
    struct importer *importer = reader->importer;
    reader->stack.count = 0;
    uint64_t number;
    for (struct wire_numbers ids = {stack, STACK_FRAME_IDS}; wire_next_number(&ids, &number);) {
        row_id frame = map_get_row(&reader->frames, number);
        if (frame == NO_ROW) {
            stats_count(importer->host, &stat_profile_malformed_entry);
            frame = stack_named_frame(importer,
                                      stack_intern_named_mapping(importer, BYTES(UNKNOWN_FUNCTION)),
                                      BYTES(UNKNOWN_FUNCTION));
        }
        VEC_PUSH(&reader->stack, frame);
    }
    return stack_callsite_of_reversed(importer, reader->stack.items, reader->stack.count);
}

static void read_stack(struct reader *reader, const struct part *part) {
    struct trace *trace = reader->importer->trace;
    row_id callsite = callsite_of(reader, part->message);
    WIRE_FOR_EACH (field, part->message)
        if (field.number == STACK_LABELS)
            add_label(reader, field.bytes);
    row_id labels = arg_store_commit(&trace->args, &reader->labels);
    bool in_base =
        labels != NO_ROW &&
        map_find(&reader->label_counts, string_pool_find(&trace->strings, BYTES(BASE_LABEL)));
    map_free(&reader->label_counts);
    struct column *base_totals = &aggregate_profile_table(trace)->_base_total;
    size_t count = 0;
    uint64_t number;
    for (struct wire_numbers weights = {part->message, STACK_WEIGHTS};
         wire_next_number(&weights, &number); count++) {
        if (count >= reader->profiles.count)
            continue;
        row_id profile = reader->profiles.items[count];
        double weight = (double)(int64_t)number;
        column_set_row(&aggregate_sample_table(trace)->arg_set_id,
                       aggregate_add_sample(trace, profile, callsite, weight), labels);
        if (in_base)
            column_set_real(base_totals, profile,
                            fmax(column_real(base_totals, profile), 0) + fabs(weight));
        reader->has_samples = true;
    }
    if (count != reader->profiles.count)
        stats_count(reader->importer->host, &stat_profile_malformed_entry);
}

static void set_fact(struct reader *reader, const char *name, struct wire_field field,
                     bool is_text) {
    struct importer *importer = reader->importer;
    if (field.value)
        metadata_append(importer->host, METADATA_OF_TRACE, bytes_of(name),
                        is_text
                            ? value_text(trace_text(importer->trace, string_at(reader, field, "")))
                            : value_int(wire_int64(field)));
}

static void read_facts(struct reader *reader, struct bytes profile) {
    struct wire_field fields[PROFILE_FIELD_LIMIT];
    wire_index(profile, fields, ARRAY_COUNT(fields));
    set_fact(reader, "pprof_time_ns", fields[PROFILE_TIME], false);
    set_fact(reader, "pprof_duration_ns", fields[PROFILE_DURATION], false);
    set_fact(reader, "pprof_period", fields[PROFILE_PERIOD], false);
    set_fact(reader, "pprof_period_type",
             wire_find(fields[PROFILE_PERIOD_MEASURE].bytes, MEASURE_NAME), true);
    set_fact(reader, "pprof_period_unit",
             wire_find(fields[PROFILE_PERIOD_MEASURE].bytes, MEASURE_UNIT), true);
    set_fact(reader, "pprof_default_sample_type", fields[PROFILE_DEFAULT_MEASURE], true);
    struct wire_field comment = {PROFILE_COMMENTS};
    for (struct wire_numbers comments = {profile, PROFILE_COMMENTS};
         wire_next_number(&comments, &comment.value) && importer_running(reader->importer);)
        set_fact(reader, "pprof_comment", comment, true);
    if (fields[PROFILE_DROP_FRAMES].value)
        stats_count_kind(reader->importer->host, &stat_profile_part_not_read, BYTES("drop_frames"));
}

static void read_parts(struct reader *reader, struct bytes profile, uint32_t number,
                       void (*read)(struct reader *, const struct part *)) {
    WIRE_FOR_EACH (field, profile) {
        if (field.number != number || !importer_running(reader->importer))
            continue;
        struct part part = {field.bytes};
        if (!wire_index(field.bytes, part.fields, PART_FIELDS))
            stats_count(reader->importer->host, &stat_profile_malformed_entry);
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
    if (rest.size || !reader.strings.count) /* Go writes the strings last */
        stats_set(importer->host, &stat_trace_truncated, NULL_INT, 1);
    read_parts(&reader, profile, PROFILE_MEASURES, read_measure);
    read_parts(&reader, profile, PROFILE_BINARIES, read_binary);
    read_parts(&reader, profile, PROFILE_FUNCTIONS, read_function);
    read_parts(&reader, profile, PROFILE_FRAMES, read_frame);
    read_parts(&reader, profile, PROFILE_STACKS, read_stack);
    read_facts(&reader, profile);
    if (!reader.has_samples)
        stats_count(importer->host, &stat_profile_without_samples);
    args_free(&reader.labels);
    VEC_FREE(&reader.strings);
    VEC_FREE(&reader.symbols);
    VEC_FREE(&reader.profiles);
    VEC_FREE(&reader.stack);
    map_free(&reader.mappings);
    map_free(&reader.functions);
    map_free(&reader.frames);
}

static bool is_measure(struct bytes message) {
    for (struct wire_field field; wire_next(&message, &field);)
        if (field.number > MEASURE_UNIT || field.type != WIRE_VARINT)
            return false;
    return !message.size;
}

/* There is no magic number. But every field must be one of a profile's, with its type, and a
 * Perfetto trace has only the first of them. */
static enum format_match sniff(struct bytes head) {
    enum {
        CONVINCING_PARTS = 16 /* for a head that shows no measure */
    };
    size_t parts = 0;
    bool has_measure = false;
    for (struct wire_field field; wire_next(&head, &field);) {
        bool is_message = field.number <= PROFILE_STRINGS || field.number == PROFILE_PERIOD_MEASURE;
        if (field.number >= PROFILE_FIELD_LIMIT ||
            (field.number != PROFILE_COMMENTS &&
             field.type != (is_message ? WIRE_BYTES : WIRE_VARINT)))
            return MATCH_NONE;
        has_measure |=
            field.number == PROFILE_MEASURES && field.bytes.size && is_measure(field.bytes);
        parts += field.number >= PROFILE_STACKS && field.number <= PROFILE_STRINGS;
    }
    return parts >= CONVINCING_PARTS || (parts && has_measure) ? MATCH_SPECIFIC : MATCH_NONE;
}

DEFINE_FORMAT(pprof, .name = "pprof", .sniff = sniff, .read = read_profile);
