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
    COLUMN(trace_id, INT, "The file that it is about, in trace_file; NULL for the whole machine.")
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
    COLUMN(trace_id, INT, "The file that it was counted for, in trace_file.")                \
    COLUMN(_advice, TEXT, "What to change, where it makes answers incomplete.", .hidden = true)
DECLARE_TABLE(stats, STATS_COLUMNS);

#define IMPORT_LOGS_COLUMNS(COLUMN)                                    \
    COLUMN(id, ID, "The entry.")                                       \
    COLUMN(trace_id, INT, "The file that it is about, in trace_file.") \
    COLUMN(ts, INT, "The time of the event at fault, if it has one.")  \
    COLUMN(byte_offset, INT, "Always NULL.")                           \
    COLUMN(severity, TEXT, "As in stats.")                             \
    COLUMN(name, TEXT, "The stat that counts it.")                     \
    COLUMN(arg_set_id, ARG_SET, "The details.")
DECLARE_TABLE(_trace_import_logs, IMPORT_LOGS_COLUMNS);

#define TRACE_FILE_COLUMNS(COLUMN)                                             \
    COLUMN(id, ID, "The file. Other tables call it trace_id.")                 \
    COLUMN(parent_id, INT, "The archive, folder or list that it is in.")       \
    COLUMN(name, TEXT, "Its path, or its name in there.")                      \
    COLUMN(size, INT, "The bytes that were read of it, unpacked.")             \
    COLUMN(trace_type, TEXT, "Its format; NULL if it has none that is known.") \
    COLUMN(error, TEXT, "Why it was skipped, if it was.")
DECLARE_TABLE(trace_file, TRACE_FILE_COLUMNS);

#endif
