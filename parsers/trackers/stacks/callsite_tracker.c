/* Two loads of stacks take turns: while one fills, a job finds the callsites of the other. */
#include "parsers/trackers/stacks/callsite_tracker.h"

#include "parsers/trackers/stacks/callsite_index.h"

enum {
    FRAMES_PER_JOB = 1 << 17, /* far more work than waking a thread, yet it fits in a cache */
    /* A job that has to grow the index is slow. Up to this many frames pile up behind it. */
    MOST_FRAMES_WAITING = 1 << 21,
};

struct stacks {
    row_list frames;
    VEC(size_t) depths;
};

struct callsite_tracker {
    struct stacks filling;
    stack_number queued;
    struct pool *pool;
    struct job job;

    /* These are the job's while it runs. */
    struct stacks sent;
    struct callsite_index index;
    row_list callsites; /* by number */
};

static void find_callsites(void *context, size_t unused) {
    (void)unused;
    struct callsite_tracker *tracker = context;
    /* A copy, so that the threads do not contend for the tracker's cache lines. */
    struct callsite_index index = tracker->index;
    struct stacks sent = tracker->sent;
    callsite_index_stacks(&index, sent.frames.items, sent.depths.items, sent.depths.count,
                          tracker->callsites.items + tracker->callsites.count);
    tracker->callsites.count += sent.depths.count;
    tracker->index = index;
}

/* Waits for the last job, and readies the next. False if there is nothing for it to do. */
static bool swap_stacks(struct callsite_tracker *tracker) {
    pool_wait(tracker->pool, &tracker->job);
    if (!tracker->filling.depths.count || !VEC_RESERVE(&tracker->callsites, tracker->queued))
        return false;
    struct stacks spare = tracker->sent;
    spare.frames.count = spare.depths.count = 0;
    tracker->sent = tracker->filling;
    tracker->filling = spare;
    return true;
}

static void drain(void *state) {
    struct callsite_tracker *tracker = state;
    if (swap_stacks(tracker))
        find_callsites(tracker, 0);
}

static void init(void *state, struct machine *machine) {
    struct callsite_tracker *tracker = state;
    tracker->index.table = stack_profile_callsite_table(machine->trace);
    tracker->pool = machine->importer->pool;
    tracker->job = (struct job){find_callsites, tracker};
}

static void stacks_free(struct stacks *stacks) {
    VEC_FREE(&stacks->frames);
    VEC_FREE(&stacks->depths);
}

static void destroy(void *state) {
    struct callsite_tracker *tracker = state;
    pool_wait(tracker->pool, &tracker->job);
    stacks_free(&tracker->filling);
    stacks_free(&tracker->sent);
    callsite_index_free(&tracker->index);
    VEC_FREE(&tracker->callsites);
}

static struct callsite_tracker *tracker_of(struct importer *importer) {
    static const struct component component = {sizeof(struct callsite_tracker), .init = init,
                                               .at[PHASE_CLOSE] = drain, .destroy = destroy};
    return load_component(importer, &component);
}

/* The tracker, with no job running; or NULL. */
static struct callsite_tracker *drained_tracker(struct importer *importer) {
    struct callsite_tracker *tracker = tracker_of(importer);
    if (tracker)
        drain(tracker);
    return tracker;
}

row_id stack_callsite(struct importer *importer, row_id parent, row_id frame) {
    struct callsite_tracker *tracker = drained_tracker(importer);
    return tracker && frame != NO_ROW ? callsite_index_call(&tracker->index, parent, frame)
                                      : NO_ROW;
}

row_id stack_callsite_of(struct importer *importer, const row_id *frames, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (frames[i] == NO_ROW)
            return NO_ROW;
    struct callsite_tracker *tracker = drained_tracker(importer);
    row_id callsite = NO_ROW;
    if (tracker && count)
        callsite_index_stacks(&tracker->index, frames, &count, 1, &callsite);
    return callsite;
}

row_id stack_callsite_of_reversed(struct importer *importer, row_id *frames, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        row_id inner = frames[i];
        frames[i] = frames[count - 1 - i];
        frames[count - 1 - i] = inner;
    }
    return stack_callsite_of(importer, frames, count);
}

row_id *stack_queue_room(struct importer *importer, size_t depth) {
    struct callsite_tracker *tracker = tracker_of(importer);
    row_list *frames = tracker ? &tracker->filling.frames : NULL;
    return frames && VEC_RESERVE(frames, frames->count + depth) ? frames->items + frames->count
                                                                : NULL;
}

stack_number stack_queue(struct importer *importer, size_t depth) {
    struct callsite_tracker *tracker = tracker_of(importer);
    if (tracker && tracker->queued == NO_ROW)
        mem_note_cause("too many samples: the limit is 4 billion");
    if (!tracker || tracker->queued == NO_ROW || !VEC_PUSH(&tracker->filling.depths, depth))
        return NO_ROW;
    stack_number number = tracker->queued++;
    size_t waiting = tracker->filling.frames.count += depth;
    size_t enough = job_is_idle(&tracker->job) ? FRAMES_PER_JOB : MOST_FRAMES_WAITING;
    if (waiting >= enough && swap_stacks(tracker) && !pool_submit(tracker->pool, &tracker->job))
        pool_wait(tracker->pool, &tracker->job);
    return number;
}

const row_id *stack_queued_callsites(struct importer *importer) {
    const struct callsite_tracker *tracker = drained_tracker(importer);
    return tracker && tracker->callsites.count == tracker->queued ? tracker->callsites.items : NULL;
}
