/* The text that `perf script` prints. A sample is a heading and then its frames, innermost first.
 * Without call graphs, the one frame ends the heading.
 *
 *     web content 812/815 [002] 5021.377019:    1001001 cpu-clock:
 *                  6f1 parse+0x21 (/usr/bin/web)
 *                  789 main+0x9 (/usr/bin/web)
 */
#include "parsers/load/format.h"
#include "parsers/load/sorter.h"
#include "parsers/perf/script_line.h"
#include "parsers/perf/switches.h"
#include "parsers/trackers/ftrace_lines/text_events.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/stacks/callsite_tracker.h"
#include "parsers/trackers/stacks/sample_events.h"
#include "parsers/trackers/stacks/sample_tracker.h"
#include "parsers/trackers/stacks/stack_tracker.h"
#include "store/schema/machines.h"

#define UNKNOWN "[unknown]"
#define RECORD_PREFIX "PERF_RECORD_"
#define LOWEST_KERNEL_ADDRESS 0xff00000000000000U

enum {
    MAX_BANNER_LINES = 64
};

DEFINE_STAT(perf_script_tracepoint_unplaced, STAT_DATA_LOSS,
            "Tracepoints in `perf script` text that are not in ftrace_event, as their lines lack "
            "the time, the thread or the CPU.",
            .advice = "Print them with -F +tid,+cpu,+time, or load the perf.data itself.");

struct queued_sample {
    int64_t pid, tid, cpu, cpu_dur, period;
    string_id name, event;
    row_id callsite;
    enum cpu_mode mode;
};

struct queued_switch {
    struct perf_switch event;
    string_id name;
};

/* A frame is added when its sample ends, as later lines may add to it. */
struct pending_frame {
    uint64_t address;
    struct stack_symbol symbol;
    string_id binary;
    bool is_inlined;
};

struct reader {
    struct importer *importer;
    struct sorter_stream *stream;
    sorter_sink sample_sink, switch_sink;
    bool has_headings, has_times, has_switches;
    bool after_blank_line;
    /* Unless the text has switches of single threads, these records begin and end nothing. */
    VEC(struct held_switch {
        int64_t ts;
        struct queued_switch queued;
    })
    execs_and_exits;
    bool follows_tasks;

    bool in_sample;
    bool is_flat;     /* its heading had a frame */
    bool needs_stack; /* it is no sample without one */
    int64_t ts;
    struct queued_sample sample;
    VEC(struct pending_frame) frames;
    row_list stack; /* scratch */
};

static void deliver_sample(void *host, int64_t ts, struct bytes payload) {
    struct queued_sample queued;
    memcpy(&queued, payload.data, sizeof queued);
    struct sample sample = sample_at(ts, SAMPLE_FROM_PERF_SCRIPT);
    sample.callsite = queued.callsite;
    sample.timebase = queued.event;
    sample.cpu = queued.cpu;
    sample.cpu_dur = queued.cpu_dur;
    sample.mode = queued.mode;
    if (queued.period != NULL_INT)
        sample.weight = (double)queued.period;
    /* Without ids, each name is taken for a thread. */
    int64_t tid = queued.tid == NULL_INT ? -1 - (int64_t)queued.name : queued.tid;
    sample_set_thread(host, &sample, tid, queued.pid);
    if (queued.name)
        thread_rename(host, sample.utid, queued.name, THREAD_NAME_OTHER);
    sample_add(host, &sample);
}

static void deliver_switch(void *host, int64_t ts, struct bytes payload) {
    struct queued_switch queued;
    memcpy(&queued, payload.data, sizeof queued);
    perf_add_switch(host, ts, &queued.event);
    if (queued.name)
        thread_rename(host, thread_find(host, queued.event.tid), queued.name, THREAD_NAME_OTHER);
}

/* A walk of frame pointers that goes astray may give any address, so the kernel's frames are only
 * those before the first of user code. */
static size_t count_kernel_frames(const struct reader *reader) {
    size_t count = 0;
    while (count < reader->frames.count && reader->frames.items[count].address != UINT64_MAX &&
           reader->frames.items[count].address >= LOWEST_KERNEL_ADDRESS)
        count++;
    return count;
}

static row_id add_frame(struct importer *importer, const struct pending_frame *frame,
                        bool in_kernel) {
    struct stack_mapping place = {frame->binary, .start = in_kernel ? LOWEST_KERNEL_ADDRESS : 0,
                                  .end = UINT64_MAX};
    struct bytes binary = trace_text(importer->trace, frame->binary);
    if (binary.size && !bytes_is(binary, UNKNOWN))
        place.start = 0;
    row_id mapping = stack_intern_mapping(importer, &place);
    if (in_kernel)
        column_set_int(&stack_profile_mapping_table(importer->trace)->_in_kernel, mapping, 1);
    return frame->symbol.name ? stack_source_frame(importer, mapping, &frame->symbol)
                              : stack_frame(importer, mapping, frame->address,
                                            trace_intern_text(importer->trace, UNKNOWN));
}

