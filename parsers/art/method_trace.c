#include "parsers/art/method_trace.h"

#include "parsers/load/metadata.h"
#include "parsers/load/sorter.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_tracker.h"

DEFINE_STAT(
    art_method_buffer_full, STAT_DATA_LOSS,
    "1 if ART's buffer filled, so that the method trace ends before tracing was stopped.",
    .from_trace = true,
    .advice = "Pass a larger bufferSize to startMethodTracing, or record with --streaming.");
DEFINE_STAT(art_method_unnamed, STAT_DATA_LOSS, "Calls of methods that the trace does not list.",
            .advice = "The list may be at the end of the file: check that it is whole.");
DEFINE_STAT(art_method_already_running, STAT_INFO,
            "Returns from methods that were called before tracing began.");

enum section {
    SECTION_SETTINGS,
    SECTION_THREADS,
    SECTION_METHODS
};

struct method {
    string_id name, file;
    int64_t line; /* may be NULL_INT */
};

struct thread {
    string_id name;
    bool has_track;
    row_id track;
    size_t depth;
};

struct method_trace {
    struct importer *importer;
    struct sorter_stream *stream;
    sorter_sink sink;
    enum section section;
    int64_t pid; /* may be NULL_INT */
    struct map methods, threads;
    string_id file_key, line_key;
    struct args args;
};

static void *find_or_add(struct method_trace *trace, struct map *map, uint64_t key, size_t size) {
    void *found = map_get_pointer(map, key);
    if (found)
        return found;
    found = arena_alloc(&trace->importer->arena, size);
    return found && map_put_pointer(map, key, found) ? found : NULL;
}

void method_trace_add_method(struct method_trace *trace, uint64_t id, struct bytes line) {
    struct trace *store = trace->importer->trace;
    struct method *method = find_or_add(trace, &trace->methods, id, sizeof *method);
    if (!method)
        return;
    line = bytes_trim(line);
    struct bytes class = bytes_take_until(&line, '\t');
    struct bytes name = bytes_take_until(&line, '\t');
    struct bytes signature = bytes_take_until(&line, '\t');
    struct bytes file = bytes_take_until(&line, '\t');
    method->name = trace_intern_printf(store, "%.*s.%.*s: %.*s", BYTES_FORMAT(class),
                                       BYTES_FORMAT(name), BYTES_FORMAT(signature));
    if (!bytes_to_int(line, &method->line) || method->line < 0)
        method->line = NULL_INT;
    /* Dalvik named classes with slashes, and gave a line but not the file's folder. */
    bool is_in_package = line.size && bytes_ends_with(file, ".java");
    struct bytes folder =
        bytes_first(class, is_in_package * (bytes_find_last_char(class, '/') + 1));
    method->file =
        file.size ? trace_intern_printf(store, "%.*s%.*s", BYTES_FORMAT(folder), BYTES_FORMAT(file))
                  : NULL_STRING;
}

void method_trace_add_listed_method(struct method_trace *trace, struct bytes line) {
    uint64_t id;
    if (bytes_to_hex(bytes_take_until(&line, '\t'), &id) && line.size)
        method_trace_add_method(trace, id, line);
    else
        stats_count(trace->importer->host, &stat_trace_corrupt);
}

void method_trace_add_thread(struct method_trace *trace, uint32_t tid, struct bytes name) {
    struct thread *thread = find_or_add(trace, &trace->threads, tid, sizeof *thread);
    if (thread)
        thread->name = trace_intern(trace->importer->trace, bytes_trim(name));
}

static void read_setting(struct method_trace *trace, struct bytes line) {
    struct importer *importer = trace->importer;
    struct bytes key = bytes_take_until(&line, '=');
    if (!line.data)
        return;
    int64_t number;
    bool is_number = bytes_to_int(line, &number);
    metadata_set(importer->host, METADATA_OF_TRACE, key,
                 is_number ? value_int(number) : value_text(line));
    if (bytes_is(key, "pid") && is_number)
        trace->pid = number;
    if (bytes_is(key, "data-file-overflow") && bytes_is(line, "true"))
        stats_set(importer->host, &stat_art_method_buffer_full, NULL_INT, 1);
    if (bytes_is(key, "clock") && bytes_is(line, "thread-cpu"))
        error_set(importer->error, "it has only each thread's CPU time, so its events are on no "
                                   "timeline; record with the wall or the dual clock");
}

