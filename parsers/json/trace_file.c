/* Chrome's Trace Event format: an array of events, or an object that has one as "traceEvents".
 *
 * The file is streamed. Each step reads one event or member from the input's window, and starts
 * again with a larger window if it runs off the end. Between events the reader is lenient, because
 * most writers append to the file as they go and may be killed at any point: commas are optional,
 * the array need not be closed, and another array or object may follow it.
 */
#include <math.h>

#include "parsers/ftrace_text/text.h"
#include "parsers/json/event.h"
#include "parsers/load/format.h"
#include "parsers/load/metadata.h"
#include "store/schema/json.h"

DEFINE_STAT(
    json_display_time_unit, STAT_INFO,
    "The JSON file has a displayTimeUnit. It is for viewers: times are always microseconds.",
    .from_trace = true);

enum {
    END_OF_FILE = -1,
    MAX_BANNER_LINES = 16
};

struct file {
    struct importer *importer;
    struct input *input;
    struct json_events *events;
    enum json_fault fault; /* that stopped the reading */
    bool is_trace;         /* it has something that only a trace would have */
    bool has_data;
};

/* Streaming. */

/* Drops white space and commas, and gives the next byte without taking it. */
static ALWAYS_INLINE int peek_token(struct file *file) {
    for (struct bytes window; (window = input_fill(file->input, 1)).size;) {
        size_t at = 0;
        while (at < window.size && (window.data[at] == ',' || char_is_space(window.data[at])))
            at++;
        input_consume(file->input, at);
        if (at < window.size)
            return (uint8_t)window.data[at];
    }
    return END_OF_FILE;
}

/* Whether a step that used `json` should start again, on a window that is now larger. */
static bool widen_if_cut(struct file *file, const struct json *json) {
    size_t size = file->input->window.size;
    bool cut = json->fault == JSON_TRUNCATED || (!json->fault && json->at == json->end);
    if (!cut || file->input->end != INPUT_OPEN || !importer_poll(file->importer))
        return false;
    input_fill(file->input, 2 * size + 1);
    return true;
}

/* Takes the next value. Its text lasts until the next step; it is absent after a fault. */
static struct bytes take_value(struct file *file) {
    struct json json;
    struct bytes text;
    do {
        json = json_open(file->input->window);
        text = json_skip(&json);
    } while (widen_if_cut(file, &json));
    file->fault = json.fault;
    if (text.data)
        input_consume(file->input, (size_t)(json.at - file->input->window.data));
    return text;
}

/* Events. */

static void read_event(struct file *file) {
    struct json json;
    do {
        json = json_open(file->input->window);
        json_event_read(file->events, &json);
    } while (UNLIKELY(json.fault) && widen_if_cut(file, &json));
    if (LIKELY(!json.fault)) {
        input_consume(file->input, (size_t)(json.at - file->input->window.data));
        file->has_data = true;
    } else if (json.fault == JSON_TRUNCATED) {
        file->fault = JSON_TRUNCATED;
    } else if (take_value(file).data) {
        /* Its brackets match, so the events after it can still be found. */
        stats_count(file->importer->host, &stat_json_tokenizer_failure);
    } else {
        file->fault = JSON_BAD_SYNTAX;
    }
}

/* Reads events up to the closing bracket. False if there is none. */
static bool read_events(struct file *file) {
    file->is_trace = true;
    while (!file->fault && importer_running(file->importer)) {
        int token = peek_token(file);
        if (LIKELY(token == '{')) {
            read_event(file);
        } else if (token == END_OF_FILE) {
            break;
        } else if (token == ']') {
            input_consume(file->input, 1);
            return true;
        } else if (token == '[') { /* the writer was started again, and appends to its file */
            input_consume(file->input, 1);
        } else if (take_value(file).data) {
            stats_count(file->importer->host, &stat_json_tokenizer_failure);
        }
    }
    return false;
}

/* The other members of the object form. */

static struct value metadata_value(struct json *json, struct buffer *scratch) {
    enum json_type type = json_peek(json);
    if (type == JSON_STRING)
        return value_text(json_string(json, scratch));
    if (type == JSON_OBJECT || type == JSON_ARRAY)
        return value_text(json_skip(json));
    const char *start = json->at;
    struct value number = json_number(json);
    if (number.type != VALUE_REAL)
        return number;
    if (number.real == trunc(number.real) && fabs(number.real) < 0x1p63)
        return value_int((int64_t)number.real);
    return value_text((struct bytes){start, (size_t)(json->at - start)});
}

static void read_metadata(struct file *file, struct json *json) {
    struct buffer *name = &file->events->text;
    struct buffer *scratch = &file->events->scratch;
    JSON_FOR_EACH_MEMBER (json, key) {
        name->size = 0;
        buffer_append_text(name, "json_metadata.");
        buffer_append(name, json_unescape(key, scratch));
        struct value value = metadata_value(json, scratch);
        if (value.type != VALUE_NULL)
            metadata_set(file->importer->host, METADATA_OF_TRACE, buffer_bytes(name), value);
    }
}

static void read_system_events(struct file *file, struct json *json) {
    struct buffer unescaped = {0};
    struct bytes text = json_string(json, &unescaped);
    file->is_trace = true;
    if (text.size) {
        file->has_data = file->events->has_system_events = true;
        ftrace_text_read_embedded(file->importer, text);
    }
    buffer_free(&unescaped);
}

