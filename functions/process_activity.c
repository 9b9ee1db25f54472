/* Behind trace_overview: how much each process did. It reads the two largest tables of a trace,
 * which would take SQL a good part of the time that the load took. */
#include "functions/function.h"
#include "store/schema/sched.h"
#include "store/schema/slices.h"
#include "store/schema/tasks.h"
#include "store/schema/tracks.h"

#define ACTIVITY_COLUMNS(COLUMN)                                                      \
    COLUMN(upid, INT, "The process; NULL for what belongs to none.")                  \
    COLUMN(cpu_dur, INT, "How long its threads ran, if sched has that; otherwise 0.") \
    COLUMN(slice_count, INT, "The slices on its tracks and those of its threads.")
TABLE_STRUCT(activity, ACTIVITY_COLUMNS);

struct activity {
    int64_t cpu_dur, slice_count;
};

/* By the row that `owners` names: the sum of the durations, or the number of rows if there are
 * none. An unfinished row lasts to the end of the trace. For mem_free, or NULL. */
static int64_t *add_up(const struct trace *trace, const struct column *owners, row_id owner_count,
                       const struct sched_table *timed) {
    int64_t *sums = mem_zalloc(owner_count, sizeof *sums);
    for (row_id row = 0; sums && row < owners->filled; row++) {
        row_id owner = column_row_below(owners, row, owner_count);
        int64_t amount = timed ? column_int(&timed->dur, row) : 1;
        if (amount < 0)
            amount = saturating_sub(trace->end_ts, column_int(&timed->ts, row));
        if (owner != NO_ROW)
            sums[owner] = saturating_add(sums[owner], amount);
    }
    return sums;
}

/* The last place is for what belongs to no process. */
static void gather(const struct trace *trace, struct activity *by_process, row_id process_count) {
    const struct thread_table *threads = thread_table(trace);
    const struct track_table *tracks = track_table(trace);
    const struct sched_table *sched = sched_table(trace);
    int64_t *running = add_up(trace, &sched->utid, threads->base.row_count, sched);
    int64_t *slices = add_up(trace, &slice_table(trace)->track_id, tracks->base.row_count, NULL);
    for (row_id utid = 0; running && utid < threads->base.row_count; utid++) {
        struct activity *own =
            &by_process[min_size(column_row(&threads->upid, utid), process_count)];
        if (column_int(&threads->is_idle, utid) != 1)
            own->cpu_dur = saturating_add(own->cpu_dur, running[utid]);
    }
    for (row_id track = 0; slices && track < tracks->base.row_count; track++) {
        row_id upid = column_row(&threads->upid, column_row(&tracks->_utid, track));
        if (upid == NO_ROW)
            upid = column_row(&tracks->_upid, track);
        by_process[min_size(upid, process_count)].slice_count += slices[track];
    }
    mem_free(running);
    mem_free(slices);
}

static void run(struct table_call *call) {
    struct activity_table *result = (struct activity_table *)call->result;
    row_id count = process_table(call->trace)->base.row_count;
    struct activity *by_process = mem_zalloc((size_t)count + 1, sizeof *by_process);
    if (!by_process)
        return;
    gather(call->trace, by_process, count);
    for (row_id upid = 0; upid <= count; upid++) {
        if (!by_process[upid].cpu_dur && !by_process[upid].slice_count)
            continue;
        row_id row = table_add_row(call->result);
        column_set_row(&result->upid, row, upid < count ? upid : NO_ROW);
        column_set_int(&result->cpu_dur, row, by_process[upid].cpu_dur);
        column_set_int(&result->slice_count, row, by_process[upid].slice_count);
    }
    mem_free(by_process);
}

DEFINE_TABLE_FUNCTION(_process_activity,
                      .table = TABLE_DEF(_process_activity, ACTIVITY_COLUMNS,
                                         "The CPU time and the slices of each active process."),
                      .needs_trace = true, .cached = true, .run = run);
