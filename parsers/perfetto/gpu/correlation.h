/* Flows to and from render stages. A stage has an event id, by which the host call that submitted
 * it, and whatever waits for it, refer to it. Any of them may come first. */
#ifndef PARSERS_PERFETTO_GPU_CORRELATION_H
#define PARSERS_PERFETTO_GPU_CORRELATION_H

#include "parsers/load/importer.h"

void gpu_correlate_stage(struct machine *machine, uint64_t event_id, row_id slice);

/* `slice` is another stage, which could not start until that one had ended. */
void gpu_correlate_waiting_stage(struct machine *machine, uint64_t event_id, row_id slice);

#endif
