/* Chrome's Trace Event format: an array of events, or an object that has one as "traceEvents".
 *
 * The file is streamed. Each step reads one member from the input's window, and starts again with a
 * larger window if it runs off the end. Another array or object may follow the first.
 */
#include "parsers/json/event_array.h"
#include "parsers/json/members.h"
#include "parsers/load/format.h"

enum {
    END_OF_FILE = -1,
    MAX_BANNER_LINES = 16
};

struct file {
    struct importer *importer;
    struct input *input;
    struct json_queue *queue;
    struct json_array_reader *array;
    struct buffer key;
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

/* Reads events up to the closing bracket. */
static void read_events(struct file *file) {
    file->is_trace = true;
    file->fault = json_array_read(file->array);
    file->has_data |= json_array_had_events(file->array);
}

/* The object form. */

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
    struct bytes key = json_string(&json, &json_queue_events(file->queue)->scratch);
    bool has_events = bytes_is(key, "traceEvents");
    file->key.size = 0;
    buffer_append(&file->key, key);
    if (!expect(file, ':'))
        return;
    input_consume(file->input, 1);
    if (has_events && peek_token(file) == '[') {
        input_consume(file->input, 1);
        read_events(file);
        return;
    }
    peek_token(file);
    struct bytes value = take_value(file);
    if (has_events && bytes_is(value, "null")) /* an empty list, as Go writes one */
        file->is_trace = true;
    else if (!file->fault && json_read_member(file->queue, buffer_bytes(&file->key), value))
        file->is_trace = file->has_data = true;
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
        if (token == '`') { /* the fence of a block of Markdown, whose first line was a banner */
            input_consume(file->input, 1);
        } else if (token == '{') {
            read_object(file);
        } else if (expect(file, '[')) {
            input_consume(file->input, 1);
            read_events(file);
        }
    }
}

static void read_trace(struct importer *importer, struct input *input) {
    struct file file = {importer, input, json_queue_of(importer)};
    if (!file.queue || !(file.array = json_array_reader_create(file.queue, input)))
        return;
    read_documents(&file);
    json_array_reader_destroy(file.array);
    buffer_free(&file.key);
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

/* The ranks of a PyTorch job share pids, so each is a machine. */
static void name_rank(struct bytes head, struct buffer *name) {
    struct json json = json_open(head);
    int64_t rank = json_find_member(&json, "distributedInfo") && json_find_member(&json, "rank")
                       ? json_int(&json)
                       : NULL_INT;
    if (rank != NULL_INT)
        buffer_printf(name, "rank %lld", (long long)rank);
}

DEFINE_FORMAT(json, .name = "Chrome JSON", .clock = CLOCK_ID_TRACE_FILE, .sniff = sniff,
              .read = read_trace, .name_machine = name_rank, .reads_on_pool = true);
