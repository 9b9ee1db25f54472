#include "store/schema/spe.h"

DEFINE_TABLE(_spe_record, SPE_RECORD_COLUMNS, "The operations that Arm SPE sampled.",
             .timed = true);
