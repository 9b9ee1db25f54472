/* Render stages: the pieces of work that a GPU ran. Each is a slice on a lane of its hardware
 * queue. Queues and stages are described by interned specifications, or in older traces by lists
 * that some event carries. */
#include <inttypes.h>

#include "parsers/load/stats.h"
#include "parsers/perfetto/gpu/compute_args.h"
#include "parsers/perfetto/gpu/correlation.h"
#include "parsers/perfetto/gpu/vulkan.h"
#include "parsers/trackers/gpu_tracker.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_lanes.h"
#include "protos/perfetto/gpu/render_stages.pb.h"
#include "protos/perfetto/packet.pb.h"

DEFINE_STAT(gpu_render_stage_parser_errors, STAT_ERROR,
            "GPU render stages skipped because they have no id, or nothing describes their queue.",
            .advice = "Use a larger buffer, or have the writer clear its incremental state.");

static const struct track_kind queue_kind = {
    .type = "gpu_render_stage",
    .dimensions = {
        {"ugpu"}, {"gpu"}, {"render_stage_source", true}, {"hwqueue_id"}, {"hwqueue_name", true}}};

enum key {
    KEY_DESCRIPTION,
    KEY_CATEGORY,
    KEY_CORRELATION_ID,
    KEY_CONTEXT_ID,
    KEY_RENDER_TARGET,
    KEY_RENDER_TARGET_NAME,
    KEY_RENDER_PASS,
    KEY_RENDER_PASS_NAME,
    KEY_SUBPASSES,
    KEY_COMMAND_BUFFER,
    KEY_COMMAND_BUFFER_NAME,
    KEY_SUBMISSION_ID,
    KEY_QUEUE_ID,
    KEY_UPID,
    KEY_COUNT
};

static const char *const key_names[KEY_COUNT] = {
    [KEY_DESCRIPTION] = "description",
    [KEY_CATEGORY] = "render_stage_category",
    [KEY_CORRELATION_ID] = "correlation_id",
    [KEY_CONTEXT_ID] = "context_id",
    [KEY_RENDER_TARGET] = "render_target",
    [KEY_RENDER_TARGET_NAME] = "render_target_name",
    [KEY_RENDER_PASS] = "render_pass",
    [KEY_RENDER_PASS_NAME] = "render_pass_name",
    [KEY_SUBPASSES] = "render_subpasses",
    [KEY_COMMAND_BUFFER] = "command_buffer",
    [KEY_COMMAND_BUFFER_NAME] = "command_buffer_name",
    [KEY_SUBMISSION_ID] = "submission_id",
    [KEY_QUEUE_ID] = "hw_queue_id",
    [KEY_UPID] = "upid",
};

struct label {
    string_id name, description;
};

struct render_stages {
    string_id keys[KEY_COUNT];
    VEC(struct label) queues; /* from the lists, by id; one without a name was never listed */
    VEC(struct label) stages;
    struct map
        unlisted_tracks;    /* by queue id: the first track of a queue used before its listing */
    struct map contexts;    /* the ids that have a row */
    struct map listed_pids; /* by context */
    struct args args;
    struct args source;
    struct buffer text;
};

/* One event. */
struct stage {
    struct render_stages *state;
    const struct packet *packet;
    struct wire_field fields[STAGE_FIELD_LIMIT];
    int64_t pid;
    uint64_t queue_id;
};

static void init_stages(void *state, struct machine *machine) {
    for (int key = 0; key < KEY_COUNT; key++)
        ((struct render_stages *)state)->keys[key] =
            trace_intern_text(machine->trace, key_names[key]);
}

static void destroy_stages(void *state) {
    struct render_stages *stages = state;
    VEC_FREE(&stages->queues);
    VEC_FREE(&stages->stages);
    map_free(&stages->unlisted_tracks);
    map_free(&stages->contexts);
    map_free(&stages->listed_pids);
    args_free(&stages->args);
    args_free(&stages->source);
    buffer_free(&stages->text);
}

static const struct component stages_component = {sizeof(struct render_stages), .init = init_stages,
                                                  .destroy = destroy_stages};

/* Specifications. */

static struct label read_label(struct trace *trace, struct bytes listed) {
    return (struct label){trace_intern(trace, wire_find(listed, LISTED_NAME).bytes),
                          trace_intern(trace, wire_find(listed, LISTED_DESCRIPTION).bytes)};
}

