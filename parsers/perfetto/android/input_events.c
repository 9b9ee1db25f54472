/* The motions and key presses that Android's input dispatcher handled, and the windows that it sent
 * them to. They travel in the packet that also holds Winscope's other data. */
#include "parsers/load/stats.h"
#include "parsers/perfetto/args/arg_writer.h"
#include "protos/perfetto/android/input.pb.h"
#include "protos/perfetto/packet.pb.h"
#include "store/schema/android.h"

DEFINE_STAT(winscope_packets_skipped, STAT_NOTICE,
            "Winscope packets other than input events, which are not read.",
            .advice = "No table holds their data: open the trace in Winscope.");

static const struct component component = {sizeof(struct arg_writer), .init = arg_writer_init,
                                           .destroy = arg_writer_destroy};

static void write_time(struct arg_writer *writer, const char *key, struct wire_field monotonic) {
    struct clock_domain *domain = clock_domain(writer->machine, (struct clock){CLOCK_ID_MONOTONIC});
    int64_t ts;
    if (monotonic.number && domain && clock_convert(domain, wire_int64(monotonic), &ts))
        args_add_int(&writer->args, trace_intern_text(writer->trace, key), ts);
}

/* Motions and keys say the same things under different numbers. */
struct event_layout {
    const char *type;
    uint32_t id, time, down_time, source, action, device, display;
};

static const struct event_layout motion_layout = {
    MOTION_FULL_NAME, MOTION_EVENT_ID, MOTION_EVENT_TIME_NANOS, MOTION_DOWN_TIME_NANOS,
    MOTION_SOURCE,    MOTION_ACTION,   MOTION_DEVICE_ID,        MOTION_DISPLAY_ID};
static const struct event_layout key_layout = {
    KEYSTROKE_FULL_NAME, KEYSTROKE_EVENT_ID, KEYSTROKE_EVENT_TIME_NANOS, KEYSTROKE_DOWN_TIME_NANOS,
    KEYSTROKE_SOURCE,    KEYSTROKE_ACTION,   KEYSTROKE_DEVICE_ID,        KEYSTROKE_DISPLAY_ID};

static void add_event(struct arg_writer *writer, struct bytes event, bool is_key) {
    const struct event_layout *layout = is_key ? &key_layout : &motion_layout;
    struct wire_field fields[MOTION_FIELD_LIMIT];
    wire_index(event, fields, ARRAY_COUNT(fields));
    write_named_message(writer, (struct arg_key){0}, bytes_of(layout->type), event);
    write_time(writer, "kernel_time", fields[layout->time]);
    write_time(writer, "down_time", fields[layout->down_time]);

    struct _android_key_events_table *keys = _android_key_events_table(writer->trace);
    struct _android_motion_events_table *table = is_key
                                                     ? (struct _android_motion_events_table *)keys
                                                     : _android_motion_events_table(writer->trace);
    row_id row = table_add_row(&table->base);
    column_set_int(&table->event_id, row, wire_uint32(fields[layout->id]));
    column_set_int(&table->ts, row, writer->ts);
    column_set_row(&table->arg_set_id, row, arg_store_commit(&writer->trace->args, &writer->args));
    column_set_int(&table->source, row, wire_uint32(fields[layout->source]));
    column_set_int(&table->action, row, wire_int32(fields[layout->action]));
    column_set_int(&table->device_id, row, wire_int32(fields[layout->device]));
    column_set_int(&table->display_id, row, wire_sint64(fields[layout->display]));
    if (is_key)
        column_set_int(&keys->key_code, row, wire_int32(fields[KEYSTROKE_KEY_CODE]));
}

static void add_dispatch(struct arg_writer *writer, struct bytes dispatch) {
    struct _android_input_event_dispatch_table *table =
        _android_input_event_dispatch_table(writer->trace);
    write_named_message(writer, (struct arg_key){0}, BYTES(DISPATCH_FULL_NAME), dispatch);
    row_id row = table_add_row(&table->base);
    column_set_int(&table->event_id, row, wire_uint32(wire_find(dispatch, DISPATCH_EVENT_ID)));
    column_set_row(&table->arg_set_id, row, arg_store_commit(&writer->trace->args, &writer->args));
    column_set_int(&table->vsync_id, row, wire_int64(wire_find(dispatch, DISPATCH_VSYNC_ID)));
    column_set_int(&table->window_id, row, wire_int32(wire_find(dispatch, DISPATCH_WINDOW_ID)));
}

static void read_winscope(const struct packet *packet) {
    struct wire_field input = wire_find(packet->payload, WINSCOPE_ANDROID_INPUT_EVENT);
    if (input.number)
        packet_enqueue(packet, packet->ts, input.bytes);
    else
        stats_count(packet->machine, &stat_winscope_packets_skipped);
}

static void parse_input(const struct packet *packet) {
    struct arg_writer *writer = source_component(packet->machine, &component);
    struct bytes rest = packet->payload;
    struct wire_field event;
    if (!writer || !wire_next(&rest, &event) || event.number >= INPUT_EVENT_FIELD_LIMIT)
        return;
    arg_writer_start(writer, packet->state, packet->ts, NULL);
    /* The field after each holds its redacted form, which has the same type. */
    if (event.number >= INPUT_EVENT_DISPATCHER_WINDOW_DISPATCH_EVENT)
        add_dispatch(writer, event.bytes);
    else
        add_event(writer, event.bytes, event.number >= INPUT_EVENT_DISPATCHER_KEY_EVENT);
}

DEFINE_PACKET_HANDLER(android_input, .field = PACKET_WINSCOPE_EXTENSIONS, .read = read_winscope,
                      .parse = parse_input);
