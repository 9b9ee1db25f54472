/* A thread's samples and allocations, and a process's counters. */
#include <math.h>

#include "parsers/firefox/profile.h"
#include "parsers/trackers/counter_tracker.h"
#include "parsers/trackers/stacks/sample_tracker.h"

struct queued_sample {
    struct firefox_thread *thread;
    int64_t cpu_dur;
    double weight;
    row_id callsite;
    string_id timebase, unit;
};

struct queued_count {
    struct firefox_process *process;
    double total;
    string_id name;
};

void firefox_deliver_sample(void *context, int64_t ts, struct bytes payload) {
    struct machine *host = ((struct firefox_reader *)context)->importer->host;
    struct queued_sample queued;
    memcpy(&queued, payload.data, sizeof queued);
    struct sample sample = sample_at(ts, SAMPLE_FROM_FIREFOX);
    sample.utid = firefox_utid(host, queued.thread);
    sample.callsite = queued.callsite;
    sample.cpu_dur = queued.cpu_dur;
    sample.timebase = queued.timebase;
    sample.weight = queued.weight;
    sample.weight_unit = queued.unit;
    sample_add(host, &sample);
}

/* The time of a row, given that of the row before; NaN if it has none. */
static double next_time(const struct cells *time, const struct cells *delta, double last_ms) {
    return time->text.data ? cell_real(time) : last_ms + cell_real(delta);
}

/* It has no callsite if the position is bad, which is counted. */
static struct firefox_stack stack_at(const struct firefox_scope *scope, int64_t position) {
    struct firefox_stack stack = {NO_ROW};
    if ((uint64_t)position < scope->stacks->stacks.count)
        stack = scope->stacks->stacks.items[position];
    if (stack.callsite == NO_ROW)
        stats_count(scope->reader->importer->host, &stat_profile_malformed_entry);
    return stack;
}

/* Sets the timebase and the unit. False if the weights are not numbers of samples. */
static bool read_weight_type(const struct firefox_scope *scope, struct bytes table,
                             struct queued_sample *sample) {
    struct trace *trace = scope->reader->importer->trace;
    struct json json = json_member(table, "weightType");
    struct bytes type = json_string(&json, &scope->reader->scratch);
    bool counted = !type.size || bytes_is(type, SAMPLE_UNIT);
    sample->timebase = trace_intern(trace, counted ? BYTES(TIMEBASE_WALL_CLOCK) : type);
    sample->unit = trace_intern(trace, counted                        ? BYTES(SAMPLE_UNIT)
                                       : bytes_is(type, "tracing-ms") ? BYTES("ms")
                                                                      : type);
    return counted;
}

static bool has_numbers(struct cells cells) {
    while (cells_next(&cells))
        if (cell_int(&cells) != NULL_INT)
            return true;
    return false;
}

/* Where CPU time was not measured, a thread ran unless its stack's category is the idle one. */
static int64_t estimated_cpu_time(const struct firefox_profile *profile, struct firefox_stack stack,
                                  double weight) {
    if (weight < 0)
        return NULL_INT;
    if (stack.is_idle)
        return 0;
    if (profile->interval_ms > 0)
        return saturating_from_real(profile->interval_ms * (isnan(weight) ? 1 : weight) *
                                    (double)NS_PER_MS);
    return SAMPLE_USUAL_GAP;
}

static void read_timed_samples(const struct firefox_scope *scope, struct bytes table) {
    enum {
        STACK,
        TIME,
        TIME_DELTA,
        WEIGHT,
        CPU_TIME,
        COLUMNS
    };
    static const char *const keys[COLUMNS] = {"stack", "time", "timeDeltas", "weight",
                                              "threadCPUDelta"};
    struct firefox_reader *reader = scope->reader;
    struct cells cells[COLUMNS];
    cells_open_all(cells, table, keys, COLUMNS);
    struct queued_sample sample = {scope->thread};
    bool counted = read_weight_type(scope, table, &sample);
    bool measured = counted && scope->profile->cpu_unit && has_numbers(cells[CPU_TIME]);
    int64_t cpu_time = 0; /* since the last sample that had a stack */
    for (double ms = 0; cells_next_all(cells, COLUMNS) && importer_running(reader->importer);) {
        ms = next_time(&cells[TIME], &cells[TIME_DELTA], ms);
        cpu_time = saturating_add(cpu_time, saturating_mul(max_int(cell_int(&cells[CPU_TIME]), 0),
                                                           scope->profile->cpu_unit));
        if (bytes_is(cells[STACK].text, "null"))
            continue;
        if (isnan(ms)) {
            stats_count(reader->importer->host, &stat_profile_malformed_entry);
            continue;
        }
        struct firefox_stack stack = stack_at(scope, cell_int(&cells[STACK]));
        sample.callsite = stack.callsite;
        sample.weight = cell_real(&cells[WEIGHT]);
        if (counted && sample.weight == 1)
            sample.weight = NAN; /* which takes no room */
        sample.cpu_dur = measured  ? cpu_time
                         : counted ? estimated_cpu_time(scope->profile, stack, sample.weight)
                                   : NULL_INT;
        cpu_time = 0;
        reader->has_events = true;
        sorter_push(reader->stream, reader->samples, firefox_ts(scope->profile, ms),
                    (struct bytes){(const char *)&sample, sizeof sample});
    }
}

