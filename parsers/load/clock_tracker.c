/* Snapshots that list the same clocks form a series. Each clock keeps its first step toward trace
 * time: a series, and the clock in it that is nearer. A step uses the series' latest snapshot that
 * is not after the reading, so a clock that has gone backwards can only be a destination. */
#include "parsers/load/clock_tracker.h"

#include "parsers/load/metadata.h"
#include "parsers/load/sorter.h"
#include "parsers/load/stats.h"
#include "store/schema/clocks.h"

enum {
    MAX_STEPS = 8,
    NO_ROUTE = MAX_STEPS + 1,
    MAX_SNAPSHOT_CLOCKS = 256,
    MAX_REROUTES = 256, /* each visits every clock */
};

#define CLOCK_ADVICE "Record a clock snapshot that relates the events' clock to the trace's."
DEFINE_STAT(invalid_clock_snapshots, STAT_ERROR,
            "Clock snapshots that were ignored because they contradict themselves or earlier ones.",
            .of_load = true);
DEFINE_STAT(clock_sync_failure_unknown_source_clock, STAT_ERROR,
            "Events dropped because their clock is in no snapshot.", .advice = CLOCK_ADVICE);
DEFINE_STAT(clock_sync_failure_unknown_target_clock, STAT_ERROR,
            "Events dropped because the trace's own clock is in no snapshot.",
            .advice = CLOCK_ADVICE);
DEFINE_STAT(clock_sync_failure_no_path, STAT_ERROR,
            "Events dropped because no snapshots lead from their clock to the trace's.",
            .advice = CLOCK_ADVICE);

DEFINE_STAT(
    clock_sync_unrelatable_clock_domains, STAT_ERROR,
    "Files or machines whose events were dropped because nothing relates their clock to the "
    "timeline.",
    .advice = "Relate the clocks in a manifest, or load the files side by side.");
DEFINE_STAT(clock_sync_assumed, STAT_NOTICE,
            "Files or machines whose clock nothing relates to the timeline. Their times stand as "
            "they are, so they say nothing of the order of events between files.",
            .advice = "Relate the clocks in a manifest, or load the files side by side.");

static const char clock_names[][sizeof "MONOTONIC_COARSE"] = {
    "",        "REALTIME", "REALTIME_COARSE", "MONOTONIC", "MONOTONIC_COARSE", "MONOTONIC_RAW",
    "BOOTTIME"};

struct series {
    VEC(int64_t) readings; /* one snapshot after another, each with `width` of them */
    size_t width;
    struct clock_domain *clocks[];
};

struct clock_domain {
    struct clock_tracker *tracker;
    struct machine *machine;
    struct clock clock;
    int64_t unit_ns; /* 0 until a snapshot has it */
    int64_t latest_ns;
    int64_t refused_ns; /* the last reading that could not be converted */
    bool incremental, went_backwards;
    VEC(struct series *) series;

    unsigned steps; /* to trace time */
    const struct series *via;
    size_t own_column, next_column;

    /* Readings from `first_ns` to `last_ns` convert by adding `offset`, while `epoch` is current.
     */
    int64_t first_ns, last_ns, offset;
    uint64_t epoch;
};

/* A reading of a clock on any machine. */
struct sample {
    struct clock_domain *domain;
    int64_t ns, unit_ns;
    bool incremental;
};

struct clock_tracker {
    struct importer *importer;
    struct key_map domains, series;
    struct map bridged; /* the machines, of each source, that have had a reading converted */
    struct clock_domain *trace_clock;
    const struct source *chooser; /* of the trace clock; NULL until one has */
    bool is_fixed;
    /* The snapshots of a merge, whose rows wait until trace time is certain. */
    VEC(struct sample) held;
    VEC(size_t) held_counts;
    uint64_t epoch;
    int64_t snapshot_count;
    unsigned reroutes;
    struct args details; /* scratch */
};

static struct clock_domain *scoped_domain(struct clock_tracker *tracker, struct machine *machine,
                                          struct clock clock, uint32_t scope) {
    /* The system's clocks are the same in every file from a machine. */
    bool is_of_file = clock.sequence || clock.id == CLOCK_ID_TRACE_FILE;
    struct bytes key = KEY(machine->id, (uint64_t)clock.sequence << 32 | clock.id,
                           is_of_file ? scope : UINT64_MAX);
    struct clock_domain *domain = key_map_get_pointer(&tracker->domains, key);
    if (domain)
        return domain;
    domain = arena_alloc(&tracker->importer->arena, sizeof *domain);
    if (!domain || !key_map_put_pointer(&tracker->domains, key, domain))
        return NULL;
    *domain = (struct clock_domain){tracker, machine, clock, .steps = NO_ROUTE};
    return domain;
}

