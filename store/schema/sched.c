#include "store/schema/sched.h"

static void derive_ts_end(struct table *table, struct column *column) {
    const struct sched_table *sched = (const struct sched_table *)table;
    for (row_id row = 0; row < table->row_count; row++)
        column_set_int(column, row,
                       saturating_add(column_int(&sched->ts, row), column_int(&sched->dur, row)));
}

DEFINE_TABLE(sched, SCHED_COLUMNS, "Which thread ran on which CPU, and when.", .timed = true);
DEFINE_TABLE(thread_state, THREAD_STATE_COLUMNS,
             "What each thread was doing: running, waiting for a CPU, asleep or blocked.",
             .timed = true);
DEFINE_TABLE(spurious_sched_wakeup, SPURIOUS_SCHED_WAKEUP_COLUMNS,
             "Wakeups of threads that were already running or runnable.");
