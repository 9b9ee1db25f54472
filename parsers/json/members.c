#include "parsers/json/members.h"

#include <math.h>

#include "base/units.h"
#include "parsers/load/format.h"
#include "parsers/load/metadata.h"
#include "store/schema/json.h"

DEFINE_STAT(
    json_display_time_unit, STAT_INFO,
    "The JSON file has a displayTimeUnit. It is for viewers: times are always microseconds.",
    .from_trace = true);
DEFINE_STAT(json_member_unread, STAT_INFO,
            "Members of the JSON file that hold data in a form that is not read.",
            .advice = "Read them from the file with SQLite's JSON functions.", .indexed = true);

/* A member that is not known is taken for a fact about the recording, up to this size. */
enum {
    LARGEST_FACT = 1 << 20
};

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

/* Takes a value, and sets the metadata that events->text names. */
static void set_fact(struct json_events *events, struct json *json) {
    struct value value = metadata_value(json, &events->scratch);
    if (value.type != VALUE_NULL)
        metadata_set(events->importer->host, METADATA_OF_TRACE, buffer_bytes(&events->text), value);
}

/* The same for each member of an object, whose key is added to the name. */
static void set_facts(struct json_events *events, struct json *json) {
    buffer_append_char(&events->text, '.');
    size_t prefix_size = events->text.size;
    JSON_FOR_EACH_MEMBER (json, key) {
        events->text.size = prefix_size;
        buffer_append(&events->text, json_unescape(key, &events->scratch));
        set_fact(events, json);
    }
}

static void read_metadata(struct json_queue *queue, struct json *json) {
    struct json_events *events = json_queue_events(queue);
    events->text.size = 0;
    buffer_append_text(&events->text, "json_metadata");
    set_facts(events, json);
}

static void read_fact(struct json_events *events, struct bytes key, struct bytes value) {
    enum {
        LONGEST_KEY = 256
    };
    struct json json = json_open(value);
    key = bytes_first(key, LONGEST_KEY);
    events->text.size = 0;
    buffer_printf(&events->text, "json.%.*s", BYTES_FORMAT(key));
    if (value.size > LARGEST_FACT)
        stats_count_kind(events->importer->host, &stat_json_member_unread, key);
    else if (json_peek_char(&json) == '{')
        set_facts(events, &json);
    else
        set_fact(events, &json);
}

/* Ties trace time to the wall clock, given what that read at time 0. */
static void set_origin(struct json_queue *queue, int64_t realtime_ns) {
    const struct clock_reading readings[] = {{{CLOCK_ID_TRACE_FILE}, 0},
                                             {{CLOCK_ID_REALTIME}, realtime_ns}};
    if (realtime_ns > 0)
        clock_add_snapshot(json_queue_events(queue)->importer->host, readings,
                           ARRAY_COUNT(readings));
}

static void read_origin_in_ns(struct json_queue *queue, struct json *json) {
    set_origin(queue, json_scaled(json, 0));
}

static void read_origin_in_us(struct json_queue *queue, struct json *json) {
    set_origin(queue, saturating_mul(json_scaled(json, 0), NS_PER_US));
}

/* On Linux it is ftrace text. On Windows it is an object of ETW's. */
static void read_system_events(struct json_queue *queue, struct json *json) {
    struct json_events *events = json_queue_events(queue);
    struct importer *importer = events->importer;
    struct buffer unescaped = {0};
    bool holds_data = json_peek_char(json) == '{' || json_peek_char(json) == '[';
    struct input input;
    input_open_memory(&input, json_string(json, &unescaped), importer->error);
    if (holds_data)
        stats_count_kind(importer->host, &stat_json_member_unread, BYTES("systemTraceEvents"));
    REGISTRY_FOR_EACH (formats, format) {
        if (input.window.size && !strcmp((*format)->type, "systrace") && importer_enter(importer)) {
            events->has_system_events = true;
            (*format)->read(importer, &input);
            importer->nesting--;
        }
    }
    input_close(&input);
    buffer_free(&unescaped);
}

static void read_samples(struct json_queue *queue, struct json *json) {
    json_samples_read(json_queue_samples(queue), json);
}

static void read_frames(struct json_queue *queue, struct json *json) {
    json_samples_read_frames(json_queue_samples(queue), json);
}

static void read_devices(struct json_queue *queue, struct json *json) {
    struct json_events *events = json_queue_events(queue);
    struct _kineto_device_table *table = _kineto_device_table(events->importer->trace);
    struct buffer *scratch = &events->scratch;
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

static void note_time_unit(struct json_queue *queue, struct json *json) {
    (void)json;
    stats_count(json_queue_events(queue)->importer->host, &stat_json_display_time_unit);
}

static const struct member {
    const char *key;
    void (*read)(struct json_queue *queue, struct json *json);
    bool is_fact; /* it is kept in the metadata table too */
} members[] = {
    {"metadata", read_metadata},
    {"systemTraceEvents", read_system_events},
    {"samples", read_samples},
    {"stackFrames", read_frames},
    {"displayTimeUnit", note_time_unit},
    {"deviceProperties", read_devices, true},
    {"baseTimeNanoseconds", read_origin_in_ns, true}, /* PyTorch's */
    {"beginningOfTime", read_origin_in_us, true},     /* Clang's */
};

bool json_read_member(struct json_queue *queue, struct bytes key, struct bytes value) {
    const struct member *member = NULL;
    for (size_t i = 0; i < ARRAY_COUNT(members); i++)
        if (bytes_is(key, members[i].key))
            member = &members[i];
    if (!member || member->is_fact)
        read_fact(json_queue_events(queue), key, value);
    struct json json = json_open(value);
    if (member)
        member->read(queue, &json);
    return member && (member->read == read_system_events ||
                      (member->read == read_samples && json_queue_samples(queue)->samples.count));
}