static struct clock_domain *find_domain(struct clock_tracker *tracker, struct machine *machine,
                                        struct clock clock) {
    return scoped_domain(tracker, machine, clock, tracker->importer->source->clock_scope);
}

static void init_tracker(void *state, struct machine *host) {
    struct clock_tracker *tracker = state;
    tracker->importer = host->importer;
    tracker->epoch = 1;
    tracker->trace_clock = find_domain(tracker, host, (struct clock){CLOCK_ID_TRACE_FILE});
    if (tracker->trace_clock)
        tracker->trace_clock->steps = 0;
}

static void destroy_tracker(void *state) {
    struct clock_tracker *tracker = state;
    VEC_FOR_EACH (&tracker->domains.entries, entry)
        VEC_FREE(&((struct clock_domain *)entry->pointer)->series);
    VEC_FOR_EACH (&tracker->series.entries, entry)
        VEC_FREE(&((struct series *)entry->pointer)->readings);
    key_map_free(&tracker->domains);
    key_map_free(&tracker->series);
    map_free(&tracker->bridged);
    VEC_FREE(&tracker->held);
    VEC_FREE(&tracker->held_counts);
    args_free(&tracker->details);
}

static const struct component clock_component = {
    .size = sizeof(struct clock_tracker), .init = init_tracker, .destroy = destroy_tracker};

struct clock_domain *clock_domain(struct machine *machine, struct clock clock) {
    struct clock_tracker *tracker = load_component(machine->importer, &clock_component);
    return tracker && tracker->trace_clock ? find_domain(tracker, machine, clock) : NULL;
}

/* The order in which clocks are preferred as a next step. */
static bool is_nearer(const struct clock_domain *a, const struct clock_domain *b) {
    return a->steps != b->steps ? a->steps < b->steps : a->clock.id < b->clock.id;
}

/* Offers the series to each of its clocks, and passes on any gain. Each level of the recursion is
 * a step further from trace time, so it is at most MAX_STEPS deep. */
static void offer_route(const struct series *series) {
    size_t best = 0;
    for (size_t i = 1; i < series->width; i++)
        if (is_nearer(series->clocks[i], series->clocks[best]))
            best = i;
    const struct clock_domain *next = series->clocks[best];
    if (next->steps >= MAX_STEPS)
        return;
    for (size_t i = 0; i < series->width; i++) {
        struct clock_domain *domain = series->clocks[i];
        bool shorter = next->steps + 1 < domain->steps;
        bool preferred = next->steps + 1 == domain->steps &&
                         is_nearer(next, domain->via->clocks[domain->next_column]);
        if (domain->went_backwards || !(shorter || preferred))
            continue;
        domain->steps = next->steps + 1;
        domain->via = series;
        domain->own_column = i;
        domain->next_column = best;
        for (size_t other = 0; shorter && other < domain->series.count; other++)
            if (domain->series.items[other] != series)
                offer_route(domain->series.items[other]);
    }
}

static void reroute(struct clock_tracker *tracker) {
    tracker->reroutes++;
    tracker->epoch++;
    VEC_FOR_EACH (&tracker->domains.entries, entry)
        ((struct clock_domain *)entry->pointer)->steps = NO_ROUTE;
    tracker->trace_clock->steps = 0;
    VEC_FOR_EACH (&tracker->trace_clock->series, series)
        offer_route(*series);
}

/* Takes the reading one step, and narrows the range of `source` for which its offset holds. */
static void take_step(const struct clock_domain *at, int64_t ns, struct clock_domain *source) {
    size_t width = at->via->width;
    size_t count = at->via->readings.count / width;
    const int64_t *own = at->via->readings.items + at->own_column;
    int64_t wanted = saturating_add(ns, source->offset);
    size_t low = 0;
    for (size_t high = count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(own[middle * width] <= wanted ? &low : &high) = middle;
    }
    if (low > 0)
        source->first_ns =
            max_int(source->first_ns, saturating_sub(own[low * width], source->offset));
    if (low + 1 < count)
        source->last_ns =
            min_int(source->last_ns, saturating_sub(own[(low + 1) * width], source->offset) - 1);
    int64_t next = at->via->readings.items[low * width + at->next_column];
    source->offset = saturating_add(source->offset, saturating_sub(next, own[low * width]));
}

