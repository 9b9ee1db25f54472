/* Writes the metadata table. */
#include "parsers/load/metadata.h"

#include "store/schema/about.h"

static void destroy_rows(void *rows) {
    key_map_free(rows);
}

/* From a name and its scope to its row. */
static const struct component rows_component = {sizeof(struct key_map), .destroy = destroy_rows};

static row_id machine_of(const struct machine *machine, enum metadata_scope scope) {
    return scope == METADATA_OF_TRACE || scope == METADATA_OF_ALL ? NO_ROW : machine->id;
}

static int64_t source_of(const struct machine *machine, enum metadata_scope scope) {
    return scope == METADATA_OF_MACHINE || scope == METADATA_OF_ALL ? NULL_INT
                                                                    : machine->importer->source->id;
}

/* Where the row of a name is kept, plus one. NULL if memory runs out. */
static int64_t *place_of(struct machine *machine, enum metadata_scope scope, struct bytes name) {
    struct key_map *rows = load_component(machine->importer, &rows_component);
    struct key_map_entry *entry =
        rows ? key_map_insert(rows,
                              KEY(trace_intern(machine->trace, name), machine_of(machine, scope),
                                  (uint64_t)source_of(machine, scope)),
                              NULL)
             : NULL;
    return entry ? &entry->number : NULL;
}

static row_id add_row(struct machine *machine, enum metadata_scope scope, struct bytes name,
                      const char *key_type) {
    struct metadata_table *table = metadata_table(machine->trace);
    row_id row = table_add_row(&table->base);
    column_set_text(&table->name, row, name);
    column_set_text(&table->key_type, row, bytes_of(key_type));
    column_set_row(&table->machine_id, row, machine_of(machine, scope));
    column_set_int(&table->trace_id, row, source_of(machine, scope));
    return row;
}

static void set_value(struct trace *trace, row_id row, struct value value) {
    struct metadata_table *table = metadata_table(trace);
    column_set_int(&table->int_value, row, value.type == VALUE_INT ? value.integer : NULL_INT);
    column_set_text(&table->str_value, row, value.type == VALUE_TEXT ? value.bytes : NO_BYTES);
}

void metadata_set(struct machine *machine, enum metadata_scope scope, struct bytes name,
                  struct value value) {
    int64_t *place = place_of(machine, scope, name);
    if (!place)
        return;
    if (!*place)
        *place = (int64_t)add_row(machine, scope, name, "single") + 1;
    set_value(machine->trace, (row_id)(*place - 1), value);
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
    const int64_t *place = place_of(machine, scope, name);
    row_id row = place && *place ? (row_id)(*place - 1) : NO_ROW;
    const struct metadata_table *table = metadata_table(machine->trace);
    struct value number = column_value(&table->int_value, row);
    return number.type != VALUE_NULL ? number : column_value(&table->str_value, row);
}
