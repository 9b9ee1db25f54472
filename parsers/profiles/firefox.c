/* The Firefox profiler's JSON, which samply and `perf script report gecko` write too.
 *
 * A thread has tables of frames, stacks, samples and markers, whose cells are positions in each
 * other and in a list of strings. In the browser's own layout a table is a `schema` and rows of
 * `data`, and child processes are nested. In the processed layout it is an array for each column,
 * and the strings, or the stacks too, may be `shared` by all threads.
 */
#include <math.h>

#include "base/units.h"
#include "parsers/load/sorter.h"
#include "parsers/profiles/firefox_table.h"
#include "parsers/trackers/json_args.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/stacks/callsite_tracker.h"
#include "parsers/trackers/stacks/sample_events.h"
#include "parsers/trackers/stacks/sample_tracker.h"
#include "parsers/trackers/stacks/stack_tracker.h"
#include "parsers/trackers/track_tracker.h"

enum {
    MAX_PROCESS_DEPTH = 8,
};

enum marker_phase {
    MARKER_INSTANT,
    MARKER_INTERVAL,
    MARKER_START,
    MARKER_END,
};

typedef VEC(string_id) string_list;

struct thread {
    int64_t pid, tid;
    string_id name;
    row_id utid; /* NO_ROW until its first event */
};

struct queued_sample {
    struct thread *thread;
    int64_t cpu_dur;
    row_id callsite;
};

/* Its packed args follow it. */
struct queued_marker {
    struct thread *thread;
    int64_t phase, dur;
    string_id name, category;
};

struct reader {
    struct importer *importer;
    struct sorter_stream *stream;
    sorter_sink samples, markers;
    struct json_args packer;
    struct args args;
    struct buffer scratch;
};

/* The members of a thread, or of `shared`, as JSON text. */
struct thread_parts {
    struct bytes name, pid, tid, strings, frames, functions, stacks, samples, markers;
};

struct lookups {
    string_list strings;
    row_list callsites;
};

/* What a process's threads have in common. */
struct process {
    double start_ms; /* of its times, on the clock of the first process */
    double interval_ms;
    int64_t cpu_unit; /* of threadCPUDelta in nanoseconds; 0 if that is not a time */
    string_list categories;
    struct lookups shared;
};

static row_id utid_of(struct machine *host, struct thread *thread) {
    if (thread->utid == NO_ROW) {
        thread->utid = thread_get_in_process(host, thread->tid, thread->pid);
        thread_set_name(host, thread->utid, thread->name, THREAD_NAME_OTHER);
    }
    return thread->utid;
}

static void deliver_sample(void *context, int64_t ts, struct bytes payload) {
    struct machine *host = ((struct reader *)context)->importer->host;
    struct queued_sample queued;
    memcpy(&queued, payload.data, sizeof queued);
    struct sample sample = sample_at(ts, SAMPLE_FROM_FIREFOX);
    sample.utid = utid_of(host, queued.thread);
    sample.callsite = queued.callsite;
    sample.cpu_dur = queued.cpu_dur;
    sample.timebase = trace_intern_text(host->trace, TIMEBASE_WALL_CLOCK);
    sample_add(host, &sample);
}

static void deliver_marker(void *context, int64_t ts, struct bytes payload) {
    static const struct track_kind kind = {
        .type = "firefox_marker",
        .dimensions = {{"utid"},
                       {"firefox_marker_category", .is_text = true},
                       {"firefox_marker_name", .is_text = true}}};
    struct reader *reader = context;
    struct importer *importer = reader->importer;
    struct queued_marker marker;
    memcpy(&marker, payload.data, sizeof marker);
    if (payload.size > sizeof marker)
        args_add_deferred(&reader->args, reader->packer.decoder,
                          bytes_after(payload, sizeof marker));
    struct track_spec spec = {
        &kind, {utid_of(importer->host, marker.thread), marker.category, marker.name}, marker.name};
    struct slice_event event = {ts, track_get(importer->host, &spec), marker.category, marker.name,
                                &reader->args};
    if (marker.phase == MARKER_START)
        slice_begin(importer, &event);
    else if (marker.phase == MARKER_END)
        slice_end(importer, &event);
    else
        slice_complete(importer, &event, marker.dur);
}

