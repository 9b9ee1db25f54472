/* Who was running when the samples were taken, and how much CPU that comes to.
 *
 *     SELECT process_name, cpu_pct, sched_cpu_pct, kernel_pct FROM cpu_profile_by_process;
 *
 * Samples of different timebases are never added together: each has rows of its own. Shares are by
 * weight, and CPU use is over the part of the window that was really recorded.
 */
#include <math.h>

#include "base/sort.h"
#include "functions/stacks/flame_tree.h"
#include "functions/stacks/recorded_time.h"
#include "functions/stacks/sample_window.h"
#include "store/schema/machines.h"
#include "store/schema/sched.h"
#include "store/schema/slices.h"
#include "store/schema/tasks.h"

#define PROCESS_USAGE_COLUMNS(COLUMN)                                                             \
    COLUMN(upid, INT, "The process, if it is known.")                                             \
    COLUMN(pid, INT, "The system's id for it.")                                                   \
    COLUMN(process_name, TEXT, "Its name, or else that of its main thread.")                      \
    COLUMN(timebase, TEXT, "The event that triggered these samples, such as cpu-clock.")          \
    COLUMN(samples, INT, "How many there are.")                                                   \
    COLUMN(sample_pct, REAL, "Their share, by weight, of the window's samples of that timebase.") \
    COLUMN(kernel_pct, REAL, "The part of sample_pct that was in the kernel.")                    \
    COLUMN(user_pct, REAL, "The rest of sample_pct.")                                             \
    COLUMN(cpu_pct, REAL,                                                                         \
           "CPU use by the samples: 100 is one CPU. NULL unless sampling is by time.")            \
    COLUMN(sched_cpu_pct, REAL, "The same by the scheduler's events; NULL if the trace has none.")

#define THREAD_USAGE_COLUMNS(COLUMN)            \
    PROCESS_USAGE_COLUMNS(COLUMN)               \
    COLUMN(utid, INT, "The thread.")            \
    COLUMN(tid, INT, "The system's id for it.") \
    COLUMN(thread_name, TEXT, "Its name.")
TABLE_STRUCT(usage, THREAD_USAGE_COLUMNS);

/* The samples of one measure in a process or a thread. */
struct group {
    row_id measure, upid, utid; /* the utid is NO_ROW for a process */
    int64_t samples;
    double weight, kernel_weight;
    double cpu_pct; /* NaN unless every sample stands for some time */
};

struct groups {
    VEC(struct group) list;
    struct map tasks, places;
};