static void list_queue(struct render_stages *state, struct trace *trace, size_t id,
                       struct label label) {
    if (!label.name || !VEC_EXTEND(&state->queues, id + 1))
        return;
    state->queues.items[id] = label;
    row_id track = map_get_row(&state->unlisted_tracks, id);
    if (track == NO_ROW)
        return;
    map_remove(&state->unlisted_tracks, id);
    struct track_table *tracks = track_table(trace);
    column_set_string(&tracks->name, track, label.name);
    args_add_string(&state->args, state->keys[KEY_DESCRIPTION], label.description);
    column_set_row(&tracks->source_arg_set_id, track, arg_store_commit(&trace->args, &state->args));
}

static void read_lists(struct stage *stage) {
    struct trace *trace = stage->packet->trace;
    size_t queue_id = 0;
    size_t stage_count = 0;
    WIRE_FOR_EACH (field, stage->fields[STAGE_SPECIFICATIONS].bytes) {
        if (field.number == LISTS_CONTEXT_SPEC) {
            stage->pid = wire_uint32(wire_find(field.bytes, LISTED_CONTEXT_PID));
            map_put(&stage->state->listed_pids,
                    wire_find(field.bytes, LISTED_CONTEXT_CONTEXT).value, stage->pid);
        } else if (field.number == LISTS_HW_QUEUE) {
            list_queue(stage->state, trace, queue_id++, read_label(trace, field.bytes));
        } else if (field.number == LISTS_STAGE) {
            struct label label = read_label(trace, field.bytes);
            if (VEC_EXTEND(&stage->state->stages, ++stage_count) && label.name)
                stage->state->stages.items[stage_count - 1] = label;
        }
    }
}

static void read_context(struct stage *stage) {
    static const char *const apis[] = {"UNDEFINED", "OPEN_GL", "VULKAN", "OPEN_CL", "CUDA", "HIP"};
    uint64_t id = stage->fields[STAGE_CONTEXT].value;
    const struct interned *context =
        sequence_interned(stage->packet->state, INTERNED_GRAPHICS_CONTEXTS, id);
    if (!context) {
        stage->pid = map_get(&stage->state->listed_pids, id, stage->pid);
        return;
    }
    struct wire_field pid = wire_find(context->message, GRAPHICS_CONTEXT_PID);
    stage->pid = wire_uint32(pid);
    bool added = false;
    if (!map_insert(&stage->state->contexts, id, &added) || !added)
        return;
    struct _gpu_context_table *table = _gpu_context_table(stage->packet->trace);
    row_id row = table_add_row(&table->base);
    column_set_int(&table->context_id, row, (int64_t)id);
    column_set_int(&table->pid, row, pid.number ? stage->pid : NULL_INT);
    struct wire_field api = wire_find(context->message, GRAPHICS_CONTEXT_API);
    if (api.number)
        column_set_text(&table->api, row,
                        bytes_of(apis[api.value < ARRAY_COUNT(apis) ? api.value : 0]));
}

static const struct interned *find_specification(const struct stage *stage, int field) {
    return sequence_interned(stage->packet->state, INTERNED_GPU_SPECIFICATIONS,
                             stage->fields[field].value);
}

static string_id specified_name(const struct stage *stage, int field) {
    return sequence_string(stage->packet->state, INTERNED_GPU_SPECIFICATIONS,
                           stage->fields[field].value);
}

/* The track. */

/* False if the queue is interned, and the trace lacks it. */
static bool find_queue(struct stage *stage, struct label *queue) {
    const struct render_stages *state = stage->state;
    if (!stage->fields[STAGE_HW_QUEUE_IID].number) {
        stage->queue_id = wire_uint32(stage->fields[STAGE_HW_QUEUE_ID]);
        if (stage->queue_id < state->queues.count)
            *queue = state->queues.items[stage->queue_id];
        return true;
    }
    stage->queue_id = stage->fields[STAGE_HW_QUEUE_IID].value;
    const struct interned *specification = find_specification(stage, STAGE_HW_QUEUE_IID);
    if (!specification)
        return false;
    struct bytes description = wire_find(specification->message, SPECIFICATION_DESCRIPTION).bytes;
    queue->name = specified_name(stage, STAGE_HW_QUEUE_IID);
    if (description.size)
        queue->description = trace_intern(stage->packet->trace, description);
    return true;
}

