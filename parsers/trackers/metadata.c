/* Writes the metadata table. */
#include "parsers/trackers/metadata.h"

#include "base/hash.h"
#include "store/schema/about.h"

static void destroy_rows(void *rows) {
    map_free(rows);
}

/* From a name and its scope to its row. */
static const struct component rows_component = {sizeof(struct map), .destroy = destroy_rows};

static row_id machine_of(const struct machine *machine, enum metadata_scope scope) {
    return scope == METADATA_OF_TRACE || scope == METADATA_OF_ALL ? NO_ROW : machine->id;
}

static uint64_t key_of(const struct machine *machine, enum metadata_scope scope,
                       struct bytes name) {
    return hash_pair(hash_bytes(name), machine_of(machine, scope));
}

static row_id add_row(struct machine *machine, enum metadata_scope scope, struct bytes name,
                      const char *key_type) {
    struct metadata_table *table = metadata_table(machine->trace);
    row_id row = table_add_row(&table->base);
    column_set_text(&table->name, row, name);
    column_set_text(&table->key_type, row, bytes_of(key_type));
    column_set_row(&table->machine_id, row, machine_of(machine, scope));
    column_set_int(&table->trace_id, row,
                   scope == METADATA_OF_MACHINE || scope == METADATA_OF_ALL ? NULL_INT : 0);
    return row;
}

static void set_value(struct trace *trace, row_id row, struct value value) {
    struct metadata_table *table = metadata_table(trace);
    column_set_int(&table->int_value, row, value.type == VALUE_INT ? value.integer : NULL_INT);
    column_set_text(&table->str_value, row, value.type == VALUE_TEXT ? value.bytes : NO_BYTES);
}

void metadata_set(struct machine *machine, enum metadata_scope scope, struct bytes name,
                  struct value value) {
    struct map *rows = machine_component(machine->importer->host, &rows_component);
    bool added;
    struct map_entry *entry = rows ? map_insert(rows, key_of(machine, scope, name), &added) : NULL;
    if (!entry)
        return;
    if (added)
        entry->number = add_row(machine, scope, name, "single");
    set_value(machine->trace, (row_id)entry->number, value);
}

/* Names that come from the trace count as single, however often they repeat. */
static const char *key_type_of(struct bytes name) {
    bool is_list = bytes_is(name, "all_data_source_flushed_ns") ||
                   bytes_is(name, "slow_start_data_source") ||
                   bytes_is(name, "benchmark_story_tags");
    return is_list ? "multi" : "single";
}

void metadata_append(struct machine *machine, enum metadata_scope scope, struct bytes name,
                     struct value value) {
    set_value(machine->trace, add_row(machine, scope, name, key_type_of(name)), value);
}

struct value metadata_get(struct machine *machine, enum metadata_scope scope, struct bytes name) {
    const struct map *rows = machine_component(machine->importer->host, &rows_component);
    row_id row = rows ? map_get_row(rows, key_of(machine, scope, name)) : NO_ROW;
    const struct metadata_table *table = metadata_table(machine->trace);
    struct value number = column_value(&table->int_value, row);
    return number.type != VALUE_NULL ? number : column_value(&table->str_value, row);
}
