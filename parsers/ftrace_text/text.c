/* Ftrace as text: the kernel's `trace` file, what atrace and `trace-cmd report` print, and the
 * HTML page that systrace wraps it in.
 *
 * Whatever comes before the first event is taken for a header or a tool's banner. After it, a line
 * that is no event is counted, as are all such lines of a file that has no event.
 */
#include "parsers/ftrace_text/function_graph.h"
#include "parsers/ftrace_text/text_line.h"
#include "parsers/load/format.h"
#include "parsers/trackers/ftrace/dispatch.h"
#include "parsers/trackers/ftrace_lines/text_events.h"
#include "parsers/trackers/process_tracker.h"
#include "store/schema/machines.h"

DEFINE_STAT(systrace_events_overwritten, STAT_DATA_LOSS,
            "Ftrace events that the kernel overwrote before they were printed as text.",
            .advice =
                "The start of the recording is missing, by a different amount on each CPU. "
                "Raise the buffer's size (-b in atrace and systrace), or record for less time.",
            .from_trace = true);

DEFINE_STAT(systrace_clock_has_no_unit, STAT_INFO,
            "Lines of ftrace text whose time is a whole number. It is taken for nanoseconds.",
            .advice = "If trace_clock was counter, uptime or x86-tsc, times and durations are in "
                      "its ticks. Record with the local, mono or boot clock.");
DEFINE_STAT(systrace_section_unread, STAT_INFO,
            "Sections of a systrace page that hold trace-event JSON.",
            .advice = "Save the text of that script element as a file, and load that.");

enum section {
    SECTION_PLAIN,     /* the file is not a page */
    SECTION_MARKUP,    /* of a page, outside any data */
    SECTION_SCRIPT,    /* <script class="trace-data"> */
    SECTION_STRING,    /* the JavaScript string of an older page */
    SECTION_PROCESSES, /* a script that holds the output of ps */
    SECTION_THREADS,   /* the part of that from ps -T */
};

struct text_reader {
    struct importer *importer;
    struct text_events *events;
    enum section section;
    bool in_events; /* the section has had one */
    bool saw_data;  /* the page has had a section other than markup */
    bool is_graph;  /* the lines are the function_graph tracer's */
    int64_t lines_before_events;

    /* An event whose details are being rewritten. Those of a stack take the lines that follow. */
    struct ftrace_line held;
    struct buffer details;
    bool in_stack;
};

/* "# entries-in-buffer/entries-written: 1042/5310   #P:6" */
static void read_comment(struct machine *machine, struct bytes comment) {
    if (!bytes_take_prefix(&comment, "# entries-in-buffer/entries-written:"))
        return;
    struct bytes counts = bytes_take_word(&comment);
    int64_t kept;
    int64_t written;
    if (bytes_to_int(bytes_take_until(&counts, '/'), &kept) && bytes_to_int(counts, &written) &&
        kept >= 0 && written > kept)
        stats_add(machine, &stat_systrace_events_overwritten, NULL_INT, written - kept);
}

/* "CPU:2 [LOST 97 EVENTS]" from the kernel, or "CPU:2 [97 EVENTS DROPPED]" from trace-cmd. */
static bool read_loss(struct machine *machine, struct bytes text) {
    int64_t cpu;
    if (!bytes_take_prefix(&text, "CPU:") || !bytes_to_int(bytes_take_word(&text), &cpu) ||
        cpu < 0 || cpu >= CPUS_PER_MACHINE || !bytes_contains(text, "EVENTS"))
        return false;
    stats_set(machine, &stat_ftrace_cpu_has_data_loss, cpu, 1);
    return true;
}

/* "callee <-caller", with the kernel's names for those two fields. */
static void name_function_fields(struct text_reader *reader, struct ftrace_line *line) {
    size_t arrow = bytes_find(line->details, " <-");
    struct bytes caller = bytes_after(line->details, arrow);
    reader->details.size = 0;
    buffer_append_text(&reader->details, "ip=");
    buffer_append(&reader->details, bytes_first(line->details, arrow));
    if (bytes_take_prefix(&caller, " <-- ") || bytes_take_prefix(&caller, " <-"))
        buffer_printf(&reader->details, " parent_ip=%.*s", BYTES_FORMAT(caller));
    line->details = buffer_bytes(&reader->details);
}

