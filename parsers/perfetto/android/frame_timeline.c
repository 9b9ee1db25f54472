/* SurfaceFlinger's frame timeline: when each frame was expected, and when it really happened.
 *
 * An app's frames are "surface frames"; SurfaceFlinger's, which compose them, are "display frames".
 * Each is a slice on a timeline of its process, and a flow leads from the first to the second. A
 * cookie matches a frame's start with its end.
 */
#include <inttypes.h>

#include "parsers/perfetto/packets/field_args.h"
#include "parsers/trackers/flow_tracker.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_lanes.h"
#include "protos/perfetto/android/frames.pb.h"
#include "protos/perfetto/packet.pb.h"

#define JANK_OF_APP (JANK_APP_DEADLINE | JANK_APP_JITTER | JANK_UNKNOWN)
#define JANK_OF_DISPLAY \
    (JANK_SF_SCHEDULING | JANK_PREDICTION | JANK_DISPLAY_HAL | JANK_SF_CPU | JANK_SF_GPU)

/* A frame whose time SurfaceFlinger never learned is stamped near the end of the range. */
#define LATEST_FRAME_TS (INT64_MAX - 10000000000)

DEFINE_STAT(frame_timeline_event_parser_errors, STAT_INFO,
            "Frame timeline events that lacked a time, a token or a process.");
DEFINE_STAT(frame_timeline_unpaired_end_event, STAT_INFO,
            "Ends of frames whose start is not in the trace.");

static const struct track_kind expected_kind = {
    "android_expected_frame_timeline", .dimensions = {{"upid"}}, .name = "Expected Timeline"};
static const struct track_kind actual_kind = {"android_actual_frame_timeline",
                                              .dimensions = {{"upid"}}, .name = "Actual Timeline"};

static const char *const presents[] = {"Unspecified Present", "On-time Present", "Late Present",
                                       "Early Present",       "Dropped Frame",   "Unknown Present"};
static const char *const predictions[] = {"Unspecified Prediction", "Valid Prediction",
                                          "Expired Prediction", "Unknown Prediction"};
static const char *const severities[] = {"Unknown", "None", "Partial", "Full"};
static const char *const fence_states[] = {"Unknown", "Latched Signaled", "Latched Unsignaled",
                                           "Delayed Latch Fence Unsignaled"};
static const char *const answers[] = {"No", "Yes"};

static const struct field_arg expected_display_args[] = {
    {EXPECTED_DISPLAY_TOKEN, "Display frame token"}, {0}};
static const struct field_arg expected_surface_args[] = {
    {EXPECTED_SURFACE_TOKEN, "Surface frame token"},
    {EXPECTED_SURFACE_DISPLAY_FRAME_TOKEN, "Display frame token"},
    {EXPECTED_SURFACE_LAYER_NAME, "Layer name", ARG_STRING},
    {0}};
static const struct field_arg actual_display_args[] = {
    {ACTUAL_DISPLAY_TOKEN, "Display frame token"},
    {ACTUAL_DISPLAY_PRESENT_TYPE, "Present type", ARG_STRING, FIELD_NAMES(presents)},
    {ACTUAL_DISPLAY_ON_TIME_FINISH, "On time finish"},
    {ACTUAL_DISPLAY_GPU_COMPOSITION, "GPU composition"},
    {ACTUAL_DISPLAY_PREDICTION_TYPE, "Prediction type", ARG_STRING, FIELD_NAMES(predictions)},
    {ACTUAL_DISPLAY_PRESENT_DELAY_MILLIS, "Present Delay (ms)", ARG_REAL},
    {ACTUAL_DISPLAY_JANK_SEVERITY_SCORE, "Jank Severity Score", ARG_REAL},
    {ACTUAL_DISPLAY_PRESENT_TYPE_EXPERIMENTAL, "Present type (experimental)", ARG_STRING,
     FIELD_NAMES(presents)},
    {ACTUAL_DISPLAY_JANK_DEBUG_METADATA, "Jank Metadata (debugging only)", ARG_REAL},
    {ACTUAL_DISPLAY_LATCHED_UNSIGNALED_COUNT, "Latched unsignaled count", .optional = true},
    {ACTUAL_DISPLAY_ADDRESSABLE_UNSIGNALED_LATCH_COUNT, "Addressable unsignaled latch count",
     .optional = true},
    {0},
};
static const struct field_arg actual_surface_args[] = {
    {ACTUAL_SURFACE_TOKEN, "Surface frame token"},
    {ACTUAL_SURFACE_DISPLAY_FRAME_TOKEN, "Display frame token"},
    {ACTUAL_SURFACE_LAYER_NAME, "Layer name", ARG_STRING},
    {ACTUAL_SURFACE_PRESENT_TYPE, "Present type", ARG_STRING, FIELD_NAMES(presents)},
    {ACTUAL_SURFACE_ON_TIME_FINISH, "On time finish"},
    {ACTUAL_SURFACE_GPU_COMPOSITION, "GPU composition"},
    {ACTUAL_SURFACE_PREDICTION_TYPE, "Prediction type", ARG_STRING, FIELD_NAMES(predictions)},
    {ACTUAL_SURFACE_PRESENT_DELAY_MILLIS, "Present Delay (ms)", ARG_REAL},
    {ACTUAL_SURFACE_VSYNC_RESYNCED_JITTER_MILLIS, "Vsync Resynced Jitter (ms)", ARG_REAL},
    {ACTUAL_SURFACE_JANK_SEVERITY_SCORE, "Jank Severity Score", ARG_REAL},
    {ACTUAL_SURFACE_PRESENT_TYPE_EXPERIMENTAL, "Present type (experimental)", ARG_STRING,
     FIELD_NAMES(presents)},
    {ACTUAL_SURFACE_JANK_DEBUG_METADATA, "Jank Metadata (debugging only)", ARG_REAL},
    {ACTUAL_SURFACE_LATCHED_FENCE_STATE, "Latched fence state", ARG_STRING, .optional = true,
     FIELD_NAMES(fence_states)},
    {ACTUAL_SURFACE_ANIMATION_TIME_MILLIS, "Animation Time (ms)", ARG_REAL, .optional = true},
    {0},
};

