#include "parsers/trackers/stacks/sample_files.h"

#include "parsers/input/json_file.h"
#include "store/schema/samples.h"

DEFINE_STAT(profile_part_not_read, STAT_DATA_LOSS, "Parts of a profile that go into no table.",
            .indexed = true,
            .advice = "Open the file in the tool that it was written for to see them.");
DEFINE_STAT(profile_without_samples, STAT_DATA_LOSS, "The profile holds no samples.",
            .advice = "Profile for longer, or while the program is busy.");

struct bytes profile_read_json(struct importer *importer, struct input *input,
                               struct buffer *mended) {
    struct bytes text = input_fill(input, SIZE_MAX);
    struct pace pace = {&importer->interrupt, importer->error};
    enum json_fault fault = json_mend(&text, mended, &pace);
    if (fault == JSON_TRUNCATED)
        stats_set(importer->host, &stat_trace_truncated, NULL_INT, 1);
    else if (fault)
        stats_count(importer->host, &stat_trace_corrupt);
    return text;
}

static void free_frames(void *frames) {
    key_map_free(frames);
}

row_id profile_script_frame(struct importer *importer, row_id mapping,
                            const struct stack_symbol *symbol, int64_t column) {
    static const struct component component = {sizeof(struct key_map), .destroy = free_frames};
    struct key_map *frames = load_component(importer, &component);
    bool added = false;
    struct key_map_entry *entry =
        frames ? key_map_insert(frames,
                                KEY(mapping, symbol->name, symbol->source_file,
                                    (uint64_t)symbol->line, (uint64_t)column),
                                &added)
               : NULL;
    if (!entry)
        return NO_ROW;
    if (added) {
        entry->number = stack_add_frame(importer, mapping, (uint64_t)max_int(column, 0),
                                        symbol->name, stack_add_symbol(importer, NO_ROW, symbol));
        if (symbol->source_file || symbol->line != NULL_INT)
            column_set_text(&stack_profile_frame_table(importer->trace)->type,
                            (row_id)entry->number, BYTES(FRAME_TYPE_SCRIPT));
    }
    return (row_id)entry->number;
}