static row_id queue_track(const struct stage *stage, struct label queue) {
    struct render_stages *state = stage->state;
    const struct packet *packet = stage->packet;
    bool interned = stage->fields[STAGE_HW_QUEUE_IID].number;
    bool unlisted = !interned && !queue.name;
    uint32_t gpu = wire_uint32(stage->fields[STAGE_GPU_ID]);
    args_clear(&state->source);
    if (queue.description)
        args_add_string(&state->source, state->keys[KEY_DESCRIPTION], queue.description);
    struct track_spec spec = {&queue_kind,
                              {gpu_get(packet->machine, gpu), gpu,
                               trace_intern_text(packet->trace, interned ? "iid" : "id"),
                               (uint32_t)stage->queue_id, queue.name},
                              .name = queue.name,
                              .source = &state->source};
    if (unlisted)
        spec.name =
            trace_intern_printf(packet->trace, "Unknown GPU Queue %" PRIu64, stage->queue_id);
    row_id track = lane_for_span(packet->machine, &spec, packet->ts,
                                 wire_int64(stage->fields[STAGE_DURATION]));
    if (unlisted && !map_find(&state->unlisted_tracks, stage->queue_id))
        map_put(&state->unlisted_tracks, stage->queue_id, track);
    return track;
}

/* The slice. */

static const struct label *listed_stage(const struct stage *stage) {
    uint64_t id = stage->fields[STAGE_STAGE_ID].value;
    const struct render_stages *state = stage->state;
    return id < state->stages.count && state->stages.items[id].name ? &state->stages.items[id]
                                                                    : NULL;
}

static string_id slice_name(const struct stage *stage) {
    const struct wire_field *fields = stage->fields;
    const struct packet *packet = stage->packet;
    if (fields[STAGE_NAME_IID].number)
        return sequence_string(packet->state, INTERNED_EVENT_NAMES, fields[STAGE_NAME_IID].value);
    if (fields[STAGE_NAME].number)
        return trace_intern(packet->trace, fields[STAGE_NAME].bytes);
    if (fields[STAGE_STAGE_IID].number)
        return specified_name(stage, STAGE_STAGE_IID);
    const struct label *listed = listed_stage(stage);
    return listed ? listed->name
                  : trace_intern_printf(packet->trace, "render stage(%" PRIu64 ")",
                                        fields[STAGE_STAGE_ID].value);
}

static void add_stage_args(const struct stage *stage, struct args *args) {
    const string_id *keys = stage->state->keys;
    if (!stage->fields[STAGE_STAGE_IID].number) {
        const struct label *listed =
            stage->fields[STAGE_STAGE_ID].number ? listed_stage(stage) : NULL;
        if (listed && listed->description)
            args_add_string(args, keys[KEY_DESCRIPTION], listed->description);
        return;
    }
    const struct interned *specification = find_specification(stage, STAGE_STAGE_IID);
    if (!specification)
        return;
    struct bytes message = specification->message;
    args_add_int(args, keys[KEY_CATEGORY], wire_int32(wire_find(message, SPECIFICATION_CATEGORY)));
    args_add_string(
        args, keys[KEY_DESCRIPTION],
        trace_intern(stage->packet->trace, wire_find(message, SPECIFICATION_DESCRIPTION).bytes));
}

static void add_driver_args(const struct stage *stage, struct args *args) {
    const struct wire_field *fields = stage->fields;
    struct trace *trace = stage->packet->trace;
    if (fields[STAGE_KERNEL_IID].number)
        compute_args_add_kernel(args, stage->packet, fields[STAGE_KERNEL_IID].value);
    compute_args_add_launch(args, stage->packet, fields[STAGE_LAUNCH].bytes);
    if (fields[STAGE_RENDER_PASS_INSTANCE_ID].value)
        args_add_string(args, stage->state->keys[KEY_CORRELATION_ID],
                        trace_intern_printf(trace, "rp:#%" PRIu64,
                                            fields[STAGE_RENDER_PASS_INSTANCE_ID].value));
    if (!fields[STAGE_EXTRA_DATA].number)
        return;
    WIRE_FOR_EACH (field, stage->packet->payload)
        if (field.number == STAGE_EXTRA_DATA)
            args_add_string(
                args, trace_intern(trace, wire_text(wire_find(field.bytes, STAGE_EXTRA_NAME))),
                trace_intern(trace, wire_find(field.bytes, STAGE_EXTRA_VALUE).bytes));
}