/* The four messages that start a frame number their fields differently. */
static const struct frame_layout {
    const struct track_kind *timeline;
    const struct field_arg *args;
    bool of_surface;
    uint32_t cookie, token, pid, display_token;
    uint32_t jank, present, severity, trial_jank, trial_present, is_buffer;
} layouts[TIMELINE_FRAME_END] = {
    [TIMELINE_EXPECTED_DISPLAY_FRAME_START] = {&expected_kind, expected_display_args, false,
                                               .cookie = EXPECTED_DISPLAY_COOKIE,
                                               .token = EXPECTED_DISPLAY_TOKEN,
                                               .pid = EXPECTED_DISPLAY_PID},
    [TIMELINE_EXPECTED_SURFACE_FRAME_START] = {&expected_kind, expected_surface_args, true,
                                               .cookie = EXPECTED_SURFACE_COOKIE,
                                               .token = EXPECTED_SURFACE_TOKEN,
                                               .pid = EXPECTED_SURFACE_PID,
                                               .display_token =
                                                   EXPECTED_SURFACE_DISPLAY_FRAME_TOKEN},
    [TIMELINE_ACTUAL_DISPLAY_FRAME_START] =
        {&actual_kind, actual_display_args, false, .cookie = ACTUAL_DISPLAY_COOKIE,
         .token = ACTUAL_DISPLAY_TOKEN, .pid = ACTUAL_DISPLAY_PID, .jank = ACTUAL_DISPLAY_JANK_TYPE,
         .present = ACTUAL_DISPLAY_PRESENT_TYPE, .severity = ACTUAL_DISPLAY_JANK_SEVERITY_TYPE,
         .trial_jank = ACTUAL_DISPLAY_JANK_TYPE_EXPERIMENTAL,
         .trial_present = ACTUAL_DISPLAY_PRESENT_TYPE_EXPERIMENTAL},
    [TIMELINE_ACTUAL_SURFACE_FRAME_START] =
        {&actual_kind, actual_surface_args, true, .cookie = ACTUAL_SURFACE_COOKIE,
         .token = ACTUAL_SURFACE_TOKEN, .pid = ACTUAL_SURFACE_PID,
         .display_token = ACTUAL_SURFACE_DISPLAY_FRAME_TOKEN, .jank = ACTUAL_SURFACE_JANK_TYPE,
         .present = ACTUAL_SURFACE_PRESENT_TYPE, .severity = ACTUAL_SURFACE_JANK_SEVERITY_TYPE,
         .trial_jank = ACTUAL_SURFACE_JANK_TYPE_EXPERIMENTAL,
         .trial_present = ACTUAL_SURFACE_PRESENT_TYPE_EXPERIMENTAL,
         .is_buffer = ACTUAL_SURFACE_IS_BUFFER},
};

/* An app's frame, on a list of those that one display frame composes. */
struct composed_frame {
    row_id slice;
    row_id next;
};

