/* The records that the kernel writes into perf.data: samples, and the names and memory mappings
 * that give them meaning. An event's sample_type says which fields its records have. */
#include "parsers/perf/recording.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/stacks/callsite_tracker.h"
#include "parsers/trackers/stacks/sample_tracker.h"
#include "parsers/trackers/stacks/stack_tracker.h"

enum sample_field {
    HAS_IP = 1 << 0,
    HAS_TID = 1 << 1,
    HAS_TIME = 1 << 2,
    HAS_ADDRESS = 1 << 3,
    HAS_COUNTS = 1 << 4,
    HAS_CHAIN = 1 << 5,
    HAS_ID = 1 << 6,
    HAS_CPU = 1 << 7,
    HAS_PERIOD = 1 << 8,
    HAS_STREAM = 1 << 9,
    HAS_IDENTIFIER = 1 << 16, /* an id that is first in a sample, and last in other records */
};

enum count_field {
    COUNTS_HAVE_TIMES = 1 << 0 | 1 << 1,
    COUNTS_HAVE_ID = 1 << 2,
    COUNTS_ARE_GROUPED = 1 << 3,
    COUNTS_HAVE_LOST = 1 << 4,
};

enum {
    MISC_CPU_MODE = 7,
    MISC_HAS_BUILD_ID = 1 << 14,
    MMAP2_FILE_SIZE = 24, /* a device and an inode, or a build id */
    MMAP2_FLAGS_SIZE = 8,
    /* A chain has these among its addresses, to say whose code follows. */
    LOWEST_MARK = -4095,
    MARK_KERNEL = -128,
    MARK_GUEST_KERNEL = -2176,
};

/* simpleperf gives such a period to an event that is only read along with another. */
#define NEVER_SAMPLED ((uint64_t)1 << 62)
#define KERNEL_PATH "[kernel.kallsyms]"

/* What is known of the moment when a record was written. */
struct stamp {
    uint32_t pid, tid;
    uint64_t time, id;
    int64_t cpu;
};

struct raw_sample {
    struct stamp stamp;
    uint64_t period;
    struct bytes counts;
    struct bytes ip, chain; /* arrays of addresses */
    size_t size;            /* of the fields up to the chain; 0 if they are not all there */
};

struct perf_counter {
    row_id track;
    double total;
};

static size_t size_of_fields(uint64_t present) {
    return sizeof(uint64_t) * (size_t)__builtin_popcountll(present);
}

static uint64_t take_if(struct bytes *rest, uint64_t present) {
    return present ? perf_take_u64(rest) : 0;
}

/* Samples and other records lay these fields out alike, but for the address and the identifier. */
static struct stamp take_stamp(struct bytes *rest, uint64_t fields) {
    struct stamp stamp = {0};
    uint64_t ids = take_if(rest, fields & HAS_TID);
    stamp.pid = (uint32_t)ids;
    stamp.tid = (uint32_t)(ids >> 32);
    stamp.time = take_if(rest, fields & HAS_TIME);
    take_if(rest, fields & HAS_ADDRESS);
    stamp.id = take_if(rest, fields & HAS_ID);
    take_if(rest, fields & HAS_STREAM);
    stamp.cpu = fields & HAS_CPU ? (int64_t)(uint32_t)perf_take_u64(rest) : NULL_INT;
    return stamp;
}

static struct stamp closing_stamp(const struct perf_event *event, struct bytes body) {
    uint64_t fields =
        event->sample_type & (HAS_TID | HAS_TIME | HAS_ID | HAS_STREAM | HAS_CPU | HAS_IDENTIFIER);
    if (!event->stamps_all || size_of_fields(fields) > body.size)
        fields = 0;
    body = bytes_after(body, body.size - size_of_fields(fields));
    return take_stamp(&body, fields);
}

static size_t count_size(uint64_t format) {
    return sizeof(uint64_t) + size_of_fields(format & (COUNTS_HAVE_ID | COUNTS_HAVE_LOST));
}

