/* The life of SurfaceFlinger's graphics buffers.
 *
 * Each event is a slice on its buffer's track. The spans between events are slices too, named by
 * frame number, on a track for each phase: APP from dequeue to queue, GPU until the buffer is
 * ready, SF from latch to present, and Display until the layer's next present.
 */
#include <inttypes.h>

#include "parsers/perfetto/packets/field_args.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_tracker.h"
#include "protos/perfetto/android/frames.pb.h"
#include "protos/perfetto/packet.pb.h"

DEFINE_STAT(graphics_frame_event_parser_errors, STAT_INFO,
            "Events of a graphics buffer that named no buffer.");

static const struct track_kind frame_kind = {"graphics_frame_event", .dimensions = {{"name", true}},
                                             .name = "{name}"};

struct graphics_buffer {
    int64_t queue_ts, acquire_ts, latch_ts; /* of the latest such events */
    enum buffer_step last_event;
    enum buffer_step phase; /* the event that began the open phase */
    row_id phase_slice, phase_track;
    int64_t phase_ts;
};

struct graphics_frames {
    struct key_map
        buffers; /* from a layer and a buffer id to a struct graphics_buffer, in the arena */
    struct args args;
};

static void destroy(void *state) {
    struct graphics_frames *frames = state;
    key_map_free(&frames->buffers);
    args_free(&frames->args);
}

static const struct component component = {sizeof(struct graphics_frames), .destroy = destroy};

struct buffer_event {
    const struct packet *packet;
    struct graphics_buffer *buffer;
    struct args *args; /* empty */
    uint32_t type, frame, buffer_id;
    struct bytes layer;
};

static row_id track_named(const struct buffer_event *event, string_id name) {
    return track_get(event->packet->machine, &(struct track_spec){&frame_kind, {name}});
}

static row_id buffer_track(const struct buffer_event *event, const char *prefix) {
    return track_named(event,
                       trace_intern_printf(event->packet->trace, "%s%" PRIu32 " %.*s", prefix,
                                           event->buffer_id, BYTES_FORMAT(event->layer)));
}

static void add_number(const struct buffer_event *event, const char *key, int64_t value) {
    args_add_int(event->args, trace_intern_text(event->packet->trace, key), value);
}

static void add_frame_and_layer(const struct buffer_event *event) {
    add_number(event, "frame_number", event->frame);
    args_add_text(event->packet->trace, event->args, "layer_name",
                  event->layer.data ? event->layer : BYTES("no_layer_name"));
}

static void add_event_slice(const struct buffer_event *event, struct wire_field type, int64_t dur) {
    static const char *const names[] = {"unspecified_event",
                                        "Dequeue",
                                        "Queue",
                                        "Post",
                                        "AcquireFenceSignaled",
                                        "Latch",
                                        "HWCCompositionQueued",
                                        "FallbackComposition",
                                        "PresentFenceSignaled",
                                        "ReleaseFenceSignaled",
                                        "Modify",
                                        "Detach",
                                        "Attach",
                                        "Cancel"};
    const struct packet *packet = event->packet;
    struct graphics_buffer *buffer = event->buffer;
    struct slice_event slice = {packet->ts, buffer_track(event, "Buffer: "), .args = event->args};
    /* A buffer gets its frame number only when it is queued. */
    if (event->type == QUEUE && buffer->last_event == DEQUEUE) {
        add_number(event, "frame_number", event->frame);
        slice_add_args(packet->importer, &slice);
    }
    add_frame_and_layer(event);
    add_number(event, "queue_to_acquire_time",
               max_int(saturating_sub(buffer->acquire_ts, buffer->queue_ts), 0));
    add_number(event, "acquire_to_latch_time",
               saturating_sub(buffer->latch_ts, buffer->acquire_ts));
    add_number(event, "latch_to_present_time", saturating_sub(packet->ts, buffer->latch_ts));
    slice.name = trace_intern_text(
        packet->trace, type.number ? NAME_OR(names, type.value, "unknown_event") : "unknown_event");
    slice_complete(packet->importer, &slice, dur);
}

static row_id begin_frame_slice(const struct buffer_event *event, row_id track) {
    const struct packet *packet = event->packet;
    add_frame_and_layer(event);
    string_id name =
        trace_intern_printf(packet->trace, "%" PRId64, event->frame ? event->frame : packet->ts);
    return slice_begin(packet->importer,
                       &(struct slice_event){packet->ts, track, .name = name, .args = event->args});
}

