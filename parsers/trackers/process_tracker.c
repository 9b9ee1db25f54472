/* The threads that have had a tid form a chain, newest first. A thread is dead once it or its
 * process has ended, or its process's pid has gone to another. Dead threads leave the head of the
 * chain at once, so that a lookup is one probe. Threads known to share a process that is not known
 * yet form a ring. */
#include "parsers/trackers/process_tracker.h"

#include "base/row_map.h"
#include "parsers/load/stats.h"

/* Android gives each of a device's users this many uids. */
enum {
    UIDS_PER_USER = 100000
};

DEFINE_STAT(
    process_tracker_errors, STAT_ERROR,
    "Threads said to share a process that are known to be in different ones.",
    .advice = "A tid was reused unseen. Record sched/sched_process_free and task/task_newtask.");
DEFINE_STAT(process_tracker_parent_pid_changed, STAT_INFO,
            "Processes seen with a second parent, as happens when the first exits.");

struct thread_facts {
    row_id upid;
    row_id older;        /* the previous thread with its tid */
    row_id next_sibling; /* itself when alone */
    row_id leader;       /* union-find over the siblings */
    row_id first_child;  /* a process that waits to learn this thread's process as its parent */
    row_id next_member;  /* of its process */
    string_id name;
    uint8_t name_source;
    bool dead;
    struct args *args;
};

struct process_facts {
    int64_t pid;
    row_id first_member;
    row_id next_child; /* waiting on the same thread */
    bool awaits_parent;
    uint8_t name_source;
    bool ended;
    struct args *args;
};

/* Machines share the tables, so they share these, which are indexed by utid and upid. */
struct task_facts {
    struct trace *trace;
    VEC(struct thread_facts) threads;
    VEC(struct process_facts) processes;
};

struct process_tracker {
    struct task_facts *facts;
    struct row_map newest_threads; /* by tid */
    struct map processes;          /* by pid */
    struct key_map members;        /* by tid and upid */
    struct key_map outer_tids;     /* by pid and inner tid */
    struct map nested_pids;        /* of the processes in a pid namespace */
    row_id idle_utid, idle_upid;
};

static void init_facts(void *state, struct machine *machine) {
    ((struct task_facts *)state)->trace = machine->trace;
}

static void store_args(struct trace *trace, struct column *column, size_t row, struct args *args) {
    if (args)
        column_set_row(column, (row_id)row, arg_store_commit(&trace->args, args));
}

static void finish_facts(void *state) {
    struct task_facts *facts = state;
    struct trace *trace = facts->trace;
    for (size_t i = 0; i < facts->processes.count; i++)
        store_args(trace, &process_table(trace)->arg_set_id, i, facts->processes.items[i].args);
    for (size_t i = 0; i < facts->threads.count; i++)
        store_args(trace, &thread_table(trace)->arg_set_id, i, facts->threads.items[i].args);
}

static void destroy_facts(void *state) {
    struct task_facts *facts = state;
    VEC_FOR_EACH (&facts->threads, thread)
        if (thread->args)
            args_free(thread->args);
    VEC_FOR_EACH (&facts->processes, process)
        if (process->args)
            args_free(process->args);
    VEC_FREE(&facts->threads);
    VEC_FREE(&facts->processes);
}

static const struct component facts_component = {sizeof(struct task_facts), .init = init_facts,
                                                 .at[PHASE_CLOSE] = finish_facts,
                                                 .destroy = destroy_facts};

static struct thread_facts *thread_at(const struct machine *machine, row_id utid) {
    struct task_facts *facts = machine->processes->facts;
    return facts && utid < facts->threads.count ? &facts->threads.items[utid] : NULL;
}

static struct process_facts *process_at(const struct machine *machine, row_id upid) {
    struct task_facts *facts = machine->processes->facts;
    return facts && upid < facts->processes.count ? &facts->processes.items[upid] : NULL;
}

static row_id add_thread(struct machine *machine, int64_t ts, int64_t tid, row_id older) {
    struct task_facts *facts = machine->processes->facts;
    struct thread_table *table = thread_table(machine->trace);
    row_id utid = table->base.row_count;
    if (!facts || !VEC_PUSH(&facts->threads,
                            (struct thread_facts){NO_ROW, older, utid, utid, NO_ROW, NO_ROW}))
        return NO_ROW;
    table_add_row(&table->base);
    column_set_int(&table->tid, utid, tid);
    column_set_int(&table->start_ts, utid, ts);
    column_set_int(&table->is_idle, utid, 0);
    column_set_row(&table->machine_id, utid, machine->id);
    return utid;
}

