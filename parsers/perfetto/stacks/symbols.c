#include "parsers/perfetto/stacks/symbols.h"

#include "parsers/perfetto/stacks/callstacks.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/profiles/stacks.pb.h"

struct symbols {
    struct importer *importer;
    struct key_map sets; /* by path, build id and address */
};

static void init(void *state, struct machine *machine) {
    ((struct symbols *)state)->importer = machine->importer;
}

static void apply(void *state) {
    struct symbols *symbols = state;
    struct stack_profile_frame_table *frames = stack_profile_frame_table(symbols->importer->trace);
    if (!symbols->sets.entries.count)
        return;
    for (row_id frame = 0; frame < frames->base.row_count; frame++) {
        row_id set = symbols_at(symbols->importer, column_row(&frames->mapping, frame),
                                (uint64_t)column_int(&frames->rel_pc, frame));
        if (set != NO_ROW)
            column_set_row(&frames->symbol_set_id, frame, set);
    }
}

static void destroy(void *state) {
    key_map_free(&((struct symbols *)state)->sets);
}

static const struct component symbols_component = {sizeof(struct symbols), .init = init,
                                                   .at[PHASE_SYMBOLS] = apply, .destroy = destroy};

row_id symbols_at(struct importer *importer, row_id mapping, uint64_t address) {
    const struct symbols *symbols = load_component(importer, &symbols_component);
    const struct stack_profile_mapping_table *mappings =
        stack_profile_mapping_table(importer->trace);
    struct bytes key = KEY(column_string(&mappings->name, mapping),
                           column_string(&mappings->build_id, mapping), address);
    return symbols ? key_map_get_row(&symbols->sets, key) : NO_ROW;
}

static row_id add_lines(const struct packet *packet, struct bytes address) {
    row_id set = NO_ROW;
    WIRE_FOR_EACH (line, address) {
        if (line.number != ADDRESS_LINES)
            continue;
        struct wire_field fields[LINE_FIELD_LIMIT];
        wire_index(line.bytes, fields, LINE_FIELD_LIMIT);
        struct stack_symbol symbol = {trace_intern(packet->trace, fields[LINE_FUNCTION_NAME].bytes),
                                      NULL_STRING, NULL_INT};
        if (fields[LINE_SOURCE_FILE_NAME].bytes.size) {
            symbol.source_file = trace_intern(packet->trace, fields[LINE_SOURCE_FILE_NAME].bytes);
            symbol.line = wire_optional(fields[LINE_LINE_NUMBER]);
        }
        set = stack_add_symbol(packet->importer, set, &symbol);
    }
    return set;
}

static void parse_module_symbols(const struct packet *packet) {
    struct symbols *symbols = load_component(packet->importer, &symbols_component);
    if (!symbols)
        return;
    string_id path =
        trace_intern(packet->trace, wire_text(wire_find(packet->payload, MODULE_PATH)));
    string_id build_id =
        stack_build_id(packet->trace, wire_find(packet->payload, MODULE_BUILD_ID).bytes);
    WIRE_FOR_EACH (address, packet->payload) {
        row_id set =
            address.number == MODULE_ADDRESS_SYMBOLS ? add_lines(packet, address.bytes) : NO_ROW;
        if (set != NO_ROW)
            key_map_put(&symbols->sets,
                        KEY(path, build_id, wire_find(address.bytes, ADDRESS_ADDRESS).value), set);
    }
}

DEFINE_PACKET_HANDLER(module_symbols, .field = PACKET_MODULE_SYMBOLS,
                      .parse = parse_module_symbols);
