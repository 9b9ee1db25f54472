#include "parsers/trackers/stacks/stack_tracker.h"

#include "parsers/symbols/symbolizer.h"

enum {
    BREAKPAD_ID_SIZE = 33 /* such a build id is hex already */
};

/* Both go from the row's values to the row. */
struct stack_tracker {
    struct key_map mappings, frames;
};

static void destroy(void *state) {
    struct stack_tracker *tracker = state;
    key_map_free(&tracker->mappings);
    key_map_free(&tracker->frames);
}

static struct stack_tracker *tracker_of(struct importer *importer) {
    static const struct component component = {sizeof(struct stack_tracker), .destroy = destroy};
    return load_component(importer, &component);
}

static string_id or_empty(struct importer *importer, string_id text) {
    return text ? text : trace_intern_text(importer->trace, "");
}

string_id stack_build_id(struct trace *trace, struct bytes raw) {
    if (raw.size == BREAKPAD_ID_SIZE)
        return trace_intern(trace, raw);
    struct buffer hex = {0};
    for (size_t i = 0; i < raw.size; i++)
        buffer_printf(&hex, "%02x", (uint8_t)raw.data[i]);
    string_id id = trace_intern(trace, buffer_bytes(&hex));
    buffer_free(&hex);
    return id;
}

row_id stack_add_mapping(struct importer *importer, const struct stack_mapping *mapping) {
    struct stack_profile_mapping_table *table = stack_profile_mapping_table(importer->trace);
    row_id row = table_add_row(&table->base);
    column_set_string(&table->name, row, or_empty(importer, mapping->name));
    column_set_string(&table->build_id, row, or_empty(importer, mapping->build_id));
    column_set_int(&table->start, row, (int64_t)mapping->start);
    column_set_int(&table->end, row, (int64_t)mapping->end);
    column_set_int(&table->exact_offset, row, (int64_t)mapping->exact_offset);
    column_set_int(&table->start_offset, row, (int64_t)mapping->start_offset);
    column_set_int(&table->load_bias, row, (int64_t)mapping->load_bias);
    return row;
}

row_id stack_intern_mapping(struct importer *importer, const struct stack_mapping *mapping) {
    struct stack_tracker *tracker = tracker_of(importer);
    struct stack_mapping key = *mapping;
    key.name = or_empty(importer, key.name);
    key.build_id = or_empty(importer, key.build_id);
    struct bytes values = {(const char *)&key, sizeof key};
    bool added = false;
    struct key_map_entry *entry =
        tracker ? key_map_insert(&tracker->mappings, values, &added) : NULL;
    if (!entry)
        return NO_ROW;
    if (added)
        entry->number = stack_add_mapping(importer, &key);
    return (row_id)entry->number;
}

row_id stack_add_named_mapping(struct importer *importer, string_id name) {
    return stack_add_mapping(importer, &(struct stack_mapping){.name = name, .end = UINT64_MAX});
}

row_id stack_intern_named_mapping(struct importer *importer, struct bytes name) {
    struct stack_mapping mapping = {.name = trace_intern(importer->trace, name), .end = UINT64_MAX};
    return stack_intern_mapping(importer, &mapping);
}

row_id stack_add_symbol(struct importer *importer, row_id set, const struct stack_symbol *symbol) {
    struct stack_profile_symbol_table *table = stack_profile_symbol_table(importer->trace);
    row_id row = table_add_row(&table->base);
    if (set == NO_ROW)
        set = row;
    column_set_row(&table->symbol_set_id, row, set);
    column_set_string(&table->name, row, symbol->name);
    column_set_string(&table->source_file, row, symbol->source_file);
    column_set_int(&table->line_number, row, symbol->line);
    return set;
}

void stack_mark_inlined(struct importer *importer, row_id set) {
    struct stack_profile_symbol_table *table = stack_profile_symbol_table(importer->trace);
    for (row_id row = set; row < table->base.row_count; row++)
        column_set_int(&table->inlined, row, row + 1 < table->base.row_count);
}

row_id stack_add_frame(struct importer *importer, row_id mapping, uint64_t rel_pc, string_id name,
                       row_id symbol_set) {
    if (mapping == NO_ROW)
        return NO_ROW;
    struct stack_profile_frame_table *table = stack_profile_frame_table(importer->trace);
    row_id row = table_add_row(&table->base);
    column_set_string(&table->name, row, name);
    column_set_row(&table->mapping, row, mapping);
    column_set_int(&table->rel_pc, row, (int64_t)rel_pc);
    column_set_row(&table->symbol_set_id, row, symbol_set);
    return row;
}

/* `symbol` is NULL for a frame at an address. */
static row_id intern_frame(struct importer *importer, row_id mapping, uint64_t rel_pc,
                           string_id name, const struct stack_symbol *symbol) {
    struct stack_tracker *tracker = tracker_of(importer);
    if (!tracker || mapping == NO_ROW)
        return NO_ROW;
    uint64_t function = (uint64_t)mapping << 32 | name;
    bool added = false;
    struct key_map_entry *entry = key_map_insert(
        &tracker->frames,
        symbol ? KEY(function, symbol->source_file, (uint64_t)symbol->line) : KEY(function, rel_pc),
        &added);
    if (!entry)
        return NO_ROW;
    if (added)
        entry->number =
            stack_add_frame(importer, mapping, rel_pc, name,
                            symbol ? stack_add_symbol(importer, NO_ROW, symbol) : NO_ROW);
    if (added && !symbol)
        symbolizer_note_address(importer, mapping);
    return (row_id)entry->number;
}

row_id stack_frame(struct importer *importer, row_id mapping, uint64_t rel_pc, string_id name) {
    return intern_frame(importer, mapping, rel_pc, name, NULL);
}

row_id stack_source_frame(struct importer *importer, row_id mapping,
                          const struct stack_symbol *symbol) {
    return intern_frame(importer, mapping, 0, symbol->name, symbol);
}

row_id stack_named_frame(struct importer *importer, row_id mapping, struct bytes name) {
    struct stack_symbol symbol = {trace_intern(importer->trace, name), NULL_STRING, NULL_INT};
    return stack_source_frame(importer, mapping, &symbol);
}
