/* The output of Arm's Statistical Profiling Extension: packets, of which a run that ends in a
 * timestamp or an end mark is the record of one sampled operation. */
#ifndef PARSERS_PERF_SPE_PACKETS_H
#define PARSERS_PERF_SPE_PACKETS_H

#include "base/bytes.h"

enum spe_operation {
    SPE_NO_OPERATION,
    SPE_OTHER,
    SPE_VECTOR,
    SPE_LOAD,
    SPE_STORE,
    SPE_BRANCH,
    SPE_UNKNOWN,
};

enum spe_latency {
    SPE_TOTAL,
    SPE_ISSUE,
    SPE_TRANSLATION,
    SPE_LATENCY_COUNT
};

/* What a record lacks is 0. */
struct spe_record {
    uint64_t ticks; /* of the system's counter */
    uint64_t pc, virtual_address, physical_address, events;
    uint32_t context; /* Linux puts the tid there */
    uint16_t latencies[SPE_LATENCY_COUNT], source;
    uint8_t level;     /* the exception level at `pc` */
    uint8_t operation; /* an enum spe_operation */
    bool has_pc, has_context, has_source;
};

enum spe_outcome {
    SPE_RECORD,
    SPE_END_OF_DATA,
    SPE_CUT_SHORT, /* the data ends inside a record */
};

/* Takes the next record off the front of `rest`. Packets of unknown kinds are passed over. */
enum spe_outcome spe_take_record(struct bytes *rest, struct spe_record *record);

#endif
