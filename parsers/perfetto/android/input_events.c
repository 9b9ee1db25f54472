/* The motions and key presses that Android's input dispatcher handled, and the windows that it sent
 * them to. They travel in the packet that also holds Winscope's other data. */
#include "parsers/load/stats.h"
#include "parsers/perfetto/track_event/arg_writer.h"
#include "store/schema/android.h"

enum {
    PACKET_WINSCOPE = 112,
    WINSCOPE_INPUT_EVENT = 5
};

/* Each is followed by the field of its redacted form, which has the same type. */
enum {
    INPUT_MOTION = 1,
    INPUT_KEY = 3,
    INPUT_DISPATCH = 5,
    INPUT_END = 7
};

enum {
    EVENT_ID = 1,
    EVENT_TIME = 2,
    MOTION_SOURCE = 3,
    MOTION_DOWN_TIME = 17,
    KEY_DOWN_TIME = 3,
    KEY_SOURCE = 4,
    KEY_CODE = 8,
    DISPATCH_VSYNC = 2,
    DISPATCH_WINDOW = 3,
    EVENT_FIELDS = 18
};

/* In both kinds of event, these follow the source. */
enum {
    AFTER_SOURCE_ACTION = 1,
    AFTER_SOURCE_DEVICE,
    AFTER_SOURCE_DISPLAY
};

static const char input_types[] =
    "package .input;"
    "message Axis axis:int32 value:float;"
    "message Pointer axis_value:*Axis pointer_id:int32 tool_type:int32;"
    "message Motion event_id:fixed32 event_time_nanos:int64 source:uint32 action:int32"
    " device_id:int32 display_id:sint32 classification:int32 flags:uint32 pointer:*Pointer"
    " 16=original_event_id:*fixed32 down_time_nanos:int64 cursor_position_x:float"
    " cursor_position_y:float action_button:int32 button_state:uint32 meta_state:uint32"
    " policy_flags:uint32 precision_x:float precision_y:float;"
    "message Key event_id:fixed32 event_time_nanos:int64 down_time_nanos:int64 source:uint32"
    " action:int32 device_id:int32 display_id:sint32 key_code:int32 scan_code:uint32"
    " meta_state:uint32 repeat_count:int32 flags:uint32 policy_flags:uint32;"
    "message Target pointer_id:int32 x_in_display:float y_in_display:float"
    " axis_value_in_window:*Axis;"
    "message Dispatch event_id:fixed32 vsync_id:int64 window_id:int32 dispatched_pointer:*Target"
    " resolved_flags:uint32;";

DEFINE_STAT(winscope_packets_skipped, STAT_NOTICE,
            "Winscope packets other than input events, which are not read.");

static void init(void *writer, struct machine *machine) {
    arg_writer_init_with_types(writer, machine, input_types);
}

static const struct component component = {sizeof(struct arg_writer), .init = init,
                                           .destroy = arg_writer_destroy};

static void write_time(struct arg_writer *writer, const char *key, struct wire_field monotonic) {
    struct clock_domain *domain = clock_domain(writer->machine, (struct clock){CLOCK_ID_MONOTONIC});
    int64_t ts;
    if (monotonic.number && domain && clock_convert(domain, wire_int64(monotonic), &ts))
        args_add_int(&writer->args, trace_intern_text(writer->trace, key), ts);
}

static void add_event(struct arg_writer *writer, struct bytes event, bool is_key) {
    struct wire_field fields[EVENT_FIELDS];
    wire_index(event, fields, EVENT_FIELDS);
    write_named_message(writer, (struct arg_key){0},
                        is_key ? BYTES(".input.Key") : BYTES(".input.Motion"), event);
    write_time(writer, "kernel_time", fields[EVENT_TIME]);
    write_time(writer, "down_time", fields[is_key ? KEY_DOWN_TIME : MOTION_DOWN_TIME]);

    struct _android_key_events_table *keys = _android_key_events_table(writer->trace);
    struct _android_motion_events_table *table = is_key
                                                     ? (struct _android_motion_events_table *)keys
                                                     : _android_motion_events_table(writer->trace);
    const struct wire_field *source = &fields[is_key ? KEY_SOURCE : MOTION_SOURCE];
    row_id row = table_add_row(&table->base);
    column_set_int(&table->event_id, row, wire_uint32(fields[EVENT_ID]));
    column_set_int(&table->ts, row, writer->ts);
    column_set_row(&table->arg_set_id, row, arg_store_commit(&writer->trace->args, &writer->args));
    column_set_int(&table->source, row, wire_uint32(*source));
    column_set_int(&table->action, row, wire_int32(source[AFTER_SOURCE_ACTION]));
    column_set_int(&table->device_id, row, wire_int32(source[AFTER_SOURCE_DEVICE]));
    column_set_int(&table->display_id, row, wire_sint64(source[AFTER_SOURCE_DISPLAY]));
    if (is_key)
        column_set_int(&keys->key_code, row, wire_int32(fields[KEY_CODE]));
}

static void add_dispatch(struct arg_writer *writer, struct bytes dispatch) {
    struct _android_input_event_dispatch_table *table =
        _android_input_event_dispatch_table(writer->trace);
    write_named_message(writer, (struct arg_key){0}, BYTES(".input.Dispatch"), dispatch);
    row_id row = table_add_row(&table->base);
    column_set_int(&table->event_id, row, wire_uint32(wire_find(dispatch, EVENT_ID)));
    column_set_row(&table->arg_set_id, row, arg_store_commit(&writer->trace->args, &writer->args));
    column_set_int(&table->vsync_id, row, wire_int64(wire_find(dispatch, DISPATCH_VSYNC)));
    column_set_int(&table->window_id, row, wire_int32(wire_find(dispatch, DISPATCH_WINDOW)));
}

static void read_winscope(const struct packet *packet) {
    struct wire_field input = wire_find(packet->payload, WINSCOPE_INPUT_EVENT);
    if (input.number)
        packet_enqueue(packet, packet->ts, input.bytes);
    else
        stats_count(packet->machine, &stat_winscope_packets_skipped);
}

static void parse_input(const struct packet *packet) {
    struct arg_writer *writer = machine_component(packet->machine, &component);
    struct bytes rest = packet->payload;
    struct wire_field event;
    if (!writer || !wire_next(&rest, &event) || event.number >= INPUT_END)
        return;
    arg_writer_start(writer, packet->state, packet->ts, NULL);
    if (event.number >= INPUT_DISPATCH)
        add_dispatch(writer, event.bytes);
    else
        add_event(writer, event.bytes, event.number >= INPUT_KEY);
}

DEFINE_PACKET_HANDLER(android_input, .field = PACKET_WINSCOPE, .read = read_winscope,
                      .parse = parse_input);
