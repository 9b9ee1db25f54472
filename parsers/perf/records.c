/* The records that the kernel writes into perf.data, in time order: samples, and the lives of the
 * threads that they are of. */
#include "parsers/perf/recording.h"
#include "parsers/perf/switches.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/stacks/sample_tracker.h"

DEFINE_STAT(perf_samples_lost, STAT_DATA_LOSS,
            "Samples that perf reports as lost, for all of its events. Those that a full buffer "
            "cost may be in perf_cpu_lost_records as well.",
            .from_trace = true, .advice = "Lower the sampling frequency, or raise perf's -m.");
DEFINE_STAT(perf_sampling_throttled, STAT_DATA_LOSS,
            "Times that the kernel paused sampling, because samples came too fast.",
            .from_trace = true,
            .advice = "Lower the sampling frequency, or raise kernel.perf_event_max_sample_rate.");

/* What a bit of `misc` means depends on the record. */
enum {
    COMM_IS_EXEC = 1 << 13,
    FORK_IS_OF_EXISTING = 1 << 13,
    SWITCH_IS_OUT = 1 << 13,
    SWITCH_IS_PREEMPTION = 1 << 14,
    LOSS_IS_BY_FILTER = 1 << 15,
};

/* simpleperf gives such a period to an event that is only read along with another. */
#define NEVER_SAMPLED ((uint64_t)1 << 62)

struct perf_counter {
    row_id track;
    double total;
};

/* perf makes every event put its id in the same place. */
const struct perf_event *perf_event_of(const struct perf_recording *recording,
                                       struct perf_record record) {
    const struct perf_event *first = recording->events.items;
    bool is_sample = record.type == PERF_SAMPLE;
    if (recording->events.count <= 1 || (!is_sample && !first->stamps_all))
        return first;
    struct bytes rest = record.body;
    uint64_t id;
    if (first->sample_type & HAS_IDENTIFIER) {
        rest = bytes_after(rest, is_sample ? 0 : rest.size - sizeof id);
        id = le_take_u64(&rest);
    } else if (is_sample) {
        le_take(&rest, first->sample_type & HAS_IP ? sizeof id : 0);
        id = perf_take_stamp(&rest, first->sample_type).id;
    } else {
        id = perf_closing_stamp(first, rest).id;
    }
    return id ? perf_event_with_id(recording, id) : first;
}

static struct perf_stamp stamp_of(const struct perf_recording *recording,
                                  struct perf_record record) {
    const struct perf_event *event = perf_event_of(recording, record);
    return event ? perf_closing_stamp(event, record.body) : (struct perf_stamp){.cpu = NULL_INT};
}

int64_t perf_prepare_record(const struct perf_recording *recording, struct perf_record *record) {
    uint64_t time = 0;
    const struct perf_event *event;
    if (record->type != PERF_SAMPLE) {
        time = stamp_of(recording, *record).time;
    } else if ((event = perf_event_of(recording, *record))) {
        struct perf_sample sample = perf_decode_sample(event, record->body, false);
        record->body.size = sample.size;
        time = sample.stamp.time;
    }
    return time <= INT64_MAX ? (int64_t)time : 0;
}

static struct perf_counter *counter_of(struct perf_recording *recording,
                                       const struct perf_event *event, int64_t cpu) {
    uint64_t key = (uint64_t)event->session << 32 | (uint32_t)(cpu == NULL_INT ? -1 : cpu);
    struct perf_counter *counter = map_get_pointer(&recording->counters, key);
    if (counter)
        return counter;
    counter = arena_alloc(&recording->importer->arena, sizeof *counter);
    if (!counter || !map_put_pointer(&recording->counters, key, counter))
        return NULL;
    counter->track = sample_perf_track(recording->importer->host, event->session, cpu, event->name,
                                       event->period < NEVER_SAMPLED);
    return counter;
}

