#include "parsers/android/logcat.h"

#include "base/os.h"
#include "base/units.h"
#include "parsers/load/clock_tracker.h"
#include "parsers/load/sorter.h"
#include "parsers/trackers/process_tracker.h"
#include "store/schema/system.h"

#define NS_PER_DAY (NS_PER_SECOND * 24 * 60 * 60)

/* A date may lie this far after the one that it should precede: clocks differ, and get set. */
#define DATE_SLACK_NS (31 * NS_PER_DAY)
/* No device has been up for this long, and no clock that has been set is this early. */
#define LONGEST_UPTIME_NS (NS_PER_DAY * 365 * 10)

enum {
    MOST_YEARS_BETWEEN_LEAPS = 8
};

DEFINE_STAT(android_log_format_invalid, STAT_ERROR, "Lines of a logcat file that are not messages.",
            .advice = "Keep other output out of the file, and record with logcat -v threadtime.");
DEFINE_STAT(android_log_without_time, STAT_INFO, "Log messages whose layout has no time.",
            .advice = "Their ts is NULL. Record with logcat -v threadtime -v year -v zone.");

struct message {
    enum log_time_kind time_kind;
    struct local_time time;
    int64_t zone_ns, pid, tid, priority;
    string_id tag, package, text;
};

struct logcat {
    struct machine *machine;
    int64_t taken_ns; /* NULL_INT unless the file says */
    int64_t zone_ns;
    VEC(struct message) messages;
};

/* What the log files of one device share. */
struct device_logs {
    int64_t taken_ns, zone_ns; /* as its bug report says; taken_ns is 0 if none has */
    struct key_map givers;     /* from a message to the source that had it first */
};

static void destroy_device(void *state) {
    key_map_free(&((struct device_logs *)state)->givers);
}

static struct device_logs *device_of(struct machine *machine) {
    static const struct component component = {sizeof(struct device_logs),
                                               .destroy = destroy_device};
    return machine_component(machine, &component);
}

/* A bug report has some messages both in its text and in the logs that the device keeps. */
static bool is_in_other_file(struct machine *machine, int64_t ts, const struct message *message) {
    struct device_logs *device = machine->importer->is_merging ? device_of(machine) : NULL;
    bool added;
    struct key_map_entry *giver =
        device ? key_map_insert(&device->givers,
                                KEY((uint64_t)(ts / NS_PER_MS), (uint64_t)message->tid,
                                    (uint64_t)message->tag << 32 | message->text),
                                &added)
               : NULL;
    if (giver && added)
        giver->number = machine->importer->source->id;
    return giver && giver->number != machine->importer->source->id;
}

static void add_row(struct logcat *logcat, int64_t ts, const struct message *message) {
    struct machine *machine = logcat->machine;
    struct logs_table *logs = logs_table(machine->trace);
    row_id row = table_add_row(&logs->base);
    column_set_int(&logs->ts, row, ts);
    /* Where the layout has no tid, the main thread stands for the process. */
    if (message->pid != NULL_INT)
        column_set_row(&logs->utid, row,
                       thread_get_in_process(machine,
                                             message->tid == NULL_INT ? message->pid : message->tid,
                                             message->pid));
    if (message->pid != NULL_INT && message->package)
        process_set_name(machine, process_get(machine, message->pid), message->package,
                         PROCESS_NAME_OTHER);
    column_set_int(&logs->prio, row, message->priority);
    column_set_text(&logs->log_source, row, BYTES("android_logcat"));
    column_set_string(&logs->tag, row, message->tag);
    column_set_string(&logs->msg, row, message->text);
}

static void deliver(void *context, int64_t ts, struct bytes payload) {
    struct logcat *logcat = context;
    size_t index;
    memcpy(&index, payload.data, sizeof index);
    add_row(logcat, ts, &logcat->messages.items[index]);
}

/* The last time that the calendar showed this date, no later than the slack after `limit_ns`. */
static int64_t latest_occurrence(struct local_time time, int64_t limit_ns) {
    limit_ns = saturating_add(limit_ns, DATE_SLACK_NS);
    time.year = local_time_at(limit_ns).year;
    time.year -= local_time_ns(time) > limit_ns;
    if (time.month == 2 && time.day == 29)
        for (int i = 0;
             i < MOST_YEARS_BETWEEN_LEAPS && local_time_at(local_time_ns(time)).month != 2; i++)
            time.year--;
    return local_time_ns(time);
}

/* When the log ends. Dates with no year lie in the twelve months up to then, so that a log that
 * runs past New Year stays in order. */
static int64_t end_of_log(const struct logcat *logcat) {
    if (logcat->taken_ns != NULL_INT)
        return logcat->taken_ns;
    int64_t end_ns = logcat->machine->importer->source->modified_ns;
    if (end_ns < LONGEST_UPTIME_NS)
        end_ns = os_wall_ns();
    const struct local_time *last = NULL;
    const struct local_time *leap_day = NULL;
    VEC_FOR_EACH (&logcat->messages, message) {
        last = message->time.month ? &message->time : last;
        leap_day = message->time.month == 2 && message->time.day == 29 ? last : leap_day;
    }
    if (last && last->year)
        return local_time_ns(*last);
    if (leap_day) /* then the log ends within a year of a day that few years have */
        end_ns = latest_occurrence(*leap_day, end_ns) + 365 * NS_PER_DAY - DATE_SLACK_NS;
    return last ? latest_occurrence(*last, end_ns) : end_ns;
}

