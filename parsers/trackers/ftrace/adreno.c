/* The batches of commands that a Qualcomm Adreno GPU ran.
 *
 * A "retired" event says when a batch ran, in ticks of the GPU's clock. A "sync" event for the same
 * batch says what that clock read at a known time. They are written on any CPU, so either may come
 * first in the file; the second of the two queues the batch for the time at which it started.
 */
#include "parsers/load/sorter.h"
#include "parsers/trackers/ftrace/event.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_lanes.h"

enum {
    /* The clock ticks at 19.2 MHz: 12 times in 625 ns. */
    TICKS_PER_PERIOD = 12,
    NS_PER_PERIOD = 625,
};

static const struct track_kind batch_kind = {.type = "adreno_gpu_cmdbatch",
                                             .dimensions = {{"context_id"}, {"prio"}}};

struct batch {
    bool synced, retired;
    uint32_t context, priority;
    int64_t sync_ts;
    uint64_t sync_ticks, start_ticks, end_ticks;
};

struct adreno {
    struct machine *machine;
    struct sorter_stream *stream;
    sorter_sink sink;
    struct key_map batches; /* by context and number; they are in the importer's arena */
    struct map submitters;  /* by context: the tid that last queued on it */
};

static int64_t ns_between(uint64_t start_ticks, uint64_t end_ticks) {
    return saturating_mul((int64_t)(end_ticks - start_ticks), NS_PER_PERIOD) / TICKS_PER_PERIOD;
}

/* Absent if it is not known. */
static struct bytes owner_name(const struct adreno *adreno, uint32_t context) {
    struct trace *trace = adreno->machine->trace;
    int64_t tid = map_get(&adreno->submitters, context, NULL_INT);
    if (tid == NULL_INT)
        return NO_BYTES;
    row_id upid = column_row(&thread_table(trace)->upid, thread_get(adreno->machine, tid));
    return column_text(&process_table(trace)->name, upid);
}

static void add_slice(void *state, int64_t ts, struct bytes payload) {
    const struct adreno *adreno = state;
    struct trace *trace = adreno->machine->trace;
    struct batch batch;
    memcpy(&batch, payload.data, sizeof batch);
    struct bytes owner = owner_name(adreno, batch.context);
    struct track_spec spec = {&batch_kind, {batch.context, batch.priority}};
    spec.name = trace_intern_printf(trace, "GPU %.*s%s(Ctx=%u, Prio=%u)", BYTES_FORMAT(owner),
                                    owner.data ? " " : "", batch.context, batch.priority);
    int64_t dur = ns_between(batch.start_ticks, batch.end_ticks);
    struct slice_event slice = {.ts = ts,
                                .track = lane_for_span(adreno->machine, &spec, ts, dur),
                                .name = trace_intern_text(trace, "GPU")};
    if (owner.data)
        column_set_string(&track_table(trace)->name, slice.track, spec.name);
    slice_complete(adreno->machine->importer, &slice, dur);
}

static void init_adreno(void *state, struct machine *machine) {
    struct adreno *adreno = state;
    adreno->machine = machine;
    adreno->stream = sorter_add_stream(machine->importer->sorter);
    adreno->sink = sorter_add_sink(machine->importer->sorter, add_slice, adreno);
}

static void destroy_adreno(void *state) {
    struct adreno *adreno = state;
    key_map_free(&adreno->batches);
    map_free(&adreno->submitters);
}

static const struct component adreno_component = {sizeof(struct adreno), .init = init_adreno,
                                                  .destroy = destroy_adreno};

static void read_half(struct batch *batch, const struct ftrace_event *event) {
    if (bytes_ends_with(event->kind->name, "_sync")) {
        batch->synced = true;
        batch->sync_ts = event->ts;
        batch->sync_ticks = ftrace_uint(event, "ticks");
    } else {
        batch->retired = true;
        batch->context = (uint32_t)ftrace_uint(event, "id");
        batch->priority = (uint32_t)ftrace_uint(event, "prio");
        batch->start_ticks = ftrace_uint(event, "start");
        batch->end_ticks = ftrace_uint(event, "retire");
    }
}

static int64_t pair_events(const struct ftrace_event *event) {
    struct adreno *adreno = source_component(event->machine, &adreno_component);
    if (!adreno)
        return NULL_INT;
    struct bytes key = KEY(ftrace_uint(event, "id"), ftrace_uint(event, "timestamp"));
    struct batch *batch = key_map_get_pointer(&adreno->batches, key);
    if (!batch && (batch = arena_alloc(&event->importer->arena, sizeof *batch)))
        key_map_put_pointer(&adreno->batches, key, batch);
    if (!batch)
        return NULL_INT;
    read_half(batch, event);
    if (batch->synced && batch->retired) {
        int64_t ts =
            saturating_add(batch->sync_ts, ns_between(batch->sync_ticks, batch->start_ticks));
        if (batch->end_ticks >= batch->start_ticks && ts >= 0)
            sorter_push(adreno->stream, adreno->sink, ts,
                        (struct bytes){(const char *)batch, sizeof *batch});
        key_map_remove(&adreno->batches, key);
    }
    return NULL_INT;
}

static void parse_queued(const struct ftrace_event *event) {
    struct adreno *adreno = source_component(event->machine, &adreno_component);
    if (adreno)
        map_put(&adreno->submitters, (uint32_t)ftrace_uint(event, "id"), event->tid);
}

DEFINE_FTRACE_HANDLER(adreno_batch,
                      .events = "kgsl_adreno_cmdbatch_sync kgsl_adreno_cmdbatch_retired",
                      .retime = pair_events);
DEFINE_FTRACE_HANDLER(adreno_queued, .events = "kgsl_adreno_cmdbatch_queued",
                      .parse = parse_queued);
