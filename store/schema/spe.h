/* What Arm's Statistical Profiling Extension sampled. The module linux.perf.spe shows it. */
#ifndef STORE_SCHEMA_SPE_H
#define STORE_SCHEMA_SPE_H

#include "store/trace.h"

#define SPE_RECORD_COLUMNS(COLUMN)                                                                 \
    COLUMN(ts, INT, "When it was sampled.")                                                        \
    COLUMN(utid, INT, "The thread, if the recording says.")                                        \
    COLUMN(exception_level, TEXT, "'EL0' for user code, 'EL1' or 'EL2' for the kernel, or 'EL3'.") \
    COLUMN(instruction_frame_id, INT, "The instruction, in stack_profile_frame.")                  \
    COLUMN(operation, TEXT, "'LOAD', 'STORE', 'BRANCH', 'SVE_VEC_OP', 'OTHER' or 'UNKNOWN'.")      \
    COLUMN(data_virtual_address, INT, "The address that it accessed, without its tag; or 0.")      \
    COLUMN(data_physical_address, INT, "The physical one, if recorded with pa_enable; or 0.")      \
    COLUMN(total_latency, INT, "Cycles from its dispatch to its completion.")                      \
    COLUMN(issue_latency, INT, "Cycles from its dispatch to its issue.")                           \
    COLUMN(translation_latency, INT, "Cycles spent translating the data's address.")               \
    COLUMN(data_source, TEXT, "Where a load was served from, such as 'L1D', 'L2' or 'DRAM'.")      \
    COLUMN(events, INT, "What happened to it, as the bits of PMSEVFR_EL1.")
DECLARE_TABLE(_spe_record, SPE_RECORD_COLUMNS);

#endif
