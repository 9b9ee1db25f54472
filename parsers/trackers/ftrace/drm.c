/* The kernel's graphics events: vertical blanks, the GPU scheduler's jobs, and DMA fences.
 *
 * A scheduler's ring and a fence's timeline both finish their work in order, so each is a queue
 * whose oldest entry is the slice now open on its track.
 */
#include "parsers/trackers/flow_tracker.h"
#include "parsers/trackers/ftrace/event.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_tracker.h"

static const struct track_kind vblank_kind = {
    .type = "drm_vblank", .dimensions = {{"drm_crtc"}}, .name = "vblank-{drm_crtc}"};
static const struct track_kind ring_kind = {
    .type = "drm_sched_ring", .dimensions = {{"name", true}}, .name = "sched-{name}"};
static const struct track_kind timeline_kind = {.type = "drm_fence",
                                                .dimensions = {{"name", true}, {"context"}},
                                                .name = "fence-{name}-{context}"};

/* A fence on a timeline, or a job. Since Linux 6.17 a job goes by its fence. */
struct work {
    enum {
        WORK_FENCE,
        WORK_NUMBERED_JOB,
        WORK_FENCED_JOB
    } type;
    uint64_t context;
    uint64_t number;
};

struct queue {
    row_id track;
    VEC(struct work) pending;
    size_t oldest;
    bool emits; /* its driver says when a fence is handed over, which beats when it was made */
};

struct drm {
    VEC(struct queue) queues;
    struct map rings;         /* from a name to a place in `queues` */
    struct map timelines;     /* likewise from a fence context */
    struct key_map running;   /* likewise from a job's fence */
    struct key_map submitted; /* from a ring's track and a job to the slice that submitted it */
    struct args args;
};

static void destroy(void *state) {
    struct drm *drm = state;
    VEC_FOR_EACH (&drm->queues, queue)
        VEC_FREE(&queue->pending);
    VEC_FREE(&drm->queues);
    map_free(&drm->rings);
    map_free(&drm->timelines);
    key_map_free(&drm->running);
    key_map_free(&drm->submitted);
    args_free(&drm->args);
}

static const struct component drm_component = {.size = sizeof(struct drm), .destroy = destroy};

static void add_number(struct drm *drm, const struct ftrace_event *event, const char *key,
                       uint64_t number) {
    args_add_uint(&drm->args, trace_intern_text(event->trace, key), number);
}

static void add_work_args(struct drm *drm, const struct ftrace_event *event, struct work work) {
    if (work.type == WORK_FENCED_JOB)
        add_number(drm, event, "fence context", work.context);
    add_number(drm, event, work.type == WORK_NUMBERED_JOB ? "gpu sched job" : "fence seqno",
               work.number);
}

static struct slice_event slice_on(struct drm *drm, const struct ftrace_event *event, row_id track,
                                   const char *name) {
    return (struct slice_event){.ts = event->ts,
                                .track = track,
                                .name = trace_intern_text(event->trace, name),
                                .args = &drm->args};
}

static void end_slice(const struct ftrace_event *event, row_id track) {
    slice_end(event->importer, &(struct slice_event){.ts = event->ts, .track = track});
}

/* NULL if memory runs out. */
static struct queue *get_queue(struct drm *drm, const struct ftrace_event *event,
                               struct map *places, uint64_t key, const struct track_spec *spec) {
    const struct map_entry *entry = map_find(places, key);
    if (entry)
        return &drm->queues.items[entry->number];
    if (!VEC_PUSH(&drm->queues, (struct queue){track_get(event->machine, spec)}))
        return NULL;
    map_put(places, key, (int64_t)drm->queues.count - 1);
    return VEC_LAST(&drm->queues);
}

static void begin_oldest(struct drm *drm, const struct ftrace_event *event,
                         const struct queue *queue) {
    struct work work = queue->pending.items[queue->oldest];
    add_work_args(drm, event, work);
    struct slice_event slice =
        slice_on(drm, event, queue->track, work.type == WORK_FENCE ? "fence" : "job");
    row_id row = slice_begin(event->importer, &slice);
    row_id submission =
        key_map_get_row(&drm->submitted, KEY(queue->track, work.context, work.number));
    if (row != NO_ROW && submission != NO_ROW) {
        flow_link(event->importer, submission, row);
        key_map_remove(&drm->submitted, KEY(queue->track, work.context, work.number));
    }
}

static void push_work(struct drm *drm, const struct ftrace_event *event, struct queue *queue,
                      struct work work) {
    if (VEC_PUSH(&queue->pending, work) && queue->pending.count == 1)
        begin_oldest(drm, event, queue);
}

static void finish_oldest(struct drm *drm, const struct ftrace_event *event, struct queue *queue) {
    if (!queue->pending.count)
        return;
    end_slice(event, queue->track);
    if (++queue->oldest < queue->pending.count)
        begin_oldest(drm, event, queue);
    else
        queue->pending.count = queue->oldest = 0;
}

static void on_vblank(struct drm *drm, const struct ftrace_event *event) {
    row_id track =
        track_get(event->machine,
                  &(struct track_spec){&vblank_kind, {wire_uint32(ftrace_field(event, "crtc"))}});
    add_number(drm, event, "vblank seqno", ftrace_uint(event, "seq"));
    bool delivered = bytes_ends_with(event->kind->name, "delivered");
    struct slice_event slice = slice_on(drm, event, track, delivered ? "deliver" : "signal");
    slice_complete(event->importer, &slice, 0);
}

