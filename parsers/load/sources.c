#include "parsers/load/sources.h"

#include "base/folder.h"
#include "parsers/load/format.h"
#include "parsers/load/machines.h"
#include "parsers/load/stats.h"
#include "store/schema/about.h"

enum {
    MAX_FILES = 100000
};

DEFINE_STAT(trace_file_unreadable, STAT_ERROR,
            "Files that are traces of a known format, but could not be read and were skipped.",
            .advice = "trace_file.error says why.", .of_load = true);

static row_id list_file(struct importer *importer, struct bytes name) {
    struct trace_file_table *files = trace_file_table(importer->trace);
    if (files->base.row_count == MAX_FILES) {
        importer->meter->is_past_limit = true;
        error_set(importer->error, "it holds more than %d files", MAX_FILES);
        return NO_ROW;
    }
    row_id row = table_add_row(&files->base);
    column_set_row(&files->parent_id, row, importer->source ? importer->source->id : NO_ROW);
    column_set_text(&files->name, row, name);
    return row;
}

void source_skip(struct importer *importer, struct bytes name, const char *reason) {
    column_set_text(&trace_file_table(importer->trace)->error, list_file(importer, name),
                    bytes_of(reason));
}

/* As if it were the start of the outermost source. */
static void read_late_manifest(struct importer *importer) {
    struct input text;
    input_open_memory(&text, buffer_bytes(&importer->plan.late_manifest), importer->error);
    format_read_file(importer, &text);
    importer->source->format = NULL;
}

/* It becomes the current one. */
static struct source *add_source(struct importer *importer, const struct source_request *request) {
    row_id id = list_file(importer, request->name);
    struct source *source = arena_alloc(&importer->arena, sizeof *source);
    if (id == NO_ROW || !source || !VEC_PUSH(&importer->sources, source))
        return NULL;
    const struct planned_file *plan =
        importer->source ? key_map_get_pointer(&importer->plan.files, request->name) : NULL;
    *source = (struct source){
        .id = id,
        .path = request->path ? arena_copy(&importer->arena, bytes_of(request->path)).data : NULL,
        .modified_ns = request->modified_ns,
        .is_optional = request->is_optional && !plan,
        .plan = plan,
        .first_instance = importer->instances.count,
        .clock_scope = plan ? plan->clock_scope : id,
    };
    importer->is_merging |= importer->source != NULL;
    importer->source = source;
    source->machine = plan ? plan->machine : importer_first_machine(importer);
    importer->host = source->machine;
    if (source->machine && !id && importer->plan.expects_manifest)
        read_late_manifest(importer);
    return source->machine ? source : NULL;
}

/* A fault of one file's is not the load's, unless the file was asked for or it broke a limit. */
static void settle_error(struct importer *importer, const struct source *source,
                         struct bytes name) {
    struct error *error = importer->error;
    if (error->code != ERROR_INVALID)
        return;
    if (!source->is_optional || importer->meter->is_past_limit || source->is_manifest) {
        error_prefix(error, "in '%.*s': ", BYTES_FORMAT(name));
        return;
    }
    column_set_text(&trace_file_table(importer->trace)->error, source->id,
                    bytes_of(error->message));
    if (source->format)
        stats_count(importer->host, &stat_trace_file_unreadable);
    *error = (struct error){0};
}

void source_read(struct importer *importer, const struct source_request *request,
                 struct input *input) {
    struct source *outer = importer->source;
    struct source *source = add_source(importer, request);
    if (!source)
        return;
    if (!importer->error->code)
        format_read_file(importer, input);
    if (!outer) {
        importer_run_phase(importer, PHASE_FILE_READ);
        return;
    }
    settle_error(importer, source, request->name);
    importer_run_phase(importer, PHASE_FILE_READ);
    importer_enter_source(importer, outer);
}

void sources_require_trace(struct importer *importer, const char *what) {
    const struct trace_file_table *files = trace_file_table(importer->trace);
    row_id first = importer->source->id + 1;
    if (importer->trace_count || importer->plan.exists || importer->source->id)
        return;
    if (first == files->base.row_count)
        error_set(importer->error, "the %s is empty", what);
    else
        error_set(importer->error, "the %s holds no trace. Of '%.*s', for one: %.*s", what,
                  BYTES_FORMAT(column_text(&files->name, first)),
                  BYTES_FORMAT(column_text(&files->error, first)));
}

static void read_file(struct importer *importer, struct source_request request) {
    struct input input;
    request.modified_ns = file_version_of(request.path).modified_ns;
    if (input_open_file(&input, request.path, importer->interrupt, importer->error))
        input.meter = importer->meter;
    source_read(importer, &request, &input);
    input_close(&input);
}

/* Some tools record into a folder, in which one file leads to the rest. */
static bool read_main_file(struct importer *importer, const char *folder) {
    struct buffer path = {0};
    bool found = false;
    REGISTRY_FOR_EACH (formats, entry) {
        if (found || !(*entry)->main_file)
            continue;
        path.size = 0;
        buffer_printf(&path, "%s/%s", folder, (*entry)->main_file);
        found = file_version_of(buffer_text(&path)).size;
    }
    if (found)
        read_file(importer, (struct source_request){bytes_of(folder), buffer_text(&path)});
    buffer_free(&path);
    return found;
}

static void read_folder(struct importer *importer, const char *folder) {
    struct source *outer = importer->source;
    struct source *source = add_source(importer, &(struct source_request){bytes_of(folder)});
    struct file_list list = {0};
    if (source && folder_list_files(folder, &list, &importer->interrupt, importer->error)) {
        column_set_text(&trace_file_table(importer->trace)->trace_type, source->id,
                        BYTES("folder"));
        for (size_t i = 0; i < list.paths.count && importer_poll(importer); i++) {
            const char *path = list.paths.items[i];
            read_file(importer,
                      (struct source_request){bytes_after(bytes_of(path), list.prefix_size), path,
                                              .is_optional = true});
        }
        sources_require_trace(importer, "folder");
    }
    if (source && outer)
        importer_enter_source(importer, outer);
    file_list_free(&list);
}

void source_read_paths(struct importer *importer, const struct bytes *paths, size_t count) {
    struct source *source = add_source(importer, &(struct source_request){0});
    if (!source)
        return;
    column_set_text(&trace_file_table(importer->trace)->trace_type, source->id, BYTES("list"));
    for (size_t i = 0; i < count && importer_poll(importer); i++)
        source_read_path(importer, paths[i].data);
    sources_require_trace(importer, "list");
}

void source_read_path(struct importer *importer, const char *path) {
    if (!path_kind_is_folder(path_kind_of(path)))
        read_file(importer, (struct source_request){bytes_of(path), path});
    else if (!read_main_file(importer, path))
        read_folder(importer, path);
}
