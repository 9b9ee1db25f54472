#include "parsers/android/logcat.h"

#include <time.h>

#include "base/units.h"
#include "parsers/load/clock_tracker.h"
#include "parsers/load/format.h"
#include "parsers/load/sorter.h"
#include "parsers/load/stats.h"
#include "parsers/trackers/process_tracker.h"
#include "store/schema/system.h"

enum {
    TM_FIRST_YEAR = 1900,
    LOWEST_PRIORITY = 2, /* Android's number for V */
    SNIFFED_LINES = 8,   /* room for adb's notices and the names of the buffers */
};

DEFINE_STAT(android_log_format_invalid, STAT_ERROR,
            "Lines of a logcat file that are not messages.");

struct log_line {
    struct local_time time;
    int64_t pid, tid;
    int priority;
    struct bytes tag, text;
};

struct message {
    struct local_time time;
    uint32_t pid, tid;
    int priority;
    string_id tag, text;
};

struct logcat {
    struct machine *machine;
    struct local_time taken;
    int64_t zone_ns;
    VEC(struct message) messages;
};

/* Takes exactly `digits` digits, and then `separator`. */
static bool take_digits(struct bytes *text, size_t digits, const char *separator, int *number) {
    struct bytes rest = bytes_after(*text, digits);
    if (text->size < digits || !bytes_take_prefix(&rest, separator))
        return false;
    int value = 0;
    for (size_t i = 0; i < digits; i++) {
        if (!char_is_digit(text->data[i]))
            return false;
        value = value * 10 + (text->data[i] - '0');
    }
    *number = value;
    *text = rest;
    return true;
}

bool local_time_take(struct bytes *text, struct local_time *time) {
    *time = (struct local_time){0};
    take_digits(text, 4, "-", &time->year);
    if (!take_digits(text, 2, "-", &time->month) || !take_digits(text, 2, " ", &time->day) ||
        !take_digits(text, 2, ":", &time->hour) || !take_digits(text, 2, ":", &time->minute) ||
        !take_digits(text, 2, "", &time->second))
        return false;
    if (bytes_take_prefix(text, "."))
        for (int digit, scale = (int)NS_PER_SECOND / 10; take_digits(text, 1, "", &digit);
             scale /= 10)
            time->nanosecond += digit * scale;
    return true;
}

int64_t local_time_ns(struct local_time time) {
    struct tm parts = {.tm_year = time.year - TM_FIRST_YEAR,
                       .tm_mon = time.month - 1,
                       .tm_mday = time.day,
                       .tm_hour = time.hour,
                       .tm_min = time.minute,
                       .tm_sec = time.second};
    return saturating_add(saturating_mul(timegm(&parts), NS_PER_SECOND), time.nanosecond);
}

static bool is_priority(struct bytes word) {
    return word.size == 1 && char_is_letter(word.data[0]);
}

static bool parse_line(struct bytes line, struct log_line *parsed) {
    if (!local_time_take(&line, &parsed->time))
        return false;
    struct bytes pid = bytes_take_word(&line);
    struct bytes tid = bytes_take_word(&line);
    struct bytes priority = bytes_take_word(&line);
    if (!is_priority(priority)) { /* the first of those was a uid */
        pid = tid;
        tid = priority;
        priority = bytes_take_word(&line);
    }
    if (!is_priority(priority) || !bytes_to_int(pid, &parsed->pid) ||
        !bytes_to_int(tid, &parsed->tid))
        return false;
    size_t level = bytes_find_char(BYTES("VDIWEF"), priority.data[0]);
    parsed->priority = level == NOT_FOUND ? 0 : LOWEST_PRIORITY + (int)level;

    /* An editor may have trimmed the space after the colon of an empty message. */
    size_t colon = bytes_find(line, ": ");
    if (colon == NOT_FOUND && bytes_ends_with(line, ":"))
        colon = line.size - 1;
    parsed->tag = colon == NOT_FOUND ? BYTES("") : bytes_trim(bytes_first(line, colon));
    parsed->text = bytes_after(line, colon == NOT_FOUND ? 1 : colon + 2);
    return true;
}

