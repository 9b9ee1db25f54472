/* The buffers of cameras and video codecs: Video4Linux, and virtio-video in a guest. */
#include "parsers/trackers/flow_tracker.h"
#include "parsers/trackers/ftrace/rules/rule.h"

enum {
    VIRTIO_FIRST_CODE = 0x100
};
/* A command takes no time that the trace knows of. This is enough to be seen. */
enum {
    COMMAND_DURATION = 100000
};

static const struct track_kind queue = {
    "virtio_video_queue_event", .dimensions = {{"virtio_stream_id"}, {"virtio_queue_type"}}};
static const struct track_kind commands = {"virtio_video_command",
                                           .dimensions = {{"virtio_stream_id"}, {"is_response"}}};

/* A flag is named if any bit of `mask` is set; or, given a `value`, if those bits are that. */
struct flag {
    const char *name;
    uint32_t mask, value;
};

/* A flag with no mask is named only when no bit is set at all. */
static struct datum name_flags(const struct ftrace_event *event, const struct flag *flags,
                               uint64_t bits) {
    struct buffer text = {0};
    for (const struct flag *flag = flags; flag->name; flag++) {
        uint64_t found = flag->mask ? bits & flag->mask : !bits;
        if (flag->value ? found == flag->value : found != 0)
            buffer_printf(&text, "%s%s", text.size ? "|" : "", flag->name);
    }
    string_id names = trace_intern(event->trace, buffer_bytes(&text));
    buffer_free(&text);
    return datum_string(names);
}

DEFINE_CONVERSION(buffer_flags) {
    static const struct flag flags[] = {{"MAPPED", 1 << 0},
                                        {"QUEUED", 1 << 1},
                                        {"DONE", 1 << 2},
                                        {"KEYFRAME", 1 << 3},
                                        {"PFRAME", 1 << 4},
                                        {"BFRAME", 1 << 5},
                                        {"ERROR", 1 << 6},
                                        {"IN_REQUEST", 1 << 7},
                                        {"TIMECODE", 1 << 8},
                                        {"M2M_HOLD_CAPTURE_BUF", 1 << 9},
                                        {"PREPARED", 1 << 10},
                                        {"NO_CACHE_INVALIDATE", 1 << 11},
                                        {"NO_CACHE_CLEAN", 1 << 12},
                                        {"TIMESTAMP_MASK", 7 << 13},
                                        {"TIMESTAMP_UNKNOWN"},
                                        {"TIMESTAMP_MONOTONIC", 1 << 13},
                                        {"TIMESTAMP_COPY", 1 << 14},
                                        {"TSTAMP_SRC_MASK", 7 << 16},
                                        {"TSTAMP_SRC_EOF"},
                                        {"TSTAMP_SRC_SOE", 1 << 16},
                                        {"LAST", 1 << 20},
                                        {"REQUEST_FD", 1 << 23},
                                        {0}};
    return name_flags(event, flags, field.value);
}

DEFINE_CONVERSION(timecode_flags) {
    static const struct flag flags[] = {{"USERBITS_USERDEFINED"},
                                        {"FLAG_DROPFRAME", 1 << 0},
                                        {"FLAG_COLORFRAME", 1 << 1},
                                        {"USERBITS_field(01)", 3 << 2, 1 << 2},
                                        {"USERBITS_field(10)", 3 << 2, 2 << 2},
                                        {"USERBITS_field(11)", 3 << 2, 3 << 2},
                                        {"USERBITS_8BITCHARS", 1 << 3},
                                        {0}};
    return name_flags(event, flags, field.value);
}

DEFINE_NAMES(buffer_type, NULL, [1] = "VIDEO_CAPTURE", "VIDEO_OUTPUT", "VIDEO_OVERLAY",
             "VBI_CAPTURE", "VBI_OUTPUT", "SLICED_VBI_CAPTURE", "SLICED_VBI_OUTPUT",
             "VIDEO_OUTPUT_OVERLAY", "VIDEO_CAPTURE_MPLANE", "VIDEO_OUTPUT_MPLANE", "SDR_CAPTURE",
             "SDR_OUTPUT", "META_CAPTURE", "META_OUTPUT", [0x80] = "PRIVATE");
DEFINE_NAMES(field_order, NULL, "ANY", "NONE", "TOP", "BOTTOM", "INTERLACED", "SEQ_TB", "SEQ_BT",
             "ALTERNATE", "INTERLACED_TB", "INTERLACED_BT");
DEFINE_NAMES(frame_rate, NULL, [1] = "24FPS", "25FPS", "30FPS", "50FPS", "60FPS");

DEFINE_CONVERSION(virtio_queue) {
    static const char *const names[] = {"INPUT", "OUTPUT"};
    return datum_text(event, NAME_OR(names, field.value - VIRTIO_FIRST_CODE, "Unknown"));
}

