/* The packets of V8's dev.v8.code data source. Each tells of a piece of generated code, and refers
 * to the isolate, script and function that it is for. Those become rows; the code does not. */
#include "base/text_decoder.h"
#include "parsers/input/descriptors.h"
#include "parsers/load/stats.h"
#include "parsers/perfetto/packets/packet.h"
#include "parsers/trackers/process_tracker.h"
#include "protos/perfetto/chrome/v8.pb.h"
#include "protos/perfetto/packet.pb.h"
#include "store/schema/v8.h"

DEFINE_STAT(v8_intern_errors, STAT_DATA_LOSS,
            "V8 code whose isolate, script or function the trace does not describe.");

static void destroy_rows(void *state) {
    key_map_free(state);
}

/* Sequences describe the same things again. From a field of Interned and a thing's key to its row.
 */
static const struct component known_rows = {.size = sizeof(struct key_map),
                                            .destroy = destroy_rows};

/* The row with that key. True if it is new, for the caller to fill. */
static bool add_row(const struct packet *packet, struct table *table, struct bytes key,
                    struct interned *entry) {
    struct key_map *rows = machine_component(packet->machine, &known_rows);
    bool added = false;
    struct key_map_entry *known = rows ? key_map_insert(rows, key, &added) : NULL;
    if (known && added)
        known->number = table_add_row(table);
    entry->memo = known ? known->number : NO_ROW;
    return known && added;
}

static struct interned *find(const struct packet *packet, uint32_t field, uint64_t iid) {
    struct interned *entry = sequence_interned(packet->state, field, iid);
    if (!entry)
        stats_count(packet->machine, &stat_v8_intern_errors);
    return entry;
}

static string_id convert(struct trace *trace, struct bytes from, enum text_encoding encoding) {
    struct text_decoder decoder = {0};
    struct buffer text = {0};
    string_id id = text_decode(&decoder, encoding, from, &text)
                       ? trace_intern(trace, buffer_bytes(&text))
                       : NULL_STRING;
    buffer_free(&text);
    text_decoder_free(&decoder);
    return id;
}

/* The three encodings have adjacent fields. */
static string_id read_text(struct trace *trace, struct bytes message, uint32_t latin1_field) {
    static const enum text_encoding encodings[] = {TEXT_LATIN_1, TEXT_UTF16_LITTLE, TEXT_UTF16_BIG};
    WIRE_FOR_EACH (field, message)
        if (field.number - latin1_field < ARRAY_COUNT(encodings) && field.bytes.data)
            return convert(trace, field.bytes, encodings[field.number - latin1_field]);
    return NULL_STRING;
}

static string_id enum_name(struct trace *trace, const char *type, struct wire_field field) {
    const struct descriptor_member *value =
        descriptor_member(descriptor_find(bytes_of(type)), wire_uint32(field));
    return trace_intern(trace, value ? descriptor_text(value->name) : BYTES("UNKNOWN"));
}

static row_id isolate_of(const struct packet *packet) {
    struct interned *entry =
        find(packet, INTERNED_V8_ISOLATE, wire_find(packet->payload, V8_CODE_V8_ISOLATE_IID).value);
    if (!entry || entry->memo != NULL_INT)
        return entry ? (row_id)entry->memo : NO_ROW;
    struct wire_field fields[V8_ISOLATE_FIELD_LIMIT];
    struct wire_field range[V8_ISOLATE_CODE_RANGE_FIELD_LIMIT];
    wire_index(entry->message, fields, ARRAY_COUNT(fields));
    wire_index(fields[V8_ISOLATE_CODE_RANGE].bytes, range, ARRAY_COUNT(range));
    row_id upid = process_get(packet->machine, wire_uint32(fields[V8_ISOLATE_PID]));
    struct _v8_isolate_table *table = _v8_isolate_table(packet->trace);
    if (!add_row(packet, &table->base,
                 KEY(INTERNED_V8_ISOLATE, upid, fields[V8_ISOLATE_ISOLATE_ID].value), entry))
        return (row_id)entry->memo;
    row_id row = (row_id)entry->memo;
    column_set_row(&table->upid, row, upid);
    column_set_int(&table->internal_isolate_id, row, wire_int32(fields[V8_ISOLATE_ISOLATE_ID]));
    column_set_int(&table->embedded_blob_code_start_address, row,
                   wire_int64(fields[V8_ISOLATE_EMBEDDED_BLOB_CODE_START_ADDRESS]));
    column_set_int(&table->embedded_blob_code_size, row,
                   wire_int64(fields[V8_ISOLATE_EMBEDDED_BLOB_CODE_SIZE]));
    column_set_int(&table->code_range_base_address, row,
                   wire_optional(range[V8_ISOLATE_CODE_RANGE_BASE_ADDRESS]));
    column_set_int(&table->code_range_size, row, wire_optional(range[V8_ISOLATE_CODE_RANGE_SIZE]));
    column_set_int(&table->shared_code_range, row,
                   range[V8_ISOLATE_CODE_RANGE_IS_PROCESS_WIDE].value != 0);
    column_set_int(
        &table->embedded_blob_code_copy_start_address, row,
        wire_optional(range[V8_ISOLATE_CODE_RANGE_EMBEDDED_BLOB_CODE_COPY_START_ADDRESS]));
    return row;
}