static void deliver(void *context, int64_t ts, struct bytes payload) {
    struct logcat *logcat = context;
    size_t index;
    memcpy(&index, payload.data, sizeof index);
    const struct message *message = &logcat->messages.items[index];
    struct logs_table *logs = logs_table(logcat->machine->trace);
    row_id row = table_add_row(&logs->base);
    column_set_int(&logs->ts, row, ts);
    column_set_row(&logs->utid, row,
                   thread_get_in_process(logcat->machine, message->tid, message->pid));
    column_set_int(&logs->prio, row, message->priority);
    column_set_text(&logs->log_source, row, BYTES("android_logcat"));
    column_set_string(&logs->tag, row, message->tag);
    column_set_string(&logs->msg, row, message->text);
}

static void init_logcat(void *state, struct machine *machine) {
    struct logcat *logcat = state;
    time_t now = time(NULL);
    struct tm today = {0};
    gmtime_r(&now, &today);
    logcat->machine = machine;
    logcat->taken =
        (struct local_time){.year = today.tm_year + TM_FIRST_YEAR, .month = today.tm_mon + 1};
}

static void queue_messages(void *state) {
    struct logcat *logcat = state;
    struct importer *importer = logcat->machine->importer;
    struct sorter_stream *stream = sorter_add_stream(importer->sorter);
    sorter_sink sink = sorter_add_sink(importer->sorter, deliver, logcat);
    for (size_t i = 0; i < logcat->messages.count && importer_running(importer); i++) {
        struct local_time time = logcat->messages.items[i].time;
        /* A month of slack, for a log that goes on past midnight or is from a zone further east. */
        if (!time.year)
            time.year = logcat->taken.year - (time.month > logcat->taken.month + 1);
        sorter_push(stream, sink, saturating_sub(local_time_ns(time), logcat->zone_ns),
                    (struct bytes){(const char *)&i, sizeof i});
    }
}

static void destroy_logcat(void *state) {
    VEC_FREE(&((struct logcat *)state)->messages);
}

static const struct component logcat_component = {sizeof(struct logcat), .init = init_logcat,
                                                  .at[PHASE_FILE_READ] = queue_messages,
                                                  .destroy = destroy_logcat};

bool logcat_add_line(struct importer *importer, struct bytes line) {
    struct log_line parsed;
    if (!parse_line(line, &parsed))
        return false;
    struct logcat *logcat = machine_component(importer->host, &logcat_component);
    if (logcat)
        VEC_PUSH(&logcat->messages,
                 (struct message){parsed.time, (uint32_t)parsed.pid, (uint32_t)parsed.tid,
                                  parsed.priority, trace_intern(importer->trace, parsed.tag),
                                  trace_intern(importer->trace, parsed.text)});
    return true;
}

void logcat_set_date(struct importer *importer, struct local_time taken) {
    struct logcat *logcat = machine_component(importer->host, &logcat_component);
    if (logcat)
        logcat->taken = taken;
}

void logcat_set_zone(struct importer *importer, int64_t offset_ns) {
    struct logcat *logcat = machine_component(importer->host, &logcat_component);
    if (logcat)
        logcat->zone_ns = offset_ns;
}

static enum format_match sniff(struct bytes head) {
    struct log_line parsed;
    for (int i = 0; i < SNIFFED_LINES && head.data; i++)
        if (parse_line(bytes_take_until(&head, '\n'), &parsed))
            return MATCH_SPECIFIC;
    return MATCH_NONE;
}

static void read_logcat(struct importer *importer, struct input *input) {
    for (struct bytes line; importer_running(importer) && input_read_line(input, &line);) {
        bool is_notice = !bytes_trim(line).size || bytes_starts_with(line, "---");
        if (!is_notice && !logcat_add_line(importer, line))
            stats_count(importer->host, &stat_android_log_format_invalid);
    }
}

DEFINE_FORMAT(logcat, .name = "logcat text", .clock = CLOCK_ID_REALTIME, .sniff = sniff,
              .read = read_logcat);
