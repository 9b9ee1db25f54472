/* The text that `perf script` prints. A sample is a heading and then its frames, innermost first.
 * Without call graphs, the one frame ends the heading.
 *
 *     web content 812/815 [002] 5021.377019:    1001001 cpu-clock:
 *                  6f1 parse+0x21 (/usr/bin/web)
 *                  789 main+0x9 (/usr/bin/web)
 *
 * Which columns there are depends on perf's version and options, and a thread's name may hold any
 * character. So a heading is read outward from its time.
 */
#include "base/units.h"
#include "parsers/load/format.h"
#include "parsers/load/sorter.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/stacks/callsite_tracker.h"
#include "parsers/trackers/stacks/sample_events.h"
#include "parsers/trackers/stacks/sample_tracker.h"
#include "parsers/trackers/stacks/stack_tracker.h"

enum {
    MAX_TASK_SIZE = 128, /* of the columns before the time */
    MAX_BANNER_LINES = 64,
    MICROSECOND_DIGITS = 6,
    NANOSECOND_DIGITS = 9,
};

DEFINE_STAT(perf_text_importer_sample_no_frames, STAT_INFO,
            "Samples in `perf script` text that were left out because they have no frame.");

struct heading {
    int64_t ts, pid, tid, cpu, period;
    struct bytes name, event;
    struct bytes rest;
};

struct queued_sample {
    int64_t pid, tid, cpu, cpu_dur;
    string_id name, event;
    row_id callsite;
};

struct reader {
    struct importer *importer;
    struct sorter_stream *stream;
    sorter_sink sink;
    bool in_sample;
    int64_t ts;
    struct queued_sample sample;
    struct buffer own_frame; /* the end of the heading */
    row_list stack;
};

static struct bytes take_last_word(struct bytes *text) {
    struct bytes rest = bytes_trim(*text);
    size_t start = rest.size;
    while (start && !char_is_space(rest.data[start - 1]))
        start--;
    *text = bytes_first(rest, start);
    return bytes_after(rest, start);
}

static bool parse_time(struct bytes word, int64_t *ts) {
    struct bytes fraction = word;
    int64_t seconds;
    int64_t ns;
    if (!bytes_to_int(bytes_take_until(&fraction, '.'), &seconds) || seconds < 0 ||
        fraction.size < MICROSECOND_DIGITS || fraction.size > NANOSECOND_DIGITS ||
        !bytes_to_int(fraction, &ns) || ns < 0)
        return false;
    /* Microseconds go through a double, so that each time is the one that Perfetto gives. */
    double real;
    if (fraction.size == MICROSECOND_DIGITS && bytes_to_real(word, &real)) {
        *ts = saturating_from_real(real * 1e3 * 1e3 * 1e3);
        return true;
    }
    for (size_t digits = fraction.size; digits < NANOSECOND_DIGITS; digits++)
        ns *= 10;
    *ts = saturating_add(saturating_mul(seconds, NS_PER_SECOND), ns);
    return true;
}

/* "<name> [<pid>/]<tid> [[<cpu>]]" */
static bool parse_task(struct bytes text, struct heading *heading) {
    heading->cpu = heading->pid = NULL_INT;
    struct bytes word = take_last_word(&text);
    if (bytes_ends_with(word, "]") && bytes_take_prefix(&word, "[")) {
        if (!bytes_to_int(bytes_first(word, word.size - 1), &heading->cpu))
            return false;
        word = take_last_word(&text);
    }
    size_t slash = bytes_find_char(word, '/');
    if (slash != NOT_FOUND && !bytes_to_int(bytes_first(word, slash), &heading->pid))
        return false;
    heading->name = bytes_trim(text);
    return bytes_to_int(slash == NOT_FOUND ? word : bytes_after(word, slash + 1), &heading->tid);
}

/* "[<period>] [<event>:] <rest>" */
static void parse_event(struct bytes text, struct heading *heading) {
    heading->rest = text;
    struct bytes word = bytes_take_word(&text);
    int64_t period = 0;
    if (bytes_to_int(word, &period))
        word = bytes_take_word(&text);
    if (!bytes_ends_with(word, ":"))
        return;
    heading->period = period;
    heading->event = bytes_first(word, word.size - 1);
    heading->rest = text;
}

static bool parse_heading(struct bytes line, struct heading *heading) {
    *heading = (struct heading){0};
    for (size_t colon = 0; colon < min_size(line.size, MAX_TASK_SIZE); colon++) {
        struct bytes task = bytes_first(line, colon);
        if (line.data[colon] == ':' && parse_time(take_last_word(&task), &heading->ts) &&
            parse_task(task, heading)) {
            parse_event(bytes_after(line, colon + 1), heading);
            return true;
        }
    }
    return false;
}

/* A recording without times has headings like "node 812 [002] 1001001 cpu-clock:". */
static bool parse_untimed_heading(struct bytes line, struct heading *heading) {
    *heading = (struct heading){0};
    if (!line.size || char_is_space(line.data[0]))
        return false;
    struct bytes event = take_last_word(&line);
    if (!bytes_ends_with(event, ":"))
        return false;
    heading->event = bytes_first(event, event.size - 1);
    struct bytes task = line;
    if (bytes_to_int(take_last_word(&task), &heading->period) && parse_task(task, heading))
        return true;
    heading->period = 0;
    return parse_task(line, heading);
}