/* What is known of the messages so far. */
struct calendar {
    int64_t end_ns;
    struct local_time last; /* as printed */
    int64_t midnight_ns;    /* of that day */
};

static int64_t local_ns_of(struct calendar *calendar, struct local_time time) {
    struct local_time last = calendar->last;
    struct local_time day = {time.year, time.month, time.day};
    if (!time.month) /* the first day is that of the file, and it turns when the time goes round */
        calendar->midnight_ns += time.ns < last.ns - NS_PER_DAY / 2 ? NS_PER_DAY : 0;
    else if (time.day != last.day || time.month != last.month || time.year != last.year)
        calendar->midnight_ns =
            time.year ? local_time_ns(day) : latest_occurrence(day, calendar->end_ns);
    calendar->last = time;
    return saturating_add(calendar->midnight_ns, time.ns);
}

static void queue_messages(void *state) {
    struct logcat *logcat = state;
    struct importer *importer = logcat->machine->importer;
    struct sorter_stream *stream = sorter_add_stream(importer->sorter);
    sorter_sink sink = sorter_add_sink(importer->sorter, deliver, logcat);
    /* A clock that was never set reads 1970 in UTC, which is earlier in some zones. */
    sorter_keep_negative_times(importer->sorter, sink);
    struct device_logs *device = device_of(logcat->machine);
    if (device && logcat->taken_ns != NULL_INT) {
        device->taken_ns = logcat->taken_ns;
        device->zone_ns = logcat->zone_ns;
    } else if (device && device->taken_ns) {
        logcat->taken_ns = device->taken_ns;
        logcat->zone_ns = device->zone_ns;
    }
    struct calendar calendar = {end_of_log(logcat)};
    calendar.midnight_ns = calendar.end_ns - calendar.end_ns % NS_PER_DAY;
    bool counts_from_boot = logcat->messages.count;
    for (size_t i = 0; i < logcat->messages.count && importer_running(importer); i++) {
        const struct message *message = &logcat->messages.items[i];
        int64_t ts = message->time.ns;
        counts_from_boot &= message->time_kind == LOG_TIME_SECONDS && ts < LONGEST_UPTIME_NS;
        if (message->time_kind == LOG_TIME_NONE) {
            stats_count(importer->host, &stat_android_log_without_time);
            add_row(logcat, NULL_INT, message);
            continue;
        }
        if (message->time_kind == LOG_TIME_LOCAL)
            ts = saturating_sub(local_ns_of(&calendar, message->time),
                                message->zone_ns == NULL_INT ? logcat->zone_ns : message->zone_ns);
        if (!is_in_other_file(logcat->machine, ts, message))
            sorter_push(stream, sink, ts, (struct bytes){(const char *)&i, sizeof i});
    }
    if (counts_from_boot)
        clock_set_trace_clock(importer->host, importer->source->clock = CLOCK_ID_MONOTONIC);
}

static void init_logcat(void *state, struct machine *machine) {
    *(struct logcat *)state = (struct logcat){machine, NULL_INT};
}

static void destroy_logcat(void *state) {
    VEC_FREE(&((struct logcat *)state)->messages);
}

static const struct component logcat_component = {sizeof(struct logcat), .init = init_logcat,
                                                  .at[PHASE_FILE_READ] = queue_messages,
                                                  .destroy = destroy_logcat};

/* Android Studio shortens a long name, and makes one up for a process that it does not know. */
static bool is_process_name(struct bytes package) {
    return package.size && !bytes_is(package, "?") && !bytes_starts_with(package, "pid-") &&
           !bytes_contains(package, "...");
}

void logcat_add(struct importer *importer, const struct log_line *line) {
    struct logcat *logcat = source_component(importer->host, &logcat_component);
    struct trace *trace = importer->trace;
    if (logcat)
        VEC_PUSH(&logcat->messages,
                 (struct message){
                     line->time_kind, line->time, line->zone_ns, line->pid, line->tid,
                     line->priority, trace_intern(trace, line->tag),
                     trace_intern(trace, is_process_name(line->package) ? line->package : NO_BYTES),
                     trace_intern(trace, line->text)});
}

void logcat_set_date(struct importer *importer, struct local_time taken) {
    struct logcat *logcat = source_component(importer->host, &logcat_component);
    if (logcat)
        logcat->taken_ns = local_time_ns(taken);
}

void logcat_set_zone(struct importer *importer, int64_t offset_ns) {
    struct logcat *logcat = source_component(importer->host, &logcat_component);
    if (logcat)
        logcat->zone_ns = offset_ns;
}
