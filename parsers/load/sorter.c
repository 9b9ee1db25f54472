/* A stream writes its events into blocks, which it cuts from slabs that all streams share. A run is
 * a stretch of one block whose events ascend.
 *
 * To deliver, each stream merges its runs with a heap, which a run joins only when its
 * time comes, so the heap stays small however many runs there are. A tournament picks the stream.
 * The merging runs on the pool, which hands the events over in batches.
 */
#include "parsers/load/sorter.h"

#include "base/pipeline.h"
#include "base/sort.h"
#include "parsers/load/stats.h"

enum {
    LONGEST_HEAD = sizeof(struct sorter_head) + sizeof(int64_t) + sizeof(uint32_t),
    /* A payload of up to this size is copied as if it had it, so slabs end in as many spare bytes.
     */
    SHORT_PAYLOAD = 48,
    BATCH_SIZE = 128 << 10, /* enough to make a handover rare, yet it stays in cache */
    SMALLEST_BLOCK = 512,
    LARGEST_EVENT = INT32_MAX,
    LARGEST_BLOCK = 64 << 10,
    SMALLEST_SLAB = 32 << 10,
    LARGEST_SLAB = (4 << 20) - 128, /* with its headers, two huge pages */
};

#define EXHAUSTED INT64_MAX

DEFINE_STAT(trace_sorter_negative_timestamp_dropped, STAT_ERROR,
            "Events dropped because their time is below 0.",
            .advice = "Add an offset to every timestamp, or correct the clock snapshots.",
            .from_trace = true, .of_load = true);

struct slab {
    size_t users; /* the runs in it, and the streams and sorter that may still write to it */
    char bytes[];
};

struct run {
    struct slab *slab; /* NULL once delivered */
    const char *at;    /* the next event */
    const char *end;
    int64_t ts; /* of that event */
};

struct heap_entry {
    int64_t ts;
    struct run *run;
};

struct sorter_stream {
    struct sorter_tail tail; /* it must come first */
    struct sorter *sorter;
    struct slab *slab;
    size_t block_size;
    bool uses_ranks;
    struct source *source; /* that added it */
    VEC(struct run) runs;  /* in the order pushed */

    row_id *by_start; /* the runs, in the order of their first events */
    size_t admitted;  /* how many of those have joined the heap */
    int64_t next_start;
    VEC(struct heap_entry) heap;
};

struct sink {
    sorter_handler handler;
    void *context;
    struct source *source;
    bool takes_negative_times;
};

struct sorter {
    struct importer *importer;
    VEC(struct sorter_stream *) streams;
    VEC(struct sink) sinks;
    struct slab *slab;
    size_t slab_size, slab_used;
    int64_t latest_ts;
    bool delivering;
};

struct sorter *sorter_create(struct importer *importer) {
    struct sorter *sorter = mem_zalloc(1, sizeof *sorter);
    if (sorter)
        sorter->importer = importer;
    return sorter;
}

static struct slab *use_slab(struct slab *slab) {
    slab->users++;
    return slab;
}

static void leave_slab(struct slab **slab) {
    if (*slab && --(*slab)->users == 0)
        mem_free(*slab);
    *slab = NULL;
}

/* A stream that has a slab has an open run. */
static void stop_writing(struct sorter_stream *stream) {
    if (stream->slab)
        VEC_LAST(&stream->runs)->end = stream->tail.next;
    leave_slab(&stream->slab);
    stream->tail.left = 0;
}

static void empty_stream(struct sorter_stream *stream) {
    stop_writing(stream);
    VEC_FOR_EACH (&stream->runs, run)
        leave_slab(&run->slab);
    VEC_FREE(&stream->runs);
    VEC_FREE(&stream->heap);
    mem_free(stream->by_start);
    stream->by_start = NULL;
}

void sorter_destroy(struct sorter *sorter) {
    if (!sorter)
        return;
    VEC_FOR_EACH (&sorter->streams, stream) {
        empty_stream(*stream);
        mem_free(*stream);
    }
    leave_slab(&sorter->slab);
    VEC_FREE(&sorter->streams);
    VEC_FREE(&sorter->sinks);
    mem_free(sorter);
}

