/* Each sample beside what else the trace says of that moment.
 *
 *     SELECT slice_name, count(*) FROM cpu_profile_sample_context GROUP BY 1;
 *
 * The samples are in time order, so one sweep keeps pace with them in each of the other tables.
 * That is done once for the whole trace, and a window looks up what it found.
 */
#include "functions/stacks/sample_window.h"
#include "store/index.h"
#include "store/schema/machines.h"
#include "store/schema/sched.h"
#include "store/schema/slices.h"
#include "store/schema/tasks.h"
#include "store/schema/tracks.h"

#define CONTEXT_COLUMNS(COLUMN)                                                                 \
    COLUMN(id, INT, "The sample, as in perf_sample, cpu_profile_stack_sample or stack_sample.") \
    COLUMN(ts, INT, "When it was taken.")                                                       \
    COLUMN(upid, INT, "The process.")                                                           \
    COLUMN(utid, INT, "The thread.")                                                            \
    COLUMN(thread_name, TEXT, "Its name.")                                                      \
    COLUMN(timebase, TEXT, "The event that triggered the sample.")                              \
    COLUMN(callsite_id, INT, "The call stack, if there is one.")                                \
    COLUMN(function_name, TEXT, "Its innermost function.")                                      \
    COLUMN(cpu, INT, "The CPU, by the sample or else by the thread's state.")                   \
    COLUMN(freq_khz, INT, "That CPU's frequency, if the trace has cpu_frequency events.")       \
    COLUMN(thread_state_id, INT, "The thread's row of thread_state at the time.")               \
    COLUMN(state, TEXT, "Its state: Running, S and so on.")                                     \
    COLUMN(slice_id, INT, "The slice of the thread that began last among those still open.")    \
    COLUMN(slice_name, TEXT, "Its name.")                                                       \
    COLUMN(weight, REAL, "What the sample counts for: its period, say.")                        \
    COLUMN(unit, TEXT, "That of the weight: 'samples' if every sample counts alike.")
TABLE_STRUCT(context, CONTEXT_COLUMNS);

/* A place in a table's rows, taken in time order. */
struct timeline {
    const struct column *ts;
    const row_id *rows;
    row_id next, count;
};

struct sweep {
    const struct trace *trace;
    struct timeline states, slices, counters;
    struct map last_states; /* by utid */
    struct map frequencies; /* by cpu_key, to a row of counter */
    row_list *open_slices;  /* by utid, in the order begun; some may have ended */
    string_id frequency_type;
};

static struct timeline timeline_of(struct table *table, struct column *ts) {
    const struct index *index =
        table->row_count ? index_get(table, &(struct index_key){{ts}, 1}) : NULL;
    return index ? (struct timeline){ts, index->rows, 0, table->row_count} : (struct timeline){0};
}

/* The next row that starts no later than `ts`, or NO_ROW. */
static row_id take_until(struct timeline *timeline, int64_t ts) {
    bool due = timeline->next < timeline->count &&
               column_int(timeline->ts, timeline->rows[timeline->next]) <= ts;
    return due ? timeline->rows[timeline->next++] : NO_ROW;
}

static bool lasts_until(const struct column *starts, const struct column *durs, row_id row,
                        int64_t ts) {
    int64_t dur = column_int(durs, row);
    return dur == OPEN_DURATION || saturating_add(column_int(starts, row), dur) > ts;
}

static uint64_t cpu_key(row_id machine, int64_t cpu) {
    return (uint64_t)machine << 32 | (uint32_t)cpu;
}

static void advance(struct sweep *sweep, int64_t ts) {
    const struct track_table *tracks = track_table(sweep->trace);
    const struct slice_table *slices = slice_table(sweep->trace);
    for (row_id row; (row = take_until(&sweep->states, ts)) != NO_ROW;)
        map_put(&sweep->last_states, column_row(&thread_state_table(sweep->trace)->utid, row), row);
    for (row_id row; (row = take_until(&sweep->slices, ts)) != NO_ROW;) {
        row_id utid = column_row(&tracks->_utid, column_row(&slices->track_id, row));
        if (utid < thread_table(sweep->trace)->base.row_count &&
            lasts_until(&slices->ts, &slices->dur, row, ts))
            VEC_PUSH(&sweep->open_slices[utid], row);
    }
    for (row_id row; (row = take_until(&sweep->counters, ts)) != NO_ROW;) {
        row_id track = column_row(&counter_table(sweep->trace)->track_id, row);
        if (column_string(&tracks->type, track) == sweep->frequency_type)
            map_put(
                &sweep->frequencies,
                cpu_key(column_row(&tracks->machine_id, track), column_int(&tracks->_cpu, track)),
                row);
    }
}

static row_id slice_at(const struct sweep *sweep, row_id utid, int64_t ts) {
    const struct slice_table *slices = slice_table(sweep->trace);
    if (utid >= thread_table(sweep->trace)->base.row_count)
        return NO_ROW;
    row_list *open = &sweep->open_slices[utid];
    while (open->count && !lasts_until(&slices->ts, &slices->dur, *VEC_LAST(open), ts))
        open->count--;
    return open->count ? *VEC_LAST(open) : NO_ROW;
}

/* The rows of other tables that a sample fell in. */
struct surroundings {
    row_id state, slice, frequency;
};

static int64_t cpu_of(const struct trace *trace, row_id sample, row_id state) {
    int64_t cpu = column_int(&_sample_table(trace)->cpu, sample);
    int64_t ucpu = column_int(&thread_state_table(trace)->ucpu, state);
    return cpu != NULL_INT || ucpu == NULL_INT ? cpu : ucpu % CPUS_PER_MACHINE;
}