static bool follow_route(struct clock_domain *domain, int64_t ns, int64_t *ts) {
    if (domain->steps == NO_ROUTE)
        return false;
    domain->first_ns = INT64_MIN;
    domain->last_ns = INT64_MAX;
    domain->offset = 0;
    for (const struct clock_domain *at = domain; at->steps; at = at->via->clocks[at->next_column])
        take_step(at, ns, domain);
    *ts = saturating_add(ns, domain->offset);
    return true;
}

static struct series *find_series(struct clock_tracker *tracker, const struct sample *samples,
                                  size_t count) {
    uintptr_t domains[MAX_SNAPSHOT_CLOCKS];
    for (size_t i = 0; i < count; i++)
        domains[i] = (uintptr_t)samples[i].domain;
    struct bytes key = {(const char *)domains, count * sizeof *domains};
    struct series *series = key_map_get_pointer(&tracker->series, key);
    if (series)
        return series;
    series = arena_alloc(&tracker->importer->arena, sizeof *series + count * sizeof(void *));
    if (!series || !key_map_put_pointer(&tracker->series, key, series))
        return NULL;
    series->width = count;
    for (size_t i = 0; i < count; i++)
        series->clocks[i] = samples[i].domain;
    return series;
}

static bool goes_backwards(const struct series *series, const struct sample *samples, size_t i) {
    return series->readings.count &&
           samples[i].ns < series->readings.items[series->readings.count - series->width + i];
}

static bool is_consistent(const struct series *series, const struct sample *samples, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const struct sample *sample = &samples[i];
        const struct clock_domain *domain = sample->domain;
        if (sample->incremental && !domain->clock.sequence)
            return false;
        if (domain->unit_ns &&
            (domain->unit_ns != sample->unit_ns || domain->incremental != sample->incremental))
            return false;
        if (!domain->steps && (sample->unit_ns != 1 || goes_backwards(series, samples, i)))
            return false;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (samples[earlier].domain == domain)
                return false;
    }
    return true;
}

static void write_rows(struct clock_tracker *tracker, const struct sample *samples, size_t count,
                       int64_t snapshot) {
    const struct sample *nearest = samples;
    for (size_t i = 1; i < count; i++)
        if (is_nearer(samples[i].domain, nearest->domain))
            nearest = &samples[i];
    int64_t ts;
    if (!follow_route(nearest->domain, nearest->ns, &ts))
        return;
    struct clock_snapshot_table *table = clock_snapshot_table(tracker->importer->trace);
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        uint32_t id = sample->domain->clock.id;
        row_id row = table_add_row(&table->base);
        column_set_int(&table->ts, row, ts);
        column_set_int(&table->clock_id, row, id);
        if (id >= CLOCK_ID_REALTIME && id <= CLOCK_ID_BOOTTIME)
            column_set_text(&table->clock_name, row, bytes_of(clock_names[id]));
        column_set_int(&table->clock_value, row, sample->ns);
        column_set_int(&table->snapshot_id, row, snapshot);
        column_set_row(&table->machine_id, row, sample->domain->machine->id);
    }
}

static void add_samples(const struct sample *samples, size_t count) {
    struct clock_tracker *tracker = samples->domain->tracker;
    tracker->snapshot_count++;
    struct series *series = find_series(tracker, samples, count);
    if (!series || !VEC_RESERVE(&series->readings, series->readings.count + count))
        return;
    if (!is_consistent(series, samples, count)) {
        stats_count(samples->domain->machine, &stat_invalid_clock_snapshots);
        return;
    }
    bool is_new = !series->readings.count;
    bool lost_route = false;
    for (size_t i = 0; i < count; i++) {
        struct clock_domain *domain = samples[i].domain;
        domain->unit_ns = samples[i].unit_ns;
        domain->incremental = samples[i].incremental;
        domain->latest_ns = samples[i].ns;
        if (is_new)
            VEC_PUSH(&domain->series, series);
        if (!domain->went_backwards && goes_backwards(series, samples, i))
            domain->went_backwards = lost_route = true;
    }
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(&series->readings, samples[i].ns);
    tracker->epoch++;
    if (is_new)
        offer_route(series);
    if (lost_route && tracker->reroutes < MAX_REROUTES)
        reroute(tracker);
    if (!tracker->importer->is_merging)
        write_rows(tracker, samples, count, tracker->snapshot_count - 1);
    else if (VEC_RESERVE(&tracker->held, tracker->held.count + count) &&
             VEC_PUSH(&tracker->held_counts, count))
        for (size_t i = 0; i < count; i++)
            VEC_PUSH(&tracker->held, samples[i]);
}

