/* Arm SPE in perf.data. Its records come in buffers, each after a PERF_AUXTRACE record. They are
 * queued by their own times, so that they meet the threads and mappings of that moment. */
#ifndef PARSERS_PERF_SPE_H
#define PARSERS_PERF_SPE_H

#include "base/map.h"
#include "parsers/load/sorter.h"
#include "parsers/perf/layout.h"

struct machine;
struct perf_recording;

/* From ticks of the system's counter to perf's time. `multiplier` is 0 until it is known. */
struct spe_clock {
    uint64_t shift, multiplier, zero;
    uint64_t base, mask; /* for a counter that wraps */
};

struct spe {
    bool is_present;
    bool has_own_sources; /* the core's maker is not Arm, so its codes for them differ */
    sorter_sink sink;
    struct spe_clock clock;
    struct map ends, last_ticks; /* by ring: where its latest buffer ended, and when */
    struct map threads;          /* by CPU: the tid that runs, above its pid */
    row_id unmapped;             /* the mapping of user code whose process is unknown */
};

struct spe_buffer {
    uint64_t size, offset; /* in all that its ring has held */
    uint32_t ring;
    int32_t tid, cpu; /* -1 for any */
};

/* These take the bodies of PERF_AUXTRACE_INFO, PERF_TIME_CONV, PERF_AUXTRACE and PERF_AUX. */
void spe_read_info(struct perf_recording *recording, struct bytes body);
void spe_read_clock(struct spe *spe, struct bytes body);
struct spe_buffer spe_buffer_of(struct bytes body);
void spe_count_losses(struct machine *host, struct bytes body);

/* On arm64 the text is the register MIDR_EL1, in hex. */
void spe_read_cpu_id(struct spe *spe, struct bytes text);

void spe_queue_buffer(struct perf_recording *recording, struct sorter_stream *stream,
                      const struct spe_buffer *buffer, struct bytes data);

/* In time order: a task begins to run. Only root's recordings have the tid in each record. */
void spe_note_thread(struct spe *spe, int64_t cpu, struct perf_stamp task);

void spe_free(struct spe *spe);

#endif