static void end_sample(struct reader *reader) {
    bool is_sample = reader->in_sample && (reader->frames.count || !reader->needs_stack);
    reader->in_sample = false;
    if (!is_sample)
        return;
    size_t in_kernel = count_kernel_frames(reader);
    if (!reader->sample.mode && in_kernel)
        reader->sample.mode = CPU_MODE_KERNEL;
    /* It still counts toward its thread, and toward the total. */
    if (!reader->frames.count)
        VEC_PUSH(&reader->frames, (struct pending_frame){0});
    reader->stack.count = 0;
    for (size_t i = reader->frames.count; i--;) {
        /* perf prints "inlined" in place of the binary, which the next frame may tell. */
        struct pending_frame *frame = &reader->frames.items[i];
        if (frame->is_inlined && i + 1 < reader->frames.count && frame[1].address == frame->address)
            frame->binary = frame[1].binary;
        VEC_PUSH(&reader->stack, add_frame(reader->importer, frame, i < in_kernel));
    }
    reader->sample.callsite =
        stack_callsite_of(reader->importer, reader->stack.items, reader->stack.count);
    sorter_push(reader->stream, reader->sample_sink, reader->ts,
                (struct bytes){(const char *)&reader->sample, sizeof reader->sample});
}

static bool push_frame(struct reader *reader, struct bytes line) {
    struct trace *trace = reader->importer->trace;
    struct script_frame frame;
    if (!script_parse_frame(line, &frame))
        return false;
    bool is_inlined = bytes_is(frame.binary, "inlined");
    VEC_PUSH(&reader->frames,
             (struct pending_frame){frame.address,
                                    {trace_intern(trace, frame.symbol), NULL_STRING, NULL_INT},
                                    trace_intern(trace, is_inlined ? NO_BYTES : frame.binary),
                                    is_inlined});
    return true;
}

/* "  parser.c:120", perhaps with " (inlined)". False if the line is not of that form. */
static bool read_source_line(struct reader *reader, struct bytes line) {
    if (!reader->in_sample || !reader->frames.count || !bytes_starts_with(line, "  "))
        return false;
    struct bytes place = bytes_take_word(&line);
    bool is_inlined = bytes_is(bytes_trim(line), "(inlined)");
    size_t colon = bytes_find_last_char(place, ':');
    int64_t number = 0;
    /* Where perf finds none, it prints "??:0", or the binary or function and an offset. */
    if ((bytes_trim(line).size && !is_inlined) ||
        (colon == NOT_FOUND ? !bytes_ends_with(place, "]") && !bytes_contains(place, "+")
                            : !bytes_to_int(bytes_after(place, colon + 1), &number)))
        return false;
    struct pending_frame *frame = VEC_LAST(&reader->frames);
    frame->is_inlined |= is_inlined;
    if (number > 0) {
        frame->symbol.source_file =
            trace_intern(reader->importer->trace, bytes_first(place, colon));
        frame->symbol.line = number;
    }
    return true;
}

/* perf calls a thread whose name it does not know ":<tid>". */
static struct bytes known_name(const struct script_heading *heading) {
    int64_t tid;
    bool is_unknown = !heading->name.size || (heading->name.data[0] == ':' &&
                                              bytes_to_int(bytes_after(heading->name, 1), &tid));
    return is_unknown ? NO_BYTES : heading->name;
}

static void queue_switch(struct reader *reader, int64_t ts, const struct queued_switch *queued) {
    sorter_push(reader->stream, reader->switch_sink, ts,
                (struct bytes){(const char *)queued, sizeof *queued});
}

/* What --show-switch-events, --show-lost-events and their kin add. */
static void read_record(struct reader *reader, const struct script_heading *heading,
                        struct bytes record) {
    struct machine *host = reader->importer->host;
    int64_t lost;
    if (bytes_take_prefix(&record, "LOST lost ") && bytes_to_int(record, &lost) && lost > 0)
        stats_add(host, &stat_perf_cpu_lost_records, max_int(heading->cpu, 0), lost);
    if (heading->ts == NULL_INT || heading->tid == NULL_INT)
        return;
    struct queued_switch queued = {{SWITCH_IN, bytes_starts_with(record, "SWITCH_CPU_WIDE"),
                                    heading->pid, heading->tid, heading->cpu},
                                   trace_intern(host->trace, known_name(heading))};
    if (bytes_starts_with(record, "SWITCH")) {
        if (bytes_contains(record, " OUT"))
            queued.event.kind = bytes_contains(record, "preempt") ? SWITCH_PREEMPTED : SWITCH_OUT;
        reader->follows_tasks |= !queued.event.is_cpu_wide;
        reader->has_switches = true;
        queue_switch(reader, heading->ts, &queued);
    } else if (bytes_starts_with(record, "EXIT") || bytes_starts_with(record, "COMM exec")) {
        queued.event.kind = bytes_starts_with(record, "EXIT") ? SWITCH_EXIT : SWITCH_EXEC;
        VEC_PUSH(&reader->execs_and_exits, (struct held_switch){heading->ts, queued});
    }
}

