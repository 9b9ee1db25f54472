#include "parsers/load.h"

#include "base/os.h"
#include "parsers/load/format.h"
#include "parsers/load/machines.h"
#include "parsers/load/sorter.h"
#include "parsers/load/stats.h"
#include "parsers/trackers/flow_tracker.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_tracker.h"

/* Most events need these trackers, so they are kept at hand. */
static bool equip(struct machine *machine) {
    struct importer *importer = machine->importer;
    machine->tracks = machine_component(machine, &track_tracker_component);
    machine->processes = machine_component(machine, &process_tracker_component);
    importer->slices = machine_component(importer->host, &slice_tracker_component);
    importer->flows = machine_component(importer->host, &flow_tracker_component);
    return machine->tracks && machine->processes && importer->slices && importer->flows;
}

/* Some tools record into a folder, in which one file leads to the rest. */
static const char *main_file(const char *path, struct buffer *scratch) {
    REGISTRY_FOR_EACH (formats, entry) {
        if (!(*entry)->main_file)
            continue;
        scratch->size = 0;
        buffer_printf(scratch, "%s/%s", path, (*entry)->main_file);
        if (os_file_version(buffer_text(scratch)).size)
            return buffer_text(scratch);
    }
    return path;
}

static void read_source(struct importer *importer, const struct load_request *request) {
    struct buffer scratch = {0};
    const char *path = request->path ? main_file(request->path, &scratch) : NULL;
    struct input input;
    input_open_memory(&input, request->blob, importer->error);
    importer->meter->read += request->blob.size;
    if ((!path || input_open_file(&input, path, importer->interrupt, importer->error)) &&
        importer_add_source(importer, path) && importer_machine(importer, 0)) {
        input.meter = importer->meter;
        format_read_file(importer, &input);
    }
    input_close(&input);
    buffer_free(&scratch);
    importer_run_phase(importer, PHASE_FILE_READ);
}

static bool is_healthy(struct importer *importer) {
    return error_check_memory(importer->error, importer->failures_before);
}

static void finish(struct importer *importer) {
    sorter_deliver(importer->sorter);
    for (enum load_phase phase = PHASE_LAST_EVENTS; phase < PHASE_COUNT; phase++)
        importer_run_phase(importer, phase);
    if (!is_healthy(importer))
        return;
    trace_finish_bounds(importer->trace);
    stats_finish(importer);
}

struct trace *load_trace(const struct load_request *request, struct error *error) {
    struct pool pool;
    pool_init(&pool, request->threads ? request->threads - 1 : POOL_SHARED_CORES);
    struct input_meter own_meter = {0};
    struct importer importer = {.error = error,
                                .interrupt = request->interrupt,
                                .pool = &pool,
                                .meter = request->meter ? request->meter : &own_meter,
                                .symbol_path = request->symbol_path,
                                .equip = equip,
                                .failures_before = mem_failures()};
    importer.trace = trace_create();
    importer.sorter = sorter_create(&importer);
    if (is_healthy(&importer))
        read_source(&importer, request);
    if (is_healthy(&importer))
        finish(&importer);
    sorter_destroy(importer.sorter);
    importer_free(&importer);
    pool_free(&pool);
    if (is_healthy(&importer))
        return importer.trace;
    trace_release(importer.trace);
    if (request->path)
        error_prefix(error, "cannot load '%s': ", request->path);
    else
        error_prefix(error, "cannot load the blob: ");
    return NULL;
}