static void end_stack(struct text_reader *reader) {
    reader->held.details = buffer_bytes(&reader->details);
    if (reader->in_stack)
        text_events_queue(reader->events, &reader->held);
    reader->in_stack = false;
}

/* The frames follow as lines of "=> function", innermost first. */
static bool read_frame(struct text_reader *reader, struct bytes text) {
    text = bytes_trim(text);
    if (text.size && !bytes_take_prefix(&text, "=>")) {
        end_stack(reader);
        return false;
    }
    if (text.size)
        buffer_append_text(&reader->details, reader->details.size ? ";" : "caller=");
    buffer_append(&reader->details, bytes_trim(text));
    return true;
}

static void read_event(struct text_reader *reader, struct ftrace_line *line) {
    struct trace *trace = reader->importer->trace;
    reader->in_events = true;
    if (bytes_is(line->event, "kernel_stack") || bytes_is(line->event, "user_stack")) {
        reader->held = *line;
        reader->held.task = trace_text(trace, trace_intern(trace, line->task));
        reader->held.event = trace_text(trace, trace_intern(trace, line->event));
        reader->details.size = 0;
        reader->in_stack = true;
        return;
    }
    if (bytes_is(line->event, "function"))
        name_function_fields(reader, line);
    if (!function_graph_add_event(reader->importer, line))
        text_events_queue(reader->events, line);
}

static void read_ftrace_line(struct text_reader *reader, struct bytes text) {
    struct machine *machine = reader->importer->host;
    struct ftrace_line line;
    if (reader->in_stack && read_frame(reader, text))
        return;
    if (bytes_starts_with(text, "#")) {
        reader->is_graph |=
            bytes_contains(text, "function_graph") || bytes_contains(text, "FUNCTION CALLS");
        read_comment(machine, text);
        return;
    }
    enum ftrace_line_kind kind = ftrace_parse_line(text, &line);
    if (kind == FTRACE_COUNTED_LINE)
        stats_count(machine, &stat_systrace_clock_has_no_unit);
    if (kind) {
        read_event(reader, &line);
    } else if (read_loss(machine, text) || !bytes_trim(text).size) {
        return;
    } else if (reader->is_graph &&
               function_graph_add_line(reader->importer, reader->events, text)) {
        reader->in_events = true;
    } else if (reader->in_events) {
        stats_count(machine, &stat_systrace_parse_failure);
    } else {
        reader->lines_before_events++;
    }
}

/* The columns of the two listings, which each begin with a line of headings:
 *
 *     USER PID PPID VSZ RSS WCHAN PC S NAME COMM
 *     USER PID TID CMD
 */
static void read_listing_line(struct text_reader *reader, struct bytes text) {
    enum {
        COLUMNS_BEFORE_NAME = 5
    };
    struct machine *machine = reader->importer->host;
    bytes_take_word(&text);
    struct bytes second = bytes_take_word(&text);
    struct bytes third = bytes_take_word(&text);
    if (bytes_is(second, "PID"))
        reader->section = bytes_is(third, "TID") ? SECTION_THREADS : SECTION_PROCESSES;
    int64_t pid;
    int64_t other_id;
    if (!bytes_to_int(second, &pid) || !bytes_to_int(third, &other_id))
        return;
    if (reader->section == SECTION_THREADS) {
        thread_set_name(machine, thread_get_in_process(machine, other_id, pid),
                        trace_intern(machine->trace, bytes_trim(text)), THREAD_NAME_OTHER);
        return;
    }
    for (int column = 0; column < COLUMNS_BEFORE_NAME; column++)
        bytes_take_word(&text);
    struct bytes name = bytes_take_word(&text);
    if (!bytes_trim(text).size)
        return;
    row_id parent_upid = process_get(machine, other_id);
    row_id upid = process_get(machine, pid);
    process_set_parent(machine, upid, parent_upid);
    process_set_name(machine, upid, trace_intern(machine->trace, name), PROCESS_NAME_SYSTEM);
}

static void enter_section(struct text_reader *reader, enum section section) {
    reader->section = section;
    reader->in_events = false;
    reader->saw_data = true;
}