static int64_t ns_of(double ms) {
    return saturating_from_real(ms * 1e3 * 1e3);
}

static string_id intern_string(struct reader *reader, struct bytes text) {
    struct json json = json_open(text);
    return trace_intern(reader->importer->trace, json_string(&json, &reader->scratch));
}

static string_id string_at(const string_list *strings, int64_t position) {
    return (uint64_t)position < strings->count ? strings->items[position] : NULL_STRING;
}

static row_id row_at(const row_list *rows, int64_t position) {
    return (uint64_t)position < rows->count ? rows->items[position] : NO_ROW;
}

/* A name may end with " (in <library>)". */
static row_id frame_named(struct importer *importer, struct bytes name) {
    static const char before_library[] = " (in ";
    if (!name.data)
        return NO_ROW;
    size_t at = bytes_find(name, before_library);
    struct bytes library = BYTES("gecko");
    if (at != NOT_FOUND) {
        library = bytes_after(name, at + strlen(before_library));
        library = bytes_first(library, bytes_find_char(library, ')'));
    }
    return stack_named_frame(importer, stack_intern_named_mapping(importer, library),
                             bytes_first(name, at));
}

static void read_frames(struct reader *reader, const struct process *process,
                        const struct thread_parts *parts, const string_list *strings,
                        row_list *frames) {
    struct trace *trace = reader->importer->trace;
    string_list functions = {0};
    for (struct cells names = cells_of(parts->functions, "name"); cells_next(&names);)
        VEC_PUSH(&functions, string_at(strings, cell_int(&names)));
    bool processed = parts->functions.data;
    struct cells categories = cells_of(parts->frames, "category");
    for (struct cells names = cells_of(parts->frames, processed ? "func" : "location");
         cells_next(&names) && importer_running(reader->importer);) {
        string_id name = string_at(processed ? &functions : strings, cell_int(&names));
        row_id frame = frame_named(reader->importer, trace_text(trace, name));
        VEC_PUSH(frames, frame);
        cells_next(&categories);
        if (bytes_is(trace_text(trace, string_at(&process->categories, cell_int(&categories))),
                     "Kernel"))
            column_set_text(&stack_profile_frame_table(trace)->type, frame, BYTES("kernel"));
    }
    VEC_FREE(&functions);
}

static void read_lookups(struct reader *reader, const struct process *process,
                         const struct thread_parts *parts, struct lookups *lookups) {
    struct json json = json_open(parts->strings);
    JSON_FOR_EACH_ITEM (&json)
        VEC_PUSH(&lookups->strings, intern_string(reader, json_skip(&json)));
    row_list frames = {0};
    read_frames(reader, process, parts,
                lookups->strings.count ? &lookups->strings : &process->shared.strings, &frames);
    struct cells callers = cells_of(parts->stacks, "prefix");
    for (struct cells cells = cells_of(parts->stacks, "frame");
         cells_next(&cells) && importer_running(reader->importer);) {
        cells_next(&callers);
        row_id caller = row_at(&lookups->callsites, cell_int(&callers));
        row_id callsite =
            stack_callsite(reader->importer, caller, row_at(&frames, cell_int(&cells)));
        VEC_PUSH(&lookups->callsites, callsite);
    }
    VEC_FREE(&frames);
}

static void free_lookups(struct lookups *lookups) {
    VEC_FREE(&lookups->strings);
    VEC_FREE(&lookups->callsites);
}

