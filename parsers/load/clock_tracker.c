/* Snapshots that list the same clocks form a series. Each clock keeps its first step toward trace
 * time: a series, and the clock in it that is nearer. A step uses the series' latest snapshot that
 * is not after the reading, so a clock that has gone backwards can only be a destination. */
#include "parsers/load/clock_tracker.h"

#include "parsers/load/metadata.h"
#include "parsers/load/stats.h"
#include "store/schema/clocks.h"

enum {
    MAX_STEPS = 4,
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

struct clock_tracker {
    struct importer *importer;
    struct key_map domains, series;
    struct map bridged; /* the machines that have had a reading converted */
    struct clock_domain *trace_clock;
    bool trace_clock_chosen;
    uint64_t epoch;
    int64_t snapshot_count;
    unsigned reroutes;
    struct args details; /* scratch */
};

/* A reading of a clock on any machine. */
struct sample {
    struct clock_domain *domain;
    int64_t ns, unit_ns;
    bool incremental;
};

static struct clock_domain *find_domain(struct clock_tracker *tracker, struct machine *machine,
                                        struct clock clock) {
    /* The system's clocks are the same in every file from a machine. */
    bool is_of_file = clock.sequence || clock.id == CLOCK_ID_TRACE_FILE;
    struct bytes key = KEY(machine->id, (uint64_t)clock.sequence << 32 | clock.id,
                           is_of_file ? tracker->importer->source->id : NO_ROW);
    struct clock_domain *domain = key_map_get_pointer(&tracker->domains, key);
    if (domain)
        return domain;
    domain = arena_alloc(&tracker->importer->arena, sizeof *domain);
    if (!domain || !key_map_put_pointer(&tracker->domains, key, domain))
        return NULL;
    *domain = (struct clock_domain){tracker, machine, clock, .steps = NO_ROUTE};
    return domain;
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
    args_free(&tracker->details);
}

static const struct component clock_component = {
    .size = sizeof(struct clock_tracker), .init = init_tracker, .destroy = destroy_tracker};

struct clock_domain *clock_domain(struct machine *machine, struct clock clock) {
    struct clock_tracker *tracker = machine_component(machine->importer->host, &clock_component);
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

static void write_rows(struct clock_tracker *tracker, const struct sample *samples, size_t count) {
    static const char names[][sizeof "MONOTONIC_COARSE"] = {"REALTIME",      "REALTIME_COARSE",
                                                            "MONOTONIC",     "MONOTONIC_COARSE",
                                                            "MONOTONIC_RAW", "BOOTTIME"};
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
            column_set_text(&table->clock_name, row, bytes_of(names[id - CLOCK_ID_REALTIME]));
        column_set_int(&table->clock_value, row, sample->ns);
        column_set_int(&table->snapshot_id, row, tracker->snapshot_count - 1);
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
    write_rows(tracker, samples, count);
}

void clock_add_snapshot(struct machine *machine, const struct clock_reading *readings,
                        size_t count) {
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

void clock_set_trace_clock(struct machine *machine, uint32_t id) {
    struct clock_domain *domain = clock_domain(machine, (struct clock){id});
    if (!domain || machine != machine->importer->host)
        return;
    struct clock_tracker *tracker = domain->tracker;
    if (tracker->bridged.count || tracker->reroutes >= MAX_REROUTES ||
        (tracker->trace_clock_chosen && domain == tracker->trace_clock))
        return;
    tracker->trace_clock = domain;
    tracker->trace_clock_chosen = true;
    reroute(tracker);
    metadata_set(machine, METADATA_OF_ALL, BYTES("trace_time_clock_id"), value_int(id));
}

/* Relates a machine that no snapshot ties to trace time: by wall-clock time if both ends have it,
 * and otherwise by taking its boot time as it is. */
static void bridge_machine(struct clock_tracker *tracker, struct machine *machine) {
    struct clock_domain *boot = find_domain(tracker, machine, (struct clock){CLOCK_ID_BOOTTIME});
    struct clock realtime = {CLOCK_ID_REALTIME};
    struct clock_domain *wall = find_domain(tracker, machine, realtime);
    struct clock_domain *host_wall = find_domain(tracker, tracker->importer->host, realtime);
    if (!boot || !wall || !host_wall || boot->steps != NO_ROUTE)
        return;
    uint32_t trace_clock = tracker->trace_clock->clock.id;
    if (wall != host_wall && wall->unit_ns && boot->unit_ns && host_wall->steps != NO_ROUTE)
        add_pair(wall, 0, host_wall, 0);
    else if (trace_clock == CLOCK_ID_TRACE_FILE || trace_clock == CLOCK_ID_BOOTTIME)
        add_pair(boot, 0, tracker->trace_clock, 0);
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
    if (map_insert(&tracker->bridged, domain->machine->id, &is_first) && is_first)
        bridge_machine(tracker, domain->machine);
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