static struct bytes take_counts(struct bytes *rest, uint64_t format) {
    size_t times_size = size_of_fields(format & COUNTS_HAVE_TIMES);
    if (!(format & COUNTS_ARE_GROUPED))
        return perf_take(rest, count_size(format) + times_size);
    uint64_t count = perf_take_u64(rest);
    perf_take(rest, times_size);
    return perf_take_array(rest, count, count_size(format));
}

static struct raw_sample decode_sample(const struct perf_event *event, struct bytes body) {
    uint64_t fields = event->sample_type;
    struct bytes rest = body;
    struct raw_sample sample = {0};
    take_if(&rest, fields & HAS_IDENTIFIER);
    sample.ip = perf_take(&rest, size_of_fields(fields & HAS_IP));
    sample.stamp = take_stamp(&rest, fields);
    sample.period = fields & HAS_PERIOD ? perf_take_u64(&rest) : event->period;
    if (fields & HAS_COUNTS)
        sample.counts = take_counts(&rest, event->read_format);
    if (fields & HAS_CHAIN)
        sample.chain = perf_take_array(&rest, perf_take_u64(&rest), sizeof(uint64_t));
    sample.size = rest.data ? body.size - rest.size : 0;
    return sample;
}

/* perf makes every event put its id in the same place. NULL if the id is unknown. */
static const struct perf_event *event_of(const struct perf_recording *recording,
                                         struct perf_record record) {
    const struct perf_event *first = recording->events.items;
    bool is_sample = record.type == PERF_SAMPLE;
    if (recording->events.count <= 1 || (!is_sample && !first->stamps_all))
        return first;
    struct bytes rest = record.body;
    uint64_t id;
    if (first->sample_type & HAS_IDENTIFIER) {
        rest = bytes_after(rest, is_sample ? 0 : rest.size - sizeof id);
        id = perf_take_u64(&rest);
    } else {
        id = is_sample ? decode_sample(first, rest).stamp.id : closing_stamp(first, rest).id;
    }
    return id ? perf_event_with_id(recording, id) : first;
}

int64_t perf_prepare_record(const struct perf_recording *recording, struct perf_record *record) {
    const struct perf_event *event = event_of(recording, *record);
    uint64_t time = 0;
    if (event && record->type == PERF_SAMPLE) {
        struct raw_sample sample = decode_sample(event, record->body);
        record->body.size = sample.size;
        time = sample.stamp.time;
    } else if (event) {
        time = closing_stamp(event, record->body).time;
    }
    return time <= INT64_MAX ? (int64_t)time : 0;
}

static enum cpu_mode mode_of(struct perf_record record) {
    unsigned mode = record.misc & MISC_CPU_MODE;
    return mode < CPU_MODE_COUNT ? (enum cpu_mode)mode : CPU_MODE_UNKNOWN;
}

static struct perf_process *process_of(struct perf_recording *recording, row_id upid) {
    return upid != NO_ROW && VEC_EXTEND(&recording->processes, (size_t)upid + 1)
               ? &recording->processes.items[upid]
               : NULL;
}

static row_id frame_at(struct perf_recording *recording, struct perf_process *process,
                       uint64_t address, bool in_kernel) {
    struct importer *importer = recording->importer;
    row_id mapping =
        address_map_get(in_kernel ? &recording->modules : &process->mappings, address, NO_ROW);
    if (mapping == NO_ROW && in_kernel)
        mapping = address_map_get(&recording->kernel, address, NO_ROW);
    if (mapping == NO_ROW) {
        if (!process->has_unmapped)
            process->unmapped = stack_add_named_mapping(importer, NULL_STRING);
        process->has_unmapped = true;
        mapping = process->unmapped;
    }
    const struct stack_profile_mapping_table *table = stack_profile_mapping_table(importer->trace);
    uint64_t rel_pc = address - (uint64_t)column_int(&table->start, mapping) +
                      (uint64_t)column_int(&table->exact_offset, mapping);
    return stack_frame(importer, mapping, rel_pc, recording->no_name);
}

