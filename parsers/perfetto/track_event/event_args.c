/* The args of a track event, and the log message and call stack that it may carry. */
#include <inttypes.h>

#include "parsers/perfetto/stacks/callstacks.h"
#include "parsers/perfetto/track_event/event.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/track_event/sdk_args.pb.h"
#include "store/schema/system.h"

/* The same as logcat's. */
enum {
    PRIORITY_INFO = 4,
    PRIORITY_FATAL = 7,
};

#define STANDARD_FIELDS                                                                   \
    (EVENT_BIT(TRACK_EVENT_SOURCE_LOCATION_IID) | EVENT_BIT(TRACK_EVENT_TASK_EXECUTION) | \
     EVENT_BIT(TRACK_EVENT_LOG_MESSAGE) |                                                 \
     EVENT_BITS(TRACK_EVENT_CORRELATION_ID, TRACK_EVENT_CALLSTACK_IID))

#define WRITER_KEY "legacy_event.passthrough_utid"

static string_id key_of(struct arg_writer *writer, const char *text) {
    return trace_intern_text(writer->trace, text);
}

static string_id log_tag(struct arg_writer *writer, uint64_t iid) {
    const struct interned *location =
        sequence_interned(writer->state, INTERNED_SOURCE_LOCATIONS, iid);
    if (!location)
        return NULL_STRING;
    struct bytes file = wire_find(location->message, SOURCE_LOCATION_FILE_NAME).bytes;
    return trace_intern_printf(
        writer->trace, "%.*s:%" PRIu32, BYTES_FORMAT(file),
        wire_uint32(wire_find(location->message, SOURCE_LOCATION_LINE_NUMBER)));
}

static bool write_log(struct arg_writer *writer, const struct event *event) {
    struct wire_field fields[LOG_MESSAGE_FIELD_LIMIT];
    wire_index(event_get(event, TRACK_EVENT_LOG_MESSAGE).bytes, fields, LOG_MESSAGE_FIELD_LIMIT);
    string_id body = sequence_string(writer->state, INTERNED_LOG_MESSAGE_BODY,
                                     fields[LOG_MESSAGE_BODY_IID].value);
    if (event->utid == NO_ROW || !body)
        return false;
    args_add_string(&writer->args, key_of(writer, "track_event.log_message.message"), body);
    struct wire_field location = fields[LOG_MESSAGE_SOURCE_LOCATION_IID];
    if (location.number &&
        !arg_writer_location(writer, "track_event.log_message", location.value, LOCATION_OF_LOG))
        return false;
    int64_t priority = PRIORITY_INFO;
    if (fields[LOG_MESSAGE_PRIO].number) {
        priority = fields[LOG_MESSAGE_PRIO].value > PRIORITY_FATAL
                       ? 0
                       : wire_int64(fields[LOG_MESSAGE_PRIO]);
        args_add_int(&writer->args, key_of(writer, "track_event.priority"), priority);
    }
    struct logs_table *logs = logs_table(writer->trace);
    row_id row = table_add_row(&logs->base);
    column_set_int(&logs->ts, row, event->ts);
    column_set_row(&logs->utid, row, event->utid);
    column_set_int(&logs->prio, row, priority);
    column_set_text(&logs->log_source, row, BYTES("android_logcat"));
    column_set_string(&logs->tag, row, location.number ? log_tag(writer, location.value) : 0);
    column_set_string(&logs->msg, row, body);
    return true;
}

static string_id correlation_id(struct arg_writer *writer, const struct event *event) {
    if (event_has(event, TRACK_EVENT_CORRELATION_ID_STR_IID))
        return sequence_string(writer->state, INTERNED_CORRELATION_ID_STR,
                               event_get(event, TRACK_EVENT_CORRELATION_ID_STR_IID).value);
    if (event_has(event, TRACK_EVENT_CORRELATION_ID_STR))
        return trace_intern(writer->trace, event_get(event, TRACK_EVENT_CORRELATION_ID_STR).bytes);
    return event_has(event, TRACK_EVENT_CORRELATION_ID)
               ? trace_intern_printf(writer->trace, "tp:#%" PRIu64,
                                     event_get(event, TRACK_EVENT_CORRELATION_ID).value)
               : NULL_STRING;
}

