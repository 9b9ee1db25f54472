/* Maps a machine's GPU numbers to ugpus, which are rows of the gpu table, and records the counters
 * that both packets and kernel events report. */
#ifndef PARSERS_TRACKERS_GPU_TRACKER_H
#define PARSERS_TRACKERS_GPU_TRACKER_H

#include "parsers/load/importer.h"
#include "store/schema/gpu.h"

/* The GPU with that number, added on first mention. NO_ROW if memory runs out. */
row_id gpu_get(struct machine *machine, uint32_t gpu);

/* The counter track of its frequency, in kHz. */
row_id track_of_gpu_frequency(struct machine *machine, uint32_t gpu);

/* How much of the GPU's memory is in use: by process `pid`, or in all if that is 0. */
void gpu_record_memory(struct machine *machine, int64_t ts, uint32_t gpu, uint32_t pid,
                       uint64_t bytes);

#endif