static row_id add_process(struct machine *machine, int64_t pid) {
    struct task_facts *facts = machine->processes->facts;
    if (!facts || !VEC_PUSH(&facts->processes, (struct process_facts){pid, NO_ROW, NO_ROW}))
        return NO_ROW;
    struct process_table *table = process_table(machine->trace);
    row_id upid = table_add_row(&table->base);
    column_set_int(&table->pid, upid, pid);
    column_set_row(&table->machine_id, upid, machine->id);
    return upid;
}

static void bury_thread(struct machine *machine, row_id utid) {
    thread_at(machine, utid)->dead = true;
    int64_t tid = column_int(&thread_table(machine->trace)->tid, utid);
    row_id *newest = row_map_find(&machine->processes->newest_threads, (uint64_t)tid);
    for (const struct thread_facts *thread;
         newest && (thread = thread_at(machine, *newest)) && thread->dead;)
        *newest = thread->older;
}

/* Puts the thread and its siblings in the process. */
static void join_process(struct machine *machine, row_id utid, row_id upid, bool may_be_main) {
    struct process_facts *process = process_at(machine, upid);
    struct thread_table *table = thread_table(machine->trace);
    for (struct thread_facts *thread;
         process && (thread = thread_at(machine, utid)) && thread->upid == NO_ROW;
         utid = thread->next_sibling) {
        thread->upid = upid;
        thread->next_member = process->first_member;
        process->first_member = utid;
        if (process->ended)
            bury_thread(machine, utid);
        key_map_put(&machine->processes->members,
                    KEY((uint64_t)column_int(&table->tid, utid), upid), utid);
        column_set_row(&table->upid, utid, upid);
        column_set_int(&table->is_main_thread, utid,
                       may_be_main && column_int(&table->tid, utid) == process->pid);
        for (row_id child = thread->first_child; child != NO_ROW;
             child = process_at(machine, child)->next_child)
            column_set_row(&process_table(machine->trace)->parent_upid, child, upid);
    }
}

/* Every machine starts with an idle process and thread, which most formats never mention. */
static void init_tracker(void *state, struct machine *machine) {
    struct process_tracker *tracker = machine->processes = state;
    tracker->facts = load_component(machine->importer, &facts_component);
    tracker->idle_upid = add_process(machine, 0);
    tracker->idle_utid = add_thread(machine, NULL_INT, 0, NO_ROW);
    join_process(machine, tracker->idle_utid, tracker->idle_upid, true);
    column_set_int(&thread_table(machine->trace)->is_idle, tracker->idle_utid, 1);
}

static void destroy_tracker(void *state) {
    struct process_tracker *tracker = state;
    row_map_free(&tracker->newest_threads);
    map_free(&tracker->processes);
    key_map_free(&tracker->members);
    key_map_free(&tracker->outer_tids);
    map_free(&tracker->nested_pids);
}

const struct component process_tracker_component = {
    sizeof(struct process_tracker), .init = init_tracker, .destroy = destroy_tracker};

void process_tracker_bind_idle_task(struct machine *machine) {
    struct process_tracker *tracker = machine->processes;
    row_map_remember(&tracker->newest_threads, 0, tracker->idle_utid);
    if (process_find(machine, 0) == NO_ROW)
        map_put(&tracker->processes, 0, tracker->idle_upid);
    thread_set_name(machine, tracker->idle_utid, trace_intern_text(machine->trace, "swapper"),
                    THREAD_NAME_FIXED);
}

bool thread_is_alive(struct machine *machine, row_id utid) {
    const struct thread_facts *thread = thread_at(machine, utid);
    return thread && !thread->dead;
}

row_id thread_find(struct machine *machine, int64_t tid) {
    return row_map_get(&machine->processes->newest_threads, (uint64_t)tid);
}

row_id thread_start(struct machine *machine, int64_t ts, int64_t tid) {
    row_id utid = add_thread(machine, ts, tid, thread_find(machine, tid));
    row_map_remember(&machine->processes->newest_threads, (uint64_t)tid, utid);
    return utid;
}

