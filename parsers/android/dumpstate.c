/* The text of an Android bug report (bugreport-*.txt in its zip file), or of `dumpsys batterystats
 * -c` alone. Each line becomes a row of android_dumpstate. The logs and the battery's history are
 * also read for what they say. Trace time is the wall clock. */
#include "base/units.h"
#include "parsers/android/battery_history.h"
#include "parsers/android/logcat.h"
#include "parsers/load/clock_tracker.h"
#include "parsers/load/format.h"
#include "store/schema/android.h"

#define REPORT_HEADER "== dumpstate: "
#define TITLE_START "------ "
#define TITLE_END " ------"

enum {
    SNIFFED_LINES = 8, /* room for adb's notices */
};

enum section_kind {
    SECTION_PLAIN,
    SECTION_SERVICES,
    SECTION_LOG,
    SECTION_BATTERY,
};

static const struct {
    const char *title; /* how it begins */
    enum section_kind kind;
} known_sections[] = {
    {"DUMPSYS", SECTION_SERVICES},
    {"SYSTEM LOG", SECTION_LOG},
    {"EVENT LOG", SECTION_LOG},
    {"RADIO LOG", SECTION_LOG},
    {"CHECKIN BATTERYSTATS", SECTION_BATTERY},
};

struct report {
    struct importer *importer;
    enum section_kind kind;
    string_id section, service;
};

static void read_title(struct report *report, struct bytes title) {
    *report = (struct report){report->importer};
    if (bytes_contains(title, "was the duration of")) /* this one closes a section */
        return;
    for (size_t i = 0; i < ARRAY_COUNT(known_sections); i++)
        if (bytes_starts_with(title, known_sections[i].title))
            report->kind = known_sections[i].kind;
    /* Each block device has a section of its own, which would make them hard to query. */
    if (bytes_starts_with(title, "BLOCK STAT"))
        title = BYTES("BLOCK STAT");
    report->section = trace_intern(report->importer->trace, title);
}

/* The alarm service gives one moment in both UTC and local time: "nowRTC=MILLISECONDS=DATE". */
static void read_time_zone(struct report *report, struct bytes line) {
    int64_t utc_ms;
    struct local_time local;
    if (bytes_take_prefix(&line, "  nowRTC=") &&
        bytes_to_int(bytes_take_until(&line, '='), &utc_ms) && local_time_take(&line, &local) &&
        local.year)
        logcat_set_zone(report->importer,
                        saturating_sub(local_time_ns(local), saturating_mul(utc_ms, NS_PER_MS)));
}

/* False for a line that only sets services apart. */
static bool read_service_line(struct report *report, struct bytes line) {
    struct trace *trace = report->importer->trace;
    if (bytes_starts_with(line, "--------- ") &&
        bytes_contains(line, "was the duration of dumpsys")) {
        report->service = NULL_STRING;
        return false;
    }
    if (bytes_starts_with(line, "DUMP OF SERVICE ")) {
        struct bytes name = bytes_trim(line);
        name = bytes_after(name, bytes_find_last_char(name, ' ') + 1);
        report->service = trace_intern(trace, bytes_first(name, bytes_find_last_char(name, ':')));
    } else if (bytes_is(trace_text(trace, report->service), "alarm")) {
        read_time_zone(report, line);
    }
    return report->service || !bytes_starts_with(line, "--------------------");
}

static void read_line(struct report *report, struct bytes line) {
    struct bytes rest = bytes_trim(line);
    struct local_time taken;
    if (bytes_take_prefix(&rest, TITLE_START) && bytes_ends_with(rest, TITLE_END)) {
        read_title(report, bytes_first(rest, rest.size - strlen(TITLE_END)));
        return;
    }
    if (bytes_starts_with(line, BATTERY_HISTORY_HEADER))
        report->kind = SECTION_BATTERY;

    if (report->kind == SECTION_SERVICES && !read_service_line(report, line))
        return;
    struct log_line message;
    if (report->kind == SECTION_LOG && log_line_parse(line, &message) &&
        message.time_kind != LOG_TIME_NONE && message.text.data)
        logcat_add(report->importer, &message);
    else if (report->kind == SECTION_BATTERY)
        battery_history_add_line(report->importer, line);
    else if (bytes_take_prefix(&rest, REPORT_HEADER) && local_time_take(&rest, &taken) &&
             taken.year)
        logcat_set_date(report->importer, taken);

    struct android_dumpstate_table *lines = android_dumpstate_table(report->importer->trace);
    row_id row = table_add_row(&lines->base);
    column_set_string(&lines->section, row, report->section);
    column_set_string(&lines->service, row, report->service);
    column_set_text(&lines->line, row, line);
}

static enum format_match sniff(struct bytes head) {
    for (int i = 0; i < SNIFFED_LINES && head.data; i++) {
        struct bytes line = bytes_take_until(&head, '\n');
        if (bytes_starts_with(line, REPORT_HEADER) ||
            bytes_starts_with(line, BATTERY_HISTORY_HEADER))
            return MATCH_CERTAIN;
    }
    return MATCH_NONE;
}

static void read_report(struct importer *importer, struct input *input) {
    struct report report = {importer};
    for (struct bytes line; importer_running(importer) && input_read_line(input, &line);)
        read_line(&report, line);
}

DEFINE_FORMAT(dumpstate, .name = "Android bug report", .clock = CLOCK_ID_REALTIME, .sniff = sniff,
              .read = read_report);