static row_id script_of(const struct packet *packet, row_id isolate, uint64_t iid) {
    struct interned *entry = find(packet, INTERNED_V8_JS_SCRIPT, iid);
    if (!entry || entry->memo != NULL_INT)
        return entry ? (row_id)entry->memo : NO_ROW;
    struct wire_field fields[V8_SCRIPT_FIELD_LIMIT];
    wire_index(entry->message, fields, ARRAY_COUNT(fields));
    struct trace *trace = packet->trace;
    struct _v8_js_script_table *table = _v8_js_script_table(trace);
    if (!add_row(packet, &table->base,
                 KEY(INTERNED_V8_JS_SCRIPT, isolate, fields[V8_SCRIPT_SCRIPT_ID].value), entry))
        return (row_id)entry->memo;
    row_id row = (row_id)entry->memo;
    column_set_row(&table->v8_isolate_id, row, isolate);
    column_set_int(&table->internal_script_id, row, wire_int32(fields[V8_SCRIPT_SCRIPT_ID]));
    column_set_string(&table->script_type, row,
                      enum_name(trace, V8_SCRIPT_ORIGIN_FULL_NAME, fields[V8_SCRIPT_TYPE]));
    column_set_string(&table->name, row,
                      read_text(trace, fields[V8_SCRIPT_NAME].bytes, V8_TEXT_LATIN1));
    column_set_string(&table->source, row,
                      read_text(trace, fields[V8_SCRIPT_SOURCE].bytes, V8_TEXT_LATIN1));
    return row;
}

static string_id name_of(const struct packet *packet, uint64_t iid) {
    struct interned *entry = sequence_interned(packet->state, INTERNED_V8_JS_FUNCTION_NAME, iid);
    if (entry && entry->memo == NULL_INT)
        entry->memo = read_text(packet->trace, entry->message, V8_NAME_LATIN1);
    return entry ? (string_id)entry->memo : NULL_STRING;
}

static void parse_js_code(const struct packet *packet) {
    packet_count_unread(packet, "v8_code");
    row_id isolate = isolate_of(packet);
    struct interned *entry = find(packet, INTERNED_V8_JS_FUNCTION,
                                  wire_find(packet->payload, V8_JS_CODE_V8_JS_FUNCTION_IID).value);
    if (!entry || entry->memo != NULL_INT)
        return;
    struct wire_field fields[V8_FUNCTION_FIELD_LIMIT];
    wire_index(entry->message, fields, ARRAY_COUNT(fields));
    row_id script = script_of(packet, isolate, fields[V8_FUNCTION_V8_JS_SCRIPT_IID].value);
    string_id name = name_of(packet, fields[V8_FUNCTION_V8_JS_FUNCTION_NAME_IID].value);
    string_id kind = enum_name(packet->trace, V8_FUNCTION_FORM_FULL_NAME, fields[V8_FUNCTION_KIND]);
    bool is_toplevel = fields[V8_FUNCTION_IS_TOPLEVEL].value;
    int64_t line = wire_optional(fields[V8_FUNCTION_LINE]);
    int64_t column = wire_optional(fields[V8_FUNCTION_COLUMN]);
    if (line == NULL_INT && fields[V8_FUNCTION_BYTE_OFFSET].number) {
        line = 1;
        column = wire_uint32(fields[V8_FUNCTION_BYTE_OFFSET]);
    }
    struct _v8_js_function_table *table = _v8_js_function_table(packet->trace);
    if (!add_row(packet, &table->base,
                 KEY(INTERNED_V8_JS_FUNCTION, script, name, kind, is_toplevel, (uint64_t)line,
                     (uint64_t)column),
                 entry))
        return;
    row_id row = (row_id)entry->memo;
    column_set_string(&table->name, row, name);
    column_set_row(&table->v8_js_script_id, row, script);
    column_set_int(&table->is_toplevel, row, is_toplevel);
    column_set_string(&table->kind, row, kind);
    column_set_int(&table->line, row, line);
    column_set_int(&table->col, row, column);
}

static void parse_wasm_code(const struct packet *packet) {
    packet_count_unread(packet, "v8_code");
    row_id isolate = isolate_of(packet);
    struct interned *entry =
        find(packet, INTERNED_V8_WASM_SCRIPT,
             wire_find(packet->payload, V8_WASM_CODE_V8_WASM_SCRIPT_IID).value);
    if (!entry || entry->memo != NULL_INT)
        return;
    struct wire_field fields[V8_WASM_SCRIPT_FIELD_LIMIT];
    wire_index(entry->message, fields, ARRAY_COUNT(fields));
    struct _v8_wasm_script_table *table = _v8_wasm_script_table(packet->trace);
    if (!add_row(packet, &table->base,
                 KEY(INTERNED_V8_WASM_SCRIPT, isolate, fields[V8_WASM_SCRIPT_SCRIPT_ID].value),
                 entry))
        return;
    row_id row = (row_id)entry->memo;
    column_set_row(&table->v8_isolate_id, row, isolate);
    column_set_int(&table->internal_script_id, row, wire_int32(fields[V8_WASM_SCRIPT_SCRIPT_ID]));
    column_set_text(&table->url, row, fields[V8_WASM_SCRIPT_URL].bytes);
    if (fields[V8_WASM_SCRIPT_WIRE_BYTES].bytes.data)
        column_set_value(&table->wire_bytes, row,
                         value_blob(fields[V8_WASM_SCRIPT_WIRE_BYTES].bytes));
}

static void parse_other_code(const struct packet *packet) {
    packet_count_unread(packet, "v8_code");
    isolate_of(packet);
}

DEFINE_PACKET_HANDLER(v8_js_code, .field = PACKET_V8_JS_CODE, .parse = parse_js_code);
DEFINE_PACKET_HANDLER(v8_wasm_code, .field = PACKET_V8_WASM_CODE, .parse = parse_wasm_code);
DEFINE_PACKET_HANDLER(v8_internal_code, .field = PACKET_V8_INTERNAL_CODE,
                      .parse = parse_other_code);
DEFINE_PACKET_HANDLER(v8_reg_exp_code, .field = PACKET_V8_REG_EXP_CODE, .parse = parse_other_code);
