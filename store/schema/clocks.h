/* Readings of a machine's clocks, taken together so that one can be converted to another. */
#ifndef STORE_SCHEMA_CLOCKS_H
#define STORE_SCHEMA_CLOCKS_H

#include "store/trace.h"

#define CLOCK_SNAPSHOT_COLUMNS(COLUMN)                                           \
    COLUMN(id, ID, "The reading.")                                               \
    COLUMN(ts, INT, "When it was taken, in trace time.")                         \
    COLUMN(clock_id, INT, "The clock, by its number in the trace.")              \
    COLUMN(clock_name, TEXT, "Its name, if it is one of the system's clocks.")   \
    COLUMN(clock_value, INT, "What it read, in nanoseconds.")                    \
    COLUMN(snapshot_id, INT, "Shared by the readings that were taken together.") \
    COLUMN(machine_id, INT, "The machine whose clock it is.")
DECLARE_TABLE(clock_snapshot, CLOCK_SNAPSHOT_COLUMNS);

#endif
