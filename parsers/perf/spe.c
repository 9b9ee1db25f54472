/* Arm SPE in perf.data. Its records come in buffers, each after a PERF_AUXTRACE record. They are
 * queued by their own times, so that they meet the threads and mappings of that moment. */
#include "store/schema/spe.h"
#include "parsers/perf/recording.h"
#include "parsers/perf/spe_packets.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/stacks/stack_tracker.h"

DEFINE_STAT(spe_no_timestamp, STAT_INFO,
            "Arm SPE records with no time of their own. They have about that at which perf read "
            "them, so their thread may be wrong unless they name it.",
            .advice = "Record with arm_spe/ts_enable=1/.");
DEFINE_STAT(spe_record_cut_short, STAT_DATA_LOSS, "Arm SPE records that their buffer ends inside.");
DEFINE_STAT(perf_aux_truncated, STAT_DATA_LOSS,
            "Times that Arm SPE stopped because its buffer was full.", .from_trace = true,
            .advice = "Raise the period with perf's -c, or the buffer's size with -m.");
DEFINE_STAT(perf_aux_collision, STAT_DATA_LOSS,
            "Stretches in which Arm SPE dropped samples, as it was still following another.",
            .from_trace = true, .advice = "Raise the period with perf's -c.");

enum {
    AUXTRACE_OF_SPE = 4,
    AUX_IS_TRUNCATED = 1 << 0,
    AUX_HAD_COLLISION = 1 << 3,
    BUFFER_ALIGNMENT = 8, /* a size includes padding to this, and the next offset does not */
    IMPLEMENTER_ARM = 0x41,
};

struct queued_record {
    struct spe_record record;
    int32_t tid, cpu; /* its buffer's */
};

void spe_read_clock(struct spe *spe, struct bytes body) {
    struct spe_clock *clock = &spe->clock;
    clock->shift = le_take_u64(&body) & 63;
    clock->multiplier = le_take_u64(&body);
    clock->zero = le_take_u64(&body);
    /* Linux 5.10 added the rest. */
    uint64_t base = le_take_u64(&body);
    uint64_t mask = le_take_u64(&body);
    bool wraps = le_take_u16(&body) >> 8;
    clock->base = wraps ? base : 0;
    clock->mask = wraps ? mask : UINT64_MAX;
}

/* The formula is that of time_zero in the kernel's perf_event.h. NULL_INT if there is no time. */
static int64_t time_of(const struct spe_clock *clock, uint64_t ticks) {
    if (!ticks || !clock->multiplier)
        return NULL_INT;
    ticks = clock->base + ((ticks - clock->base) & clock->mask);
    uint64_t whole = ticks >> clock->shift;
    uint64_t part = ticks - (whole << clock->shift);
    uint64_t time =
        clock->zero + whole * clock->multiplier + (part * clock->multiplier >> clock->shift);
    return time <= INT64_MAX ? (int64_t)time : NULL_INT;
}

void spe_read_cpu_id(struct spe *spe, struct bytes text) {
    uint64_t id;
    if (bytes_take_prefix(&text, "0x") && bytes_to_hex(text, &id))
        spe->has_own_sources = (id >> 24 & 0xff) != IMPLEMENTER_ARM;
}

struct spe_buffer spe_buffer_of(struct bytes body) {
    struct spe_buffer buffer = {0};
    buffer.size = le_take_u64(&body);
    buffer.offset = le_take_u64(&body);
    le_take_u64(&body);
    buffer.ring = le_take_u32(&body);
    buffer.tid = (int32_t)le_take_u32(&body);
    buffer.cpu = (int32_t)le_take_u32(&body);
    return buffer;
}

void spe_count_losses(struct machine *host, struct bytes body) {
    le_take_array(&body, 2, sizeof(uint64_t));
    uint64_t flags = le_take_u64(&body);
    if (flags & AUX_IS_TRUNCATED)
        stats_count(host, &stat_perf_aux_truncated);
    if (flags & AUX_HAD_COLLISION)
        stats_count(host, &stat_perf_aux_collision);
}

void spe_queue_buffer(struct perf_recording *recording, struct sorter_stream *stream,
                      const struct spe_buffer *buffer, struct bytes data) {
    struct importer *importer = recording->importer;
    struct spe *spe = &recording->spe;
    /* Each snapshot of `perf record -S` copies the whole ring, with what an earlier one had. */
    uint64_t end = (uint64_t)map_get(&spe->ends, buffer->ring, 0);
    bool overlaps = end >= BUFFER_ALIGNMENT && buffer->offset <= end - BUFFER_ALIGNMENT;
    uint64_t seen_until = (uint64_t)map_get(&spe->last_ticks, buffer->ring, 0);
    uint64_t last_ticks = seen_until;
    struct queued_record queued = {.tid = buffer->tid, .cpu = buffer->cpu};
    enum spe_outcome outcome = SPE_END_OF_DATA;
    while (importer_running(importer) &&
           (outcome = spe_take_record(&data, &queued.record)) == SPE_RECORD) {
        uint64_t ticks = queued.record.ticks;
        if (overlaps && ticks && ticks <= seen_until)
            continue;
        last_ticks = ticks;
        int64_t ts = time_of(&spe->clock, ticks);
        if (ts == NULL_INT) {
            stats_count(importer->host, &stat_spe_no_timestamp);
            ts = recording->latest_ts;
        }
        sorter_push(stream, spe->sink, ts, (struct bytes){(const char *)&queued, sizeof queued});
    }
    if (outcome == SPE_CUT_SHORT)
        stats_count(importer->host, &stat_spe_record_cut_short);
    map_put(&spe->ends, buffer->ring, (int64_t)(buffer->offset + buffer->size));
    map_put(&spe->last_ticks, buffer->ring, (int64_t)last_ticks);
}

