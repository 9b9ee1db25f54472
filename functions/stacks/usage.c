/* Who was running when the samples were taken, and how much CPU that comes to.
 *
 *     SELECT process_name, cpu_pct, sched_cpu_pct, kernel_pct FROM cpu_profile_by_process;
 *
 * Samples of different timebases are never added together: each has rows of its own.
 */
#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "functions/stacks/calls.h"
#include "functions/stacks/sample_window.h"
#include "store/schema/sched.h"
#include "store/schema/slices.h"
#include "store/schema/tasks.h"

#define PROCESS_USAGE_COLUMNS(COLUMN)                                                    \
    COLUMN(upid, INT, "The process, if it is known.")                                    \
    COLUMN(pid, INT, "The system's id for it.")                                          \
    COLUMN(process_name, TEXT, "Its name, or else that of its main thread.")             \
    COLUMN(timebase, TEXT, "The event that triggered these samples, such as cpu-clock.") \
    COLUMN(samples, INT, "How many there are.")                                          \
    COLUMN(sample_pct, REAL, "Their share of the window's samples of that timebase.")    \
    COLUMN(kernel_pct, REAL, "The part of sample_pct that was in the kernel.")           \
    COLUMN(user_pct, REAL, "The rest of sample_pct.")                                    \
    COLUMN(cpu_pct, REAL,                                                                \
           "CPU use by the samples: 100 is one CPU. NULL unless sampling is by time.")   \
    COLUMN(sched_cpu_pct, REAL, "The same by the scheduler's events; NULL if the trace has none.")

#define THREAD_USAGE_COLUMNS(COLUMN)            \
    PROCESS_USAGE_COLUMNS(COLUMN)               \
    COLUMN(utid, INT, "The thread.")            \
    COLUMN(tid, INT, "The system's id for it.") \
    COLUMN(thread_name, TEXT, "Its name.")
TABLE_STRUCT(usage, THREAD_USAGE_COLUMNS);

/* The samples of one timebase in a process or a thread. */
struct group {
    int64_t upid, utid; /* the utid is NULL_INT for a process */
    string_id timebase;
    int64_t samples, in_kernel;
    double cpu_time; /* NaN unless every sample stands for some */
};

struct usage {
    struct table_call *call;
    struct sample_window window;
    bool by_thread;
    VEC(struct group) groups;
    struct map by_key;
    struct map totals;       /* of samples, by timebase */
    struct map sched_time;   /* by utid or upid */
    struct map main_threads; /* by upid */
};

/* Where a profile does not give the CPU's mode, the innermost frame tells. */
static bool is_in_kernel(const struct _sample_table *samples, const struct stack_calls *calls,
                         row_id row) {
    struct bytes mode = column_text(&samples->cpu_mode, row);
    row_id callsite = column_row(&samples->callsite_id, row);
    if (callsite == NO_ROW || !bytes_is(mode, "unknown"))
        return bytes_ends_with(mode, "kernel");
    return stack_calls_at(calls, callsite).items[0].in_kernel;
}

static struct group *group_of(struct usage *usage, struct group blank) {
    uint64_t key = hash_pair(hash_pair((uint64_t)blank.upid, (uint64_t)blank.utid), blank.timebase);
    row_id place = map_get_row(&usage->by_key, key);
    if (place != NO_ROW)
        return &usage->groups.items[place];
    if (!VEC_PUSH(&usage->groups, blank))
        return NULL;
    map_put(&usage->by_key, key, (int64_t)usage->groups.count - 1);
    return VEC_LAST(&usage->groups);
}

static void add_to(struct map *sums, uint64_t key, int64_t amount) {
    struct map_entry *sum = map_insert(sums, key, NULL);
    if (sum)
        sum->number = saturating_add(sum->number, amount);
}

static void count_samples(struct usage *usage, const struct stack_calls *calls) {
    const struct trace *trace = usage->call->trace;
    const struct _sample_table *samples = _sample_table(trace);
    for (row_id row = 0; row < samples->base.row_count && table_call_running(usage->call, row);
         row++) {
        if (!sample_window_has(&usage->window, row))
            continue;
        struct group *group = group_of(
            usage, (struct group){sample_upid(trace, row),
                                  usage->by_thread ? column_int(&samples->utid, row) : NULL_INT,
                                  column_string(&samples->timebase, row)});
        if (!group)
            return;
        int64_t dur = column_int(&samples->cpu_dur, row);
        group->samples++;
        group->in_kernel += is_in_kernel(samples, calls, row);
        group->cpu_time += dur == NULL_INT ? NAN : (double)dur;
        add_to(&usage->totals, group->timebase, 1);
    }
}

static void add_up_sched(struct usage *usage, int64_t start, int64_t end) {
    const struct trace *trace = usage->call->trace;
    const struct sched_table *sched = sched_table(trace);
    for (row_id row = 0; row < sched->base.row_count && table_call_running(usage->call, row);
         row++) {
        int64_t ts = column_int(&sched->ts, row);
        int64_t dur = column_int(&sched->dur, row);
        int64_t overlap = saturating_sub(
            dur == OPEN_DURATION ? end : min_int(saturating_add(ts, dur), end), max_int(ts, start));
        row_id utid = column_row(&sched->utid, row);
        if (overlap > 0 && (usage->window.utid == NULL_INT || usage->window.utid == utid))
            add_to(&usage->sched_time,
                   usage->by_thread ? utid : (uint64_t)column_int(&thread_table(trace)->upid, utid),
                   overlap);
    }
}