/* The bits that are set in the masks, as "0,2,65". */
static string_id list_subpasses(const struct stage *stage) {
    if (!stage->fields[STAGE_RENDER_SUBPASS_INDEX_MASK].number)
        return NULL_STRING;
    struct buffer *text = &stage->state->text;
    text->size = 0;
    struct wire_numbers masks = {stage->packet->payload, STAGE_RENDER_SUBPASS_INDEX_MASK};
    for (uint64_t mask, first = 0; wire_next_number(&masks, &mask); first += 64)
        for (; mask; mask &= mask - 1)
            buffer_printf(text, "%s%" PRIu64, text->size ? "," : "",
                          first + (uint64_t)__builtin_ctzll(mask));
    return trace_intern(stage->packet->trace, buffer_bytes(text));
}

/* The handle under `key`, and its name under the key after. */
static void add_object(const struct stage *stage, enum key key, int field,
                       enum vulkan_object_type type) {
    struct render_stages *state = stage->state;
    uint64_t handle = stage->fields[field].value;
    args_add_uint(&state->args, state->keys[key], handle);
    args_add_string(&state->args, state->keys[key + 1],
                    vulkan_object_name(stage->packet->machine, stage->pid, type, handle));
}

static struct args *slice_args(const struct stage *stage) {
    struct args *args = &stage->state->args;
    const string_id *keys = stage->state->keys;
    add_stage_args(stage, args);
    add_driver_args(stage, args);
    args_add_uint(args, keys[KEY_CONTEXT_ID], stage->fields[STAGE_CONTEXT].value);
    add_object(stage, KEY_RENDER_TARGET, STAGE_RENDER_TARGET_HANDLE, VULKAN_FRAMEBUFFER);
    add_object(stage, KEY_RENDER_PASS, STAGE_RENDER_PASS_HANDLE, VULKAN_RENDER_PASS);
    args_add_string(args, keys[KEY_SUBPASSES], list_subpasses(stage));
    add_object(stage, KEY_COMMAND_BUFFER, STAGE_COMMAND_BUFFER_HANDLE, VULKAN_COMMAND_BUFFER);
    args_add_int(args, keys[KEY_SUBMISSION_ID], wire_uint32(stage->fields[STAGE_SUBMISSION_ID]));
    args_add_uint(args, keys[KEY_QUEUE_ID], stage->queue_id);
    args_add_int(args, keys[KEY_UPID], process_get(stage->packet->machine, stage->pid));
    return args;
}

static void add_slice(struct stage *stage) {
    const struct packet *packet = stage->packet;
    struct label queue = {0};
    if (!find_queue(stage, &queue)) {
        stats_count(packet->machine, &stat_gpu_render_stage_parser_errors);
        return;
    }
    struct slice_event event = {.ts = packet->ts, .track = queue_track(stage, queue)};
    event.name = slice_name(stage);
    event.args = slice_args(stage);
    row_id slice =
        slice_complete(packet->importer, &event, wire_int64(stage->fields[STAGE_DURATION]));
    if (slice == NO_ROW)
        return;
    gpu_correlate_stage(packet->machine, stage->fields[STAGE_EVENT_ID].value, slice);
    uint64_t id;
    for (struct wire_numbers waits = {packet->payload, STAGE_EVENT_WAIT_IDS};
         stage->fields[STAGE_EVENT_WAIT_IDS].number && wire_next_number(&waits, &id);)
        gpu_correlate_waiting_stage(packet->machine, id, slice);
}

static void parse_render_stage(const struct packet *packet) {
    struct stage stage = {source_component(packet->machine, &stages_component), packet};
    if (!stage.state)
        return;
    wire_index(packet->payload, stage.fields, STAGE_FIELD_LIMIT);
    read_lists(&stage);
    if (stage.fields[STAGE_CONTEXT].number)
        read_context(&stage);
    if (stage.fields[STAGE_EVENT_ID].number)
        add_slice(&stage);
    else if (stage.fields[STAGE_DURATION].number || stage.fields[STAGE_STAGE_IID].number)
        stats_count(packet->machine, &stat_gpu_render_stage_parser_errors);
}

DEFINE_PACKET_HANDLER(gpu_render_stage, .field = PACKET_GPU_RENDER_STAGE_EVENT,
                      .parse = parse_render_stage);
