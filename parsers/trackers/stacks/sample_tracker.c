#include "parsers/trackers/stacks/sample_tracker.h"

#include <stdlib.h>

#include "base/key_map.h"
#include "base/row_map.h"
#include "parsers/load/machines.h"
#include "parsers/trackers/counter_tracker.h"
#include "parsers/trackers/process_tracker.h"

enum {
    GAPS_MEASURED = 255 /* enough for a steady median */
};

static const char *const source_names[SAMPLE_FROM_OTHER] = {
    SAMPLE_SOURCE_PERF, "chrome", "legacy_v8", "gecko", "simpleperf", "perf_text", "json"};
static const char *const mode_names[CPU_MODE_COUNT] = {"unknown",    "kernel",       "user",
                                                       "hypervisor", "guest_kernel", "guest_user"};
/* Of the events that measure execution, as against page faults, say. */
static const char *const execution_units[] = {"ns", "cycles", "instructions"};

/* The first gaps between the samples of one source and session. */
struct gaps {
    VEC(int64_t) sizes;
    int64_t median;
};

struct sample_tracker {
    struct trace *trace;
    string_id sources[SAMPLE_FROM_OTHER];
    string_id modes[CPU_MODE_COUNT];
    string_id units[ARRAY_COUNT(execution_units)];
    struct key_map task_contexts;       /* from the row's values */
    struct row_map thread_contexts;     /* from a utid to the last of those that it had */
    struct row_map execution_contexts;  /* from a key made of the row's values */
    struct map gaps;                    /* from gaps_key to a struct gaps */
    struct key_map last_ts;             /* from a CPU or thread under such a key */
    string_id last_timebase, last_unit; /* spares looking up the unit for each sample */
    row_id gaps_awaited;                /* no sample from this row on lacks its usual gap */
};

static void init(void *state, struct machine *machine) {
    struct sample_tracker *tracker = state;
    tracker->trace = machine->trace;
    for (size_t i = 0; i < ARRAY_COUNT(source_names); i++)
        tracker->sources[i] = trace_intern_text(machine->trace, source_names[i]);
    for (size_t i = 0; i < ARRAY_COUNT(mode_names); i++)
        tracker->modes[i] = trace_intern_text(machine->trace, mode_names[i]);
    for (size_t i = 0; i < ARRAY_COUNT(execution_units); i++)
        tracker->units[i] = trace_intern_text(machine->trace, execution_units[i]);
}

static uint64_t gaps_key(string_id source, row_id session) {
    return (uint64_t)source << 32 | session;
}

static int compare_gaps(const void *a, const void *b) {
    return value_compare(value_int(*(const int64_t *)a), value_int(*(const int64_t *)b));
}

static void find_median(struct gaps *gaps) {
    gaps->median = NULL_INT;
    if (gaps->sizes.count) {
        qsort(gaps->sizes.items, gaps->sizes.count, sizeof(int64_t), compare_gaps);
        gaps->median = gaps->sizes.items[(gaps->sizes.count - 1) / 2];
    }
}

/* The sample's usual gap; or, while that is still being measured, SAMPLE_USUAL_GAP. */
static int64_t usual_gap(struct importer *importer, struct sample_tracker *tracker, uint64_t key,
                         row_id row) {
    struct gaps *gaps = map_get_pointer(&tracker->gaps, key);
    if (!gaps) {
        gaps = arena_alloc(&importer->arena, sizeof *gaps);
        if (!gaps || !map_put_pointer(&tracker->gaps, key, gaps))
            return NULL_INT;
    }
    if (gaps->sizes.count == GAPS_MEASURED)
        return gaps->median;
    const struct _sample_table *table = _sample_table(tracker->trace);
    row_id ucpu = column_row(&table->ucpu, row);
    struct bytes lane = KEY(key, ucpu != NO_ROW ? ucpu : column_row(&table->utid, row));
    int64_t ts = column_int(&table->ts, row);
    int64_t last = key_map_get(&tracker->last_ts, lane, ts);
    if (ts > last)
        VEC_PUSH(&gaps->sizes, saturating_sub(ts, last));
    key_map_put(&tracker->last_ts, lane, ts);
    if (gaps->sizes.count == GAPS_MEASURED)
        find_median(gaps);
    tracker->gaps_awaited = table->base.row_count;
    return SAMPLE_USUAL_GAP;
}

static void fill_in_usual_gaps(void *state) {
    struct sample_tracker *tracker = state;
    MAP_FOR_EACH (&tracker->gaps, entry)
        find_median(entry->pointer);
    struct _sample_table *table = _sample_table(tracker->trace);
    for (row_id row = 0; row < tracker->gaps_awaited; row++) {
        if (column_int(&table->cpu_dur, row) != SAMPLE_USUAL_GAP)
            continue;
        uint64_t key =
            gaps_key(column_string(&table->source, row), column_row(&table->session_id, row));
        const struct gaps *gaps = map_get_pointer(&tracker->gaps, key);
        column_set_int(&table->cpu_dur, row, gaps ? gaps->median : NULL_INT);
    }
}