/* Returns the number of faults. */
static int write_standard_fields(struct arg_writer *writer, struct event *event) {
    int faults = 0;
    if (event_has(event, TRACK_EVENT_SOURCE_LOCATION_IID))
        faults += !arg_writer_location(writer, "source",
                                       event_get(event, TRACK_EVENT_SOURCE_LOCATION_IID).value,
                                       LOCATION_OF_EVENT);
    if (event_has(event, TRACK_EVENT_TASK_EXECUTION))
        faults += !arg_writer_location(writer, "task.posted_from",
                                       wire_find(event_get(event, TRACK_EVENT_TASK_EXECUTION).bytes,
                                                 TASK_EXECUTION_POSTED_FROM_IID)
                                           .value,
                                       LOCATION_OF_EVENT);
    if (event_has(event, TRACK_EVENT_LOG_MESSAGE))
        faults += !write_log(writer, event);
    string_id correlation = correlation_id(writer, event);
    if (correlation)
        args_add_string(&writer->args, key_of(writer, "correlation_id"), correlation);
    if (event_has(event, TRACK_EVENT_CALLSTACK_IID)) {
        event->callsite = callstack_of_iid(writer->machine, writer->state, event->upid,
                                           event_get(event, TRACK_EVENT_CALLSTACK_IID).value);
        faults += event->callsite == NO_ROW;
    } else if (event_has(event, TRACK_EVENT_CALLSTACK)) {
        event->callsite =
            callstack_inline(writer->machine, event_get(event, TRACK_EVENT_CALLSTACK).bytes);
    }
    return faults;
}

static void note_found(void *found, const struct arg *arg) {
    (void)arg;
    *(bool *)found = true;
}

/* A slice keeps the thread that began it. */
static void write_writer(struct arg_writer *writer, row_id utid, const struct args *earlier) {
    bool found = false;
    if (earlier)
        args_visit(&writer->trace->args, earlier,
                   &(struct arg_visitor){note_found, &found, BYTES(WRITER_KEY)});
    if (!found)
        args_add_uint(&writer->args, key_of(writer, WRITER_KEY), utid);
}

static bool is_typed(uint32_t number) {
    return event_field_bit(number) & EVENT_TYPED_FIELDS;
}

void event_write_args(struct event *event, const struct args *earlier) {
    struct arg_writer *writer = &event->context->importer->writer;
    arg_writer_start(writer, event->context->state, event->ts, earlier);
    event->slice.args = &writer->args;
    int faults = event->fields.present & STANDARD_FIELDS ? write_standard_fields(writer, event) : 0;
    if (event->async_id != NULL_INT)
        args_add_int(&writer->args, key_of(writer, "legacy_trace_source_id"), event->async_id);
    if (event->fields.present & EVENT_TYPED_FIELDS)
        faults += !write_typed_fields(writer, event->whole, is_typed);
    struct arg_key debug = {writer->debug_key, writer->debug_key};
    WIRE_FOR_EACH (field, event_has(event, TRACK_EVENT_DEBUG_ANNOTATIONS) ? event->whole : NO_BYTES)
        if (field.number == TRACK_EVENT_DEBUG_ANNOTATIONS)
            faults += !write_annotation(writer, debug, field.bytes);
    if (event->writer_utid != NO_ROW)
        write_writer(writer, event->writer_utid, earlier);
    if (event->async_phase)
        arg_writer_text(writer, (struct arg_key){key_of(writer, "legacy_event.phase")},
                        (struct bytes){&event->async_phase, 1});
    if (UNLIKELY(faults))
        stats_add(writer->machine, &stat_track_event_parser_errors, NULL_INT, faults);
}