row_id thread_get(struct machine *machine, int64_t tid) {
    row_id utid = thread_find(machine, tid);
    return LIKELY(utid != NO_ROW) ? utid : thread_start(machine, NULL_INT, tid);
}

static row_id get_member(struct machine *machine, int64_t tid, row_id upid, bool may_be_main) {
    if (!process_at(machine, upid))
        return NO_ROW;
    row_id utid = thread_find(machine, tid);
    const struct thread_facts *newest = thread_at(machine, utid);
    if (LIKELY(newest && newest->upid == upid))
        return utid;
    if (newest && newest->upid != NO_ROW) {
        utid = key_map_get_row(&machine->processes->members, KEY((uint64_t)tid, upid));
        if (thread_is_alive(machine, utid))
            return utid;
    }
    if (!newest || newest->upid != NO_ROW)
        utid = thread_start(machine, NULL_INT, tid);
    join_process(machine, utid, upid, may_be_main);
    return utid;
}

row_id thread_get_in_process(struct machine *machine, int64_t tid, int64_t pid) {
    return get_member(machine, tid, process_get(machine, pid), true);
}

bool thread_is_in_process(struct machine *machine, row_id utid, int64_t pid) {
    const struct thread_facts *thread = thread_at(machine, utid);
    const struct process_facts *process = thread ? process_at(machine, thread->upid) : NULL;
    return process && process->pid == pid;
}

row_id thread_get_in_upid(struct machine *machine, int64_t tid, row_id upid) {
    return get_member(machine, tid, upid, false);
}

static void retire_process(struct machine *machine, int64_t pid) {
    struct process_facts *process = process_at(machine, process_find(machine, pid));
    if (!process)
        return;
    process->ended = true;
    for (row_id utid = process->first_member; utid != NO_ROW;
         utid = thread_at(machine, utid)->next_member)
        bury_thread(machine, utid);
    map_remove(&machine->processes->processes, (uint64_t)pid);
}

void thread_end(struct machine *machine, int64_t ts, int64_t tid) {
    row_id utid = thread_find(machine, tid);
    struct thread_facts *thread = thread_at(machine, utid);
    if (!thread)
        return;
    bury_thread(machine, utid);
    column_set_int(&thread_table(machine->trace)->end_ts, utid, ts);
    const struct process_facts *process = process_at(machine, thread->upid);
    if (process && process->pid == tid) {
        column_set_int(&process_table(machine->trace)->end_ts, thread->upid, ts);
        retire_process(machine, tid);
    }
}

void thread_set_name(struct machine *machine, row_id utid, string_id name,
                     enum thread_name_source source) {
    struct thread_facts *thread = thread_at(machine, utid);
    if (!thread || !name || source < thread->name_source)
        return;
    thread->name_source = (uint8_t)source;
    if (UNLIKELY(thread->name != name)) {
        thread->name = name;
        column_set_string(&thread_table(machine->trace)->name, utid, name);
    }
}

void thread_rename(struct machine *machine, row_id utid, string_id name,
                   enum thread_name_source source) {
    thread_set_name(machine, utid, name, source);
    if (thread_is_in_process(machine, utid, column_int(&thread_table(machine->trace)->tid, utid)))
        process_set_name(machine, thread_at(machine, utid)->upid, name, PROCESS_NAME_SYSTEM);
}

static struct thread_facts *leader_of(struct machine *machine, struct thread_facts *thread) {
    for (struct thread_facts *leader; (leader = thread_at(machine, thread->leader)) != thread;
         thread = leader)
        thread->leader = leader->leader;
    return thread;
}

void thread_link_siblings(struct machine *machine, row_id utid, row_id other) {
    struct thread_facts *a = thread_at(machine, utid);
    struct thread_facts *b = thread_at(machine, other);
    if (!a || !b)
        return;
    if (a->upid != NO_ROW && b->upid != NO_ROW) {
        if (a->upid != b->upid)
            stats_count(machine, &stat_process_tracker_errors);
    } else if (a->upid != b->upid) {
        join_process(machine, a->upid == NO_ROW ? utid : other,
                     a->upid == NO_ROW ? b->upid : a->upid, true);
    } else if (leader_of(machine, a) != leader_of(machine, b)) {
        leader_of(machine, b)->leader = leader_of(machine, a)->leader;
        row_id next = a->next_sibling;
        a->next_sibling = b->next_sibling;
        b->next_sibling = next;
    }
}