/* A free has a negative weight. */
static void read_allocations(const struct firefox_scope *scope, struct bytes table,
                             const char *name, row_id *profile) {
    enum {
        STACK,
        WEIGHT,
        COLUMNS
    };
    static const char *const keys[COLUMNS] = {"stack", "weight"};
    struct importer *importer = scope->reader->importer;
    struct cells cells[COLUMNS];
    cells_open_all(cells, table, keys, COLUMNS);
    while (cells_next_all(cells, COLUMNS) && importer_running(importer)) {
        if (*profile == NO_ROW)
            *profile = aggregate_add_profile(importer->trace, "firefox_file", "firefox",
                                             bytes_of(name), BYTES("bytes"));
        int64_t stack = cell_int(&cells[STACK]);
        double weight = cell_real(&cells[WEIGHT]);
        scope->reader->has_events = true;
        if (isnan(weight))
            stats_count(importer->host, &stat_profile_malformed_entry);
        else
            aggregate_add_sample(importer->trace, *profile,
                                 stack == NULL_INT ? NO_ROW : stack_at(scope, stack).callsite,
                                 weight);
    }
}

void firefox_read_samples(const struct firefox_scope *scope, const struct firefox_parts *parts) {
    read_timed_samples(scope, parts->samples);
    read_allocations(scope, parts->allocations[0], "js_allocations",
                     &scope->reader->allocations[0]);
    read_allocations(scope, parts->allocations[1], "native_allocations",
                     &scope->reader->allocations[1]);
}

void firefox_deliver_counter(void *context, int64_t ts, struct bytes payload) {
    static const struct track_kind kind = {.type = "firefox_counter",
                                           .events = TRACK_OF_COUNTERS,
                                           .dimensions = {{"upid"}, {"name", .is_text = true}}};
    struct importer *importer = ((struct firefox_reader *)context)->importer;
    struct queued_count count;
    memcpy(&count, payload.data, sizeof count);
    struct track_spec spec = {
        &kind, {firefox_upid(importer->host, count.process), count.name}, count.name};
    counter_push(importer, ts, track_get(importer->host, &spec), count.total);
}

/* The file has each change, and the track their running total. */
static void read_counts(const struct firefox_scope *scope, struct bytes table,
                        struct queued_count count) {
    enum {
        COUNT,
        TIME,
        TIME_DELTA,
        COLUMNS
    };
    static const char *const keys[COLUMNS] = {"count", "time", "timeDeltas"};
    struct firefox_reader *reader = scope->reader;
    struct cells cells[COLUMNS];
    cells_open_all(cells, table, keys, COLUMNS);
    for (double ms = 0; cells_next_all(cells, COLUMNS) && importer_running(reader->importer);) {
        ms = next_time(&cells[TIME], &cells[TIME_DELTA], ms);
        if (isnan(ms) || isnan(cell_real(&cells[COUNT]))) {
            stats_count(reader->importer->host, &stat_profile_malformed_entry);
            continue;
        }
        count.total += cell_real(&cells[COUNT]);
        reader->has_events = true;
        sorter_push(reader->stream, reader->counters, firefox_ts(scope->profile, ms),
                    (struct bytes){(const char *)&count, sizeof count});
    }
}

void firefox_read_counters(const struct firefox_scope *scope, struct bytes counters) {
    struct json json = json_open(counters);
    JSON_FOR_EACH_ITEM (&json) {
        struct {
            struct bytes name, pid, samples, groups;
        } in = {0};
        json_keep_parts(&json, (const struct json_part[]){{"name", &in.name},
                                                          {"pid", &in.pid},
                                                          {"samples", &in.samples},
                                                          {"sampleGroups", &in.groups},
                                                          {"sample_groups", &in.groups},
                                                          {NULL}});
        struct json groups =
            json_open(in.groups); /* older files wrap the samples in a list of one */
        if (json_enter(&groups, '[') && json_next_entry(&groups, ']') &&
            json_find_member(&groups, "samples"))
            in.samples = json_skip(&groups);
        struct queued_count count = {in.pid.data || !scope->thread
                                         ? firefox_process_of(scope->reader, in.pid)
                                         : scope->thread->process,
                                     0, firefox_intern(scope->reader, in.name)};
        if (count.process)
            read_counts(scope, in.samples, count);
    }
}