static void read_samples(struct reader *reader, const struct process *process,
                         struct thread *thread, struct bytes table, const row_list *callsites) {
    struct cells times = cells_of(table, "time");
    struct cells deltas = cells_of(table, "timeDeltas");
    struct cells cpu_times = cells_of(table, "threadCPUDelta");
    double ms = 0;
    for (struct cells stacks = cells_of(table, "stack");
         cells_next(&stacks) && importer_running(reader->importer);) {
        cells_next(&deltas);
        cells_next(&cpu_times);
        ms = cells_next(&times) ? cell_real(&times) : ms + cell_real(&deltas);
        if (cell_int(&stacks) == NULL_INT)
            continue;
        struct queued_sample sample = {thread, SAMPLE_USUAL_GAP,
                                       row_at(callsites, cell_int(&stacks))};
        if (process->cpu_unit && cell_int(&cpu_times) >= 0)
            sample.cpu_dur = saturating_mul(cell_int(&cpu_times), process->cpu_unit);
        else if (process->interval_ms > 0)
            sample.cpu_dur = ns_of(process->interval_ms);
        if (sample.callsite == NO_ROW || isnan(ms))
            stats_count(reader->importer->host, &stat_profile_malformed_entry);
        else
            sorter_push(reader->stream, reader->samples, ns_of(process->start_ms + ms),
                        (struct bytes){(const char *)&sample, sizeof sample});
    }
}

static void queue_marker(struct reader *reader, int64_t ts, const struct queued_marker *marker,
                         struct bytes data) {
    struct bytes args = NO_BYTES;
    if (bytes_starts_with(data, "{")) {
        struct json json = json_open(data);
        struct json_marks digits;
        digits.count = 0;
        data = json_skip_marking(&json, &digits);
        args = json_args_pack(&reader->packer, data, &digits);
    }
    char *room = sorter_reserve(reader->stream, reader->markers, ts, 0, sizeof *marker + args.size);
    if (room)
        memcpy(room, marker, sizeof *marker);
    if (room && args.size)
        memcpy(room + sizeof *marker, args.data, args.size);
}

static void read_markers(struct reader *reader, const struct process *process,
                         struct thread *thread, struct bytes table, const string_list *strings) {
    enum {
        NAME,
        START,
        END,
        PHASE,
        CATEGORY,
        DATA,
        COLUMNS
    };
    static const char *const keys[COLUMNS] = {"name",  "startTime", "endTime",
                                              "phase", "category",  "data"};
    struct cells cells[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++)
        cells[i] = cells_of(table, keys[i]);
    while (cells_next(&cells[NAME]) && importer_running(reader->importer)) {
        for (size_t i = NAME + 1; i < COLUMNS; i++)
            cells_next(&cells[i]);
        struct queued_marker marker = {thread, cell_int(&cells[PHASE]), 0,
                                       string_at(strings, cell_int(&cells[NAME])),
                                       string_at(&process->categories, cell_int(&cells[CATEGORY]))};
        double ms = cell_real(&cells[marker.phase == MARKER_END ? END : START]);
        if (marker.phase == MARKER_INTERVAL)
            marker.dur = max_int(ns_of(cell_real(&cells[END]) - ms), 0);
        if (marker.name && marker.phase >= MARKER_INSTANT && marker.phase <= MARKER_END &&
            !isnan(ms))
            queue_marker(reader, ns_of(process->start_ms + ms), &marker, cells[DATA].text);
    }
}

static struct thread_parts take_thread(struct json *json) {
    struct thread_parts parts = {0};
    json_keep_parts(json, (const struct json_part[]){{"name", &parts.name},
                                                     {"pid", &parts.pid},
                                                     {"tid", &parts.tid},
                                                     {"stringTable", &parts.strings},
                                                     {"stringArray", &parts.strings},
                                                     {"frameTable", &parts.frames},
                                                     {"funcTable", &parts.functions},
                                                     {"stackTable", &parts.stacks},
                                                     {"samples", &parts.samples},
                                                     {"markers", &parts.markers},
                                                     {NULL}});
    return parts;
}

/* A number, or a string that holds one. samply adds ".1" to an id that is used again. */
static int64_t task_id(struct bytes text) {
    int64_t id;
    bytes_take_prefix(&text, "\"");
    text = bytes_first(text, min_size(bytes_find_char(text, '"'), bytes_find_char(text, '.')));
    return bytes_to_int(text, &id) ? id : 0;
}

static void read_thread(struct reader *reader, const struct process *process, struct json *json) {
    struct thread_parts parts = take_thread(json);
    struct thread *thread = arena_alloc(&reader->importer->arena, sizeof *thread);
    if (!thread)
        return;
    *thread = (struct thread){task_id(parts.pid), task_id(parts.tid),
                              intern_string(reader, parts.name), NO_ROW};
    struct lookups own = {0};
    read_lookups(reader, process, &parts, &own);
    read_samples(reader, process, thread, parts.samples,
                 own.callsites.count ? &own.callsites : &process->shared.callsites);
    read_markers(reader, process, thread, parts.markers,
                 own.strings.count ? &own.strings : &process->shared.strings);
    free_lookups(&own);
}