static void write_names(const struct usage *usage, const struct group *group, row_id row) {
    struct usage_table *result = (struct usage_table *)usage->call->result;
    const struct process_table *processes = process_table(usage->call->trace);
    const struct thread_table *threads = thread_table(usage->call->trace);
    row_id upid = group->upid == NULL_INT ? NO_ROW : (row_id)group->upid;
    row_id utid = group->utid == NULL_INT ? NO_ROW : (row_id)group->utid;
    string_id name = column_string(&processes->name, upid);
    column_set_row(&result->upid, row, upid);
    column_set_int(&result->pid, row, column_int(&processes->pid, upid));
    column_set_string(&result->process_name, row,
                      name ? name
                           : column_string(&threads->name, map_get_row(&usage->main_threads,
                                                                       (uint64_t)group->upid)));
    if (!usage->by_thread)
        return;
    column_set_row(&result->utid, row, utid);
    column_set_int(&result->tid, row, column_int(&threads->tid, utid));
    column_set_string(&result->thread_name, row, column_string(&threads->name, utid));
}

static int compare_groups(const void *a, const void *b) {
    const struct group *first = a;
    const struct group *second = b;
    const int64_t keys[][2] = {{first->timebase, second->timebase},
                               {second->samples, first->samples},
                               {first->upid, second->upid},
                               {first->utid, second->utid}};
    for (size_t i = 0; i < ARRAY_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static void write_groups(struct usage *usage) {
    const struct trace *trace = usage->call->trace;
    struct usage_table *result = (struct usage_table *)usage->call->result;
    int64_t start = max_int(usage->window.start, trace->start_ts);
    int64_t end = min_int(usage->window.end, trace->end_ts);
    double span = end > start ? (double)saturating_sub(end, start) : NAN;
    add_up_sched(usage, start, end);
    const struct thread_table *threads = thread_table(trace);
    for (row_id utid = 0; utid < threads->base.row_count; utid++)
        if (column_int(&threads->is_main_thread, utid) == 1)
            map_put(&usage->main_threads, column_row(&threads->upid, utid), utid);
    qsort(usage->groups.items, usage->groups.count, sizeof *usage->groups.items, compare_groups);
    VEC_FOR_EACH (&usage->groups, group) {
        row_id row = table_add_row(&result->base);
        double total = (double)map_get(&usage->totals, group->timebase, 0);
        write_names(usage, group, row);
        column_set_string(&result->timebase, row, group->timebase);
        column_set_int(&result->samples, row, group->samples);
        column_set_real(&result->sample_pct, row, 100 * (double)group->samples / total);
        column_set_real(&result->kernel_pct, row, 100 * (double)group->in_kernel / total);
        column_set_real(&result->user_pct, row,
                        100 * (double)(group->samples - group->in_kernel) / total);
        column_set_real(&result->cpu_pct, row, 100 * group->cpu_time / span);
        int64_t ran = map_get(&usage->sched_time,
                              (uint64_t)(usage->by_thread ? group->utid : group->upid), 0);
        if (sched_table(trace)->base.row_count)
            column_set_real(&result->sched_cpu_pct, row, 100 * (double)ran / span);
    }
}

static void run_usage(struct table_call *call, bool by_thread) {
    struct usage usage = {call, .by_thread = by_thread};
    const struct stack_calls *calls =
        stack_calls_of(call->trace, &call->host->interrupt, call->error);
    if (!calls || !sample_window_read(call, &usage.window))
        return;
    count_samples(&usage, calls);
    if (usage.groups.count)
        write_groups(&usage);
    VEC_FREE(&usage.groups);
    map_free(&usage.by_key);
    map_free(&usage.totals);
    map_free(&usage.sched_time);
    map_free(&usage.main_threads);
}

static void run_by_process(struct table_call *call) {
    run_usage(call, false);
}

static void run_by_thread(struct table_call *call) {
    run_usage(call, true);
}

DEFINE_TABLE_FUNCTION(
    cpu_profile_by_process,
    .table = TABLE_DEF(
        cpu_profile_by_process, PROCESS_USAGE_COLUMNS,
        "Each process's share of any profiler's samples, and its CPU use; busiest first."),
    .parameters = WINDOW_PARAMETERS, .needs_trace = true, .cached = true, .run = run_by_process);

DEFINE_TABLE_FUNCTION(
    cpu_profile_by_thread,
    .table =
        TABLE_DEF(cpu_profile_by_thread, THREAD_USAGE_COLUMNS,
                  "Each thread's share of any profiler's samples, and its CPU use; busiest first."),
    .parameters = WINDOW_PARAMETERS, .needs_trace = true, .cached = true, .run = run_by_thread);