struct sorter_stream *sorter_add_stream(struct sorter *sorter) {
    struct sorter_stream *stream = mem_zalloc(1, sizeof *stream);
    if (!stream || !VEC_PUSH(&sorter->streams, stream)) {
        mem_free(stream);
        return NULL;
    }
    stream->sorter = sorter;
    stream->source = sorter->importer->source;
    stream->tail.latest_ts = &sorter->latest_ts;
    return stream;
}

sorter_sink sorter_add_sink(struct sorter *sorter, sorter_handler handler, void *context) {
    if (sorter->sinks.count == SORTER_NO_SINK)
        mem_note_cause("too many sequences of events: the limit is 8 million");
    else if (VEC_PUSH(&sorter->sinks, (struct sink){handler, context, sorter->importer->source}))
        return (sorter_sink)sorter->sinks.count - 1;
    return SORTER_NO_SINK;
}

void sorter_keep_negative_times(struct sorter *sorter, sorter_sink sink) {
    if (sink < sorter->sinks.count)
        sorter->sinks.items[sink].takes_negative_times = true;
}

void sorter_use_ranks(struct sorter_stream *stream) {
    if (stream)
        stream->uses_ranks = true;
}

int64_t sorter_latest_ts(const struct sorter *sorter) {
    return sorter->latest_ts;
}

static bool take_block(struct sorter_stream *stream, size_t needed) {
    struct sorter *sorter = stream->sorter;
    if (sorter->delivering)
        return false;
    if (needed > LARGEST_EVENT) {
        mem_note_cause("an event is too large: the limit is 2 GiB");
        return false;
    }
    stop_writing(stream);
    stream->block_size = min_size(max_size(2 * stream->block_size, SMALLEST_BLOCK), LARGEST_BLOCK);
    if (!sorter->slab || sorter->slab_size - sorter->slab_used < needed) {
        leave_slab(&sorter->slab);
        sorter->slab_size = max_size(
            min_size(max_size(2 * sorter->slab_size, SMALLEST_SLAB), LARGEST_SLAB), needed);
        sorter->slab_used = 0;
        sorter->slab = mem_alloc(sizeof *sorter->slab + sorter->slab_size + SHORT_PAYLOAD, 1);
        if (!sorter->slab)
            return false;
        sorter->slab->users = 1;
    }
    stream->slab = use_slab(sorter->slab);
    stream->tail.next = sorter->slab->bytes + sorter->slab_used;
    stream->tail.left =
        min_size(max_size(stream->block_size, needed), sorter->slab_size - sorter->slab_used);
    sorter->slab_used += stream->tail.left;
    return true;
}

static bool begin_run(struct sorter_stream *stream, int64_t ts, size_t needed) {
    if (!VEC_RESERVE(&stream->runs, stream->runs.count + 1))
        return false;
    if (stream->tail.left >= needed)
        VEC_LAST(&stream->runs)->end = stream->tail.next;
    else if (!take_block(stream, needed))
        return false;
    stream->tail.last_ts = ts;
    return VEC_PUSH(&stream->runs,
                    (struct run){use_slab(stream->slab), stream->tail.next, NULL, ts});
}

