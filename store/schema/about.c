#include "store/schema/about.h"

DEFINE_TABLE(metadata, METADATA_COLUMNS, "Facts about the recording and the system.");
DEFINE_TABLE(stats, STATS_COLUMNS,
             "Counts of what was lost, skipped or odd, in recording and in loading.");
DEFINE_TABLE(trace_file, TRACE_FILE_COLUMNS,
             "The files that were loaded, or were found and skipped.");
DEFINE_TABLE(_trace_import_logs, IMPORT_LOGS_COLUMNS, "Details of some of what stats counts.");

#define TRACE_BOUNDS_COLUMNS(COLUMN)                                      \
    COLUMN(start_ts, INT, "The time of its first event, in nanoseconds.") \
    COLUMN(end_ts, INT, "The time at which its last event ends.")
TABLE_STRUCT(trace_bounds, TRACE_BOUNDS_COLUMNS);

static void derive_bounds(struct trace *trace, struct table *table) {
    struct trace_bounds_table *bounds = (struct trace_bounds_table *)table;
    row_id row = table_add_row(table);
    column_set_int(&bounds->start_ts, row, trace->start_ts);
    column_set_int(&bounds->end_ts, row, trace->end_ts);
}

DEFINE_TABLE(trace_bounds, TRACE_BOUNDS_COLUMNS, "One row: the time that the trace covers.",
             .derive = derive_bounds);
