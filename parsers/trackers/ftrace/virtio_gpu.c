/* Commands that a virtual machine sends to its host's GPU, each a slice until its response. */
#include "parsers/trackers/ftrace/event.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/system_tracks.h"
#include "parsers/trackers/track_lanes.h"

static const struct track_kind queue_kind = {.type = "virtgpu_queue_event",
                                             .dimensions = {{"virtgpu_name", true}},
                                             .name = "Virtgpu {virtgpu_name} Queue"};
static const struct track_kind free_kind = {.type = "virtgpu_num_free",
                                            .events = TRACK_OF_COUNTERS,
                                            .dimensions = {{"virtgpu_name", true}},
                                            .name = "Virtgpu {virtgpu_name} Free"};
static const struct track_kind latency_kind = {.type = "virtgpu_latency",
                                               .events = TRACK_OF_COUNTERS,
                                               .dimensions = {{"virtgpu_name", true}},
                                               .name = "Virtgpu {virtgpu_name} Latency"};

/* The commands of linux/virtio_gpu.h. The high byte of a type is its group: 2D, 3D or cursor. */
enum {
    GROUP_SHIFT = 8,
    GROUP_COUNT = 4,
    LARGEST_GROUP = 14
};

static const char *const command_names[GROUP_COUNT][LARGEST_GROUP] = {
    [1] = {"GET_DISPLAY_INFO", "RESOURCE_CREATE_2D", "RESOURCE_UNREF", "SET_SCANOUT",
           "RESOURCE_FLUSH", "TRANSFER_TO_HOST_2D", "RESOURCE_ATTACH_BACKING",
           "RESOURCE_DETACH_BACKING", "GET_CAPSET_INFO", "GET_CAPSET", "GET_EDID",
           "RESOURCE_ASSIGN_UUID", "RESOURCE_CREATE_BLOB", "SET_SCANOUT_BLOB"},
    [2] = {"CTX_CREATE", "CTX_DESTROY", "CTX_ATTACH_RESOURCE", "CTX_DETACH_RESOURCE",
           "RESOURCE_CREATE_3D", "TRANSFER_TO_HOST_3D", "TRANSFER_FROM_HOST_3D", "SUBMIT_3D",
           "RESOURCE_MAP_BLOB", "RESOURCE_UNMAP_BLOB"},
    [3] = {"UPDATE_CURSOR", "MOVE_CURSOR"},
};

static const char *command_name(uint64_t type) {
    uint64_t group = type >> GROUP_SHIFT;
    uint8_t number = (uint8_t)type;
    const char *name =
        group < GROUP_COUNT && number < LARGEST_GROUP ? command_names[group][number] : NULL;
    return name ? name : "";
}

static void destroy_starts(void *starts) {
    key_map_free(starts);
}

/* When each command without a fence was queued, by queue and sequence number. A fence
 * delays the response until the GPU is done, which says nothing of the queue's latency. */
static const struct component starts_component = {sizeof(struct key_map),
                                                  .destroy = destroy_starts};

static void parse_command(const struct ftrace_event *event) {
    struct machine *machine = event->machine;
    struct key_map *starts = machine_component(machine, &starts_component);
    struct bytes name = ftrace_text(event, "name");
    if (!starts || !(bytes_is(name, "control") || bytes_is(name, "cursor")))
        return;
    string_id queue =
        trace_intern_text(event->trace, bytes_is(name, "control") ? "Control" : "Cursor");
    counter_record(machine, event->ts, &(struct track_spec){&free_kind, {queue}},
                   (double)ftrace_uint(event, "num_free"));

    struct track_spec lanes = {&queue_kind, {queue}};
    struct slice_event slice = {.ts = event->ts};
    int64_t number = ftrace_int(event, "seqno");
    struct bytes key = KEY(queue, (uint64_t)number);
    if (bytes_ends_with(event->kind->name, "_queue")) {
        slice.track = lane_begin(machine, &lanes, number, false);
        slice.name = trace_intern_text(event->trace, command_name(ftrace_uint(event, "type")));
        slice_begin(event->importer, &slice);
        if (!ftrace_uint(event, "fence_id"))
            key_map_put(starts, key, event->ts);
        return;
    }
    slice.track = lane_end(machine, &lanes, number);
    slice_end(event->importer, &slice);
    int64_t start = key_map_get(starts, key, NULL_INT);
    if (start != NULL_INT)
        counter_record(machine, event->ts, &(struct track_spec){&latency_kind, {queue}},
                       (double)saturating_sub(event->ts, start));
    key_map_remove(starts, key);
}

DEFINE_FTRACE_HANDLER(virtio_gpu, .events = "virtio_gpu_cmd_queue virtio_gpu_cmd_response",
                      .parse = parse_command);
