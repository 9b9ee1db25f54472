#include "store/schema/clocks.h"

DEFINE_TABLE(clock_snapshot, CLOCK_SNAPSHOT_COLUMNS,
             "Simultaneous readings of several clocks, which relate them to trace time.");