void clock_add_snapshot(struct machine *machine, const struct clock_reading *readings,
                        size_t count) {
    const struct source *source = machine->importer->source;
    if (source->plan && source->plan->is_clockless) {
        if (!source->clock)
            error_set(machine->importer->error, "it has clocks, so the manifest must name one");
        return;
    }
    if (!count || count > MAX_SNAPSHOT_CLOCKS) {
        stats_add(machine, &stat_invalid_clock_snapshots, NULL_INT, count > 0);
        return;
    }
    struct sample samples[MAX_SNAPSHOT_CLOCKS];
    for (size_t i = 0; i < count; i++) {
        int64_t unit_ns = readings[i].unit_ns ? readings[i].unit_ns : 1;
        samples[i] = (struct sample){clock_domain(machine, readings[i].clock),
                                     saturating_mul(readings[i].value, unit_ns), unit_ns,
                                     readings[i].incremental};
        if (!samples[i].domain)
            return;
    }
    add_samples(samples, count);
}

static void add_pair(struct clock_domain *a, int64_t a_ns, struct clock_domain *b, int64_t b_ns) {
    if (a && b && a != b)
        add_samples((const struct sample[]){{a, a_ns, 1}, {b, b_ns, 1}}, 2);
}

void clock_link_to_host(struct machine *machine, uint32_t id, int64_t value, int64_t on_host) {
    struct clock clock = {id};
    add_pair(clock_domain(machine->importer->host, clock), on_host, clock_domain(machine, clock),
             value);
}

static void change_trace_clock(struct clock_domain *domain) {
    struct clock_tracker *tracker = domain->tracker;
    tracker->trace_clock = domain;
    tracker->chooser = tracker->importer->source;
    reroute(tracker);
    metadata_set(domain->machine, METADATA_OF_ALL, BYTES("trace_time_clock_id"),
                 value_int(domain->clock.id));
}

void clock_set_trace_clock(struct machine *machine, uint32_t id) {
    struct clock_domain *domain = clock_domain(machine, (struct clock){id});
    if (!domain || machine != machine->importer->host)
        return;
    struct clock_tracker *tracker = domain->tracker;
    const struct source *source = machine->importer->source;
    const struct source *chooser = tracker->chooser;
    bool may_choose = !chooser || (chooser == source ? domain != tracker->trace_clock
                                                     : chooser->clock && !source->clock);
    if (may_choose && !tracker->is_fixed && !tracker->bridged.count &&
        tracker->reroutes < MAX_REROUTES)
        change_trace_clock(domain);
}

void clock_fix_trace_clock(struct clock_domain *domain) {
    if (!domain)
        return;
    change_trace_clock(domain);
    domain->tracker->is_fixed = true;
}

void clock_relate(struct clock_domain *own, struct clock_domain *other, int64_t offset) {
    add_pair(own, 0, other, offset);
}

uint32_t clock_id_of_name(struct bytes name) {
    for (uint32_t id = CLOCK_ID_REALTIME; id < ARRAY_COUNT(clock_names); id++)
        if (bytes_is(name, clock_names[id]))
            return id;
    return 0;
}

struct clock_domain *clock_of_file(struct machine *machine, uint32_t clock_scope) {
    struct clock_tracker *tracker = load_component(machine->importer, &clock_component);
    return tracker && tracker->trace_clock
               ? scoped_domain(tracker, machine, (struct clock){CLOCK_ID_TRACE_FILE}, clock_scope)
               : NULL;
}

/* Relates a clock that no snapshot ties to trace time. It goes by wall-clock time if both ends have
 * it. Failing that, a clock of the same kind as the trace's, or of no kind, is taken as it is. */
static void bridge(struct clock_tracker *tracker, struct clock_domain *own) {
    struct clock_domain *trace_clock = tracker->trace_clock;
    struct clock realtime = {CLOCK_ID_REALTIME};
    struct clock_domain *wall = own ? find_domain(tracker, own->machine, realtime) : NULL;
    struct clock_domain *trace_wall = find_domain(tracker, trace_clock->machine, realtime);
    if (!wall || !trace_wall || own->steps != NO_ROUTE)
        return;
    if (trace_wall->steps != NO_ROUTE && (own == wall || (wall->unit_ns && own->unit_ns)))
        add_pair(wall, 0, trace_wall, 0);
    if (own->steps != NO_ROUTE)
        return;
    bool is_alike = own->clock.id == trace_clock->clock.id ||
                    own->clock.id == CLOCK_ID_TRACE_FILE ||
                    trace_clock->clock.id == CLOCK_ID_TRACE_FILE;
    if (is_alike)
        add_pair(own, 0, trace_clock, 0);
    if (tracker->importer->is_merging)
        stats_count(own->machine, is_alike ? &stat_clock_sync_assumed
                                           : &stat_clock_sync_unrelatable_clock_domains);
}

