/* What a trace says of itself, and what went wrong in recording or loading it. */
#ifndef STORE_SCHEMA_ABOUT_H
#define STORE_SCHEMA_ABOUT_H

#include "store/trace.h"

#define METADATA_COLUMNS(COLUMN)                                            \
    COLUMN(id, ID, "The entry.")                                            \
    COLUMN(name, TEXT, "What it tells, such as android_build_fingerprint.") \
    COLUMN(key_type, TEXT, "single, or multi for a name that is a list.")   \
    COLUMN(int_value, INT, "Its value, if a number.")                       \
    COLUMN(str_value, TEXT, "Its value, if text.")                          \
    COLUMN(machine_id, INT, "The machine that it is about, if only one.")   \
    COLUMN(trace_id, INT, "The file that it is about: 0, or NULL for the whole machine.")
DECLARE_TABLE(metadata, METADATA_COLUMNS);

#define STATS_COLUMNS(COLUMN)                                                                \
    COLUMN(id, ID, "The entry.")                                                             \
    COLUMN(name, TEXT, "What was counted.")                                                  \
    COLUMN(key, INT, "A number for the name, within this release.")                          \
    COLUMN(idx, INT, "The CPU, buffer or process that it was counted for.")                  \
    COLUMN(severity, TEXT, "info, notice, data_loss or error.")                              \
    COLUMN(source, TEXT, "trace if the recorder reported it, analysis if loading found it.") \
    COLUMN(value, INT, "The count.")                                                         \
    COLUMN(description, TEXT, "What it means.")                                              \
    COLUMN(machine_id, INT, "The machine that it was counted for.")                          \
    COLUMN(trace_id, INT, "The file that it was counted for: 0.")                            \
    COLUMN(_advice, TEXT, "What to change, where it makes answers incomplete.", .hidden = true)
DECLARE_TABLE(stats, STATS_COLUMNS);

#define IMPORT_LOGS_COLUMNS(COLUMN)                                   \
    COLUMN(id, ID, "The entry.")                                      \
    COLUMN(trace_id, INT, "The file that it is about: 0.")            \
    COLUMN(ts, INT, "The time of the event at fault, if it has one.") \
    COLUMN(byte_offset, INT, "Always NULL.")                          \
    COLUMN(severity, TEXT, "As in stats.")                            \
    COLUMN(name, TEXT, "The stat that counts it.")                    \
    COLUMN(arg_set_id, ARG_SET, "The details.")
DECLARE_TABLE(_trace_import_logs, IMPORT_LOGS_COLUMNS);

#endif
