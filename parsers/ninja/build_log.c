/* Ninja's .ninja_log. A line is "START END MTIME OUTPUT HASH", with tabs between, and its times are
 * milliseconds into its build. Each build appends its lines as its commands end. */
#include "base/units.h"
#include "parsers/load/format.h"
#include "parsers/load/sorter.h"
#include "parsers/load/stats.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_lanes.h"

#define HEADER "# ninja log v"

enum {
    SNIFFED_LINES = 8
};

DEFINE_STAT(ninja_parse_errors, STAT_ERROR, "Lines of a Ninja log that could not be read.",
            .advice = "Copy the log as it is, tabs and all, once the build has ended.");

static const struct track_kind worker_kind = {"ninja_worker", .dimensions = {{"upid"}},
                                              .name = "Worker"};

struct command {
    int64_t dur;
    uint32_t build; /* from 1 */
    string_id outputs;
};

struct build_log {
    struct importer *importer;
    struct sorter_stream *stream;
    sorter_sink sink;
    /* The last command, which has a line for each of its outputs. */
    uint32_t build;
    int64_t start_ms, end_ms;
    uint64_t hash;
    struct buffer outputs;
};

static void deliver(void *context, int64_t ts, struct bytes payload) {
    struct importer *importer = context;
    struct machine *host = importer->host;
    struct command command;
    memcpy(&command, payload.data, sizeof command);
    row_id upid = process_get(host, command.build);
    process_set_name(host, upid, trace_intern_text(host->trace, "Build"), PROCESS_NAME_OTHER);
    row_id track = lane_for_span(host, &(struct track_spec){&worker_kind, {upid}}, ts, command.dur);
    slice_complete(importer, &(struct slice_event){ts, track, .name = command.outputs},
                   command.dur);
}

static void queue_command(struct build_log *log) {
    if (!log->outputs.size)
        return;
    struct command command = {saturating_mul(log->end_ms - log->start_ms, NS_PER_MS), log->build,
                              trace_intern(log->importer->trace, buffer_bytes(&log->outputs))};
    sorter_push(log->stream, log->sink, saturating_mul(log->start_ms, NS_PER_MS),
                (struct bytes){(const char *)&command, sizeof command});
    log->outputs.size = 0;
}

static bool read_line(struct build_log *log, struct bytes line) {
    int64_t start_ms;
    int64_t end_ms;
    uint64_t hash;
    if (!bytes_to_int(bytes_take_until(&line, '\t'), &start_ms) ||
        !bytes_to_int(bytes_take_until(&line, '\t'), &end_ms) || start_ms < 0 || end_ms < start_ms)
        return false;
    bytes_take_until(&line, '\t');
    struct bytes output = bytes_take_until(&line, '\t');
    if (!output.size || !line.size)
        return false;
    if (!bytes_to_hex(line, &hash)) /* before version 5 it is the command itself */
        hash = hash_bytes(line);
    if (start_ms != log->start_ms || end_ms != log->end_ms || hash != log->hash)
        queue_command(log);
    log->build += end_ms < log->end_ms;
    log->start_ms = start_ms;
    log->end_ms = end_ms;
    log->hash = hash;
    buffer_append_text(&log->outputs, log->outputs.size ? " " : "");
    buffer_append(&log->outputs, output);
    return true;
}

static void read_log(struct importer *importer, struct input *input) {
    struct build_log log = {importer, sorter_add_stream(importer->sorter),
                            sorter_add_sink(importer->sorter, deliver, importer), .build = 1};
    bool has_begun = false;
    for (struct bytes line; importer_running(importer) && input_read_line(input, &line);) {
        line = bytes_trim(line);
        if (bytes_starts_with(line, HEADER))
            has_begun = true;
        else if (has_begun && line.size && !read_line(&log, line))
            stats_count(importer->host, &stat_ninja_parse_errors);
    }
    queue_command(&log);
    buffer_free(&log.outputs);
}

static enum format_match sniff(struct bytes head) {
    for (int i = 0; i < SNIFFED_LINES && head.data; i++)
        if (bytes_starts_with(bytes_trim(bytes_take_until(&head, '\n')), HEADER))
            return MATCH_CERTAIN;
    return MATCH_NONE;
}

DEFINE_FORMAT(ninja_log, .name = "Ninja log", .clock = CLOCK_ID_TRACE_FILE, .sniff = sniff,
              .read = read_log);