static void push_frames(struct perf_recording *recording, struct perf_process *process,
                        struct bytes chain, bool in_kernel) {
    while (chain.size) {
        uint64_t address = perf_take_u64(&chain);
        if (address >= (uint64_t)LOWEST_MARK) {
            in_kernel = address == (uint64_t)MARK_KERNEL || address == (uint64_t)MARK_GUEST_KERNEL;
            continue;
        }
        /* A caller's address is that after its call, which simpleperf has corrected already. */
        address -= address && recording->stack.count && !recording->from_simpleperf;
        VEC_PUSH(&recording->stack, frame_at(recording, process, address, in_kernel));
    }
}

static row_id callsite_of(struct perf_recording *recording, const struct sample *sample,
                          const struct raw_sample *raw) {
    struct perf_process *process = process_of(recording, sample->upid);
    if (!process)
        return NO_ROW;
    recording->stack.count = 0;
    push_frames(recording, process, raw->chain, cpu_mode_is_kernel(sample->mode));
    if (!recording->stack.count)
        push_frames(recording, process, raw->ip, cpu_mode_is_kernel(sample->mode));
    return stack_callsite_of_reversed(recording->importer, recording->stack.items,
                                      recording->stack.count);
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
                         const struct sample *sample, const struct raw_sample *raw) {
    struct perf_counter *counter;
    if (!raw->counts.size && raw->period && (counter = counter_of(recording, event, sample->cpu)))
        sample_add_counter(recording->importer, sample, counter->track,
                           counter->total += (double)raw->period);
    uint64_t format = event->read_format;
    bool has_ids = format & COUNTS_ARE_GROUPED && format & COUNTS_HAVE_ID;
    for (struct bytes rest = raw->counts; rest.size;) {
        struct bytes count = perf_take(&rest, has_ids ? count_size(format) : rest.size);
        uint64_t value = perf_take_u64(&count);
        const struct perf_event *counted =
            has_ids ? perf_event_with_id(recording, perf_take_u64(&count)) : event;
        if (counted && (counter = counter_of(recording, counted, sample->cpu)))
            sample_add_counter(recording->importer, sample, counter->track, (double)value);
    }
}

static bool read_sample(struct perf_recording *recording, int64_t ts, struct perf_record record) {
    struct machine *host = recording->importer->host;
    const struct perf_event *event = event_of(recording, record);
    struct raw_sample raw = event ? decode_sample(event, record.body) : (struct raw_sample){0};
    if (!event || !raw.size || !(event->sample_type & HAS_TID))
        return false;
    struct sample sample = sample_at(ts, SAMPLE_FROM_PERF);
    sample.session = event->session;
    sample.timebase = event->name;
    sample.cpu = raw.stamp.cpu;
    sample.mode = mode_of(record);
    if (event->by_time)
        sample.cpu_dur = perf_sample_dur(raw.period, event->frequency);
    sample_set_thread(host, &sample, raw.stamp.tid, raw.stamp.pid);
    if (!column_string(&thread_table(host->trace)->name, sample.utid))
        thread_set_name(host, sample.utid,
                        (string_id)map_get(&recording->inherited_names, raw.stamp.tid, NULL_STRING),
                        THREAD_NAME_OTHER);
    sample.callsite = callsite_of(recording, &sample, &raw);
    add_counters(recording, event, &sample, &raw);
    sample_add(host, &sample);
    return true;
}

static bool read_name(struct perf_recording *recording, struct bytes body) {
    struct machine *host = recording->importer->host;
    struct stamp task = take_stamp(&body, HAS_TID);
    if (!body.size)
        return false;
    string_id name = trace_intern(host->trace, body);
    thread_rename(host, thread_get_in_process(host, task.tid, task.pid), name,
                  THREAD_NAME_PROCESS_TREE);
    map_put(&recording->inherited_names, task.tid, name);
    return true;
}