/* The counts that were read with the sample; without any, the running total of the periods. */
static void add_counters(struct perf_recording *recording, const struct perf_event *event,
                         const struct sample *sample, const struct perf_sample *raw) {
    struct perf_counter *counter;
    if (!raw->counts.size && raw->period && (counter = counter_of(recording, event, sample->cpu)))
        sample_add_counter(recording->importer, sample, counter->track,
                           counter->total += (double)raw->period);
    uint64_t format = event->read_format;
    bool has_ids = format & COUNTS_ARE_GROUPED && format & COUNTS_HAVE_ID;
    for (struct bytes rest = raw->counts; rest.size;) {
        struct bytes count = le_take(&rest, has_ids ? perf_count_size(format) : rest.size);
        uint64_t value = le_take_u64(&count);
        const struct perf_event *counted =
            has_ids ? perf_event_with_id(recording, le_take_u64(&count)) : event;
        if (counted && (counter = counter_of(recording, counted, sample->cpu)))
            sample_add_counter(recording->importer, sample, counter->track, (double)value);
    }
}

static void count_unread_fields(struct machine *host, const struct perf_event *event) {
    static const struct {
        uint64_t fields;
        char name[sizeof "samples' hardware traces"];
    } unread[] = {
        {HAS_ADDRESS | HAS_PHYSICAL_ADDRESS, "samples' data addresses"},
        {HAS_BRANCHES, "samples' branches"},
        {HAS_LATENCY, "samples' latencies"},
        {HAS_USER_REGISTERS | HAS_INTERRUPT_REGISTERS, "samples' registers"},
        {HAS_HARDWARE_TRACE, "samples' hardware traces"},
        {HAS_CGROUP, "samples' control groups"},
        {HAS_PAGE_SIZES, "samples' page sizes"},
    };
    uint64_t fields = event->sample_type;
    /* perf asks for these unbidden: with a stack copy, and on arm64 with frame pointers. */
    if (fields & HAS_USER_STACK)
        fields &= ~(uint64_t)HAS_ADDRESS;
    if (fields & (HAS_USER_STACK | HAS_CHAIN))
        fields &= ~(uint64_t)HAS_USER_REGISTERS;
    if (event->branch_options & BRANCHES_ARE_CALL_STACK)
        fields &= ~(uint64_t)HAS_BRANCHES;
    for (size_t i = 0; i < ARRAY_COUNT(unread); i++)
        if (fields & unread[i].fields)
            stats_count_kind(host, &stat_perf_data_unread, bytes_of(unread[i].name));
}

static string_id inherited_name(struct perf_recording *recording, int32_t tid) {
    return tid ? (string_id)map_get(&recording->inherited_names, (uint32_t)tid, NULL_STRING)
               : trace_intern_text(recording->importer->trace, "swapper");
}

/* With --trace-offcpu, simpleperf samples each switch away from a thread. Such a sample stands for
 * the time until the thread runs again. */
static bool begins_sleep(const struct perf_recording *recording, const struct perf_event *event) {
    return recording->times_sleeps && event->type == PERF_TRACEPOINT_EVENT;
}

static void end_sleep(struct perf_recording *recording, int64_t ts, int32_t tid) {
    struct _sample_table *samples = _sample_table(recording->importer->trace);
    row_id row = map_get_row(&recording->sleeps, (uint32_t)tid);
    column_set_real(&samples->weight, row,
                    (double)saturating_sub(ts, column_int(&samples->ts, row)));
    map_remove(&recording->sleeps, (uint32_t)tid);
}

static bool read_sample(struct perf_recording *recording, int64_t ts, struct perf_record record) {
    struct machine *host = recording->importer->host;
    const struct perf_event *event = perf_event_of(recording, record);
    if (!event || !(event->sample_type & HAS_TID))
        return false;
    struct perf_sample raw = perf_decode_sample(event, record.body, true);
    if (!raw.size)
        return false;
    unsigned mode = record.misc & PERF_MISC_CPU_MODE;
    struct sample sample = sample_at(ts, SAMPLE_FROM_PERF);
    sample.session = event->session;
    sample.timebase = event->name;
    sample.cpu = raw.stamp.cpu;
    sample.mode = mode < CPU_MODE_COUNT ? (enum cpu_mode)mode : CPU_MODE_UNKNOWN;
    if (event->sample_type & HAS_PERIOD || event->period)
        sample.weight = (double)raw.period;
    if (begins_sleep(recording, event)) {
        sample.weight = 0;
        sample.weight_unit = trace_intern_text(host->trace, PERF_UNIT_TIME);
    }
    if (event->by_time && event->sample_type & HAS_TIME)
        sample.cpu_dur = perf_sample_dur(raw.period, event->frequency);
    sample_set_thread(host, &sample, raw.stamp.tid, raw.stamp.pid);
    if (!column_string(&thread_table(host->trace)->name, sample.utid))
        thread_set_name(host, sample.utid, inherited_name(recording, raw.stamp.tid),
                        THREAD_NAME_OTHER);
    perf_find_stack(recording, event, &raw, &sample);
    add_counters(recording, event, &sample, &raw);
    row_id row = sample_add(host, &sample);
    if (begins_sleep(recording, event))
        map_put(&recording->sleeps, (uint32_t)raw.stamp.tid, row);
    if (raw.raw.data && !recording->times_sleeps)
        perf_add_tracepoint(recording, event, &raw, &sample);
    count_unread_fields(host, event);
    return true;
}