DEFINE_CONVERSION(virtio_command) {
    static const char *const names[] = {
        "QUERY_CAPABILITY", "STREAM_CREATE",  "STREAM_DESTROY",       "STREAM_DRAIN",
        "RESOURCE_CREATE",  "RESOURCE_QUEUE", "RESOURCE_DESTROY_ALL", "QUEUE_CLEAR",
        "GET_PARAMS",       "SET_PARAMS",     "QUERY_CONTROL",        "GET_CONTROL",
        "SET_CONTROL",      "GET_PARAMS_EXT", "SET_PARAMS_EXT"};
    return datum_text(event, NAME_OR(names, field.value - VIRTIO_FIRST_CODE, "Unknown"));
}

DEFINE_CONVERSION(is_response) {
    return datum_int(bytes_ends_with(event->kind->name, "_done"));
}

#define V4L2 "Video 4 Linux 2"
#define NUMBER(field) field "={" field ":int},"
#define QUEUE_NAME "virtio_video stream #{stream_id} {queue_type:virtio_queue}"

/* clang-format off */
#define BUFFER_ARGS                                                                                \
    "minor, flags={flags:buffer_flags}, field={field:field_order}, timestamp,"                     \
    "timecode_type={timecode_type:frame_rate}, timecode_flags={timecode_flags:timecode_flags},"    \
    NUMBER("timecode_frames") NUMBER("timecode_seconds") NUMBER("timecode_minutes")                \
    NUMBER("timecode_hours") NUMBER("timecode_userbits0") NUMBER("timecode_userbits1")             \
    NUMBER("timecode_userbits2") NUMBER("timecode_userbits3") "sequence={sequence:int}"

#define BUFFER_CALL(call)                                                                          \
    {.action = RULE_INSTANT, .category = V4L2,                                                     \
     .name = call " minor={minor} seq={sequence} type={type} index={index}",                       \
     .args = NUMBER("index") NUMBER("bytesused") "type={type:buffer_type}," BUFFER_ARGS}

static const struct ftrace_rule rules[] = {
    {"vb2_v4l2_*", RULE_INSTANT, .category = V4L2,
     .name = "{:event} minor={minor} seq={sequence} type=0 index=0", .args = BUFFER_ARGS},

    {"virtio_video_resource_queue", RULE_BEGIN, &queue, {"{stream_id}", "{queue_type}"},
     .track_name = QUEUE_NAME, .cookie = "{resource_id}", .name = "Resource #{resource_id}"},
    {"virtio_video_resource_queue_done", RULE_END, &queue, {"{stream_id}", "{queue_type}"},
     .track_name = QUEUE_NAME, .cookie = "{resource_id}",
     .args = "stream_id, resource_id, queue_type={queue_type:virtio_queue}," NUMBER("data_size0")
             NUMBER("data_size1") NUMBER("data_size2") NUMBER("data_size3") "timestamp"},
    {"virtio_video_cmd", RULE_INSTANT, &commands, {"{stream_id}", "{:is_response}"},
     .track_name = "virtio_video stream #{stream_id} Requests", .name = "{type:virtio_command}",
     .dur = COMMAND_DURATION},
    {"virtio_video_cmd_done", RULE_INSTANT, &commands, {"{stream_id}", "{:is_response}"},
     .track_name = "virtio_video stream #{stream_id} Responses", .name = "{type:virtio_command}",
     .dur = COMMAND_DURATION},
};
/* clang-format on */

DEFINE_FTRACE_RULES(video, rules);

/* A flow leads from the call that queues a buffer to the one that takes it back. */
static void parse_buffer_call(const struct ftrace_event *event) {
    static const struct ftrace_rule queued = BUFFER_CALL("VIDIOC_QBUF");
    static const struct ftrace_rule dequeued = BUFFER_CALL("VIDIOC_DQBUF");
    bool queues = bytes_is(event->kind->name, "v4l2_qbuf");
    row_id slice = ftrace_apply_rule(event, queues ? &queued : &dequeued);
    /* The slice that queued it, plus 1. */
    int64_t *first = FTRACE_REMEMBERED(event, &queued, ftrace_uint(event, "minor"),
                                       ftrace_uint(event, "sequence"), ftrace_uint(event, "type"),
                                       ftrace_uint(event, "index"));
    if (!first || slice == NO_ROW)
        return;
    if (!queues && *first)
        flow_link(event->importer, (row_id)(*first - 1), slice);
    if (!queues || !*first)
        *first = queues ? (int64_t)slice + 1 : 0;
}

DEFINE_FTRACE_HANDLER(buffer_call, .events = "v4l2_qbuf v4l2_dqbuf", .parse = parse_buffer_call);