static void read_tracepoint(struct reader *reader, const struct script_heading *heading,
                            struct bytes name, struct bytes details) {
    if (heading->ts == NULL_INT || heading->tid == NULL_INT || heading->cpu == NULL_INT ||
        heading->cpu >= CPUS_PER_MACHINE) {
        stats_count(reader->importer->host, &stat_perf_script_tracepoint_unplaced);
        return;
    }
    struct text_events *events = text_events_of(reader->importer);
    uint32_t pid = heading->pid == NULL_INT ? FTRACE_NO_PID : (uint32_t)heading->pid;
    reader->has_switches = true;
    if (events)
        text_events_queue(events, &(struct ftrace_line){.task = known_name(heading),
                                                        .tid = (uint32_t)heading->tid,
                                                        .pid = pid,
                                                        .cpu = (uint32_t)heading->cpu,
                                                        .ts = heading->ts,
                                                        .event = name,
                                                        .details = bytes_trim(details)});
}

static enum cpu_mode mode_of(struct bytes flags) {
    static const char letters[CPU_MODE_COUNT] = " KUHGg";
    const char *found = flags.size ? memchr(letters, flags.data[0], sizeof letters) : NULL;
    return found ? (enum cpu_mode)(found - letters) : CPU_MODE_UNKNOWN;
}

static void begin_sample(struct reader *reader, const struct script_heading *heading) {
    struct trace *trace = reader->importer->trace;
    end_sample(reader);
    struct bytes record = bytes_trim(heading->rest);
    if (bytes_take_prefix(&record, RECORD_PREFIX)) {
        read_record(reader, heading, record);
        return;
    }
    reader->in_sample = true;
    reader->ts = max_int(heading->ts, 0);
    reader->sample = (struct queued_sample){heading->pid,
                                            heading->tid,
                                            heading->cpu,
                                            NULL_INT,
                                            heading->period,
                                            trace_intern(trace, known_name(heading)),
                                            trace_intern(trace, heading->event),
                                            .mode = mode_of(heading->flags)};
    if (heading->ts != NULL_INT && bytes_is(perf_event_unit(heading->event), PERF_UNIT_TIME))
        reader->sample.cpu_dur = perf_sample_dur((uint64_t)max_int(heading->period, 0), 0);
    reader->frames.count = 0;
    struct bytes tracepoint = script_tracepoint_name(heading->event);
    size_t frame = script_find_padded_frame(heading->rest);
    reader->needs_stack = tracepoint.data;
    if (tracepoint.data)
        read_tracepoint(reader, heading, tracepoint, bytes_first(heading->rest, frame));
    else if (frame == NOT_FOUND)
        frame = 0;
    reader->is_flat = push_frame(reader, bytes_after(heading->rest, frame));
}

/* What a heading ends in is not the sample's frame after all, if a stack follows. */
static bool read_frame(struct reader *reader, struct bytes line) {
    static const struct script_heading none = {NULL_INT, NULL_INT, NULL_INT, NULL_INT, NULL_INT};
    if (!reader->has_headings && (reader->after_blank_line || !reader->in_sample) &&
        script_parse_frame(line, &(struct script_frame){0}))
        begin_sample(reader, &none);
    if (!reader->in_sample || !push_frame(reader, line))
        return false;
    if (reader->is_flat && reader->frames.count > 1) {
        reader->frames.items[0] = reader->frames.items[1];
        reader->frames.count = 1;
    }
    reader->is_flat = false;
    return true;
}

/* Within a stack, an indented line is a frame or nothing. */
static bool is_untimed_heading(const struct reader *reader, struct bytes line,
                               struct script_heading *heading) {
    bool in_stack = reader->in_sample && !reader->is_flat && !reader->after_blank_line;
    if (reader->has_times || bytes_starts_with(line, "\t") ||
        !script_parse_untimed_heading(line, heading))
        return false;
    return !char_is_space(line.data[0]) || (!bytes_starts_with(line, " ABI:") && !in_stack) ||
           (!reader->frames.count && !script_parse_frame(line, &(struct script_frame){0}));
}