/* A recording of whole CPUs has records of its own for these moments. */
static void add_first_or_last_switch(struct perf_recording *recording, int64_t ts,
                                     struct perf_record record, enum switch_kind kind) {
    const struct perf_event *event = perf_event_of(recording, record);
    if (!recording->follows_tasks || !event || !event->records_switches)
        return;
    struct perf_stamp stamp = perf_closing_stamp(event, record.body);
    perf_add_switch(recording->importer->host, ts,
                    &(struct perf_switch){kind, false, stamp.pid, stamp.tid, stamp.cpu});
}

static bool read_name(struct perf_recording *recording, int64_t ts, struct perf_record record) {
    struct machine *host = recording->importer->host;
    struct bytes body = record.body;
    struct perf_stamp task = perf_take_stamp(&body, HAS_TID);
    if (!body.size)
        return false;
    string_id name = trace_intern(host->trace, body);
    thread_rename(host, thread_get_in_process(host, task.tid, task.pid), name,
                  THREAD_NAME_PROCESS_TREE);
    map_put(&recording->inherited_names, (uint32_t)task.tid, name);
    if (record.misc & COMM_IS_EXEC)
        add_first_or_last_switch(recording, ts, record, SWITCH_EXEC);
    return true;
}

struct kinship {
    int32_t pid, parent_pid, tid, parent_tid;
};

static bool take_kinship(struct bytes body, struct kinship *ids) {
    if (body.size < sizeof *ids)
        return false;
    memcpy(ids, body.data, sizeof *ids);
    return true;
}

/* A new thread has its parent's name, and a new process its mappings too. No other record says so.
 * perf also writes one, with no time, for each thread that is there when it starts. */
static bool read_fork(struct perf_recording *recording, int64_t ts, struct perf_record record) {
    struct machine *host = recording->importer->host;
    struct kinship ids;
    if (!take_kinship(record.body, &ids))
        return false;
    string_id name = inherited_name(recording, ids.parent_tid);
    map_put(&recording->inherited_names, (uint32_t)ids.tid, name);
    bool is_process = ids.pid != ids.parent_pid;
    row_id parent = process_find(host, ids.parent_pid);
    bool is_existing = record.misc & FORK_IS_OF_EXISTING;
    if (is_existing || !ts) {
        row_id upid = is_process && ids.tid == ids.pid ? process_get(host, ids.pid) : NO_ROW;
        if (parent != NO_ROW)
            process_set_parent(host, upid, parent);
        if (!is_existing)
            perf_inherit_mappings(recording, upid, parent);
    } else if (is_process) {
        struct process_start start = {ts, ids.pid, parent, name, THREAD_NAME_OTHER};
        perf_inherit_mappings(recording, process_start(host, &start), parent);
    } else {
        process_get(host, ids.pid);
        thread_set_name(host, thread_start(host, ts, ids.tid), name, THREAD_NAME_OTHER);
        thread_get_in_process(host, ids.tid, ids.pid);
    }
    return true;
}

/* The thread is still found afterwards, since it is sampled for a while yet as it is torn down. */
static bool read_exit(struct perf_recording *recording, int64_t ts, struct perf_record record) {
    struct machine *host = recording->importer->host;
    struct kinship ids;
    if (!take_kinship(record.body, &ids))
        return false;
    if (!ts)
        return true;
    column_set_int(&thread_table(host->trace)->end_ts, thread_find(host, ids.tid), ts);
    struct column *ends = &process_table(host->trace)->end_ts;
    row_id upid = process_find(host, ids.pid);
    if (ids.tid == ids.pid || column_int(ends, upid) != NULL_INT)
        column_set_int(ends, upid, ts);
    add_first_or_last_switch(recording, ts, record, SWITCH_EXIT);
    return true;
}

