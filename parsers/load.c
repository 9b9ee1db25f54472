#include "parsers/load.h"

#include "parsers/load/format.h"

static void import(struct trace *trace, struct input *input, const struct load_request *request) {
    struct importer importer;
    if (importer_init(&importer, trace, request->interrupt, input->error)) {
        importer.meter = input->meter;
        format_read_any(&importer, input);
        input_close(input);
        importer_finish(&importer);
    }
    importer_free(&importer);
}

struct trace *load_trace(const struct load_request *request, struct error *error) {
    unsigned failures = mem_failures();
    struct input input;
    input_open_memory(&input, request->blob, error);
    bool opened = !request->path || input_open_file(&input, request->path, error);
    struct input_meter own_meter = {0};
    input.meter = request->meter ? request->meter : &own_meter;
    input.meter->read = request->blob.size;
    struct trace *trace = opened ? trace_create() : NULL;
    if (trace)
        import(trace, &input, request);
    input_close(&input);
    if (error_check_memory(error, failures))
        return trace;
    trace_release(trace);
    if (request->path)
        error_prefix(error, "cannot load '%s': ", request->path);
    else
        error_prefix(error, "cannot load the blob: ");
    return NULL;
}
