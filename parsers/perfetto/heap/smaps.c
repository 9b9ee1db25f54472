/* SmapsPacket: a process's memory mappings, as a message for each or as packed columns. */
#include "parsers/load/stats.h"
#include "parsers/perfetto/packets/packet.h"
#include "parsers/trackers/process_tracker.h"
#include "store/schema/allocations.h"

DEFINE_STAT(smaps_parser_errors, STAT_ERROR,
            "Snapshots of memory mappings whose columns did not line up.", .from_trace = true);

enum {
    PACKET_SMAPS = 68,

    SMAPS_PID = 1,
    SMAPS_ENTRY = 2,
    SMAPS_PACKED = 3,

    ENTRY_PATH = 1,
    ENTRY_FIELD_COUNT = 16,

    PACKED_PATH = 1,
    PACKED_PATH_INDEX = 2,
    PACKED_COUNT = 3,
    PACKED_FIELD_COUNT = 16,
};

#define DELETED_SUFFIX " (deleted)"
#define SMAPS_COLUMN(name) offsetof(struct profiler_smaps_table, name)

/* A column, and its field in either form; 0 where that form lacks it. */
static const struct smaps_value {
    size_t column;
    uint32_t in_entry, in_packed;
} smaps_values[] = {
    {SMAPS_COLUMN(size_kb), 2, 4},
    {SMAPS_COLUMN(private_dirty_kb), 3, 11},
    {SMAPS_COLUMN(swap_kb), 4, 7},
    {SMAPS_COLUMN(file_name), 5, 0},
    {SMAPS_COLUMN(start_address), 6, 0},
    {SMAPS_COLUMN(module_timestamp), 7, 0},
    {SMAPS_COLUMN(module_debugid), 8, 0},
    {SMAPS_COLUMN(module_debug_path), 9, 0},
    {SMAPS_COLUMN(protection_flags), 10, 0},
    {SMAPS_COLUMN(private_clean_resident_kb), 11, 10},
    {SMAPS_COLUMN(shared_dirty_resident_kb), 12, 9},
    {SMAPS_COLUMN(shared_clean_resident_kb), 13, 8},
    {SMAPS_COLUMN(locked_kb), 14, 12},
    {SMAPS_COLUMN(proportional_resident_kb), 15, 13},
    {SMAPS_COLUMN(rss_kb), 0, 5},
    {SMAPS_COLUMN(anonymous_kb), 0, 6},
    {SMAPS_COLUMN(pss_dirty_kb), 0, 14},
    {SMAPS_COLUMN(swap_pss_kb), 0, 15},
};

struct smaps_path {
    string_id whole, trimmed;
};

static struct smaps_path intern_path(struct trace *trace, struct bytes path) {
    size_t suffix = bytes_ends_with(path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0;
    return (struct smaps_path){trace_intern(trace, path),
                               trace_intern(trace, bytes_first(path, path.size - suffix))};
}

/* `fields` is by number, in the packed form or the other. */
static void add_row(const struct packet *packet, row_id upid, struct smaps_path path,
                    const struct wire_field *fields, bool packed) {
    struct profiler_smaps_table *smaps = profiler_smaps_table(packet->trace);
    row_id row = table_add_row(&smaps->base);
    column_set_row(&smaps->upid, row, upid);
    column_set_int(&smaps->ts, row, packet->ts);
    column_set_string(&smaps->path, row, path.whole);
    column_set_string(&smaps->path_trimmed, row, path.trimmed);
    column_set_int(&smaps->is_deleted, row, path.whole != path.trimmed);
    column_set_int(&smaps->aggregate_count, row,
                   packed && fields[PACKED_COUNT].number ? wire_int64(fields[PACKED_COUNT]) : 1);
    for (size_t i = 0; i < ARRAY_COUNT(smaps_values); i++) {
        const struct smaps_value *value = &smaps_values[i];
        struct column *column = (struct column *)((char *)smaps + value->column);
        struct wire_field field = fields[packed ? value->in_packed : value->in_entry];
        if (column->storage == STORAGE_TEXT)
            column_set_text(column, row, field.bytes);
        else
            column_set_int(column, row, wire_int64(field));
    }
}

/* Takes the next value of every column that is present. Returns how many had one. */
static size_t next_packed_row(struct wire_field *columns) {
    size_t taken = 0;
    for (size_t i = PACKED_PATH_INDEX; i < PACKED_FIELD_COUNT; i++)
        taken += wire_next_packed(&columns[i].bytes, &columns[i].value);
    return taken;
}

/* Rows that add up several mappings have a path each, in order. Others give a path's index. */
static void read_packed(const struct packet *packet, row_id upid, struct bytes message) {
    VEC(struct smaps_path) paths = {0};
    WIRE_FOR_EACH (field, message)
        if (field.number == PACKED_PATH)
            VEC_PUSH(&paths, intern_path(packet->trace, field.bytes));
    struct wire_field columns[PACKED_FIELD_COUNT];
    bool ok = wire_index(message, columns, ARRAY_COUNT(columns));
    size_t present = 0;
    for (size_t i = PACKED_PATH_INDEX; i < PACKED_FIELD_COUNT; i++)
        present += columns[i].bytes.size > 0;
    bool aggregated = columns[PACKED_COUNT].bytes.size;
    bool named = aggregated || columns[PACKED_PATH_INDEX].bytes.size;
    size_t rows = 0;
    for (size_t taken; ok && (taken = next_packed_row(columns)); rows++) {
        uint64_t path = aggregated ? rows : columns[PACKED_PATH_INDEX].value;
        ok = named && taken == present && path < paths.count;
        if (ok)
            add_row(packet, upid, paths.items[path], columns, true);
    }
    if (!ok || (aggregated && rows != paths.count))
        stats_count(packet->machine, &stat_smaps_parser_errors);
    VEC_FREE(&paths);
}

static void parse_smaps(const struct packet *packet) {
    row_id upid = process_get(packet->machine, wire_uint32(wire_find(packet->payload, SMAPS_PID)));
    struct wire_field packed = wire_find(packet->payload, SMAPS_PACKED);
    if (packed.number) {
        read_packed(packet, upid, packed.bytes);
        return;
    }
    WIRE_FOR_EACH (entry, packet->payload) {
        if (entry.number != SMAPS_ENTRY)
            continue;
        struct wire_field fields[ENTRY_FIELD_COUNT];
        wire_index(entry.bytes, fields, ARRAY_COUNT(fields));
        add_row(packet, upid, intern_path(packet->trace, fields[ENTRY_PATH].bytes), fields, false);
    }
}

DEFINE_PACKET_HANDLER(smaps, .field = PACKET_SMAPS, .parse = parse_smaps);