/* The viewer's own code, in the same page, mentions these too, but never as a line's end. */
static void read_markup_line(struct text_reader *reader, struct bytes text) {
    text = bytes_trim(text);
    if (bytes_ends_with(text, "var linuxPerfData = \"\\"))
        enter_section(reader, SECTION_STRING);
    else if (bytes_starts_with(text, "<") && bytes_ends_with(text, ">") &&
             bytes_contains(text, "<script class=\"trace-data\"") &&
             !bytes_ends_with(text, "</script>"))
        enter_section(reader, SECTION_SCRIPT);
}

static bool take_suffix(struct bytes *text, const char *suffix) {
    bool found = bytes_ends_with(*text, suffix);
    text->size -= found ? strlen(suffix) : 0;
    return found;
}

/* Each line but the last ends in \n\ and that one closes the string. */
static void read_string_line(struct text_reader *reader, struct bytes text) {
    text = bytes_trim(text);
    bool goes_on = take_suffix(&text, "\\") || !text.size;
    take_suffix(&text, "\";");
    take_suffix(&text, "\\n");
    take_suffix(&text, "\\r");
    read_ftrace_line(reader, text);
    if (!goes_on)
        reader->section = SECTION_MARKUP;
}

/* Every page has one with systrace's record of its own doings. */
static void skip_json_section(struct text_reader *reader, struct bytes first_line) {
    reader->section = SECTION_MARKUP;
    if (!bytes_contains(first_line, "\"SYSTRACE\""))
        stats_count(reader->importer->host, &stat_systrace_section_unread);
}

static void read_script_line(struct text_reader *reader, struct bytes text) {
    size_t end = bytes_find(text, "</script>");
    struct bytes data = bytes_first(text, end);
    if (reader->section != SECTION_SCRIPT)
        read_listing_line(reader, data);
    else if (!reader->in_events && bytes_starts_with(data, "PROCESS DUMP"))
        reader->section = SECTION_PROCESSES;
    else if (!reader->in_events && bytes_starts_with(data, "{"))
        skip_json_section(reader, data);
    else
        read_ftrace_line(reader, data);
    if (end != NOT_FOUND) {
        reader->section = SECTION_MARKUP;
        read_markup_line(reader, bytes_after(text, end));
    }
}

static bool starts_page(struct bytes text) {
    text = bytes_trim(text);
    return bytes_equal_ignoring_case(bytes_first(text, strlen("<html")), BYTES("<html")) ||
           bytes_equal_ignoring_case(bytes_first(text, strlen("<!doctype html")),
                                     BYTES("<!doctype html"));
}

static void read_line(struct text_reader *reader, struct bytes text) {
    if (reader->section == SECTION_PLAIN && !reader->in_events && starts_page(text))
        reader->section = SECTION_MARKUP;
    if (reader->section == SECTION_PLAIN)
        read_ftrace_line(reader, text);
    else if (reader->section == SECTION_MARKUP)
        read_markup_line(reader, text);
    else if (reader->section == SECTION_STRING)
        read_string_line(reader, text);
    else
        read_script_line(reader, text);
}

/* With -z, atrace follows its "TRACE:" line with zlib data. If the input is at such a line, this
 * consumes it and counts the CRs that a terminal put before its LF, as before every later one. */
static bool take_compression_mark(struct input *input, size_t *carriage_returns) {
    enum {
        LOOKAHEAD = 16
    };
    struct bytes rest = bytes_first(input_fill(input, LOOKAHEAD), LOOKAHEAD);
    size_t size = rest.size;
    if (!bytes_take_prefix(&rest, "TRACE:"))
        return false;
    for (*carriage_returns = 0; bytes_take_prefix(&rest, "\r");)
        ++*carriage_returns;
    if (!bytes_take_prefix(&rest, "\n") || compression_of(rest) != COMPRESSION_ZLIB)
        return false;
    input_consume(input, size - rest.size);
    return true;
}