static void begin_phase(const struct buffer_event *event, const char *prefix) {
    struct graphics_buffer *buffer = event->buffer;
    buffer->phase = (enum buffer_step)event->type;
    buffer->phase_ts = event->packet->ts;
    buffer->phase_track = buffer_track(event, prefix);
    buffer->phase_slice = begin_frame_slice(event, buffer->phase_track);
}

/* Ends the open phase if that event began it. */
static void end_phase(const struct buffer_event *event, enum buffer_step begun_by) {
    if (event->buffer->phase != begun_by)
        return;
    event->buffer->phase = NO_EVENT;
    slice_end(event->packet->importer,
              &(struct slice_event){event->packet->ts, event->buffer->phase_track});
}

/* Tells an open APP phase which frame it was for: 0 if the buffer was never queued. */
static void number_app_phase(const struct buffer_event *event, uint32_t frame) {
    const struct packet *packet = event->packet;
    const struct graphics_buffer *buffer = event->buffer;
    if (buffer->phase != DEQUEUE)
        return;
    add_number(event, "frame_number", frame);
    slice_add_args(packet->importer,
                   &(struct slice_event){packet->ts, buffer->phase_track, .args = event->args});
    column_set_string(&slice_table(packet->trace)->name, buffer->phase_slice,
                      trace_intern_printf(packet->trace, "%" PRIu32, frame));
}

static void follow_phases(const struct buffer_event *event) {
    const struct packet *packet = event->packet;
    if (event->type == DEQUEUE || event->type == LATCH) {
        number_app_phase(event, 0);
        begin_phase(event, event->type == DEQUEUE ? "APP_" : "SF_");
    } else if (event->type == QUEUE) {
        bool ready_already =
            event->buffer->phase == DEQUEUE && event->buffer->acquire_ts > event->buffer->phase_ts;
        number_app_phase(event, event->frame);
        end_phase(event, DEQUEUE);
        if (!ready_already)
            begin_phase(event, "GPU_");
    } else if (event->type == ACQUIRE) {
        end_phase(event, QUEUE);
    } else if (event->type == PRESENT) {
        end_phase(event, LATCH);
        row_id display = track_named(
            event, trace_intern_printf(packet->trace, "Display_%.*s", BYTES_FORMAT(event->layer)));
        slice_end(packet->importer, &(struct slice_event){packet->ts, display});
        begin_frame_slice(event, display);
    }
}

static void parse(const struct packet *packet) {
    struct wire_field fields[BUFFER_EVENT_FIELD_LIMIT];
    wire_index(wire_find(packet->payload, GRAPHICS_FRAME_BUFFER_EVENT).bytes, fields,
               BUFFER_EVENT_FIELD_LIMIT);
    if (!fields[BUFFER_EVENT_BUFFER_ID].number) {
        stats_count(packet->machine, &stat_graphics_frame_event_parser_errors);
        return;
    }
    struct graphics_frames *frames = source_component(packet->machine, &component);
    struct bytes key = KEY(trace_intern(packet->trace, wire_text(fields[BUFFER_EVENT_LAYER_NAME])),
                           fields[BUFFER_EVENT_BUFFER_ID].value);
    struct graphics_buffer *buffer =
        frames ? keyed_state(packet->importer, &frames->buffers, key, sizeof *buffer) : NULL;
    if (!buffer)
        return;
    struct buffer_event event = {packet,
                                 buffer,
                                 &frames->args,
                                 wire_uint32(fields[BUFFER_EVENT_TYPE]),
                                 wire_uint32(fields[BUFFER_EVENT_FRAME_NUMBER]),
                                 wire_uint32(fields[BUFFER_EVENT_BUFFER_ID]),
                                 fields[BUFFER_EVENT_LAYER_NAME].bytes};
    if (event.type == QUEUE)
        buffer->queue_ts = packet->ts;
    else if (event.type == ACQUIRE)
        buffer->acquire_ts = packet->ts;
    else if (event.type == LATCH)
        buffer->latch_ts = packet->ts;
    add_event_slice(&event, fields[BUFFER_EVENT_TYPE],
                    wire_int64(fields[BUFFER_EVENT_DURATION_NS]));
    follow_phases(&event);
    buffer->last_event = (enum buffer_step)event.type;
}

DEFINE_PACKET_HANDLER(graphics_frame, .field = PACKET_GRAPHICS_FRAME_EVENT, .parse = parse);
