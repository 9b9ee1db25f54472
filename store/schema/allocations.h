/* What a process allocated, as heapprofd sampled it, and what it had mapped. */
#ifndef STORE_SCHEMA_ALLOCATIONS_H
#define STORE_SCHEMA_ALLOCATIONS_H

#include "store/trace.h"

#define HEAP_PROFILE_COLUMNS(COLUMN)                                            \
    COLUMN(id, ID, "The dump.")                                                 \
    COLUMN(ts, INT, "The start of the time that it covers; ts_end if unknown.") \
    COLUMN(ts_end, INT, "When it was taken: the ts of its allocations.")        \
    COLUMN(dur, INT, "The time that it covers.")                                \
    COLUMN(upid, INT, "The process.")                                           \
    COLUMN(heap_name, TEXT, "The heap, if the trace names it.")
DECLARE_TABLE(heap_profile, HEAP_PROFILE_COLUMNS);

void allocation_derive_alloc_size(struct table *table, struct column *column);

#define HEAP_PROFILE_ALLOCATION_COLUMNS(COLUMN)                                            \
    COLUMN(id, ID, "The row.")                                                             \
    COLUMN(ts, INT, "When the dump was taken.")                                            \
    COLUMN(upid, INT, "The process.")                                                      \
    COLUMN(heap_name, TEXT, "'libc.malloc', 'com.android.art' for Java, or a custom one.") \
    COLUMN(callsite_id, INT, "The stack that allocated.")                                  \
    COLUMN(count, INT, "Allocations since the previous dump; negative for frees.")         \
    COLUMN(size, INT, "Their bytes; negative for frees.")                                  \
    COLUMN(alloc_size, INT, "The same, but 0 for frees.", .hidden = true,                  \
           .derive = allocation_derive_alloc_size)
DECLARE_TABLE(heap_profile_allocation, HEAP_PROFILE_ALLOCATION_COLUMNS);

#define PROFILER_SMAPS_COLUMNS(COLUMN)                                                         \
    COLUMN(id, ID, "The row.")                                                                 \
    COLUMN(upid, INT, "The process.")                                                          \
    COLUMN(ts, INT, "When its mappings were read.")                                            \
    COLUMN(path, TEXT, "What is mapped, as /proc/<pid>/smaps names it.")                       \
    COLUMN(path_trimmed, TEXT, "The path without a final ' (deleted)'.")                       \
    COLUMN(aggregate_count, INT, "How many mappings the row adds up.")                         \
    COLUMN(is_deleted, INT, "1 if the file has been deleted.")                                 \
    COLUMN(size_kb, INT, "Address space, in KiB.")                                             \
    COLUMN(private_dirty_kb, INT, "Modified pages that only this process maps.")               \
    COLUMN(swap_kb, INT, "Pages that are swapped out.")                                        \
    COLUMN(file_name, TEXT, "The file's name, as Chrome reports it.")                          \
    COLUMN(start_address, INT, "Its first address.")                                           \
    COLUMN(module_timestamp, INT, "The time stamp in a Windows module.")                       \
    COLUMN(module_debugid, TEXT, "The id of the module's debug information.")                  \
    COLUMN(module_debug_path, TEXT, "Where that information is.")                              \
    COLUMN(protection_flags, INT, "Its access rights, as bits.")                               \
    COLUMN(private_clean_resident_kb, INT, "Unmodified pages that only this process maps.")    \
    COLUMN(shared_dirty_resident_kb, INT, "Modified pages that others map too.")               \
    COLUMN(shared_clean_resident_kb, INT, "Unmodified pages that others map too.")             \
    COLUMN(locked_kb, INT, "Pages that are locked in memory.")                                 \
    COLUMN(proportional_resident_kb, INT, "PSS: each resident page, divided among its users.") \
    COLUMN(rss_kb, INT, "Resident pages.")                                                     \
    COLUMN(anonymous_kb, INT, "Resident pages that no file backs.")                            \
    COLUMN(pss_dirty_kb, INT, "The modified part of PSS.")                                     \
    COLUMN(swap_pss_kb, INT, "Each swapped page, divided among its users.")
DECLARE_TABLE(profiler_smaps, PROFILER_SMAPS_COLUMNS);

#endif