static bool has_switch_tracepoint(const struct perf_recording *recording) {
    VEC_FOR_EACH (&recording->events, event)
        if (event->sample_type & HAS_RAW && recording->tracepoints.count &&
            bytes_starts_with(trace_text(recording->importer->trace, event->name),
                              "sched:sched_switch"))
            return true;
    return false;
}

/* Where a whole CPU's switches are there twice, the tracepoint says more. */
static bool read_switch(struct perf_recording *recording, int64_t ts, struct perf_record record) {
    struct perf_stamp stamp = stamp_of(recording, record);
    if (!(record.misc & SWITCH_IS_OUT))
        spe_note_thread(&recording->spe, stamp.cpu, stamp);
    else if (record.type == PERF_SWITCH_CPU_WIDE) /* it begins with the next thread */
        spe_note_thread(&recording->spe, stamp.cpu, perf_take_stamp(&record.body, HAS_TID));
    if (recording->times_sleeps && !(record.misc & SWITCH_IS_OUT))
        end_sleep(recording, ts, stamp.tid);
    if (!recording->follows_tasks && !recording->times_sleeps && has_switch_tracepoint(recording))
        return true;
    enum switch_kind kind = !(record.misc & SWITCH_IS_OUT)       ? SWITCH_IN
                            : record.misc & SWITCH_IS_PREEMPTION ? SWITCH_PREEMPTED
                                                                 : SWITCH_OUT;
    if (ts)
        perf_add_switch(recording->importer->host, ts,
                        &(struct perf_switch){kind, record.type == PERF_SWITCH_CPU_WIDE, stamp.pid,
                                              stamp.tid, stamp.cpu});
    return ts;
}

static bool read_trace_start(struct perf_recording *recording, struct perf_record record) {
    int64_t cpu = stamp_of(recording, record).cpu;
    spe_note_thread(&recording->spe, cpu, perf_take_stamp(&record.body, HAS_TID));
    return record.body.data;
}

static bool read_loss(struct perf_recording *recording, struct perf_record record) {
    struct machine *host = recording->importer->host;
    int64_t cpu = max_int(stamp_of(recording, record).cpu, 0);
    if (record.type == PERF_LOST)
        le_take_u64(&record.body);
    int64_t lost = max_int((int64_t)le_take_u64(&record.body), 0);
    if (record.type == PERF_LOST)
        stats_add(host, &stat_perf_cpu_lost_records, cpu, lost);
    else if (!(record.misc & LOSS_IS_BY_FILTER))
        stats_add(host, &stat_perf_samples_lost, NULL_INT, lost);
    return record.body.data;
}

static bool read_record(struct perf_recording *recording, int64_t ts, struct perf_record record) {
    switch (record.type) {
    case PERF_SAMPLE:
        return read_sample(recording, ts, record);
    case PERF_COMM:
        return read_name(recording, ts, record);
    case PERF_FORK:
        return read_fork(recording, ts, record);
    case PERF_EXIT:
        return read_exit(recording, ts, record);
    case PERF_SWITCH:
    case PERF_SWITCH_CPU_WIDE:
        return read_switch(recording, ts, record);
    case PERF_LOST:
    case PERF_LOST_SAMPLES:
        return read_loss(recording, record);
    case PERF_THROTTLE:
        stats_count(recording->importer->host, &stat_perf_sampling_throttled);
        return true;
    case PERF_ITRACE_START:
        return read_trace_start(recording, record);
    case PERF_AUX:
        spe_count_losses(recording->importer->host, record.body);
        return true;
    case PERF_KSYMBOL:
        return perf_read_kernel_symbol(recording, record.body);
    default:
        return perf_read_mapping(recording, record);
    }
}

void perf_deliver_record(struct perf_recording *recording, int64_t ts, struct perf_record record) {
    if (!read_record(recording, ts, record))
        stats_count(recording->importer->host, &stat_profile_malformed_entry);
}