static struct surroundings surroundings_of(const struct sweep *sweep, row_id sample) {
    const struct trace *trace = sweep->trace;
    const struct thread_state_table *states = thread_state_table(trace);
    int64_t ts = column_int(&_sample_table(trace)->ts, sample);
    row_id utid = column_row(&_sample_table(trace)->utid, sample);
    row_id state = map_get_row(&sweep->last_states, utid);
    if (state != NO_ROW && !lasts_until(&states->ts, &states->dur, state, ts))
        state = NO_ROW;
    int64_t cpu = cpu_of(trace, sample, state);
    row_id machine = column_row(&thread_table(trace)->machine_id, utid);
    return (struct surroundings){
        state, slice_at(sweep, utid, ts),
        cpu == NULL_INT ? NO_ROW : map_get_row(&sweep->frequencies, cpu_key(machine, cpu))};
}

static void write_surroundings(const struct trace *trace, row_id sample, struct surroundings found,
                               struct context_table *result, row_id row) {
    column_set_row(&result->thread_state_id, row, found.state);
    column_set_string(&result->state, row,
                      column_string(&thread_state_table(trace)->state, found.state));
    column_set_row(&result->slice_id, row, found.slice);
    column_set_string(&result->slice_name, row,
                      column_string(&slice_table(trace)->name, found.slice));
    column_set_int(&result->cpu, row, cpu_of(trace, sample, found.state));
    if (found.frequency != NO_ROW)
        column_set_int(
            &result->freq_khz, row,
            saturating_from_real(column_real(&counter_table(trace)->value, found.frequency)));
}

static void write_sample(const struct sample_window *window, row_id sample,
                         struct context_table *result, row_id row) {
    const struct trace *trace = window->trace;
    const struct _sample_table *samples = _sample_table(trace);
    const struct measure *measure =
        &window->measures->list.items[measure_of_sample(window->measures, sample)];
    struct weighted_stack stack = measure_stack(window->measures, measure, sample);
    row_id utid = column_row(&samples->utid, sample);
    column_set_row(&result->id, row, sample);
    column_set_int(&result->ts, row, column_int(&samples->ts, sample));
    column_set_int(&result->upid, row, sample_upid(trace, sample));
    column_set_row(&result->utid, row, utid);
    column_set_string(&result->thread_name, row, column_string(&thread_table(trace)->name, utid));
    column_set_string(&result->timebase, row, measure->name);
    column_set_row(&result->callsite_id, row, stack.callsite);
    column_set_real(&result->weight, row, stack.weight);
    column_set_text(&result->unit, row, measure->unit);
    if (stack.callsite != NO_ROW)
        stack_calls_set_text(window->calls, &result->function_name, row,
                             stack_calls_at(window->calls, stack.callsite).items[0].label);
}

static void sweep_samples(struct trace *trace, struct surroundings *found, struct pace *pace) {
    struct _sample_table *samples = _sample_table(trace);
    row_id thread_count = thread_table(trace)->base.row_count;
    struct sweep sweep = {
        trace,
        timeline_of(&thread_state_table(trace)->base, &thread_state_table(trace)->ts),
        timeline_of(&slice_table(trace)->base, &slice_table(trace)->ts),
        .open_slices = mem_zalloc(thread_count, sizeof(row_list)),
        .frequency_type = string_pool_find(&trace->strings, BYTES("cpu_frequency")),
    };
    if (!sweep.open_slices)
        return;
    if (sweep.frequency_type)
        sweep.counters = timeline_of(&counter_table(trace)->base, &counter_table(trace)->ts);
    struct timeline in_order = timeline_of(&samples->base, &samples->ts);
    for (row_id sample; (sample = take_until(&in_order, INT64_MAX)) != NO_ROW && pace_step(pace);) {
        advance(&sweep, column_int(&samples->ts, sample));
        found[sample] = surroundings_of(&sweep, sample);
    }
    for (row_id utid = 0; utid < thread_count; utid++)
        VEC_FREE(&sweep.open_slices[utid]);
    mem_free(sweep.open_slices);
    map_free(&sweep.last_states);
    map_free(&sweep.frequencies);
}

static void *find_surroundings(struct trace *trace, void *pace, struct error *error) {
    unsigned failures = mem_failures();
    struct surroundings *found = mem_alloc(_sample_table(trace)->base.row_count, sizeof *found);
    if (found)
        sweep_samples(trace, found, pace);
    if (error_check_memory(error, failures))
        return found;
    mem_free(found);
    return NULL;
}

static void run_context(struct table_call *call) {
    static const char key;
    struct context_table *result = (struct context_table *)call->result;
    struct sample_window window;
    const struct surroundings *found = NULL;
    if (sample_window_open(&window, call) && window.samples.count)
        found = trace_lazy_result(call->trace,
                                  &(struct trace_lazy_result){&key, find_surroundings, mem_free,
                                                              &window.pace, window.pace.interrupt},
                                  call->error);
    for (size_t i = 0; found && i < window.samples.count && pace_step(&window.pace); i++) {
        row_id sample = window.samples.items[i];
        row_id row = table_add_row(call->result);
        write_sample(&window, sample, result, row);
        write_surroundings(call->trace, sample, found[sample], result, row);
    }
    sample_window_close(&window);
}

DEFINE_TABLE_FUNCTION(cpu_profile_sample_context,
                      .table = TABLE_DEF(cpu_profile_sample_context, CONTEXT_COLUMNS,
                                         "Every profiler's samples, each with the thread state, "
                                         "the CPU frequency and the slice that it fell in."),
                      .parameters = WINDOW_PARAMETERS, .needs_trace = true, .cached = true,
                      .run = run_context);