static void read_inflated(struct text_reader *reader, struct input *compressed) {
    struct importer *importer = reader->importer;
    struct input plain;
    if (input_open_compressed(&plain, compressed, COMPRESSION_ZLIB, importer->meter)) {
        /* What inflates from the last bytes of a damaged stream is not a whole line. */
        for (struct bytes text; importer_running(importer) && input_read_line(&plain, &text);)
            if (plain.window.size || plain.end == INPUT_OPEN || plain.end == INPUT_ENDED)
                read_ftrace_line(reader, text);
        if (plain.end == INPUT_CUT)
            stats_set(importer->host, &stat_trace_truncated, NULL_INT, 1);
        else if (plain.end == INPUT_CORRUPT)
            stats_count(importer->host, &stat_trace_corrupt);
    }
    input_close(&plain);
}

static void read_compressed(struct text_reader *reader, struct input *input,
                            size_t carriage_returns) {
    if (!carriage_returns) {
        read_inflated(reader, input);
        return;
    }
    struct buffer mended = {0};
    for (struct bytes rest = input_fill(input, SIZE_MAX); rest.data;) {
        struct bytes run = bytes_take_until(&rest, '\n');
        for (size_t i = 0; rest.data && i < carriage_returns; i++)
            take_suffix(&run, "\r");
        buffer_append(&mended, run);
        buffer_append_text(&mended, rest.data ? "\n" : "");
    }
    struct input compressed;
    input_open_memory(&compressed, buffer_bytes(&mended), reader->importer->error);
    read_inflated(reader, &compressed);
    input_close(&compressed);
    buffer_free(&mended);
}

/* Text from trace_pipe has no header, and may start with calls that have no duration yet. */
static bool looks_like_graph(struct bytes head) {
    while (head.data)
        if (function_graph_is_line(bytes_take_until(&head, '\n')))
            return true;
    return false;
}

static void read_lines(struct text_reader *reader, struct input *input) {
    reader->is_graph = looks_like_graph(bytes_first(input->window, FORMAT_HEAD_SIZE));
    for (struct bytes text; importer_running(reader->importer);) {
        size_t carriage_returns;
        if (!reader->in_events && take_compression_mark(input, &carriage_returns)) {
            read_compressed(reader, input, carriage_returns);
            return;
        }
        if (!input_read_line(input, &text))
            return;
        if (text.size)
            read_line(reader, text);
    }
}

static void read_text(struct importer *importer, struct input *input) {
    struct text_reader reader = {importer, text_events_of(importer)};
    if (!reader.events)
        return;
    process_tracker_bind_idle_task(importer->host);
    read_lines(&reader, input);
    end_stack(&reader);
    buffer_free(&reader.details);
    if (reader.section == SECTION_PLAIN && !reader.in_events)
        stats_add(importer->host, &stat_systrace_parse_failure, NULL_INT,
                  reader.lines_before_events);
    if (reader.section == SECTION_MARKUP && !reader.saw_data)
        error_set(importer->error, "it is an HTML page with no systrace data in it; if it is a "
                                   "download page, fetch the trace itself");
    else if (reader.section != SECTION_PLAIN && reader.section != SECTION_MARKUP)
        stats_set(importer->host, &stat_trace_truncated, NULL_INT, 1);
}

static bool is_text(struct bytes line) {
    for (size_t i = 0; i < line.size; i++)
        if ((uint8_t)line.data[i] < '\t')
            return false;
    return true;
}

static enum format_match sniff(struct bytes head) {
    /* JSON may hold such lines in a string. */
    if (bytes_starts_with(bytes_trim(head), "{"))
        return MATCH_NONE;
    for (struct bytes rest = head; rest.data;) {
        struct bytes text = bytes_trim(bytes_take_until(&rest, '\n'));
        struct ftrace_line line;
        if (!is_text(text) || bytes_starts_with(text, "[{"))
            break;
        if (bytes_starts_with(text, "# tracer:") || bytes_is(text, "TRACE:") || starts_page(text) ||
            (!bytes_starts_with(text, "{") &&
             (ftrace_parse_line(text, &line) || function_graph_is_line(text))))
            return MATCH_SPECIFIC;
    }
    return MATCH_NONE;
}

DEFINE_FORMAT(systrace, .name = "ftrace text", .clock = CLOCK_ID_MONOTONIC, .sniff = sniff,
              .read = read_text);