static struct work job_of(const struct ftrace_event *event) {
    if (!ftrace_kind_field(event->kind, BYTES("fence_seqno")))
        return (struct work){WORK_NUMBERED_JOB, .number = ftrace_uint(event, "id")};
    return (struct work){WORK_FENCED_JOB, ftrace_uint(event, "fence_context"),
                         ftrace_uint(event, "fence_seqno")};
}

/* What the event that ends a job knows it by. */
static struct work fence_of_job(const struct ftrace_event *event) {
    struct work job = job_of(event);
    return job.type == WORK_FENCED_JOB ? job : (struct work){.number = ftrace_uint(event, "fence")};
}

static struct queue *ring_of(struct drm *drm, const struct ftrace_event *event) {
    string_id name = ftrace_string(event, "name");
    return get_queue(drm, event, &drm->rings, name, &(struct track_spec){&ring_kind, {name}});
}

static void on_job_queued(struct drm *drm, const struct ftrace_event *event) {
    args_add_string(&drm->args, trace_intern_text(event->trace, "gpu sched ring"),
                    ftrace_string(event, "name"));
    add_work_args(drm, event, job_of(event));
    struct slice_event slice =
        slice_on(drm, event, track_of_thread(event->machine, event->utid), "drm_sched_job_queue");
    row_id row = slice_complete(event->importer, &slice, 0);
    const struct queue *ring = ring_of(drm, event);
    if (ring)
        key_map_put(&drm->submitted, KEY(ring->track, job_of(event).context, job_of(event).number),
                    row);
}

static void on_job_run(struct drm *drm, const struct ftrace_event *event) {
    struct queue *ring = ring_of(drm, event);
    if (!ring)
        return;
    struct work fence = fence_of_job(event);
    key_map_put(&drm->running, KEY(fence.context, fence.number), ring - drm->queues.items);
    push_work(drm, event, ring, job_of(event));
}

static void on_job_done(struct drm *drm, const struct ftrace_event *event) {
    struct work fence = fence_of_job(event);
    const struct key_map_entry *entry =
        key_map_find(&drm->running, KEY(fence.context, fence.number));
    if (!entry)
        return;
    finish_oldest(drm, event, &drm->queues.items[entry->number]);
    key_map_remove(&drm->running, KEY(fence.context, fence.number));
}

/* NULL for a fence that stands for several others, and so has no order of its own. */
static struct queue *timeline_of(struct drm *drm, const struct ftrace_event *event) {
    if (bytes_is(ftrace_text(event, "timeline"), "unbound"))
        return NULL;
    uint32_t context = wire_uint32(ftrace_field(event, "context"));
    struct track_spec spec = {&timeline_kind, {ftrace_string(event, "timeline"), context}};
    return get_queue(drm, event, &drm->timelines, context, &spec);
}

static struct work fence_of(const struct ftrace_event *event) {
    return (struct work){WORK_FENCE, .number = ftrace_uint(event, "seqno")};
}

static void on_fence_made(struct drm *drm, const struct ftrace_event *event) {
    struct queue *timeline = timeline_of(drm, event);
    if (timeline && !timeline->emits)
        push_work(drm, event, timeline, fence_of(event));
}

static void on_fence_emitted(struct drm *drm, const struct ftrace_event *event) {
    struct queue *timeline = timeline_of(drm, event);
    if (!timeline)
        return;
    if (!timeline->emits && timeline->pending.count) {
        end_slice(event, timeline->track);
        timeline->pending.count = timeline->oldest = 0;
    }
    timeline->emits = true;
    push_work(drm, event, timeline, fence_of(event));
}

static void on_fence_signaled(struct drm *drm, const struct ftrace_event *event) {
    struct queue *timeline = timeline_of(drm, event);
    /* An earlier fence than any that is pending was made before tracing started. */
    if (timeline && timeline->pending.count &&
        fence_of(event).number >= timeline->pending.items[timeline->oldest].number)
        finish_oldest(drm, event, timeline);
}

static void on_wait_start(struct drm *drm, const struct ftrace_event *event) {
    add_number(drm, event, "fence context", ftrace_uint(event, "context"));
    add_work_args(drm, event, fence_of(event));
    struct slice_event slice =
        slice_on(drm, event, track_of_thread(event->machine, event->utid), "dma_fence_wait");
    slice_begin(event->importer, &slice);
}

static void on_wait_end(struct drm *drm, const struct ftrace_event *event) {
    (void)drm;
    end_slice(event, track_of_thread(event->machine, event->utid));
}

static const struct drm_event {
    const char *events;
    void (*act)(struct drm *drm, const struct ftrace_event *event);
} drm_events[] = {
    {"drm_vblank_event drm_vblank_event_delivered", on_vblank},
    {"drm_sched_job drm_sched_job_queue", on_job_queued},
    {"drm_run_job drm_sched_job_run", on_job_run},
    {"drm_sched_process_job drm_sched_job_done", on_job_done},
    {"dma_fence_init", on_fence_made},
    {"dma_fence_emit", on_fence_emitted},
    {"dma_fence_signaled", on_fence_signaled},
    {"dma_fence_wait_start", on_wait_start},
    {"dma_fence_wait_end", on_wait_end},
};

static void parse_drm_event(const struct ftrace_event *event) {
    struct drm *drm = machine_component(event->machine, &drm_component);
    const struct drm_event *row = event->data;
    if (drm)
        row->act(drm, event);
}

DEFINE_FTRACE_HANDLER(drm, FTRACE_ROWS(drm_events), .parse = parse_drm_event);
