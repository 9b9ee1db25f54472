#include "parsers/jfr/events.h"

#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/stacks/sample_events.h"
#include "parsers/trackers/track_lanes.h"

DEFINE_STAT(jfr_field_not_read, STAT_DATA_LOSS,
            "Fields of Flight Recorder events that are arrays, or too many or too deep to be args.",
            .indexed = true, .advice = "See them with `jfr print --events`.");

/* A virtual thread has no id from the system. Its tid is this plus its id in Java. */
#define FIRST_VIRTUAL_TID INT64_C(1000000000)

enum {
    MAX_ARG_DEPTH = 4,
    MAX_FIELDS = 256, /* of one event, with those inside others */
};

/* In the sorter, its args follow it. */
struct queued_event {
    struct jfr_thread thread;
    int64_t dur;
    string_id name;
};

struct queued_arg {
    string_id key;
    enum arg_type type;
    uint64_t payload;
};

static struct bytes thread_name(struct jfr_chunk *chunk, struct jfr_value thread) {
    struct bytes name = jfr_get_text(chunk, thread, "javaName");
    return name.size ? name : jfr_get_text(chunk, thread, "osName");
}

struct jfr_thread jfr_thread_of(const struct jfr_events *events, struct jfr_chunk *chunk,
                                struct jfr_value thread) {
    int64_t tid = jfr_get_int(chunk, thread, "osThreadId");
    if (tid == 0)
        tid = saturating_add(FIRST_VIRTUAL_TID,
                             max_int(jfr_get_int(chunk, thread, "javaThreadId"), 0));
    return (struct jfr_thread){events->pid, tid, events->process_name,
                               trace_intern(chunk->importer->trace, thread_name(chunk, thread))};
}

row_id jfr_add_thread(struct machine *machine, const struct jfr_thread *thread, row_id *upid) {
    *upid = thread->pid == NULL_INT ? NO_ROW : process_get(machine, thread->pid);
    if (thread->process_name)
        process_set_name(machine, *upid, thread->process_name, PROCESS_NAME_OTHER);
    if (thread->tid == NULL_INT)
        return NO_ROW;
    row_id utid = thread->pid == NULL_INT
                      ? thread_get(machine, thread->tid)
                      : thread_get_in_process(machine, thread->tid, thread->pid);
    if (thread->name)
        thread_set_name(machine, utid, thread->name, THREAD_NAME_OTHER);
    return utid;
}

static void deliver(void *context, int64_t ts, struct bytes payload) {
    static const struct track_kind of_thread = {.type = "jfr_thread_events",
                                                .dimensions = {{"utid"}},
                                                .description =
                                                    "The Flight Recorder events of one thread."};
    static const struct track_kind of_process = {
        .type = "jfr_process_events",
        .dimensions = {{"upid"}},
        .description = "The Flight Recorder events of a JVM that are on no thread."};
    struct jfr_events *events = context;
    struct machine *host = events->importer->host;
    struct queued_event event;
    memcpy(&event, payload.data, sizeof event);
    struct queued_arg arg;
    for (size_t at = sizeof event; at + sizeof arg <= payload.size; at += sizeof arg) {
        memcpy(&arg, payload.data + at, sizeof arg);
        args_add(&events->args, (struct arg_key){.key = arg.key}, arg.type, arg.payload);
    }
    row_id upid;
    row_id utid = jfr_add_thread(host, &event.thread, &upid);
    struct track_spec spec = {&of_thread, {utid}};
    if (utid == NO_ROW)
        spec = (struct track_spec){&of_process, {upid == NO_ROW ? process_get(host, 0) : upid}};
    struct slice_event slice = {ts, lane_for_nested_span(host, &spec, ts, event.dur),
                                .name = event.name, .args = &events->args};
    slice_complete(events->importer, &slice, event.dur);
}

/* One event, while its fields become args. */
struct flattener {
    struct jfr_events *events;
    struct jfr_stacks *stacks;
    size_t fields_seen;
    bool is_incomplete;
};

static void add_arg(struct flattener *flattener, enum arg_type type, uint64_t payload) {
    struct jfr_events *events = flattener->events;
    struct queued_arg arg = {trace_intern(events->importer->trace, buffer_bytes(&events->key)),
                             type, payload};
    if (type != ARG_STRING || payload)
        buffer_append(&events->payload, (struct bytes){(const char *)&arg, sizeof arg});
}

static void add_text(struct flattener *flattener, struct bytes text) {
    add_arg(flattener, ARG_STRING, trace_intern(flattener->events->importer->trace, text));
}

/* The least long stands for "none". */
static void add_integer(struct flattener *flattener, const struct jfr_field *field,
                        struct jfr_value value) {
    const struct jfr_chunk *chunk = flattener->stacks->chunk;
    int64_t number = jfr_int(value, field->is_unsigned);
    if (number == NULL_INT)
        return;
    if (field->time && field->unit_ns)
        number = saturating_mul(number, field->unit_ns);
    else if (field->time)
        number = field->time == JFR_TIMESPAN ? jfr_dur(chunk, number) : jfr_ts(chunk, number);
    add_arg(flattener, bytes_is(value.type->name, "boolean") ? ARG_BOOL : ARG_INT,
            (uint64_t)number);
}