static void destroy(void *state) {
    struct sample_tracker *tracker = state;
    MAP_FOR_EACH (&tracker->gaps, entry)
        VEC_FREE(&((struct gaps *)entry->pointer)->sizes);
    map_free(&tracker->gaps);
    key_map_free(&tracker->last_ts);
    key_map_free(&tracker->task_contexts);
    row_map_free(&tracker->thread_contexts);
    row_map_free(&tracker->execution_contexts);
}

static const struct component sample_tracker_component = {
    sizeof(struct sample_tracker), .init = init, .at[PHASE_CLOSE] = fill_in_usual_gaps,
    .destroy = destroy};

void sample_set_thread(struct machine *machine, struct sample *sample, int64_t tid, int64_t pid) {
    if (pid == NULL_INT) {
        sample->utid = thread_get(machine, tid);
        return;
    }
    sample->utid = thread_get_in_process(machine, tid, pid);
    sample->upid = process_get(machine, pid);
}

void sample_add_counter(struct importer *importer, const struct sample *sample, row_id track,
                        double value) {
    if (track == NO_ROW)
        return;
    struct _sample_counter_table *links = _sample_counter_table(importer->trace);
    row_id row = table_add_row(&links->base);
    column_set_row(&links->sample_id, row, _sample_table(importer->trace)->base.row_count);
    column_set_row(&links->counter_id, row, counter_push(importer, sample->ts, track, value));
}

static row_id task_context(struct sample_tracker *tracker, const struct sample *sample) {
    if (sample->upid == NO_ROW && sample->utid == NO_ROW && sample->async_context == NO_ROW)
        return NO_ROW;
    struct stack_sample_task_context_table *table = stack_sample_task_context_table(tracker->trace);
    row_id row = row_map_get(&tracker->thread_contexts, sample->utid);
    if (LIKELY(row != NO_ROW && column_row(&table->upid, row) == sample->upid &&
               column_row(&table->async_context_id, row) == sample->async_context))
        return row;
    struct bytes key = KEY(sample->upid, sample->utid, sample->async_context);
    row = key_map_get_row(&tracker->task_contexts, key);
    if (row == NO_ROW) {
        row = table_add_row(&table->base);
        column_set_row(&table->upid, row, sample->upid);
        column_set_row(&table->utid, row, sample->utid);
        column_set_row(&table->async_context_id, row, sample->async_context);
        key_map_put(&tracker->task_contexts, key, row);
    }
    return row_map_remember(&tracker->thread_contexts, sample->utid, row);
}

static row_id execution_context(struct sample_tracker *tracker, int64_t ucpu, enum cpu_mode mode) {
    if (ucpu == NULL_INT && !mode)
        return NO_ROW;
    uint64_t key = (uint64_t)(max_int(ucpu, -1) + 1) * CPU_MODE_COUNT + mode;
    row_id row = row_map_get(&tracker->execution_contexts, key);
    if (row == NO_ROW) {
        struct stack_sample_execution_context_table *table =
            stack_sample_execution_context_table(tracker->trace);
        row = table_add_row(&table->base);
        column_set_int(&table->ucpu, row, ucpu);
        column_set_string(&table->cpu_mode, row, mode ? tracker->modes[mode] : NULL_STRING);
        row_map_remember(&tracker->execution_contexts, key, row);
    }
    return row;
}

static bool measures_execution(const struct sample_tracker *tracker, string_id unit) {
    for (size_t i = 0; i < ARRAY_COUNT(tracker->units); i++)
        if (unit == tracker->units[i])
            return true;
    return !unit;
}

static string_id weight_unit(struct sample_tracker *tracker, const struct sample *sample) {
    if (sample->weight_unit)
        return sample->weight_unit;
    if (!tracker->last_unit || tracker->last_timebase != sample->timebase) {
        struct trace *trace = tracker->trace;
        tracker->last_timebase = sample->timebase;
        tracker->last_unit =
            trace_intern(trace, perf_event_unit(trace_text(trace, sample->timebase)));
    }
    return tracker->last_unit;
}

static struct sample_tracker *tracker_of(struct machine *machine) {
    return load_component(machine->importer, &sample_tracker_component);
}

void sample_expect_callsite(struct machine *machine, row_id row, const struct sample *sample) {
    struct sample_tracker *tracker = tracker_of(machine);
    if (!tracker)
        return;
    struct _sample_table *table = _sample_table(machine->trace);
    struct _sample_session_table *sessions = _sample_session_table(machine->trace);
    column_set_row(&table->task_context_id, row, task_context(tracker, sample));
    column_set_row(&table->execution_context_id, row,
                   execution_context(tracker, column_int(&table->ucpu, row), sample->mode));
    column_set_int(&sessions->has_stacks, sample->session, 1);
    if (measures_execution(tracker, column_string(&sessions->timebase_unit, sample->session)) &&
        !(sample->weight_unit &&
          bytes_is(trace_text(machine->trace, sample->weight_unit), "bytes")))
        column_set_int(&table->profiles_cpu, row, 1);
}

