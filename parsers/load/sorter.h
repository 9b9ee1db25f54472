/* Holds events until the file has been read, then delivers them in time order.
 *
 * Events are pushed on streams: one per CPU, say, each nearly sorted already. Their bytes are
 * copied into a compact log, which is released as it is delivered. Nothing is sorted event by
 * event: the ascending runs are merged.
 *
 * Within a stream, events at one time go in the order pushed, or first by rank if it uses ranks.
 * Between streams, the one being delivered keeps its turn, and otherwise the oldest stream goes
 * first.
 */
#ifndef PARSERS_LOAD_SORTER_H
#define PARSERS_LOAD_SORTER_H

#include "parsers/load/importer.h"

struct sorter_stream;

/* Receives an event. `payload` lasts for the call, and is not aligned. It may not push events. */
typedef void (*sorter_handler)(void *context, int64_t ts, struct bytes payload);

/* A handler, its context and the source that added it, as a small number. */
typedef uint32_t sorter_sink;

MUST_CHECK struct sorter *sorter_create(struct importer *importer);
void sorter_destroy(struct sorter *sorter);

/* When memory runs out, these give a stream (NULL) or a sink that drops what is pushed. */
struct sorter_stream *sorter_add_stream(struct sorter *sorter);
sorter_sink sorter_add_sink(struct sorter *sorter, sorter_handler handler, void *context);

/* Where a stream's next event goes. It is here so that pushing can be inlined. */
struct sorter_tail {
    char *next;
    size_t left; /* in the open run's block; 0 if no run is open */
    int64_t last_ts, last_rank;
    int64_t *latest_ts; /* the sorter's */
};

/* What precedes an event in its run. A rank and a long size follow it, if it has them. */
struct sorter_head {
    uint32_t delta; /* from the time of the event before */
    uint32_t size : 8, has_rank : 1, sink : 23;
};

enum {
    SORTER_LONG_SIZE = UINT8_MAX,
    SORTER_NO_SINK = (1 << 23) - 1
};

char *sorter_reserve_slowly(struct sorter_stream *stream, sorter_sink sink, int64_t ts,
                            int64_t rank, size_t size);

/* Queues an event and returns its `size` bytes for the caller to fill, or NULL. */
MUST_CHECK static ALWAYS_INLINE char *sorter_reserve(struct sorter_stream *stream, sorter_sink sink,
                                                     int64_t ts, int64_t rank, size_t size) {
    struct sorter_tail *tail = (struct sorter_tail *)stream;
    struct sorter_head head;
    if (UNLIKELY(!tail || rank || size >= SORTER_LONG_SIZE || tail->left < sizeof head + size ||
                 tail->last_rank > 0 || ts < tail->last_ts || ts == INT64_MAX ||
                 (uint64_t)ts - (uint64_t)tail->last_ts > UINT32_MAX))
        return sorter_reserve_slowly(stream, sink, ts, rank, size);
    head = (struct sorter_head){(uint32_t)((uint64_t)ts - (uint64_t)tail->last_ts), (uint8_t)size,
                                false, sink & SORTER_NO_SINK};
    char *at = tail->next;
    tail->next += sizeof head + size;
    tail->left -= sizeof head + size;
    tail->last_ts = ts;
    tail->last_rank = 0;
    *tail->latest_ts = max_int(*tail->latest_ts, ts);
    return copy_past(at, &head, sizeof head);
}

static ALWAYS_INLINE void sorter_push(struct sorter_stream *stream, sorter_sink sink, int64_t ts,
                                      struct bytes payload) {
    char *room = sorter_reserve(stream, sink, ts, 0, payload.size);
    if (room && payload.size)
        memcpy(room, payload.data, payload.size);
}

/* For a format whose times may be below 0. Other sinks' events there are counted and dropped. */
void sorter_keep_negative_times(struct sorter *sorter, sorter_sink sink);

/* Makes the ranks of the stream's events count, those of events already pushed too. */
void sorter_use_ranks(struct sorter_stream *stream);

/* The latest time pushed so far, or 0. */
int64_t sorter_latest_ts(const struct sorter *sorter);

/* Changes the time of an event of that source's. False drops the event. */
typedef bool (*sorter_retimer)(void *context, struct source *source, int64_t *ts);

/* Applies it to every event on the streams of each source that `needs_retiming`. */
void sorter_retime(struct sorter *sorter, sorter_retimer retime, void *context);

/* Delivers everything, on the calling thread, or until the importer stops running. */
void sorter_deliver(struct sorter *sorter);

#endif