struct frame_timeline {
    struct map open;         /* from a cookie to upid * 2, plus 1 on the actual timeline */
    struct key_map expected; /* the pairs of upid and token that are on the expected timeline */
    struct map waiting;      /* from a display token to the last of its ring of `composed` */
    VEC(struct composed_frame) composed;
    struct args args;
    struct buffer text;
};

static void destroy(void *state) {
    struct frame_timeline *frames = state;
    map_free(&frames->open);
    key_map_free(&frames->expected);
    map_free(&frames->waiting);
    VEC_FREE(&frames->composed);
    args_free(&frames->args);
    buffer_free(&frames->text);
}

static const struct component component = {sizeof(struct frame_timeline), .destroy = destroy};

static struct bytes describe_jank(struct buffer *text, uint32_t jank) {
    static const struct {
        enum jank bit;
        const char *name;
    } causes[] = {
        {JANK_SF_SCHEDULING, "SurfaceFlinger Scheduling"},
        {JANK_PREDICTION, "Prediction Error"},
        {JANK_DISPLAY_HAL, "Display HAL"},
        {JANK_SF_CPU, "SurfaceFlinger CPU Deadline Missed"},
        {JANK_SF_GPU, "SurfaceFlinger GPU Deadline Missed"},
        {JANK_APP_DEADLINE, "App Deadline Missed"},
        {JANK_APP_JITTER, "App Resynced Jitter"},
        {JANK_BUFFER_STUFFING, "Buffer Stuffing"},
        {JANK_UNKNOWN, "Unknown Jank"},
        {JANK_SF_STUFFING, "SurfaceFlinger Stuffing"},
        {JANK_DROPPED, "Dropped Frame"},
        {JANK_NOT_ANIMATING, "Non Animating"},
        {JANK_DISPLAY_OFF, "Display not ON"},
        {JANK_MODE_CHANGE, "ModeChange in progress"},
        {JANK_POWER_CHANGE, "PowerModeChange in progress"},
    };
    if (jank <= JANK_NONE)
        return bytes_of(jank ? "None" : "Unspecified");
    text->size = 0;
    for (size_t i = 0; i < ARRAY_COUNT(causes); i++)
        if (jank & causes[i].bit)
            buffer_printf(text, "%s%s", text->size ? ", " : "", causes[i].name);
    return buffer_bytes(text);
}

/* Who is to blame. */
static struct bytes tag_jank(bool of_surface, uint32_t jank, uint64_t present) {
    if (!jank)
        return BYTES("Unspecified");
    if (jank & (of_surface ? JANK_OF_APP : JANK_OF_DISPLAY))
        return BYTES("Self Jank");
    if (jank & JANK_OF_DISPLAY)
        return BYTES("Other Jank");
    if (of_surface && jank == JANK_BUFFER_STUFFING)
        return BYTES("Buffer Stuffing");
    if (jank == JANK_SF_STUFFING)
        return BYTES("SurfaceFlinger Stuffing");
    if (of_surface ? present == PRESENT_DROPPED : jank == JANK_DROPPED)
        return BYTES("Dropped Frame");
    if (jank == JANK_NOT_ANIMATING || jank == JANK_DISPLAY_OFF || jank == JANK_POWER_CHANGE)
        return BYTES("Non-perceivable Jank");
    return BYTES("No Jank");
}

static void add_verdicts(struct frame_timeline *frames, struct trace *trace,
                         const struct frame_layout *layout, const struct wire_field *fields) {
    struct args *args = &frames->args;
    uint32_t jank = wire_uint32(fields[layout->jank]);
    uint32_t trial = wire_uint32(fields[layout->trial_jank]);
    /* Before severities were reported, only the lack of jank tells one. */
    uint64_t severity =
        fields[layout->severity].number ? fields[layout->severity].value : jank == JANK_NONE;
    args_add_text(trace, args, "Jank type", describe_jank(&frames->text, jank));
    args_add_text(trace, args, "Jank type (experimental)", describe_jank(&frames->text, trial));
    args_add_text(trace, args, "Jank severity type",
                  bytes_of(NAME_OR(severities, severity, severities[0])));
    args_add_text(trace, args, "Jank tag",
                  tag_jank(layout->of_surface, jank, fields[layout->present].value));
    args_add_text(trace, args, "Jank tag (experimental)",
                  tag_jank(layout->of_surface, trial, fields[layout->trial_present].value));
    if (layout->of_surface) {
        struct wire_field is_buffer = fields[layout->is_buffer];
        args_add_text(trace, args, "Is Buffer?",
                      bytes_of(is_buffer.number ? answers[is_buffer.value != 0] : "Unspecified"));
    }
}