/* A new thread has its parent's name, and no record of its own says so. */
static bool read_fork(struct perf_recording *recording, struct bytes body) {
    perf_take_u64(&body);
    uint32_t child = perf_take_u32(&body);
    uint32_t parent = perf_take_u32(&body);
    map_put(&recording->inherited_names, child,
            map_get(&recording->inherited_names, parent, NULL_STRING));
    return body.data;
}

static void map_kernel(struct perf_recording *recording, struct stack_mapping *mapping,
                       struct bytes path) {
    bool is_module = !bytes_starts_with(path, KERNEL_PATH);
    /* simpleperf's stand-in for BPF programs covers every address, and so hides the kernel. */
    if (bytes_is(path, "[bpf]") && mapping->end - mapping->start == UINT64_MAX)
        return;
    if (!is_module)
        mapping->exact_offset = 0; /* perf puts a symbol's address there */
    row_id row = stack_intern_mapping(recording->importer, mapping);
    column_set_int(&stack_profile_mapping_table(recording->importer->trace)->_in_kernel, row, 1);
    address_map_put(is_module ? &recording->modules : &recording->kernel,
                    (struct address_range){mapping->start, mapping->end, row});
}

static bool read_mapping(struct perf_recording *recording, struct perf_record record) {
    struct importer *importer = recording->importer;
    struct bytes body = record.body;
    struct stamp task = take_stamp(&body, HAS_TID);
    struct stack_mapping mapping = {.start = perf_take_u64(&body)};
    mapping.end = address_end(mapping.start, perf_take_u64(&body));
    mapping.exact_offset = perf_take_u64(&body);
    struct bytes file =
        record.type == PERF_MMAP2 ? perf_take(&body, MMAP2_FILE_SIZE + MMAP2_FLAGS_SIZE) : NO_BYTES;
    if (!body.size)
        return false;
    mapping.name = trace_intern(importer->trace, body);
    mapping.build_id = (string_id)map_get(&recording->build_ids, mapping.name, NULL_STRING);
    if (file.data && record.misc & MISC_HAS_BUILD_ID) {
        size_t size = min_size((uint8_t)perf_take_u32(&file), PERF_BUILD_ID_SIZE);
        mapping.build_id = stack_build_id(importer->trace, bytes_first(file, size));
    }
    if (cpu_mode_is_kernel(mode_of(record))) {
        map_kernel(recording, &mapping, perf_text(body));
        return true;
    }
    thread_get_in_process(importer->host, task.tid, task.pid);
    struct perf_process *process = process_of(recording, process_get(importer->host, task.pid));
    if (process)
        address_map_put(&process->mappings,
                        (struct address_range){mapping.start, mapping.end,
                                               stack_add_mapping(importer, &mapping)});
    return true;
}

static bool read_loss(struct perf_recording *recording, struct perf_record record) {
    const struct perf_event *event = event_of(recording, record);
    int64_t cpu = event ? max_int(closing_stamp(event, record.body).cpu, 0) : 0;
    perf_take_u64(&record.body);
    int64_t lost = max_int((int64_t)perf_take_u64(&record.body), 0);
    stats_add(recording->importer->host, &stat_perf_cpu_lost_records, cpu, lost);
    return record.body.data;
}

void perf_deliver_record(struct perf_recording *recording, int64_t ts, struct perf_record record) {
    bool understood;
    if (record.type == PERF_SAMPLE)
        understood = read_sample(recording, ts, record);
    else if (record.type == PERF_COMM)
        understood = read_name(recording, record.body);
    else if (record.type == PERF_FORK)
        understood = read_fork(recording, record.body);
    else if (record.type == PERF_LOST)
        understood = read_loss(recording, record);
    else
        understood = read_mapping(recording, record);
    if (!understood)
        stats_count(recording->importer->host, &stat_profile_malformed_entry);
}