char *sorter_reserve_slowly(struct sorter_stream *stream, sorter_sink sink, int64_t ts,
                            int64_t rank, size_t size) {
    if (!stream)
        return NULL;
    struct sorter_tail *tail = &stream->tail;
    ts = min_int(ts, EXHAUSTED - 1);
    bool continues = tail->left >= LONGEST_HEAD + size &&
                     (ts > tail->last_ts || (ts == tail->last_ts && rank >= tail->last_rank)) &&
                     (uint64_t)ts - (uint64_t)tail->last_ts <= UINT32_MAX;
    if (!continues && !begin_run(stream, ts, LONGEST_HEAD + size))
        return NULL;
    struct sorter_head head = {(uint32_t)((uint64_t)ts - (uint64_t)tail->last_ts),
                               (uint8_t)min_size(size, SORTER_LONG_SIZE), rank != 0,
                               sink & SORTER_NO_SINK};
    char *at = copy_past(tail->next, &head, sizeof head);
    if (rank)
        at = copy_past(at, &rank, sizeof rank);
    if (size >= SORTER_LONG_SIZE)
        at = copy_past(at, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
    tail->left -= (size_t)(at - tail->next) + size;
    tail->next = at + size;
    tail->last_ts = ts;
    tail->last_rank = rank;
    *tail->latest_ts = max_int(*tail->latest_ts, ts);
    return at;
}

static ALWAYS_INLINE struct sorter_head head_at(const char *at) {
    struct sorter_head head;
    memcpy(&head, at, sizeof head);
    return head;
}

static int64_t next_rank(const struct run *run) {
    int64_t rank = 0;
    if (head_at(run->at).has_rank)
        memcpy(&rank, run->at + sizeof(struct sorter_head), sizeof rank);
    return rank;
}

static bool wins_tie(const struct sorter_stream *stream, const struct run *a, const struct run *b) {
    if (!stream->uses_ranks)
        return a < b;
    int64_t a_rank = next_rank(a);
    int64_t b_rank = next_rank(b);
    return a_rank != b_rank ? a_rank < b_rank : a < b;
}

static ALWAYS_INLINE bool precedes(const struct sorter_stream *stream, struct heap_entry a,
                                   struct heap_entry b) {
    return UNLIKELY(a.ts == b.ts) ? wins_tie(stream, a.run, b.run) : a.ts < b.ts;
}

static ALWAYS_INLINE void replace_top(struct sorter_stream *stream, struct heap_entry entry) {
    struct heap_entry *heap = stream->heap.items;
    size_t count = stream->heap.count;
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        if (child + 1 < count)
            child += precedes(stream, heap[child + 1], heap[child]);
        if (!precedes(stream, heap[child], entry))
            break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}

static void admit_next_run(struct sorter_stream *stream) {
    struct run *run = &stream->runs.items[stream->by_start[stream->admitted++]];
    bool more = stream->admitted < stream->runs.count;
    stream->next_start =
        more ? stream->runs.items[stream->by_start[stream->admitted]].ts : EXHAUSTED;
    struct heap_entry entry = {run->ts, run};
    if (!VEC_PUSH(&stream->heap, entry))
        return;
    struct heap_entry *heap = stream->heap.items;
    size_t at = stream->heap.count - 1;
    for (; at > 0 && precedes(stream, entry, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
}

/* The time of the stream's next event, which is then at the top of its heap. */
static ALWAYS_INLINE int64_t next_ts(struct sorter_stream *stream) {
    for (;;) {
        int64_t top = stream->heap.count ? stream->heap.items[0].ts : EXHAUSTED;
        if (LIKELY(top < stream->next_start) || stream->next_start == EXHAUSTED)
            return top;
        admit_next_run(stream);
    }
}

static void start_delivery(struct sorter_stream *stream) {
    stop_writing(stream);
    size_t count = stream->runs.count;
    uint64_t *keys = mem_alloc(count, sizeof *keys);
    stream->by_start = sort_identity(count);
    stream->admitted = 0;
    stream->next_start = EXHAUSTED;
    for (size_t i = 0; keys && i < count; i++)
        keys[i] = sort_key_of_int(stream->runs.items[i].ts);
    if (count && keys && stream->by_start && sort_rows_by_keys(stream->by_start, keys, count))
        stream->next_start = stream->runs.items[stream->by_start[0]].ts;
    mem_free(keys);
}

static void retime_run(struct sorter_stream *stream, struct run run, sorter_retimer retime,
                       void *context) {
    for (const char *at = run.at; at < run.end && importer_running(stream->sorter->importer);) {
        struct sorter_head head = head_at(at);
        run.at = at;
        run.ts += head.delta;
        uint32_t size = head.size;
        at += sizeof head + (head.has_rank ? sizeof(int64_t) : 0);
        if (size == SORTER_LONG_SIZE) {
            memcpy(&size, at, sizeof size);
            at += sizeof size;
        }
        int64_t ts = run.ts;
        char *room = retime(context, stream->source, &ts)
                         ? sorter_reserve(stream, head.sink, ts, next_rank(&run), size)
                         : NULL;
        if (room)
            memcpy(room, at, size);
        at += size;
    }
}

void sorter_retime(struct sorter *sorter, sorter_retimer retime, void *context) {
    VEC_FOR_EACH (&sorter->streams, each) {
        struct sorter_stream *stream = *each;
        if (!stream->source->needs_retiming)
            continue;
        stop_writing(stream);
        __typeof__(stream->runs) runs = stream->runs;
        memset(&stream->runs, 0, sizeof runs);
        VEC_FOR_EACH (&runs, run) {
            retime_run(stream, *run, retime, context);
            leave_slab(&run->slab);
        }
        VEC_FREE(&runs);
    }
}

/* What precedes each payload in a batch. */
struct merged_event {
    int64_t ts;
    sorter_sink sink;
    uint32_t size;
};

static ALWAYS_INLINE void take_top(struct sorter_stream *stream, struct buffer *batch) {
    enum {
        PREFETCH_DISTANCE = 256
    };
    struct heap_entry top = stream->heap.items[0];
    const char *at = top.run->at;
    /* There are more runs under way than the processor follows by itself. */
    __builtin_prefetch(at + min_size(PREFETCH_DISTANCE, (size_t)(top.run->end - at)));
    struct sorter_head head = head_at(at);
    at += sizeof head + (head.has_rank ? sizeof(int64_t) : 0);
    struct merged_event event = {top.ts, head.sink, head.size};
    if (UNLIKELY(head.size == SORTER_LONG_SIZE)) {
        memcpy(&event.size, at, sizeof event.size);
        at += sizeof event.size;
    }
    char *room = buffer_room(batch, sizeof event + event.size + SHORT_PAYLOAD);
    if (LIKELY(room)) {
        batch->size += sizeof event + event.size;
        room = copy_past(room, &event, sizeof event);
        if (event.size <= SHORT_PAYLOAD)
            memcpy(room, at, SHORT_PAYLOAD);
        else
            memcpy(room, at, event.size);
    }
    at += event.size;
    if (LIKELY(at < top.run->end)) {
        top.ts += head_at(at).delta;
        top.run->at = at;
        if (LIKELY(stream->heap.count == 1))
            stream->heap.items->ts = top.ts;
        else
            replace_top(stream, top);
    } else {
        leave_slab(&top.run->slab);
        if (--stream->heap.count)
            replace_top(stream, stream->heap.items[stream->heap.count]);
    }
}

/* All that the merging job uses. Handlers may add streams to the sorter, so it has its own list.
 *
 * A tournament picks the stream. Each node is the lesser key of its two children, and a key is a
 * stream's next time, counted from `base`, above the stream's number. A time too far off to fit
 * counts as the last that does; when that wins, the base moves up. */
struct merger {
    struct sorter_stream **streams;
    size_t stream_count;
    unsigned stream_bits;
    uint64_t *tree;
    int64_t base;
    size_t turn; /* the stream that goes next; SIZE_MAX after the last event */
    struct buffer batches[PIPELINE_MIN_DEPTH];
};

static ALWAYS_INLINE uint64_t time_since(int64_t base, struct sorter_stream *stream) {
    int64_t ts = next_ts(stream);
    return ts == EXHAUSTED ? UINT64_MAX : (uint64_t)ts - (uint64_t)base;
}

/* Returns the stream's key. */
static ALWAYS_INLINE uint64_t set_leaf(uint64_t *tree, unsigned stream_bits, size_t stream,
                                       uint64_t since_base) {
    uint64_t key = min_size(since_base, UINT64_MAX >> stream_bits) << stream_bits | stream;
    size_t node = ((size_t)1 << stream_bits) + stream;
    uint64_t best = tree[node] = key;
    for (; node > 1; node /= 2)
        best = tree[node / 2] = min_size(best, tree[node ^ 1]);
    return key;
}

/* Plays the tournament afresh from the earliest time, and returns the turn. */
static size_t move_base(struct merger *merger, size_t turn) {
    merger->base = EXHAUSTED;
    for (size_t i = 0; i < merger->stream_count; i++)
        merger->base = min_int(merger->base, next_ts(merger->streams[i]));
    if (merger->base == EXHAUSTED)
        return SIZE_MAX;
    memset(merger->tree, UINT8_MAX, sizeof *merger->tree * 2 << merger->stream_bits);
    for (size_t i = 0; i < merger->stream_count; i++)
        set_leaf(merger->tree, merger->stream_bits, i,
                 time_since(merger->base, merger->streams[i]));
    return turn != SIZE_MAX && next_ts(merger->streams[turn]) == merger->base
               ? turn
               : merger->tree[1] & (((size_t)1 << merger->stream_bits) - 1);
}

static bool merge_batch(void *context, size_t slot) {
    struct merger *merger = context;
    /* Copies, so that the threads do not contend for the merger's cache lines. */
    struct sorter_stream **streams = merger->streams;
    uint64_t *tree = merger->tree;
    unsigned bits = merger->stream_bits;
    uint64_t mask = ((size_t)1 << bits) - 1;
    int64_t base = merger->base;
    size_t turn = merger->turn;
    struct buffer batch = merger->batches[slot];
    for (batch.size = 0; turn != SIZE_MAX && batch.size < BATCH_SIZE;) {
        take_top(streams[turn], &batch);
        uint64_t own = set_leaf(tree, bits, turn, time_since(base, streams[turn]));
        if (UNLIKELY((tree[1] | mask) == UINT64_MAX)) {
            turn = move_base(merger, turn);
            base = merger->base;
        } else if ((tree[1] | mask) < own) {
            turn = tree[1] & mask;
        }
    }
    merger->turn = turn;
    merger->batches[slot] = batch;
    return turn != SIZE_MAX;
}

static bool deliver_batch(struct importer *importer, struct bytes batch) {
    const struct sorter *sorter = importer->sorter;
    for (const char *at = batch.data, *end = at + batch.size; at < end;) {
        if (!importer_running(importer))
            return false;
        struct merged_event head;
        memcpy(&head, at, sizeof head);
        struct bytes payload = {at + sizeof head, head.size};
        at = payload.data + payload.size;
        if (UNLIKELY(head.sink >= sorter->sinks.count))
            continue;
        const struct sink *to = &sorter->sinks.items[head.sink];
        if (UNLIKELY(importer->source != to->source))
            importer_enter_source(importer, to->source);
        if (LIKELY(head.ts >= 0 || to->takes_negative_times))
            to->handler(to->context, head.ts, payload);
        else
            stats_count(importer->host, &stat_trace_sorter_negative_timestamp_dropped);
    }
    return true;
}

void sorter_deliver(struct sorter *sorter) {
    struct importer *importer = sorter->importer;
    leave_slab(&sorter->slab);
    sorter->delivering = true;
    struct merger merger = {.stream_count = sorter->streams.count};
    while ((size_t)1 << merger.stream_bits < merger.stream_count)
        merger.stream_bits++;
    merger.streams = mem_alloc(merger.stream_count, sizeof(struct sorter_stream *));
    merger.tree = mem_alloc((size_t)2 << merger.stream_bits, sizeof *merger.tree);
    if (merger.streams && merger.tree) {
        for (size_t i = 0; i < merger.stream_count; i++)
            start_delivery(merger.streams[i] = sorter->streams.items[i]);
        merger.turn = move_base(&merger, SIZE_MAX);
        struct pipeline merging = {importer->pool, merge_batch, NULL, &merger,
                                   ARRAY_COUNT(merger.batches)};
        for (size_t slot; pipeline_take(&merging, &slot) &&
                          deliver_batch(importer, buffer_bytes(&merger.batches[slot]));)
            continue;
        pipeline_end(&merging);
        for (size_t slot = 0; slot < ARRAY_COUNT(merger.batches); slot++)
            buffer_free(&merger.batches[slot]);
    }
    mem_free(merger.streams);
    mem_free(merger.tree);
    VEC_FOR_EACH (&sorter->streams, stream)
        empty_stream(*stream);
}
