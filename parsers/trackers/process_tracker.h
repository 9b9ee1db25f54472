/* Maps a machine's pids and tids, which the system reuses, to upids and utids, which are rows of
 * the process and thread tables. A function that has to add a row gives NO_ROW if memory runs out,
 * and every function ignores NO_ROW. */
#ifndef PARSERS_TRACKERS_PROCESS_TRACKER_H
#define PARSERS_TRACKERS_PROCESS_TRACKER_H

#include "parsers/load/importer.h"
#include "store/schema/tasks.h"

/* A name replaces one from the same or a lower source. */
enum thread_name_source {
    THREAD_NAME_OTHER,
    THREAD_NAME_KERNEL_EVENT,
    THREAD_NAME_PROCESS_TREE,
    THREAD_NAME_THREAD_TYPE,
    THREAD_NAME_TRACK_DESCRIPTOR,
    THREAD_NAME_FIXED,
};

enum process_name_source {
    PROCESS_NAME_OTHER,
    PROCESS_NAME_CHROME_LABEL,
    PROCESS_NAME_TRACK_DESCRIPTOR,
    PROCESS_NAME_RENDERER_LABEL,
    PROCESS_NAME_SYSTEM,
};

extern const struct component process_tracker_component;

/* Makes pid and tid 0 the idle task, "swapper". Formats from a kernel call it first. */
void process_tracker_bind_idle_task(struct machine *machine);

/* The living thread with that tid, or NO_ROW. */
row_id thread_find(struct machine *machine, int64_t tid);
/* The same, added if there is none. */
row_id thread_get(struct machine *machine, int64_t tid);
/* The same, in process `pid`: a thread of that tid in another process is a different thread. */
row_id thread_get_in_process(struct machine *machine, int64_t tid, int64_t pid);
/* The same for a process that may have no main thread: this does not mark it as one. */
row_id thread_get_in_upid(struct machine *machine, int64_t tid, row_id upid);
/* Always a new thread. `ts` may be NULL_INT. */
row_id thread_start(struct machine *machine, int64_t ts, int64_t tid);
/* Ends the thread, and its process if it is the main one. */
void thread_end(struct machine *machine, int64_t ts, int64_t tid);
bool thread_is_alive(struct machine *machine, row_id utid);
bool thread_is_in_process(struct machine *machine, row_id utid, int64_t pid);

void thread_set_name(struct machine *machine, row_id utid, string_id name,
                     enum thread_name_source source);
/* Also names the process, if this is its main thread. */
void thread_rename(struct machine *machine, row_id utid, string_id name,
                   enum thread_name_source source);
/* Records that two threads share a process, even if neither's is known yet. */
void thread_link_siblings(struct machine *machine, row_id utid, row_id other);
/* The thread's args, to add to at once; they are stored when the load ends. May be NULL. */
struct args *thread_args(struct machine *machine, row_id utid);

/* The living process with that pid, or NO_ROW. */
row_id process_find(struct machine *machine, int64_t pid);
/* The same, added with its main thread if there is none. */
row_id process_get(struct machine *machine, int64_t pid);
row_id process_get_without_thread(struct machine *machine, int64_t pid);

struct process_start {
    int64_t ts; /* may be NULL_INT */
    int64_t pid;
    row_id parent_upid; /* may be NO_ROW */
    string_id name;
    enum thread_name_source name_source; /* of the main thread's name */
    bool without_thread;
};

/* Always a new process: an older one with that pid is no longer found, nor are its threads. */
row_id process_start(struct machine *machine, const struct process_start *start);

void process_set_name(struct machine *machine, row_id upid, string_id name,
                      enum process_name_source source);
/* Also sets android_appid and android_user_id. */
void process_set_uid(struct machine *machine, row_id upid, uint32_t uid);
/* The first parent stands; a different one is counted. */
void process_set_parent(struct machine *machine, row_id upid, row_id parent_upid);
/* The parent is the process of thread `utid`, now or whenever that becomes known. */
void process_set_parent_thread(struct machine *machine, row_id upid, row_id utid);
struct args *process_args(struct machine *machine, row_id upid);

/* In pid namespaces: `inner_tid` is what the root namespace's `tid`, of process `pid`, calls
 * itself. thread_resolve_namespace gives that `tid` back, or `inner_tid` if none was recorded.
 * A thread other than the main one is refused, with false, unless that one came first. */
bool thread_set_namespace(struct machine *machine, int64_t pid, int64_t tid, int64_t inner_tid);
int64_t thread_resolve_namespace(struct machine *machine, int64_t pid, int64_t inner_tid);

#endif