static void read_devices(struct file *file, struct json *json) {
    struct _kineto_device_table *table = _kineto_device_table(file->importer->trace);
    struct buffer *scratch = &file->events->scratch;
    JSON_FOR_EACH_ITEM (json) {
        row_id row = table_add_row(&table->base);
        JSON_FOR_EACH_MEMBER (json, key) {
            if (bytes_is(key, "id"))
                column_set_int(&table->gpu, row, json_int(json));
            else if (bytes_is(key, "name"))
                column_set_text(&table->name, row, json_string(json, scratch));
            else if (bytes_is(key, "computeMajor"))
                column_set_int(&table->compute_major, row, json_int(json));
            else if (bytes_is(key, "computeMinor"))
                column_set_int(&table->compute_minor, row, json_int(json));
            else if (bytes_is(key, "gcnArchName"))
                column_set_text(&table->architecture, row, json_string(json, scratch));
            else if (bytes_is(key, "totalGlobalMem"))
                column_set_int(&table->memory_bytes, row, json_int(json));
            else
                json_skip(json);
        }
    }
}

static void note_time_unit(struct file *file, struct json *json) {
    (void)json;
    stats_count(file->importer->host, &stat_json_display_time_unit);
}

/* The members that are read whole. */
static const struct member {
    const char *key;
    void (*read)(struct file *file, struct json *json);
} members[] = {
    {"metadata", read_metadata},
    {"systemTraceEvents", read_system_events},
    {"deviceProperties", read_devices},
    {"displayTimeUnit", note_time_unit},
};

static const struct member *find_member(struct bytes key) {
    for (size_t i = 0; i < ARRAY_COUNT(members); i++)
        if (bytes_is(key, members[i].key))
            return &members[i];
    return NULL;
}

static bool expect(struct file *file, char wanted) {
    int token = peek_token(file);
    if (token != wanted && !file->fault)
        file->fault = token == END_OF_FILE ? JSON_TRUNCATED : JSON_BAD_SYNTAX;
    return !file->fault;
}

static void read_member(struct file *file) {
    if (!expect(file, '"'))
        return;
    struct json json = json_open(take_value(file));
    struct bytes key = json_string(&json, &file->events->scratch);
    bool has_events = bytes_is(key, "traceEvents");
    const struct member *member = find_member(key);
    if (!expect(file, ':'))
        return;
    input_consume(file->input, 1);
    if (has_events && peek_token(file) == '[') {
        input_consume(file->input, 1);
        read_events(file);
        return;
    }
    json = json_open(take_value(file));
    if (has_events && json_peek(&json) == JSON_NULL) /* an empty list, as Go writes one */
        file->is_trace = true;
    else if (member && !file->fault)
        member->read(file, &json);
}

static void read_object(struct file *file) {
    input_consume(file->input, 1);
    while (!file->fault && importer_running(file->importer) && peek_token(file) != '}')
        read_member(file);
    if (!file->fault)
        input_consume(file->input, 1);
}

/* The file. */

/* Whether the text starts with an event, as a file with one on each line does. */
static bool starts_with_event(struct bytes text) {
    struct json json = json_open(text);
    return json_peek(&json) == JSON_OBJECT && json_find_member(&json, "ph");
}

/* Whether the text starts as only a trace does. */
static bool starts_with_trace(struct bytes text) {
    struct json json = json_open(text);
    if (json_peek_char(&json) == '[')
        return starts_with_event(bytes_after(text, (size_t)(json.at - text.data) + 1));
    return starts_with_event(text) ||
           (json_peek_char(&json) == '{' && json_find_member(&json, "traceEvents"));
}

/* The size of whatever a tool printed above the trace; 0 if there is no such trace. */
static size_t banner_size(struct bytes head) {
    struct bytes rest = head;
    for (int line = 0; line <= MAX_BANNER_LINES && rest.data; line++) {
        if (starts_with_trace(rest))
            return head.size - rest.size;
        if (bytes_starts_with(bytes_trim(rest), "{"))
            break;
        bytes_take_until(&rest, '\n');
    }
    return 0;
}

static void read_documents(struct file *file) {
    input_consume(file->input, banner_size(bytes_first(file->input->window, FORMAT_HEAD_SIZE)));
    if (starts_with_event(bytes_first(file->input->window, FORMAT_HEAD_SIZE)))
        read_events(file);
    while (!file->fault && importer_running(file->importer)) {
        int token = peek_token(file);
        if (token == END_OF_FILE)
            break;
        if (token == '{') {
            read_object(file);
        } else if (expect(file, '[')) {
            input_consume(file->input, 1);
            read_events(file);
        }
    }
}

static void read_trace(struct importer *importer, struct input *input) {
    struct file file = {importer, input, machine_component(importer->host, &json_events_component)};
    if (!file.events)
        return;
    read_documents(&file);
    if (file.fault && !file.has_data)
        error_set(importer->error, "%s", json_fault_text(file.fault));
    else if (!file.is_trace)
        error_set(importer->error, "it has no \"traceEvents\" array");
    else if (file.fault == JSON_TRUNCATED)
        stats_set(importer->host, &stat_trace_truncated, NULL_INT, 1);
    else if (file.fault)
        stats_count(importer->host, &stat_trace_corrupt);
}

static enum format_match sniff(struct bytes head) {
    if (banner_size(head))
        return MATCH_POSSIBLE;
    struct json json = json_open(head);
    if (json_peek_char(&json) == '[') {
        json_enter(&json, '[');
        if (!json_next_entry(&json, ']'))
            return json.fault == JSON_BAD_SYNTAX ? MATCH_NONE : MATCH_POSSIBLE;
    }
    if (json_peek_char(&json) != '{')
        return MATCH_NONE;
    JSON_FOR_EACH_MEMBER (&json, key)
        return MATCH_LIKELY;
    return json.fault == JSON_BAD_SYNTAX ? MATCH_NONE : MATCH_POSSIBLE;
}

DEFINE_FORMAT(json, .name = "Chrome JSON", .clock = CLOCK_ID_TRACE_FILE, .sniff = sniff,
              .read = read_trace);
