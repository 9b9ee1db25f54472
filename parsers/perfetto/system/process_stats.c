/* What the recorder polls from /proc/<pid>: memory, OOM score, CPU time, threads and open files. */
#include "parsers/load/stats.h"
#include "parsers/perfetto/packets/packet.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/system_tracks.h"
#include "store/schema/system.h"

enum {
    PACKET_PROCESS_STATS = 9
};
enum {
    STATS_PROCESS = 1
};
enum {
    PROCESS_PID = 1,
    PROCESS_THREAD = 11,
    PROCESS_PEAK_RESETS = 12,
    PROCESS_FILE = 15
};
enum {
    THREAD_TID = 1
};
enum {
    FILE_NUMBER = 1,
    FILE_PATH = 2
};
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
    [2] = {&process_memory_kind, "virt", KB},
    [3] = {&process_memory_kind, "rss", KB},
    [4] = {&process_memory_kind, "rss.anon", KB},
    [5] = {&process_memory_kind, "rss.file", KB},
    [6] = {&process_memory_kind, "rss.shmem", KB},
    [7] = {&process_memory_kind, "swap", KB},
    [8] = {&process_memory_kind, "locked", KB},
    [9] = {&process_memory_kind, "rss.watermark", KB},
    [10] = {&oom_score_kind, NULL, 1},
    [13] = {&chrome_kind, "private_footprint_kb", KB},
    [14] = {&chrome_kind, "peak_resident_set_kb", KB},
    [16] = {&smaps_kind, "rss", KB},
    [17] = {&smaps_kind, "pss", KB},
    [18] = {&smaps_kind, "pss.anon", KB},
    [19] = {&smaps_kind, "pss.file", KB},
    [20] = {&smaps_kind, "pss.smem", KB},
    [21] = {&runtime_kind, "user_ns", 1},
    [22] = {&runtime_kind, "kernel_ns", 1},
    [23] = {&smaps_kind, "swap.pss", KB},
    [24] = {&process_memory_kind, "dmabuf_rss", KB},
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
    column_set_int(&files->fd, row, wire_int64(wire_find(file, FILE_NUMBER)));
    column_set_int(&files->ts, row, packet->ts);
    column_set_row(&files->upid, row, upid);
    column_set_text(&files->path, row, wire_find(file, FILE_PATH).bytes);
}

static void parse_process(const struct packet *packet, const struct process_stats *stats,
                          struct bytes process) {
    struct machine *machine = packet->machine;
    uint32_t pid = wire_uint32(wire_find(process, PROCESS_PID));
    row_id upid = NO_ROW;
    WIRE_FOR_EACH (field, process) {
        if (field.number == PROCESS_PID)
            continue;
        if (field.number == PROCESS_THREAD) {
            thread_get_in_process(machine, wire_uint32(wire_find(field.bytes, THREAD_TID)), pid);
            continue;
        }
        if (upid == NO_ROW)
            upid = process_get(machine, pid);
        if (field.number < ARRAY_COUNT(counters) && counters[field.number].kind) {
            const struct process_counter *counter = &counters[field.number];
            struct track_spec spec = {counter->kind, {upid, stats->keys[field.number]}};
            counter_record(machine, packet->ts, &spec, (double)wire_int64(field) * counter->scale);
        } else if (field.number == PROCESS_FILE) {
            add_file(packet, upid, field.bytes);
        } else if (field.number == PROCESS_PEAK_RESETS) {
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
    const struct process_stats *stats = machine_component(packet->machine, &component);
    WIRE_FOR_EACH (process, packet->payload)
        if (stats && process.number == STATS_PROCESS)
            parse_process(packet, stats, process.bytes);
}

DEFINE_PACKET_HANDLER(process_stats, .field = PACKET_PROCESS_STATS, .parse = parse);
