#include "parsers/trackers/gpu_tracker.h"

#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/system_tracks.h"

static const struct track_kind frequency_kind = {.type = "gpu_frequency",
                                                 .events = TRACK_OF_COUNTERS,
                                                 .dimensions = {{"ugpu"}, {"gpu"}},
                                                 .name = "gpufreq",
                                                 .unit = "kHz"};
static const struct track_kind memory_kind = {.type = "gpu_memory",
                                              .events = TRACK_OF_COUNTERS,
                                              .dimensions = {{"ugpu"}, {"gpu"}},
                                              .name = "GPU Memory",
                                              .unit = "bytes"};
static const struct track_kind memory_by_process_kind = {
    .type = "process_gpu_memory",
    .events = TRACK_OF_COUNTERS,
    .dimensions = {{"ugpu"}, {"gpu"}, {"upid"}},
    .name = "GPU Memory",
    .unit = "bytes"};

static void destroy_rows(void *rows) {
    map_free(rows);
}

static const struct component rows_component = {sizeof(struct map), .destroy = destroy_rows};

row_id gpu_get(struct machine *machine, uint32_t gpu) {
    struct map *rows = machine_component(machine, &rows_component);
    bool added = false;
    struct map_entry *entry = rows ? map_insert(rows, gpu, &added) : NULL;
    if (added) {
        struct gpu_table *table = gpu_table(machine->trace);
        row_id row = table_add_row(&table->base);
        column_set_int(&table->gpu, row, gpu);
        column_set_row(&table->machine_id, row, machine->id);
        entry->number = row;
    }
    return entry ? (row_id)entry->number : NO_ROW;
}

row_id track_of_gpu_frequency(struct machine *machine, uint32_t gpu) {
    return track_get(machine, &(struct track_spec){&frequency_kind, {gpu_get(machine, gpu), gpu}});
}

void gpu_record_memory(struct machine *machine, int64_t ts, uint32_t gpu, uint32_t pid,
                       uint64_t bytes) {
    struct track_spec spec = {&memory_kind, {gpu_get(machine, gpu), gpu}};
    if (pid) {
        row_id utid = thread_get_in_process(machine, pid, pid);
        spec.kind = &memory_by_process_kind;
        spec.dimensions[2] = column_row(&thread_table(machine->trace)->upid, utid);
    }
    counter_record(machine, ts, &spec, (double)bytes);
}