row_id sample_add(struct machine *machine, const struct sample *sample) {
    struct sample_tracker *tracker = tracker_of(machine);
    if (!tracker)
        return NO_ROW;
    struct _sample_table *table = _sample_table(machine->trace);
    struct _sample_session_table *sessions = _sample_session_table(machine->trace);
    int64_t ucpu = sample->cpu == NULL_INT ? NULL_INT : machine_ucpu(machine, sample->cpu);
    string_id source = sample->source == SAMPLE_FROM_OTHER
                           ? column_string(&sessions->source, sample->session)
                           : tracker->sources[sample->source];
    row_id row = table_add_row(&table->base);
    column_set_int(&table->ts, row, sample->ts);
    column_set_string(&table->source, row, source);
    column_set_row(&table->utid, row, sample->utid);
    column_set_int(&table->ucpu, row, ucpu);
    column_set_int(&table->cpu, row, sample->cpu);
    column_set_string(&table->cpu_mode, row, tracker->modes[sample->mode]);
    column_set_string(&table->unwind_error, row, sample->unwind_error);
    column_set_row(&table->session_id, row, sample->session);
    column_set_int(&table->process_priority, row, sample->process_priority);
    column_set_string(&table->timebase, row, sample->timebase);
    if (isfinite(sample->weight)) {
        column_set_real(&table->weight, row, sample->weight);
        column_set_string(&table->weight_unit, row, weight_unit(tracker, sample));
    }
    int64_t dur = sample->cpu_dur;
    if (dur == SAMPLE_USUAL_GAP)
        dur = usual_gap(machine->importer, tracker, gaps_key(source, sample->session), row);
    column_set_int(&table->cpu_dur, row, dur);
    if (sample->callsite != NO_ROW) {
        sample_expect_callsite(machine, row, sample);
        column_set_row(&table->callsite_id, row, sample->callsite);
    }
    return row;
}

row_id sample_add_session(struct importer *importer, struct bytes source) {
    struct _sample_session_table *table = _sample_session_table(importer->trace);
    row_id row = table_add_row(&table->base);
    column_set_text(&table->source, row, source);
    return row;
}

row_id sample_add_perf_session(struct importer *importer) {
    return sample_add_session(importer, BYTES(SAMPLE_SOURCE_PERF));
}

void sample_set_unit(struct importer *importer, row_id session, struct bytes unit) {
    struct column *units = &_sample_session_table(importer->trace)->timebase_unit;
    if (!column_string(units, session))
        column_set_text(units, session, unit);
}

row_id sample_perf_track(struct machine *machine, row_id session, int64_t cpu, string_id name,
                         bool is_timebase) {
    static const struct track_kind per_cpu = {
        .type = "perf_cpu_counter",
        .events = TRACK_OF_COUNTERS,
        .dimensions = {{"cpu"}, {"perf_session_id"}, {"name", .is_text = true}}};
    static const struct track_kind global = {
        .type = "perf_global_counter",
        .events = TRACK_OF_COUNTERS,
        .dimensions = {{"perf_session_id"}, {"name", .is_text = true}}};
    struct track_spec spec = cpu == NULL_INT
                                 ? (struct track_spec){&global, {session, name}, name}
                                 : (struct track_spec){&per_cpu, {cpu, session, name}, name};
    row_id track = track_find(machine, &spec);
    if (track != NO_ROW)
        return track;
    struct args source = {0};
    args_add_bool(&source, trace_intern_text(machine->trace, "is_timebase"), is_timebase);
    spec.source = &source;
    track = track_get(machine, &spec);
    args_free(&source);
    return track;
}

row_id aggregate_add_profile(struct trace *trace, const char *scope, const char *prefix,
                             struct bytes type, struct bytes unit) {
    struct aggregate_profile_table *table = aggregate_profile_table(trace);
    row_id row = table_add_row(&table->base);
    column_set_text(&table->scope, row, bytes_of(scope));
    column_set_string(&table->name, row,
                      trace_intern_printf(trace, "%s %.*s", prefix, BYTES_FORMAT(type)));
    column_set_text(&table->sample_type_type, row, type);
    column_set_text(&table->sample_type_unit, row, unit);
    return row;
}

row_id aggregate_add_sample(struct trace *trace, row_id profile, row_id callsite, double value) {
    struct aggregate_sample_table *table = aggregate_sample_table(trace);
    row_id row = table_add_row(&table->base);
    column_set_row(&table->aggregate_profile_id, row, profile);
    column_set_row(&table->callsite_id, row, callsite);
    column_set_real(&table->value, row, value);
    return row;
}
