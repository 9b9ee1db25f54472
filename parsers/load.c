#include "parsers/load.h"

#include "base/folder.h"
#include "parsers/input/json_cursor.h"
#include "parsers/load/clock_tracker.h"
#include "parsers/load/sorter.h"
#include "parsers/load/sources.h"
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
    importer->slices = load_component(importer, &slice_tracker_component);
    importer->flows = load_component(importer, &flow_tracker_component);
    return machine->tracks && machine->processes && importer->slices && importer->flows;
}

/* A file may have a name that looks like a JSON array. */
static bool is_list(const char *path) {
    return bytes_starts_with(bytes_trim(bytes_of(path)), "[") && path_kind_of(path) == PATH_ABSENT;
}

static void read_list(struct importer *importer, const char *list) {
    VEC(struct bytes) paths = {0};
    struct buffer scratch = {0};
    struct buffer expanded = {0};
    struct json json = json_open(bytes_of(list));
    JSON_FOR_EACH_ITEM (&json) {
        struct bytes path = json_string(&json, &scratch);
        if (path.data &&
            (path = arena_copy(&importer->arena, bytes_of(path_expand(path, &expanded)))).data)
            VEC_PUSH(&paths, path);
        else
            json_fail(&json, JSON_BAD_SYNTAX);
    }
    if (json.fault)
        error_set(importer->error, "it is no file, and no JSON array of paths");
    else
        source_read_paths(importer, paths.items, paths.count);
    buffer_free(&scratch);
    buffer_free(&expanded);
    VEC_FREE(&paths);
}

static void read_files(struct importer *importer, const struct load_request *request) {
    if (!request->path) {
        struct input blob;
        input_open_memory(&blob, request->blob, importer->error);
        blob.meter = importer->meter;
        importer->meter->read += request->blob.size;
        source_read(importer, &(struct source_request){0}, &blob);
    } else if (is_list(request->path)) {
        read_list(importer, request->path);
    } else {
        source_read_path(importer, request->path);
    }
}

static bool is_healthy(struct importer *importer) {
    return error_check_memory(importer->error, importer->failures_before);
}

static void finish(struct importer *importer) {
    clock_settle_files(importer);
    sorter_deliver(importer->sorter);
    for (enum load_phase phase = PHASE_LAST_EVENTS; phase < PHASE_COUNT; phase++)
        importer_run_phase(importer, phase);
    if (!is_healthy(importer))
        return;
    trace_finish_bounds(importer->trace);
    stats_finish(importer);
}

/* `manifest` is one that came too late in the attempt before, if any; or is set to one that does.
 */
static struct trace *attempt(const struct load_request *request, struct buffer *manifest,
                             struct error *error) {
    struct pool pool;
    pool_init(&pool, pool_helpers_for(request->threads));
    struct input_meter own_meter = {0};
    struct importer importer = {
        .error = error,
        .interrupt = request->interrupt,
        .pool = &pool,
        .meter = request->meter ? request->meter : &own_meter,
        .symbol_path = request->symbol_path,
        .equip = equip,
        .plan = {.late_manifest = *manifest, .expects_manifest = manifest->size},
        .failures_before = mem_failures()};
    importer.trace = trace_create();
    importer.sorter = sorter_create(&importer);
    if (is_healthy(&importer))
        read_files(&importer, request);
    if (is_healthy(&importer))
        finish(&importer);
    *manifest = importer.plan.late_manifest;
    sorter_destroy(importer.sorter);
    importer_free(&importer);
    pool_free(&pool);
    if (is_healthy(&importer))
        return importer.trace;
    trace_release(importer.trace);
    return NULL;
}

static bool can_be_read_again(const char *path) {
    return !path || path_kind_of(path) != PATH_OTHER;
}

struct trace *load_trace(const struct load_request *request, struct error *error) {
    struct buffer manifest = {0};
    struct trace *trace = attempt(request, &manifest, error);
    if (manifest.size && error->code == ERROR_INVALID && can_be_read_again(request->path)) {
        *error = (struct error){0};
        trace = attempt(request, &manifest, error);
    }
    buffer_free(&manifest);
    if (trace)
        return trace;
    if (request->path)
        error_prefix(error, "cannot load '%s': ", request->path);
    else
        error_prefix(error, "cannot load the blob: ");
    return NULL;
}