bool method_trace_read_text_line(struct method_trace *trace, struct bytes line) {
    int64_t tid;
    if (bytes_is(line, "*end"))
        return false;
    if (bytes_starts_with(line, "*"))
        trace->section = bytes_is(line, "*threads")   ? SECTION_THREADS
                         : bytes_is(line, "*methods") ? SECTION_METHODS
                                                      : SECTION_SETTINGS;
    else if (trace->section == SECTION_SETTINGS)
        read_setting(trace, line);
    else if (trace->section == SECTION_METHODS)
        method_trace_add_listed_method(trace, line);
    else if (bytes_to_int(bytes_take_until(&line, '\t'), &tid))
        method_trace_add_thread(trace, (uint32_t)tid, line);
    return true;
}

/* The numbers of threads are tids if the main thread is among them. Recent versions count from 1.
 */
static row_id add_track(struct method_trace *trace, uint32_t tid, string_id name) {
    static const struct track_kind kind = {
        .type = "art_method_tracing",
        .dimensions = {{"utid"}},
        .description = "The Java and Kotlin methods that a thread ran, from ART's method tracing."};
    struct machine *host = trace->importer->host;
    row_id utid;
    if (trace->pid == NULL_INT)
        utid = thread_get(host, tid);
    else if (map_find(&trace->threads, (uint64_t)trace->pid))
        utid = thread_get_in_process(host, tid, trace->pid);
    else
        utid = thread_get_in_upid(host, tid, process_get_without_thread(host, trace->pid));
    thread_set_name(host, utid, name, THREAD_NAME_OTHER);
    return track_get(host, &(struct track_spec){&kind, {utid}});
}

static void begin_call(struct method_trace *trace, struct slice_event slice,
                       const struct method_event *event) {
    const struct method *method = map_get_pointer(&trace->methods, event->method);
    if (!method)
        stats_count(trace->importer->host, &stat_art_method_unnamed);
    if (method && method->file)
        args_add_string(&trace->args, trace->file_key, method->file);
    if (method && method->line != NULL_INT)
        args_add_int(&trace->args, trace->line_key, method->line);
    slice.name = method ? method->name : NULL_STRING;
    slice.args = &trace->args;
    column_set_int(&slice_table(trace->importer->trace)->thread_ts,
                   slice_begin(trace->importer, &slice), event->thread_ts);
}

static void deliver(void *context, int64_t ts, struct bytes payload) {
    struct method_trace *trace = context;
    struct method_event event;
    memcpy(&event, payload.data, sizeof event);
    struct thread *thread = find_or_add(trace, &trace->threads, event.tid, sizeof *thread);
    if (!thread)
        return;
    if (!thread->has_track)
        thread->track = add_track(trace, event.tid, thread->name);
    thread->has_track = true;
    struct slice_event slice = {ts, thread->track};
    if (event.is_call) {
        thread->depth++;
        begin_call(trace, slice, &event);
    } else if (thread->depth) {
        thread->depth--;
        struct slice_table *slices = slice_table(trace->importer->trace);
        row_id row = slice_end(trace->importer, &slice);
        int64_t start = column_int(&slices->thread_ts, row);
        if (start != NULL_INT && event.thread_ts != NULL_INT)
            column_set_int(&slices->thread_dur, row, saturating_sub(event.thread_ts, start));
    } else {
        stats_count(trace->importer->host, &stat_art_method_already_running);
    }
}

void method_trace_queue(struct method_trace *trace, int64_t ts, const struct method_event *event) {
    sorter_push(trace->stream, trace->sink, ts, (struct bytes){(const char *)event, sizeof *event});
}

static void init(void *state, struct machine *machine) {
    struct importer *importer = machine->importer;
    *(struct method_trace *)state =
        (struct method_trace){importer,
                              sorter_add_stream(importer->sorter),
                              sorter_add_sink(importer->sorter, deliver, state),
                              .pid = NULL_INT,
                              .file_key = trace_intern_text(importer->trace, "pathname"),
                              .line_key = trace_intern_text(importer->trace, "line_number")};
}

static void destroy(void *state) {
    struct method_trace *trace = state;
    map_free(&trace->methods);
    map_free(&trace->threads);
    args_free(&trace->args);
}

struct method_trace *method_trace_of(struct importer *importer) {
    static const struct component component = {sizeof(struct method_trace), .init = init,
                                               .destroy = destroy};
    return source_component(importer->host, &component);
}