static void add_real(struct flattener *flattener, struct jfr_value value) {
    size_t size = value.type->encoding == JFR_FLOAT ? sizeof(float) : sizeof(double);
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } real = {0};
    for (size_t i = 0; i < min_size(size, value.rest.size); i++)
        real.bits = real.bits << 8 | (uint8_t)value.rest.data[i];
    add_arg(flattener, ARG_REAL, arg_real_payload(size == sizeof(float) ? real.narrow : real.wide));
}

/* Threads, classes and their kin are given by name. False for any other value. */
static bool add_name(struct flattener *flattener, struct jfr_value value) {
    struct jfr_chunk *chunk = flattener->stacks->chunk;
    struct bytes type = value.type->name;
    if (bytes_is(type, "java.lang.Thread"))
        add_text(flattener, thread_name(chunk, value));
    else if (bytes_is(type, "java.lang.Class"))
        add_arg(flattener, ARG_STRING, jfr_class_name(flattener->stacks, value));
    else if (bytes_is(type, "jdk.types.Method"))
        add_arg(flattener, ARG_STRING, jfr_method_name(flattener->stacks, value));
    else if (bytes_is(type, "jdk.types.Module") || bytes_is(type, "jdk.types.Package"))
        add_text(flattener, jfr_get_text(chunk, value, "name"));
    else
        return false;
    return true;
}

static bool is_in_slice_row(struct bytes field) {
    return bytes_is(field, "startTime") || bytes_is(field, "duration") ||
           bytes_is(field, "eventThread") || bytes_is(field, "stackTrace");
}

/* A value of one field, such as a GC's cause, is that field. Recursive: MAX_ARG_DEPTH bounds it. */
static void add_fields(struct flattener *flattener, struct jfr_value owner, unsigned depth) {
    struct jfr_chunk *chunk = flattener->stacks->chunk;
    struct buffer *key = &flattener->events->key;
    size_t prefix_size = key->size;
    for (size_t i = 0; i < owner.type->field_count && owner.rest.data; i++) {
        if (++flattener->fields_seen > MAX_FIELDS || depth == MAX_ARG_DEPTH) {
            flattener->is_incomplete = true;
            break;
        }
        const struct jfr_field *field = &chunk->fields.items[owner.type->first_field + i];
        struct jfr_value value = jfr_take_field(chunk, &owner, i);
        flattener->is_incomplete |= field->is_array;
        if (!value.type || (!depth && is_in_slice_row(field->name)))
            continue;
        key->size = prefix_size;
        if (!depth || owner.type->field_count > 1) {
            buffer_append_text(key, depth ? "." : "");
            buffer_append(key, field->name);
        }
        enum jfr_encoding encoding = value.type->encoding;
        if (encoding == JFR_VARINT || encoding == JFR_BYTE)
            add_integer(flattener, field, value);
        else if (encoding == JFR_STRING)
            add_text(flattener, jfr_text(chunk, value));
        else if (encoding != JFR_FIELDS)
            add_real(flattener, value);
        else if (!add_name(flattener, value))
            add_fields(flattener, value, depth + 1);
    }
    chunk->is_damaged |= !owner.rest.data;
}

void jfr_queue_event(struct jfr_events *events, struct jfr_stacks *stacks, struct jfr_value event) {
    struct jfr_chunk *chunk = stacks->chunk;
    struct importer *importer = events->importer;
    int64_t ticks = jfr_get_int(chunk, event, "startTime");
    if (ticks == NULL_INT) {
        stats_count(importer->host, &stat_profile_malformed_entry);
        return;
    }
    struct queued_event queued = {
        jfr_thread_of(events, chunk, jfr_get(chunk, event, "eventThread")),
        jfr_dur(chunk, max_int(jfr_get_int(chunk, event, "duration"), 0)),
        trace_intern(importer->trace, event.type->name)};
    events->payload.size = events->key.size = 0;
    buffer_append(&events->payload, (struct bytes){(const char *)&queued, sizeof queued});
    struct flattener flattener = {events, stacks};
    add_fields(&flattener, event, 0);
    row_id callsite = jfr_callsite(stacks, jfr_get(chunk, event, "stackTrace"));
    if (callsite != NO_ROW) {
        events->key.size = 0;
        buffer_append_text(&events->key, "callsite_id");
        add_arg(&flattener, ARG_INT, callsite);
    }
    if (flattener.is_incomplete)
        stats_count_kind(importer->host, &stat_jfr_field_not_read, event.type->name);
    if (events->payload.size >= sizeof queued)
        sorter_push(events->stream, events->sink, jfr_ts(chunk, ticks),
                    buffer_bytes(&events->payload));
}

void jfr_events_init(struct jfr_events *events, struct importer *importer) {
    *events =
        (struct jfr_events){importer, sorter_add_stream(importer->sorter),
                            sorter_add_sink(importer->sorter, deliver, events), .pid = NULL_INT};
}

void jfr_events_free(struct jfr_events *events) {
    buffer_free(&events->payload);
    buffer_free(&events->key);
    args_free(&events->args);
}