static double start_of(struct bytes meta) {
    struct json start = json_member(meta, "startTime");
    return json_real(&start);
}

static void read_meta(struct reader *reader, struct bytes meta, struct process *process) {
    struct json json = json_member(meta, "interval");
    process->interval_ms = json_real(&json);
    json = json_member(meta, "categories");
    JSON_FOR_EACH_ITEM (&json) {
        struct json name = json_member(json_skip(&json), "name");
        VEC_PUSH(&process->categories, intern_string(reader, json_skip(&name)));
    }
    json = json_member(meta, "sampleUnits");
    json = json_member(json_skip(&json), "threadCPUDelta");
    struct bytes unit = json_string(&json, &reader->scratch);
    if (bytes_is(unit, "ns"))
        process->cpu_unit = 1;
    else if (bytes_is(unit, "\xc2\xb5s"))
        process->cpu_unit = NS_PER_US;
}

/* `origin_ms` is the start time of the first process, or NaN in that process. */
/* Recursive: MAX_PROCESS_DEPTH bounds it. */
static void read_process(struct reader *reader, struct json *json, double origin_ms,
                         unsigned depth) {
    struct bytes meta = NO_BYTES;
    struct bytes shared = NO_BYTES;
    struct bytes threads = NO_BYTES;
    struct bytes children = NO_BYTES;
    json_keep_parts(json, (const struct json_part[]){{"meta", &meta},
                                                     {"shared", &shared},
                                                     {"threads", &threads},
                                                     {"processes", &children},
                                                     {NULL}});
    if (json->fault)
        return;
    struct process process = {0};
    if (isnan(origin_ms))
        origin_ms = start_of(meta);
    else if (isfinite(start_of(meta) - origin_ms))
        process.start_ms = start_of(meta) - origin_ms;
    read_meta(reader, meta, &process);
    struct json list = json_open(shared);
    struct thread_parts shared_parts = take_thread(&list);
    read_lookups(reader, &process, &shared_parts, &process.shared);
    list = json_open(threads);
    JSON_FOR_EACH_ITEM (&list)
        read_thread(reader, &process, &list);
    free_lookups(&process.shared);
    VEC_FREE(&process.categories);
    list = json_open(depth < MAX_PROCESS_DEPTH ? children : NO_BYTES);
    JSON_FOR_EACH_ITEM (&list)
        read_process(reader, &list, origin_ms, depth + 1);
}

static void destroy_reader(void *state) {
    struct reader *reader = state;
    json_args_free(&reader->packer);
    args_free(&reader->args);
    buffer_free(&reader->scratch);
}

static void read_profile(struct importer *importer, struct input *input) {
    static const struct component component = {sizeof(struct reader), .destroy = destroy_reader};
    struct reader *reader = machine_component(importer->host, &component);
    if (!reader)
        return;
    reader->importer = importer;
    reader->stream = sorter_add_stream(importer->sorter);
    reader->samples = sorter_add_sink(importer->sorter, deliver_sample, reader);
    reader->markers = sorter_add_sink(importer->sorter, deliver_marker, reader);
    json_args_init(&reader->packer, importer->trace, "data");
    struct bytes text = input_fill(input, SIZE_MAX);
    struct json json = json_open(text);
    read_process(reader, &json, NAN, 0);
    json_file_check(importer, text, &json);
}

static enum format_match sniff(struct bytes head) {
    bool has_parts = json_head_has(head, "meta") || json_head_has(head, "libs") ||
                     (json_head_has(head, "threads") && bytes_contains(head, "\"stack"));
    return has_parts && !json_head_has(head, "traceEvents") ? MATCH_SPECIFIC : MATCH_NONE;
}

DEFINE_FORMAT(firefox, .name = "Firefox profile", .clock = CLOCK_ID_TRACE_FILE, .sniff = sniff,
              .read = read_profile);