static void await_display(struct frame_timeline *frames, uint64_t display_token, row_id slice) {
    row_id last = map_get_row(&frames->waiting, display_token);
    row_id added = (row_id)frames->composed.count;
    row_id first = last == NO_ROW ? added : frames->composed.items[last].next;
    if (!VEC_PUSH(&frames->composed, (struct composed_frame){slice, first}))
        return;
    if (last != NO_ROW)
        frames->composed.items[last].next = added;
    map_put(&frames->waiting, display_token, added);
}

static void link_display(struct frame_timeline *frames, struct importer *importer, uint64_t token,
                         row_id slice) {
    row_id last = map_get_row(&frames->waiting, token);
    if (last == NO_ROW)
        return;
    row_id at = last;
    do {
        at = frames->composed.items[at].next;
        flow_link(importer, frames->composed.items[at].slice, slice);
    } while (at != last);
    map_remove(&frames->waiting, token);
}

static bool begin_frame(struct frame_timeline *frames, const struct packet *packet,
                        const struct frame_layout *layout, struct bytes message) {
    struct wire_field fields[ACTUAL_SURFACE_FIELD_LIMIT]; /* the longest of the four */
    wire_index(message, fields, ARRAY_COUNT(fields));
    if (!fields[layout->cookie].number || !fields[layout->token].number ||
        !fields[layout->pid].number ||
        (layout->of_surface && !fields[layout->display_token].number))
        return false;
    uint64_t token = fields[layout->token].value;
    row_id upid = process_get(packet->machine, wire_uint32(fields[layout->pid]));
    bool actual = layout->timeline == &actual_kind;
    map_put(&frames->open, fields[layout->cookie].value, (int64_t)upid * 2 + actual);
    /* Each of an app's layers reports the same expectation. */
    bool first = true;
    if (layout->of_surface && !actual &&
        (!key_map_insert(&frames->expected, KEY(upid, token), &first) || !first))
        return true;

    field_args_add(packet->trace, &frames->args, layout->args, message);
    if (actual)
        add_verdicts(frames, packet->trace, layout, fields);
    struct track_spec timeline = {layout->timeline, {upid}};
    row_id track = lane_begin(packet->machine, &timeline, wire_int64(fields[layout->cookie]), true);
    string_id name = trace_intern_printf(packet->trace, "%" PRId64, (int64_t)token);
    row_id slice =
        slice_begin(packet->importer,
                    &(struct slice_event){packet->ts, track, .name = name, .args = &frames->args});
    if (actual && slice != NO_ROW && layout->of_surface)
        await_display(frames, fields[layout->display_token].value, slice);
    else if (actual && slice != NO_ROW)
        link_display(frames, packet->importer, token, slice);
    return true;
}

static bool end_frame(struct frame_timeline *frames, const struct packet *packet,
                      struct bytes message) {
    struct wire_field cookie = wire_find(message, FRAME_END_COOKIE);
    if (!cookie.number)
        return false;
    int64_t open = map_get(&frames->open, cookie.value, NULL_INT);
    if (open == NULL_INT) {
        stats_count(packet->machine, &stat_frame_timeline_unpaired_end_event);
        return true;
    }
    map_remove(&frames->open, cookie.value);
    struct track_spec timeline = {open % 2 ? &actual_kind : &expected_kind, {open / 2}};
    row_id track = lane_end(packet->machine, &timeline, wire_int64(cookie));
    slice_end(packet->importer, &(struct slice_event){packet->ts, track});
    return true;
}

static bool parse_event(struct frame_timeline *frames, const struct packet *packet) {
    if (packet->ts < 0 || packet->ts >= LATEST_FRAME_TS)
        return false;
    WIRE_FOR_EACH (event, packet->payload) {
        if (event.number < TIMELINE_FRAME_END)
            return begin_frame(frames, packet, &layouts[event.number], event.bytes);
        if (event.number == TIMELINE_FRAME_END)
            return end_frame(frames, packet, event.bytes);
    }
    return false;
}

static void parse(const struct packet *packet) {
    struct frame_timeline *frames = source_component(packet->machine, &component);
    if (frames && !parse_event(frames, packet))
        stats_count(packet->machine, &stat_frame_timeline_event_parser_errors);
}

DEFINE_PACKET_HANDLER(frame_timeline, .field = PACKET_FRAME_TIMELINE_EVENT, .parse = parse);