void spe_note_thread(struct spe *spe, int64_t cpu, struct perf_stamp task) {
    if (spe->is_present && cpu != NULL_INT && task.tid >= 0 && task.pid >= 0)
        map_put(&spe->threads, (uint64_t)cpu, (int64_t)task.tid << 32 | task.pid);
}

static row_id thread_of(struct perf_recording *recording, const struct queued_record *queued) {
    struct machine *host = recording->importer->host;
    if (queued->record.has_context)
        return thread_get(host, queued->record.context);
    const struct map_entry *running = map_find(&recording->spe.threads, (uint64_t)queued->cpu);
    if (running)
        return thread_get_in_process(host, running->number >> 32, running->number & INT32_MAX);
    return queued->tid >= 0 ? thread_get(host, queued->tid) : NO_ROW;
}

static row_id frame_of(struct perf_recording *recording, row_id utid,
                       const struct spe_record *record) {
    struct importer *importer = recording->importer;
    row_id upid = column_row(&thread_table(importer->trace)->upid, utid);
    if (record->level || upid != NO_ROW)
        return perf_frame_at(recording, upid, record->level ? SPACE_KERNEL : SPACE_USER,
                             record->pc);
    if (recording->spe.unmapped == NO_ROW)
        recording->spe.unmapped = stack_add_named_mapping(importer, NULL_STRING);
    return stack_frame(importer, recording->spe.unmapped, record->pc, recording->no_name);
}

/* The architecture leaves the codes open. These are those of Neoverse and Cortex cores. */
static const char *name_of_source(const struct spe *spe, unsigned code) {
    static const char names[][sizeof "LOCAL_CLUSTER"] = {
        [0] = "L1D",        [8] = "L2",
        [9] = "PEER_CORE",  [10] = "LOCAL_CLUSTER",
        [11] = "SYS_CACHE", [12] = "PEER_CLUSTER",
        [13] = "REMOTE",    [14] = "DRAM",
    };
    bool is_known = !spe->has_own_sources && code < ARRAY_COUNT(names) && *names[code];
    return is_known ? names[code] : "UNKNOWN";
}

static void deliver(void *context, int64_t ts, struct bytes payload) {
    static const char levels[][sizeof "EL0"] = {"EL0", "EL1", "EL2", "EL3"};
    static const char operations[][sizeof "SVE_VEC_OP"] = {
        [SPE_OTHER] = "OTHER", [SPE_VECTOR] = "SVE_VEC_OP", [SPE_LOAD] = "LOAD",
        [SPE_STORE] = "STORE", [SPE_BRANCH] = "BRANCH",     [SPE_UNKNOWN] = "UNKNOWN",
    };
    struct perf_recording *recording = context;
    struct queued_record queued;
    memcpy(&queued, payload.data, sizeof queued);
    const struct spe_record *record = &queued.record;
    struct _spe_record_table *table = _spe_record_table(recording->importer->trace);
    row_id row = table_add_row(&table->base);
    row_id utid = thread_of(recording, &queued);
    column_set_int(&table->ts, row, ts);
    column_set_row(&table->utid, row, utid);
    if (record->has_pc) {
        column_set_text(&table->exception_level, row, bytes_of(levels[record->level]));
        column_set_row(&table->instruction_frame_id, row, frame_of(recording, utid, record));
    }
    if (record->operation)
        column_set_text(&table->operation, row, bytes_of(operations[record->operation]));
    column_set_int(&table->data_virtual_address, row, (int64_t)record->virtual_address);
    column_set_int(&table->data_physical_address, row, (int64_t)record->physical_address);
    column_set_int(&table->total_latency, row, record->latencies[SPE_TOTAL]);
    column_set_int(&table->issue_latency, row, record->latencies[SPE_ISSUE]);
    column_set_int(&table->translation_latency, row, record->latencies[SPE_TRANSLATION]);
    if (record->has_source)
        column_set_text(&table->data_source, row,
                        bytes_of(name_of_source(&recording->spe, record->source)));
    column_set_int(&table->events, row, (int64_t)(record->events & INT64_MAX));
}

void spe_read_info(struct perf_recording *recording, struct bytes body) {
    struct spe *spe = &recording->spe;
    if (le_take_u32(&body) != AUXTRACE_OF_SPE || spe->is_present)
        return;
    spe->is_present = true;
    spe->sink = sorter_add_sink(recording->importer->sorter, deliver, recording);
    spe->unmapped = NO_ROW;
}

void spe_free(struct spe *spe) {
    map_free(&spe->ends);
    map_free(&spe->last_ticks);
    map_free(&spe->threads);
}
