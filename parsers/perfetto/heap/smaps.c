/* SmapsPacket: a process's memory mappings, as a message for each or as packed columns. */
#include "parsers/load/stats.h"
#include "parsers/perfetto/packets/packet.h"
#include "parsers/trackers/process_tracker.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/profiles/native_heap.pb.h"
#include "store/schema/allocations.h"

DEFINE_STAT(smaps_parser_errors, STAT_ERROR,
            "Snapshots of memory mappings whose columns did not line up.", .from_trace = true);

#define DELETED_SUFFIX " (deleted)"
#define SMAPS_COLUMN(name) offsetof(struct profiler_smaps_table, name)

/* A column, and its field in either form; 0 where that form lacks it. */
static const struct smaps_value {
    size_t column;
    uint32_t in_entry, in_packed;
} smaps_values[] = {
    {SMAPS_COLUMN(size_kb), REGION_SIZE_KB, REGIONS_SIZE_KB},
    {SMAPS_COLUMN(private_dirty_kb), REGION_PRIVATE_DIRTY_KB, REGIONS_PRIVATE_DIRTY_KB},
    {SMAPS_COLUMN(swap_kb), REGION_SWAP_KB, REGIONS_SWAP_KB},
    {SMAPS_COLUMN(file_name), REGION_FILE_NAME, 0},
    {SMAPS_COLUMN(start_address), REGION_START_ADDRESS, 0},
    {SMAPS_COLUMN(module_timestamp), REGION_MODULE_TIMESTAMP, 0},
    {SMAPS_COLUMN(module_debugid), REGION_MODULE_DEBUGID, 0},
    {SMAPS_COLUMN(module_debug_path), REGION_MODULE_DEBUG_PATH, 0},
    {SMAPS_COLUMN(protection_flags), REGION_PROTECTION_FLAGS, 0},
    {SMAPS_COLUMN(private_clean_resident_kb), REGION_PRIVATE_CLEAN_RESIDENT_KB,
     REGIONS_PRIVATE_CLEAN_KB},
    {SMAPS_COLUMN(shared_dirty_resident_kb), REGION_SHARED_DIRTY_RESIDENT_KB,
     REGIONS_SHARED_DIRTY_KB},
    {SMAPS_COLUMN(shared_clean_resident_kb), REGION_SHARED_CLEAN_RESIDENT_KB,
     REGIONS_SHARED_CLEAN_KB},
    {SMAPS_COLUMN(locked_kb), REGION_LOCKED_KB, REGIONS_LOCKED_KB},
    {SMAPS_COLUMN(proportional_resident_kb), REGION_PROPORTIONAL_RESIDENT_KB, REGIONS_PSS_KB},
    {SMAPS_COLUMN(rss_kb), 0, REGIONS_RSS_KB},
    {SMAPS_COLUMN(anonymous_kb), 0, REGIONS_ANONYMOUS_KB},
    {SMAPS_COLUMN(pss_dirty_kb), 0, REGIONS_PSS_DIRTY_KB},
    {SMAPS_COLUMN(swap_pss_kb), 0, REGIONS_SWAP_PSS_KB},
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
                   packed && fields[REGIONS_AGGREGATE_COUNT].number
                       ? wire_int64(fields[REGIONS_AGGREGATE_COUNT])
                       : 1);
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
    for (size_t i = REGIONS_NAME_ID; i < REGIONS_FIELD_LIMIT; i++)
        taken += wire_next_packed(&columns[i].bytes, &columns[i].value);
    return taken;
}

/* Rows that add up several mappings have a path each, in order. Others give a path's index. */
static void read_packed(const struct packet *packet, row_id upid, struct bytes message) {
    VEC(struct smaps_path) paths = {0};
    WIRE_FOR_EACH (field, message)
        if (field.number == REGIONS_STRING_TABLE)
            VEC_PUSH(&paths, intern_path(packet->trace, field.bytes));
    struct wire_field columns[REGIONS_FIELD_LIMIT];
    bool ok = wire_index(message, columns, ARRAY_COUNT(columns));
    size_t present = 0;
    for (size_t i = REGIONS_NAME_ID; i < REGIONS_FIELD_LIMIT; i++)
        present += columns[i].bytes.size > 0;
    bool aggregated = columns[REGIONS_AGGREGATE_COUNT].bytes.size;
    bool named = aggregated || columns[REGIONS_NAME_ID].bytes.size;
    size_t rows = 0;
    for (size_t taken; ok && (taken = next_packed_row(columns)); rows++) {
        uint64_t path = aggregated ? rows : columns[REGIONS_NAME_ID].value;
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
    struct wire_field packed = wire_find(packet->payload, SMAPS_PACKED_ENTRIES);
    if (packed.number) {
        read_packed(packet, upid, packed.bytes);
        return;
    }
    WIRE_FOR_EACH (entry, packet->payload) {
        if (entry.number != SMAPS_ENTRIES)
            continue;
        struct wire_field fields[REGION_FIELD_LIMIT];
        wire_index(entry.bytes, fields, ARRAY_COUNT(fields));
        add_row(packet, upid, intern_path(packet->trace, fields[REGION_PATH].bytes), fields, false);
    }
}

DEFINE_PACKET_HANDLER(smaps, .field = PACKET_SMAPS_PACKET, .parse = parse_smaps);
