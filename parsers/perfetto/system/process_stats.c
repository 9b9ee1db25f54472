/* What the recorder polls from /proc/<pid>: memory, OOM score, CPU time, threads and open files. */
#include "parsers/load/stats.h"
#include "parsers/perfetto/packets/packet.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/system_tracks.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/system/processes.pb.h"
#include "store/schema/system.h"

enum {
    KB = 1024
};

DEFINE_STAT(proc_stat_unknown_counters, STAT_ERROR,
            "Polled values of a process, of a kind that is not known.");

static const struct track_kind smaps_kind = {
    "smaps", TRACK_OF_COUNTERS, {{"upid"}, {"smaps_key", true}}, "mem.smaps.{smaps_key}"};
static const struct track_kind runtime_kind = {"proc_stat_runtime",
                                               TRACK_OF_COUNTERS,
                                               {{"upid"}, {"proc_stat_runtime_key", true}},
                                               "runtime.{proc_stat_runtime_key}"};
static const struct track_kind chrome_kind = {
    "chrome_process_stats", TRACK_OF_COUNTERS, {{"upid"}, {"key", true}}, "chrome.{key}"};

/* By field number. */
static const struct process_counter {
    const struct track_kind *kind;
    const char *key;
    int scale;
} counters[] = {
    [POLLED_VM_SIZE_KB] = {&process_memory_kind, "virt", KB},
    [POLLED_VM_RSS_KB] = {&process_memory_kind, "rss", KB},
    [POLLED_RSS_ANON_KB] = {&process_memory_kind, "rss.anon", KB},
    [POLLED_RSS_FILE_KB] = {&process_memory_kind, "rss.file", KB},
    [POLLED_RSS_SHMEM_KB] = {&process_memory_kind, "rss.shmem", KB},
    [POLLED_VM_SWAP_KB] = {&process_memory_kind, "swap", KB},
    [POLLED_VM_LOCKED_KB] = {&process_memory_kind, "locked", KB},
    [POLLED_VM_HWM_KB] = {&process_memory_kind, "rss.watermark", KB},
    [POLLED_OOM_SCORE_ADJ] = {&oom_score_kind, NULL, 1},
    [POLLED_CHROME_PRIVATE_FOOTPRINT_KB] = {&chrome_kind, "private_footprint_kb", KB},
    [POLLED_CHROME_PEAK_RESIDENT_SET_KB] = {&chrome_kind, "peak_resident_set_kb", KB},
    [POLLED_SMR_RSS_KB] = {&smaps_kind, "rss", KB},
    [POLLED_SMR_PSS_KB] = {&smaps_kind, "pss", KB},
    [POLLED_SMR_PSS_ANON_KB] = {&smaps_kind, "pss.anon", KB},
    [POLLED_SMR_PSS_FILE_KB] = {&smaps_kind, "pss.file", KB},
    [POLLED_SMR_PSS_SHMEM_KB] = {&smaps_kind, "pss.smem", KB},
    [POLLED_RUNTIME_USER_MODE] = {&runtime_kind, "user_ns", 1},
    [POLLED_RUNTIME_KERNEL_MODE] = {&runtime_kind, "kernel_ns", 1},
    [POLLED_SMR_SWAP_PSS_KB] = {&smaps_kind, "swap.pss", KB},
    [POLLED_DMABUF_RSS_KB] = {&process_memory_kind, "dmabuf_rss", KB},
};

struct process_stats {
    string_id keys[ARRAY_COUNT(counters)];
};

static void init(void *state, struct machine *machine) {
    struct process_stats *stats = state;
    for (size_t i = 0; i < ARRAY_COUNT(counters); i++)
        stats->keys[i] = trace_intern_text(machine->trace, counters[i].key);
}

static const struct component component = {sizeof(struct process_stats), .init = init};

static void add_file(const struct packet *packet, row_id upid, struct bytes file) {
    struct filedescriptor_table *files = filedescriptor_table(packet->trace);
    row_id row = table_add_row(&files->base);
    column_set_int(&files->ufd, row, 0);
    column_set_int(&files->fd, row, wire_int64(wire_find(file, POLLED_FILE_FD)));
    column_set_int(&files->ts, row, packet->ts);
    column_set_row(&files->upid, row, upid);
    column_set_text(&files->path, row, wire_find(file, POLLED_FILE_PATH).bytes);
}

static void parse_process(const struct packet *packet, const struct process_stats *stats,
                          struct bytes process) {
    struct machine *machine = packet->machine;
    uint32_t pid = wire_uint32(wire_find(process, POLLED_PID));
    row_id upid = NO_ROW;
    WIRE_FOR_EACH (field, process) {
        if (field.number == POLLED_PID)
            continue;
        if (field.number == POLLED_THREADS) {
            thread_get_in_process(machine, wire_uint32(wire_find(field.bytes, POLLED_THREAD_TID)),
                                  pid);
            continue;
        }
        if (upid == NO_ROW)
            upid = process_get(machine, pid);
        if (field.number < ARRAY_COUNT(counters) && counters[field.number].kind) {
            const struct process_counter *counter = &counters[field.number];
            struct track_spec spec = {counter->kind, {upid, stats->keys[field.number]}};
            counter_record(machine, packet->ts, &spec, (double)wire_int64(field) * counter->scale);
        } else if (field.number == POLLED_FDS) {
            add_file(packet, upid, field.bytes);
        } else if (field.number == POLLED_IS_PEAK_RSS_RESETTABLE) {
            struct args *args = process_args(machine, upid);
            if (args)
                args_add_bool(args, trace_intern_text(packet->trace, "is_peak_rss_resettable"),
                              field.value);
        } else {
            stats_count(machine, &stat_proc_stat_unknown_counters);
        }
    }
}

static void parse(const struct packet *packet) {
    const struct process_stats *stats = source_component(packet->machine, &component);
    WIRE_FOR_EACH (process, packet->payload)
        if (stats && process.number == PROCESS_STATS_PROCESSES)
            parse_process(packet, stats, process.bytes);
}

DEFINE_PACKET_HANDLER(process_stats, .field = PACKET_PROCESS_STATS, .parse = parse);