static void read_line(struct reader *reader, struct bytes line) {
    struct script_heading heading;
    bool is_blank = !bytes_trim(line).size;
    /* A heading may look like a frame, as that of a thread named "dd" does. */
    if (is_blank || bytes_starts_with(line, "#") || bytes_starts_with(line, RECORD_PREFIX) ||
        (bytes_starts_with(line, "\t") && read_frame(reader, line))) {
        /* There is no more to it. */
    } else if (script_parse_timed_heading(line, &heading)) {
        /* What came before the first was a banner. */
        reader->in_sample &= reader->has_times || reader->frames.count;
        reader->has_headings = reader->has_times = true;
        begin_sample(reader, &heading);
    } else if (!read_source_line(reader, line)) {
        if (is_untimed_heading(reader, line, &heading)) {
            reader->has_headings = true;
            begin_sample(reader, &heading);
            reader->needs_stack |= !heading.event.size;
        } else if (!read_frame(reader, line) && reader->has_headings &&
                   !char_is_space(line.data[0])) {
            stats_count(reader->importer->host, &stat_profile_malformed_entry);
        }
    }
    reader->after_blank_line = is_blank;
}

static void read_text(struct importer *importer, struct input *input) {
    struct reader reader = {importer, sorter_add_stream(importer->sorter),
                            sorter_add_sink(importer->sorter, deliver_sample, importer->host),
                            sorter_add_sink(importer->sorter, deliver_switch, importer->host)};
    for (struct bytes line; importer_running(importer) && input_read_line(input, &line);)
        read_line(&reader, line);
    end_sample(&reader);
    VEC_FOR_EACH (&reader.execs_and_exits, held)
        if (reader.follows_tasks)
            queue_switch(&reader, held->ts, &held->queued);
    if (reader.has_switches)
        process_tracker_bind_idle_task(importer->host);
    VEC_FREE(&reader.execs_and_exits);
    VEC_FREE(&reader.frames);
    VEC_FREE(&reader.stack);
}

/* A tab, then an address padded to 16 digits. */
static bool is_padded_stack_line(struct bytes line) {
    return bytes_starts_with(line, "\t") && script_find_padded_frame(bytes_first(line, 17)) == 0;
}

static enum format_match match_heading(struct bytes line, struct bytes next) {
    struct script_heading heading;
    bool timed = script_parse_timed_heading(line, &heading);
    if (!timed && !script_parse_untimed_heading(line, &heading))
        return MATCH_NONE;
    bool has_thread = heading.tid != NULL_INT;
    struct script_frame frame;
    size_t padded = script_find_padded_frame(heading.rest);
    if (((has_thread && (timed || heading.event.size) &&
          script_parse_frame(heading.rest, &frame)) ||
         ((has_thread || bytes_starts_with(next, "\t")) && script_parse_frame(next, &frame))) &&
        frame.binary.data)
        return MATCH_CERTAIN;
    if (timed && (script_tracepoint_name(heading.event).data ||
                  bytes_starts_with(bytes_trim(heading.rest), RECORD_PREFIX)))
        return has_thread || heading.cpu == NULL_INT ? MATCH_CERTAIN : MATCH_POSSIBLE;
    if (padded != NOT_FOUND &&
        (has_thread || heading.cpu == NULL_INT || heading.period != NULL_INT))
        return timed || heading.event.size ? MATCH_SPECIFIC : MATCH_LIKELY;
    if (timed && (has_thread || heading.period != NULL_INT || !bytes_trim(heading.rest).size))
        return MATCH_LIKELY;
    return padded != NOT_FOUND || (heading.event.size && heading.period != NULL_INT &&
                                   !bytes_trim(heading.rest).size)
               ? MATCH_POSSIBLE
               : MATCH_NONE;
}

/* Lines of ftrace text resemble headings, but have "<name>-<tid>" for the thread. */
static enum format_match sniff(struct bytes head) {
    if (bytes_starts_with(bytes_trim(head), "{"))
        return MATCH_NONE;
    enum format_match best = MATCH_NONE;
    for (unsigned others = 0; head.data && others < MAX_BANNER_LINES;) {
        struct bytes line = bytes_take_until(&head, '\n');
        if (bytes_find_char(line, '\0') != NOT_FOUND)
            break;
        if (bytes_starts_with(line, "#"))
            continue;
        others++;
        struct bytes after = head;
        struct bytes next = after.data ? bytes_take_until(&after, '\n') : NO_BYTES;
        enum format_match match =
            is_padded_stack_line(line) ? MATCH_CERTAIN : match_heading(line, next);
        best = match > best ? match : best;
    }
    return best;
}

DEFINE_FORMAT(perf_script, .name = "perf script text", .clock = CLOCK_ID_MONOTONIC, .sniff = sniff,
              .read = read_text);
