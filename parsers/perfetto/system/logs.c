/* Messages from Android's logcat and from the systemd journal. */
#include <inttypes.h>

#include "parsers/perfetto/packets/field_args.h"
#include "parsers/trackers/process_tracker.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/system/logs.pb.h"
#include "store/schema/system.h"

enum {
    LOGCAT_PRIORITY_INFO = 4
};

DEFINE_STAT(android_log_num_total, STAT_INFO, "Logcat messages that the recorder saw.",
            .from_trace = true);
DEFINE_STAT(android_log_num_skipped, STAT_INFO,
            "Logcat messages that the recording's filters left out.", .from_trace = true);
DEFINE_STAT(android_log_num_failed, STAT_ERROR,
            "Logcat messages that the recorder could not decode.", .from_trace = true);
DEFINE_STAT(systemd_journal_num_total, STAT_INFO, "Journal entries that the recorder saw.",
            .from_trace = true);
DEFINE_STAT(systemd_journal_num_failed, STAT_ERROR,
            "Journal entries that the recorder could not read.", .from_trace = true);

struct log_message {
    const char *source;
    row_id utid;
    int64_t priority;
    struct bytes tag, text;
};

static row_id add_message(const struct packet *packet, const struct log_message *message) {
    struct logs_table *logs = logs_table(packet->trace);
    row_id row = table_add_row(&logs->base);
    column_set_int(&logs->ts, row, packet->ts);
    column_set_row(&logs->utid, row, message->utid);
    column_set_int(&logs->prio, row, message->priority);
    column_set_text(&logs->log_source, row, bytes_of(message->source));
    column_set_text(&logs->tag, row, message->tag);
    column_set_text(&logs->msg, row, message->text);
    return row;
}

static void set_count(const struct packet *packet, const struct stat_def *stat,
                      struct wire_field count) {
    if (count.number)
        stats_set(packet->machine, stat, NULL_INT, wire_int64(count));
}

/* Logcat stamps each message with the wall clock. */
static void read_logcat(const struct packet *packet) {
    WIRE_FOR_EACH (field, packet->payload) {
        int64_t ts;
        if (field.number == LOGCAT_STATS) {
            set_count(packet, &stat_android_log_num_total,
                      wire_find(field.bytes, LOG_COUNTS_NUM_TOTAL));
            set_count(packet, &stat_android_log_num_failed,
                      wire_find(field.bytes, LOG_COUNTS_NUM_FAILED));
            set_count(packet, &stat_android_log_num_skipped,
                      wire_find(field.bytes, LOG_COUNTS_NUM_SKIPPED));
        } else if (field.number == LOGCAT_EVENTS &&
                   clock_to_trace_time(packet->machine, (struct clock){CLOCK_ID_REALTIME},
                                       wire_int64(wire_find(field.bytes, LOG_LINE_TIMESTAMP)),
                                       &ts)) {
            packet_enqueue(packet, ts, field.bytes);
        }
    }
}

/* Messages of the binary event log have named values, which are shown as name=value. */
static void append_log_arg(struct buffer *text, struct bytes arg) {
    struct wire_field fields[LOG_ARG_FIELD_LIMIT];
    wire_index(arg, fields, LOG_ARG_FIELD_LIMIT);
    buffer_printf(text, " %.*s=", BYTES_FORMAT(fields[LOG_ARG_NAME].bytes));
    if (fields[LOG_ARG_INT_VALUE].number)
        buffer_printf(text, "%" PRId64, wire_int64(fields[LOG_ARG_INT_VALUE]));
    else if (fields[LOG_ARG_FLOAT_VALUE].number)
        buffer_printf(text, "%f", wire_real(fields[LOG_ARG_FLOAT_VALUE]));
    else if (fields[LOG_ARG_STRING_VALUE].number)
        buffer_printf(text, "\"%.*s\"", BYTES_FORMAT(fields[LOG_ARG_STRING_VALUE].bytes));
}

static void parse_logcat(const struct packet *packet) {
    struct wire_field fields[LOG_LINE_FIELD_LIMIT];
    wire_index(packet->payload, fields, LOG_LINE_FIELD_LIMIT);
    uint8_t priority = (uint8_t)fields[LOG_LINE_PRIO].value;
    struct log_message message = {
        .source = "android_logcat",
        .utid = thread_get_in_process(packet->machine, wire_uint32(fields[LOG_LINE_TID]),
                                      wire_uint32(fields[LOG_LINE_PID])),
        .priority = priority ? priority : LOGCAT_PRIORITY_INFO,
        .tag = wire_text(fields[LOG_LINE_TAG]),
        .text = wire_text(fields[LOG_LINE_MESSAGE]),
    };
    struct buffer text = {0};
    if (fields[LOG_LINE_ARGS].number) {
        buffer_append(&text, message.text);
        WIRE_FOR_EACH (arg, packet->payload)
            if (arg.number == LOG_LINE_ARGS)
                append_log_arg(&text, arg.bytes);
        message.text = buffer_bytes(&text);
    }
    add_message(packet, &message);
    buffer_free(&text);
}

DEFINE_PACKET_HANDLER(android_log, .field = PACKET_ANDROID_LOG, .read = read_logcat,
                      .parse = parse_logcat);

static void parse_journal(const struct packet *packet) {
    static const struct field_arg journal_args[] = {
        {JOURNAL_UID, "uid", ARG_INT, .optional = true},
        {JOURNAL_COMM, "comm", ARG_STRING, .optional = true},
        {JOURNAL_SYSTEMD_UNIT, "systemd_unit", ARG_STRING, .optional = true},
        {JOURNAL_HOSTNAME, "hostname", ARG_STRING, .optional = true},
        {JOURNAL_TRANSPORT, "transport", ARG_STRING, .optional = true},
        {0},
    };
    struct wire_field fields[JOURNAL_FIELD_LIMIT];
    wire_index(packet->payload, fields, JOURNAL_FIELD_LIMIT);
    if (fields[JOURNAL_NUM_TOTAL].number || fields[JOURNAL_NUM_FAILED].number) {
        set_count(packet, &stat_systemd_journal_num_total, fields[JOURNAL_NUM_TOTAL]);
        set_count(packet, &stat_systemd_journal_num_failed, fields[JOURNAL_NUM_FAILED]);
        return;
    }
    uint32_t pid = wire_uint32(fields[JOURNAL_PID]);
    uint32_t tid = fields[JOURNAL_TID].number ? wire_uint32(fields[JOURNAL_TID]) : pid;
    struct log_message message = {
        .source = "systemd_journald",
        .utid = pid ? thread_get_in_process(packet->machine, tid, pid) : NO_ROW,
        .priority = wire_uint32(fields[JOURNAL_PRIO]),
        .tag = fields[JOURNAL_TAG].bytes,
        .text = fields[JOURNAL_MESSAGE].bytes,
    };
    struct args args = {0};
    field_args_add(packet->trace, &args, journal_args, packet->payload);
    column_set_row(&logs_table(packet->trace)->arg_set_id, add_message(packet, &message),
                   arg_store_commit(&packet->trace->args, &args));
    args_free(&args);
}

DEFINE_PACKET_HANDLER(journald_event, .field = PACKET_JOURNALD_EVENT, .parse = parse_journal);
