/* Processes and threads. The system reuses pids and tids, so rows have ids of their own. */
#ifndef STORE_SCHEMA_TASKS_H
#define STORE_SCHEMA_TASKS_H

#include "store/trace.h"

#define PROCESS_COLUMNS(COLUMN)                                                          \
    COLUMN(id, ID, "The same as upid.")                                                  \
    COLUMN(upid, ID, "The process. Unlike a pid, it is never reused.", .alias_of = "id") \
    COLUMN(pid, INT, "The system's process id.")                                         \
    COLUMN(name, TEXT, "Its last known name.")                                           \
    COLUMN(start_ts, INT, "When it started, if the trace says.")                         \
    COLUMN(end_ts, INT, "When it ended, if the trace says.")                             \
    COLUMN(parent_upid, INT, "The process that started it.")                             \
    COLUMN(uid, INT, "The Unix user that it ran as.")                                    \
    COLUMN(android_appid, INT, "The app part of an Android uid.")                        \
    COLUMN(android_user_id, INT, "The user part of an Android uid.")                     \
    COLUMN(cmdline, TEXT, "Its command line.")                                           \
    COLUMN(arg_set_id, ARG_SET, "Its args.")                                             \
    COLUMN(machine_id, INT, "The machine that it ran on.")
DECLARE_TABLE(process, PROCESS_COLUMNS);

#define THREAD_COLUMNS(COLUMN)                                                                     \
    COLUMN(id, ID, "The same as utid.")                                                            \
    COLUMN(utid, ID, "The thread. Unlike a tid, it is never reused.", .alias_of = "id")            \
    COLUMN(tid, INT, "The system's thread id.")                                                    \
    COLUMN(name, TEXT, "Its last known name.")                                                     \
    COLUMN(start_ts, INT, "When it started, if the trace says.")                                   \
    COLUMN(end_ts, INT, "When it ended, if the trace says.")                                       \
    COLUMN(upid, INT, "Its process, if known.")                                                    \
    COLUMN(is_main_thread, INT, "1 for the first thread of its process; NULL if that is unknown.") \
    COLUMN(is_idle, INT, "1 for the kernel's idle task.")                                          \
    COLUMN(machine_id, INT, "The machine that it ran on.")                                         \
    COLUMN(arg_set_id, ARG_SET, "Its args.")
DECLARE_TABLE(thread, THREAD_COLUMNS);

#endif