bool clock_is_defined(const struct clock_domain *domain) {
    return domain->unit_ns;
}

int64_t clock_advance(struct clock_domain *domain, int64_t value) {
    int64_t ns = domain->unit_ns ? saturating_mul(value, domain->unit_ns) : value;
    if (domain->incremental)
        ns = domain->latest_ns = saturating_add(domain->latest_ns, ns);
    return ns;
}

static bool convert_afresh(struct clock_domain *domain, int64_t ns, int64_t *ts) {
    struct clock_tracker *tracker = domain->tracker;
    bool is_first = false;
    const struct source *source = tracker->importer->source;
    bool is_own = source->clock || (domain->clock.id == CLOCK_ID_TRACE_FILE && source->plan);
    if (map_insert(&tracker->bridged, (uint64_t)source->id << 32 | domain->machine->id,
                   &is_first) &&
        is_first && (domain->steps == NO_ROUTE || !tracker->importer->is_merging))
        bridge(tracker,
               is_own ? domain
                      : find_domain(tracker, domain->machine, (struct clock){CLOCK_ID_BOOTTIME}));
    if (!follow_route(domain, ns, ts)) {
        domain->refused_ns = ns;
        return false;
    }
    domain->epoch = tracker->epoch;
    return true;
}

bool clock_convert(struct clock_domain *domain, int64_t ns, int64_t *ts) {
    if (UNLIKELY(domain->epoch != domain->tracker->epoch || ns < domain->first_ns ||
                 ns > domain->last_ns))
        return convert_afresh(domain, ns, ts);
    *ts = saturating_add(ns, domain->offset);
    return true;
}

struct clock_shift clock_known_shift(const struct clock_domain *domain) {
    bool is_known =
        domain->epoch == domain->tracker->epoch && domain->unit_ns <= 1 && !domain->incremental;
    return is_known ? (struct clock_shift){domain->first_ns, domain->last_ns, domain->offset}
                    : (struct clock_shift){INT64_MAX, INT64_MIN};
}

void clock_count_failure(const struct clock_domain *domain) {
    struct clock_tracker *tracker = domain->tracker;
    struct trace *trace = domain->machine->trace;
    struct args *details = &tracker->details;
    if (domain->clock.sequence)
        args_add_uint(details, trace_intern_text(trace, "source_sequence_id"),
                      domain->clock.sequence);
    args_add_int(details, trace_intern_text(trace, "source_clock_id"), domain->clock.id);
    args_add_int(details, trace_intern_text(trace, "source_timestamp"), domain->refused_ns);
    args_add_int(details, trace_intern_text(trace, "target_clock_id"),
                 tracker->trace_clock->clock.id);
    const struct stat_def *reason = !domain->unit_ns ? &stat_clock_sync_failure_unknown_source_clock
                                    : !tracker->trace_clock->unit_ns
                                        ? &stat_clock_sync_failure_unknown_target_clock
                                        : &stat_clock_sync_failure_no_path;
    stats_log(domain->machine, reason, NULL_INT, details);
}

bool clock_to_trace_time(struct machine *machine, struct clock clock, int64_t value, int64_t *ts) {
    struct clock_domain *domain = clock_domain(machine, clock);
    if (!domain)
        return false;
    if (clock_convert(domain, clock_advance(domain, value), ts))
        return true;
    clock_count_failure(domain);
    return false;
}

static struct clock_domain *own_clock(struct importer *importer, struct source *source) {
    importer_enter_source(importer, source);
    return clock_domain(source->machine, (struct clock){source->clock});
}

struct retiming {
    struct importer *importer;
    struct clock_domain *clock; /* of importer->source */
};

static bool retime(void *context, struct source *source, int64_t *ts) {
    struct retiming *retiming = context;
    if (source != retiming->importer->source || !retiming->clock)
        retiming->clock = own_clock(retiming->importer, source);
    return retiming->clock && clock_convert(retiming->clock, *ts, ts);
}

void clock_settle_files(struct importer *importer) {
    struct clock_tracker *tracker =
        importer->is_merging ? load_component(importer, &clock_component) : NULL;
    if (!tracker)
        return;
    VEC_FOR_EACH (&importer->sources, source)
        (*source)->needs_retiming =
            (*source)->clock && own_clock(importer, *source) != tracker->trace_clock;
    sorter_retime(importer->sorter, retime, &(struct retiming){importer});
    const struct sample *samples = tracker->held.items;
    for (size_t i = 0; i < tracker->held_counts.count; samples += tracker->held_counts.items[i++])
        write_rows(tracker, samples, tracker->held_counts.items[i], (int64_t)i);
}