struct usage {
    struct sample_window window;
    const struct recorded_time *recorded;
    struct usage_table *result;
    bool by_thread;
    struct map sched_time; /* by utid or upid */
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

static struct group *group_of(struct groups *groups, struct group blank) {
    uint32_t task = flame_key_of_pair(&groups->tasks, blank.upid, blank.utid);
    row_id place = flame_key_of_pair(&groups->places, task, blank.measure) - 1;
    if (place == groups->list.count)
        VEC_PUSH(&groups->list, blank);
    return place < groups->list.count ? &groups->list.items[place] : NULL;
}

static void groups_free(struct groups *groups) {
    VEC_FREE(&groups->list);
    map_free(&groups->tasks);
    map_free(&groups->places);
}

static struct time_span in_window(const struct usage *usage, struct time_span span) {
    /* The first sample's period may begin before the trace does. */
    bool from_the_start = usage->window.start <= usage->window.trace->start_ts;
    return (struct time_span){from_the_start ? span.start
                                             : max_int(span.start, usage->window.start),
                              min_int(span.end, usage->window.end)};
}

static double length_of(struct time_span span) {
    return span.end > span.start ? (double)saturating_sub(span.end, span.start) : NAN;
}

static void count_threads(struct usage *usage, struct groups *threads) {
    struct sample_window *window = &usage->window;
    const struct _sample_table *samples = _sample_table(window->trace);
    for (size_t i = 0; i < window->samples.count && pace_step(&window->pace); i++) {
        row_id row = window->samples.items[i];
        int64_t upid = sample_upid(window->trace, row);
        struct group *group =
            group_of(threads, (struct group){measure_of_sample(window->measures, row),
                                             upid == NULL_INT ? NO_ROW : (row_id)upid,
                                             column_row(&samples->utid, row)});
        if (!group)
            return;
        const struct measure *measure = &window->measures->list.items[group->measure];
        double weight = fabs(measure_stack(window->measures, measure, row).weight);
        int64_t dur = column_int(&samples->cpu_dur, row);
        group->samples = saturating_add(group->samples, sample_count(window->trace, row));
        group->weight += weight;
        group->kernel_weight += is_in_kernel(samples, window->calls, row) ? weight : 0;
        group->cpu_pct += dur == NULL_INT ? NAN : 100 * (double)dur;
    }
    VEC_FOR_EACH (&threads->list, group) {
        group->cpu_pct /= length_of(in_window(usage, usage->recorded->measures[group->measure]));
        /* A window can be shorter than its samples' periods. Only the idle task has several CPUs.
         */
        if (group->cpu_pct > 100 && column_int(&thread_table(window->trace)->tid, group->utid) > 0)
            group->cpu_pct = 100;
    }
}

static void count_processes(const struct groups *threads, struct groups *processes) {
    VEC_FOR_EACH (&threads->list, thread) {
        struct group *process =
            group_of(processes, (struct group){thread->measure, thread->upid, NO_ROW});
        if (!process)
            return;
        process->samples = saturating_add(process->samples, thread->samples);
        process->weight += thread->weight;
        process->kernel_weight += thread->kernel_weight;
        process->cpu_pct += thread->cpu_pct;
    }
}

/* `turns` are those of one thread, or of one CPU, so that none overlaps the next. */
static void add_up_turns(struct usage *usage, struct row_span turns, struct time_span span) {
    const struct trace *trace = usage->window.trace;
    const struct sched_table *sched = sched_table(trace);
    size_t end = rows_before(turns, &sched->ts, span.end);
    for (size_t i = max_size(rows_before(turns, &sched->ts, span.start), 1) - 1;
         i < end && pace_step(&usage->window.pace); i++) {
        int64_t ts = column_int(&sched->ts, turns.rows[i]);
        int64_t dur = column_int(&sched->dur, turns.rows[i]);
        int64_t until =
            dur == OPEN_DURATION ? span.end : min_int(saturating_add(ts, dur), span.end);
        row_id utid = column_row(&sched->utid, turns.rows[i]);
        struct map_entry *sum = map_insert(
            &usage->sched_time,
            usage->by_thread ? utid : column_row(&thread_table(trace)->upid, utid), NULL);
        if (sum)
            sum->number = saturating_add(
                sum->number, max_int(saturating_sub(until, max_int(ts, span.start)), 0));
    }
}

static void add_up_thread(struct usage *usage, int64_t utid, struct time_span span) {
    struct sched_table *sched = sched_table(usage->window.trace);
    add_up_turns(usage, rows_with(&sched->base, &sched->utid, utid, &sched->ts), span);
}

static void add_up_sched(struct usage *usage, struct time_span span) {
    const struct sample_window *window = &usage->window;
    struct sched_table *sched = sched_table(window->trace);
    struct thread_table *threads = thread_table(window->trace);
    if (window->utid != NULL_INT) {
        add_up_thread(usage, window->utid, span);
    } else if (window->upid != NULL_INT) {
        struct row_span own = rows_with(&threads->base, &threads->upid, window->upid, NULL);
        for (size_t i = 0; i < own.count; i++)
            add_up_thread(usage, own.rows[i], span);
    } else {
        const struct cpu_table *cpus = cpu_table(window->trace);
        for (row_id cpu = 0; cpu < cpus->base.row_count; cpu++)
            add_up_turns(
                usage,
                rows_with(&sched->base, &sched->ucpu, column_int(&cpus->id, cpu), &sched->ts),
                span);
    }
}

static string_id process_name(struct trace *trace, row_id upid) {
    struct thread_table *threads = thread_table(trace);
    string_id name = column_string(&process_table(trace)->name, upid);
    struct row_span own =
        name ? (struct row_span){0} : rows_with(&threads->base, &threads->upid, upid, NULL);
    for (size_t i = 0; !name && i < own.count; i++)
        if (column_int(&threads->is_main_thread, own.rows[i]) == 1)
            name = column_string(&threads->name, own.rows[i]);
    return name;
}

static void write_names(const struct usage *usage, const struct group *group, row_id row) {
    struct usage_table *result = usage->result;
    struct trace *trace = usage->window.trace;
    column_set_row(&result->upid, row, group->upid);
    column_set_int(&result->pid, row, column_int(&process_table(trace)->pid, group->upid));
    column_set_string(&result->process_name, row, process_name(trace, group->upid));
    column_set_string(&result->timebase, row,
                      usage->window.measures->list.items[group->measure].name);
    if (!usage->by_thread)
        return;
    column_set_row(&result->utid, row, group->utid);
    column_set_int(&result->tid, row, column_int(&thread_table(trace)->tid, group->utid));
    column_set_string(&result->thread_name, row,
                      column_string(&thread_table(trace)->name, group->utid));
}

static int compare_groups(const void *a, const void *b, void *unused) {
    (void)unused;
    const struct group *first = a;
    const struct group *second = b;
    const double keys[][2] = {{first->measure, second->measure},
                              {second->weight, first->weight},
                              {first->upid, second->upid},
                              {first->utid, second->utid}};
    for (size_t i = 0; i < ARRAY_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static void write_groups(struct usage *usage, struct group *groups, size_t count) {
    struct usage_table *result = usage->result;
    struct time_span scheduled = in_window(usage, usage->recorded->sched);
    add_up_sched(usage, scheduled);
    sort_items(groups, count, sizeof *groups, compare_groups, NULL);
    double whole = 0;
    for (size_t i = 0; i < count; i++) {
        const struct group *group = &groups[i];
        if (!i || group->measure != group[-1].measure) {
            whole = 0;
            for (size_t j = i; j < count && groups[j].measure == group->measure; j++)
                whole += groups[j].weight;
        }
        row_id row = table_add_row(&result->base);
        write_names(usage, group, row);
        column_set_int(&result->samples, row, group->samples);
        column_set_real(&result->sample_pct, row, 100 * group->weight / whole);
        column_set_real(&result->kernel_pct, row, 100 * group->kernel_weight / whole);
        column_set_real(&result->user_pct, row,
                        100 * (group->weight - group->kernel_weight) / whole);
        column_set_real(&result->cpu_pct, row, group->cpu_pct);
        row_id task = usage->by_thread ? group->utid : group->upid;
        if (task != NO_ROW)
            column_set_real(&result->sched_cpu_pct, row,
                            100 * (double)map_get(&usage->sched_time, task, 0) /
                                length_of(scheduled));
    }
}

static void run_usage(struct table_call *call, bool by_thread) {
    struct usage usage = {.result = (struct usage_table *)call->result, .by_thread = by_thread};
    struct groups threads = {0};
    struct groups processes = {0};
    if (sample_window_open(&usage.window, call) && usage.window.samples.count)
        usage.recorded = recorded_time_of(call->trace, &usage.window.pace);
    if (usage.recorded)
        count_threads(&usage, &threads);
    if (!by_thread)
        count_processes(&threads, &processes);
    const struct groups *groups = by_thread ? &threads : &processes;
    if (groups->list.count)
        write_groups(&usage, groups->list.items, groups->list.count);
    groups_free(&threads);
    groups_free(&processes);
    map_free(&usage.sched_time);
    sample_window_close(&usage.window);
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