/* Removes the "(<path>)" from the end of a frame. Both it and the symbol may hold parentheses. */
static struct bytes take_path(struct bytes *frame) {
    size_t depth = 0;
    for (size_t at = bytes_ends_with(*frame, ")") ? frame->size : 0; at--;) {
        depth += frame->data[at] == ')';
        if (frame->data[at] != '(' || --depth)
            continue;
        if (at && !char_is_space(frame->data[at - 1]))
            break;
        struct bytes path = bytes_after(bytes_first(*frame, frame->size - 1), at + 1);
        *frame = bytes_trim(bytes_first(*frame, at));
        return path;
    }
    return NO_BYTES;
}

/* "<address> [<symbol>[+0x<offset>]] [(<path>)]" */
static bool parse_frame(struct bytes line, struct bytes *symbol, struct bytes *path) {
    uint64_t number;
    if (!bytes_to_hex(bytes_take_word(&line), &number))
        return false;
    line = bytes_trim(line);
    *path = take_path(&line);
    size_t plus = bytes_find_last_char(line, '+');
    if (plus != NOT_FOUND && bytes_to_hex(bytes_after(line, plus + 1), &number))
        line.size = plus;
    *symbol = line.size ? line : BYTES("[unknown]");
    return true;
}

static bool push_frame(struct reader *reader, struct bytes line) {
    struct bytes symbol;
    struct bytes path;
    if (!parse_frame(line, &symbol, &path))
        return false;
    row_id mapping = stack_intern_named_mapping(reader->importer, path);
    VEC_PUSH(&reader->stack, stack_named_frame(reader->importer, mapping, symbol));
    return true;
}

static void deliver(void *host, int64_t ts, struct bytes payload) {
    struct queued_sample queued;
    memcpy(&queued, payload.data, sizeof queued);
    struct sample sample = sample_at(ts, SAMPLE_FROM_PERF_SCRIPT);
    sample.callsite = queued.callsite;
    sample.timebase = queued.event;
    sample.cpu = queued.cpu;
    sample.cpu_dur = queued.cpu_dur;
    sample_set_thread(host, &sample, queued.tid, queued.pid);
    if (queued.name)
        thread_rename(host, sample.utid, queued.name, THREAD_NAME_OTHER);
    sample_add(host, &sample);
}

static void end_sample(struct reader *reader) {
    if (!reader->in_sample)
        return;
    reader->in_sample = false;
    if (!reader->stack.count && !push_frame(reader, buffer_bytes(&reader->own_frame))) {
        stats_count(reader->importer->host, &stat_perf_text_importer_sample_no_frames);
        return;
    }
    reader->sample.callsite =
        stack_callsite_of_reversed(reader->importer, reader->stack.items, reader->stack.count);
    sorter_push(reader->stream, reader->sink, reader->ts,
                (struct bytes){(const char *)&reader->sample, sizeof reader->sample});
}

static void begin_sample(struct reader *reader, const struct heading *heading) {
    struct trace *trace = reader->importer->trace;
    end_sample(reader);
    reader->in_sample = true;
    reader->ts = heading->ts;
    reader->sample = (struct queued_sample){heading->pid, heading->tid, heading->cpu, NULL_INT};
    reader->sample.name = heading->name.size ? trace_intern(trace, heading->name) : NULL_STRING;
    reader->sample.event = trace_intern(trace, heading->event);
    if (bytes_is(perf_event_unit(heading->event), PERF_UNIT_TIME))
        reader->sample.cpu_dur = perf_sample_dur((uint64_t)heading->period, 0);
    reader->stack.count = reader->own_frame.size = 0;
    buffer_append(&reader->own_frame, heading->rest);
}

static void read_line(struct reader *reader, struct bytes line) {
    struct heading heading;
    bool indented = !line.size || char_is_space(line.data[0]);
    /* A heading may look like a frame, as that of a thread named "dd" does, but not the reverse. */
    if (bytes_starts_with(line, "#"))
        return;
    if (parse_heading(line, &heading) || parse_untimed_heading(line, &heading))
        begin_sample(reader, &heading);
    else if (reader->in_sample && !push_frame(reader, line) && !indented)
        stats_count(reader->importer->host, &stat_profile_malformed_entry);
}

static void read_text(struct importer *importer, struct input *input) {
    struct reader reader = {importer, sorter_add_stream(importer->sorter),
                            sorter_add_sink(importer->sorter, deliver, importer->host)};
    for (struct bytes line; importer_running(importer) && input_read_line(input, &line);)
        read_line(&reader, line);
    end_sample(&reader);
    buffer_free(&reader.own_frame);
    VEC_FREE(&reader.stack);
}

/* A heading with a frame is a surer sign than ftrace's lines, which a tracepoint's resemble. */
static enum format_match sniff(struct bytes head) {
    if (bytes_starts_with(bytes_trim(head), "{"))
        return MATCH_NONE;
    enum format_match match = MATCH_NONE;
    for (unsigned others = 0; head.data && others < MAX_BANNER_LINES;) {
        struct bytes line = bytes_take_until(&head, '\n');
        if (bytes_find_char(line, '\0') != NOT_FOUND)
            break;
        if (bytes_starts_with(line, "#"))
            continue;
        others++;
        struct heading heading;
        bool timed = parse_heading(line, &heading);
        if (!timed && !parse_untimed_heading(line, &heading))
            continue;
        struct bytes after = head;
        struct bytes next = after.data ? bytes_take_until(&after, '\n') : NO_BYTES;
        struct bytes symbol;
        struct bytes path = NO_BYTES;
        if ((parse_frame(heading.rest, &symbol, &path) || parse_frame(next, &symbol, &path)) &&
            path.data)
            return MATCH_CERTAIN;
        if (timed)
            match = MATCH_LIKELY;
    }
    return match;
}

DEFINE_FORMAT(perf_script, .name = "perf script text", .clock = CLOCK_ID_MONOTONIC, .sniff = sniff,
              .read = read_text);
