/* The .logcat file that Android Studio exports: an object whose "logcatMessages" each have a
 * "header" and a "message". */
#include "base/units.h"
#include "parsers/android/logcat.h"
#include "parsers/input/json_cursor.h"
#include "parsers/load/format.h"

#define MESSAGES_KEY "logcatMessages"

struct scratch {
    struct buffer tag, package, text;
};

static int64_t read_instant(struct json *json) {
    int64_t ns = 0;
    JSON_FOR_EACH_MEMBER (json, key)
        ns = saturating_add(
            ns, saturating_mul(max_int(json_int(json), 0),
                               bytes_is(key, "seconds") ? NS_PER_SECOND : bytes_is(key, "nanos")));
    return ns;
}

static void read_header(struct json *json, struct scratch *scratch, struct log_line *line) {
    JSON_FOR_EACH_MEMBER (json, key) {
        if (bytes_is(key, "logLevel")) {
            struct bytes level = bytes_after(json_skip(json), 1);
            line->priority = level.size ? log_priority(level.data[0]) : 0;
        } else if (bytes_is(key, "pid")) {
            line->pid = json_int(json);
        } else if (bytes_is(key, "tid")) {
            line->tid = json_int(json);
        } else if (bytes_is(key, "processName")) {
            line->package = json_string(json, &scratch->package);
        } else if (bytes_is(key, "tag")) {
            line->tag = json_string(json, &scratch->tag);
        } else if (bytes_is(key, "timestamp")) {
            line->time_kind = LOG_TIME_SECONDS;
            line->time.ns = read_instant(json);
        } else {
            json_skip(json);
        }
    }
}

static void read_message(struct importer *importer, struct json *json, struct scratch *scratch) {
    struct log_line line = {.pid = NULL_INT, .tid = NULL_INT};
    struct bytes text = NO_BYTES;
    JSON_FOR_EACH_MEMBER (json, key) {
        if (bytes_is(key, "header"))
            read_header(json, scratch, &line);
        else if (bytes_is(key, "message"))
            text = json_string(json, &scratch->text);
        else
            json_skip(json);
    }
    if (!text.data && !json->fault)
        stats_count(importer->host, &stat_android_log_format_invalid);
    while (text.data && !json->fault) {
        line.text = bytes_take_until(&text, '\n');
        logcat_add(importer, &line);
    }
}

static bool find_messages(struct json *json) {
    return json_peek_char(json) == '{' && json_find_member(json, MESSAGES_KEY);
}

static void read_export(struct importer *importer, struct input *input) {
    struct json json = json_open(input_fill(input, SIZE_MAX));
    struct scratch scratch = {0};
    bool is_open = find_messages(&json) && json_enter(&json, '[');
    while (is_open && importer_running(importer) && json_next_entry(&json, ']'))
        read_message(importer, &json, &scratch);
    if (json.fault)
        stats_count(importer->host,
                    json.fault == JSON_TRUNCATED ? &stat_trace_truncated : &stat_trace_corrupt);
    input_consume(input, input->window.size);
    buffer_free(&scratch.tag);
    buffer_free(&scratch.package);
    buffer_free(&scratch.text);
}

static enum format_match sniff(struct bytes head) {
    struct json json = json_open(head);
    return find_messages(&json) ? MATCH_SPECIFIC : MATCH_NONE;
}

DEFINE_FORMAT(logcat_json, .name = "Android Studio's logcat file", .clock = CLOCK_ID_REALTIME,
              .sniff = sniff, .read = read_export);