static struct args *get_args(struct machine *machine, struct args **args) {
    if (!*args)
        *args = arena_alloc(&machine->importer->arena, sizeof **args);
    return *args;
}

struct args *thread_args(struct machine *machine, row_id utid) {
    struct thread_facts *thread = thread_at(machine, utid);
    return thread ? get_args(machine, &thread->args) : NULL;
}

struct args *process_args(struct machine *machine, row_id upid) {
    struct process_facts *process = process_at(machine, upid);
    return process ? get_args(machine, &process->args) : NULL;
}

row_id process_find(struct machine *machine, int64_t pid) {
    return map_get_row(&machine->processes->processes, (uint64_t)pid);
}

row_id process_get_without_thread(struct machine *machine, int64_t pid) {
    row_id upid = process_find(machine, pid);
    if (upid == NO_ROW) {
        upid = add_process(machine, pid);
        map_put(&machine->processes->processes, (uint64_t)pid, upid);
    }
    return upid;
}

row_id process_get(struct machine *machine, int64_t pid) {
    row_id upid = process_find(machine, pid);
    if (UNLIKELY(upid == NO_ROW)) {
        upid = process_get_without_thread(machine, pid);
        get_member(machine, pid, upid, true);
    }
    return upid;
}

row_id process_start(struct machine *machine, const struct process_start *start) {
    retire_process(machine, start->pid);
    row_id *newest = row_map_find(&machine->processes->newest_threads, (uint64_t)start->pid);
    if (newest)
        *newest = NO_ROW;
    row_id upid = process_get_without_thread(machine, start->pid);
    if (!start->without_thread) {
        row_id utid = thread_start(machine, start->ts, start->pid);
        thread_set_name(machine, utid, start->name, start->name_source);
        join_process(machine, utid, upid, true);
    }
    struct process_table *table = process_table(machine->trace);
    column_set_int(&table->start_ts, upid, start->ts);
    column_set_row(&table->parent_upid, upid, start->parent_upid);
    process_set_name(machine, upid, start->name, PROCESS_NAME_SYSTEM);
    return upid;
}

void process_set_name(struct machine *machine, row_id upid, string_id name,
                      enum process_name_source source) {
    struct process_facts *process = process_at(machine, upid);
    if (process && name && source >= process->name_source) {
        process->name_source = (uint8_t)source;
        column_set_string(&process_table(machine->trace)->name, upid, name);
    }
}

void process_set_uid(struct machine *machine, row_id upid, uint32_t uid) {
    struct process_table *table = process_table(machine->trace);
    column_set_int(&table->uid, upid, uid);
    column_set_int(&table->android_appid, upid, uid % UIDS_PER_USER);
    column_set_int(&table->android_user_id, upid, uid / UIDS_PER_USER);
}

void process_set_parent(struct machine *machine, row_id upid, row_id parent_upid) {
    struct column *parents = &process_table(machine->trace)->parent_upid;
    row_id known = column_row(parents, upid);
    if (known == NO_ROW)
        column_set_row(parents, upid, parent_upid);
    else if (known != parent_upid)
        stats_count(machine, &stat_process_tracker_parent_pid_changed);
}

void process_set_parent_thread(struct machine *machine, row_id upid, row_id utid) {
    struct process_facts *process = process_at(machine, upid);
    struct thread_facts *thread = thread_at(machine, utid);
    if (!process || !thread)
        return;
    if (thread->upid != NO_ROW) {
        column_set_row(&process_table(machine->trace)->parent_upid, upid, thread->upid);
    } else if (!process->awaits_parent) {
        process->awaits_parent = true;
        process->next_child = thread->first_child;
        thread->first_child = upid;
    }
}

bool thread_set_namespace(struct machine *machine, int64_t pid, int64_t tid, int64_t inner_tid) {
    struct process_tracker *tracker = machine->processes;
    if (tid == pid)
        map_put(&tracker->nested_pids, (uint64_t)pid, true);
    else if (!map_find(&tracker->nested_pids, (uint64_t)pid))
        return false;
    key_map_put(&tracker->outer_tids, KEY((uint64_t)pid, (uint64_t)inner_tid), tid);
    return true;
}

int64_t thread_resolve_namespace(struct machine *machine, int64_t pid, int64_t inner_tid) {
    return key_map_get(&machine->processes->outer_tids, KEY((uint64_t)pid, (uint64_t)inner_tid),
                       inner_tid);
}
