/* What the recorder polls of the whole system from /proc and /sys. All of it becomes counters. */
#include "base/units.h"
#include "parsers/perfetto/packets/field_args.h"
#include "parsers/perfetto/system/machine_info.h"
#include "parsers/perfetto/system/proc_names.h"
#include "parsers/trackers/ftrace/cpu_power.h"
#include "parsers/trackers/gpu_tracker.h"
#include "parsers/trackers/system_tracks.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/system/sys_stats.pb.h"

enum {
    ENTRY_FIELD_LIMIT = DISK_FIELD_LIMIT /* no entry has more fields than a disk */
};
enum {
    BUDDY_MAX_ORDER = 30,
};
enum {
    KB = 1024,
    KHZ_PER_MHZ = 1000,
    SECTORS_PER_MB = 2048,
};

DEFINE_STAT(meminfo_unknown_keys, STAT_ERROR, "Values from /proc/meminfo whose name is not known.");
DEFINE_STAT(vmstat_unknown_keys, STAT_ERROR, "Values from /proc/vmstat whose name is not known.");
DEFINE_STAT(psi_unknown_resource, STAT_ERROR, "Pressure readings of a resource that is not known.");
DEFINE_STAT(invalid_cpu_times, STAT_ERROR, "Readings of CPU time that named no CPU.");

/* One field of the packet, on its way to the counters. */
struct reading {
    const struct packet *packet;
    const struct stats_file *source;
    struct wire_field whole;
    struct wire_field fields[ENTRY_FIELD_LIMIT]; /* its own, if it is a message */
};

struct stats_file {
    void (*parse)(const struct reading *reading);
    const struct track_kind *kind;
    /* For parse_named. */
    const char *(*name_of)(uint64_t key);
    const struct stat_def *unknown;
    int scale;
};

/* A value on the source's track with those dimensions. */
static row_id record(const struct reading *reading, int64_t first, int64_t second, double value) {
    const struct packet *packet = reading->packet;
    return counter_record(packet->machine, packet->ts,
                          &(struct track_spec){reading->source->kind, {first, second}}, value);
}

static string_id text_of(const struct reading *reading, uint32_t number) {
    return trace_intern(reading->packet->trace, reading->fields[number].bytes);
}

static double number_of(const struct reading *reading, uint32_t number) {
    return (double)reading->fields[number].value;
}

static void parse_total(const struct reading *reading) {
    record(reading, 0, 0, (double)reading->whole.value);
}

static void parse_named(const struct reading *reading) {
    const struct stats_file *source = reading->source;
    const char *name = source->name_of(reading->fields[NAMED_COUNT_KEY].value);
    if (name)
        record(reading, trace_intern_text(reading->packet->trace, name), 0,
               number_of(reading, NAMED_COUNT_VALUE) * source->scale);
    else
        stats_count(reading->packet->machine, source->unknown);
}

static const char *pressure_name(uint64_t key) {
    static const char *const names[] = {"resource.unspecified",
                                        "cpu.some",
                                        "cpu.full",
                                        "io.some",
                                        "io.full",
                                        "mem.some",
                                        "mem.full"};
    return NAME_OR(names, key, NULL);
}

static void parse_interrupt(const struct reading *reading) {
    record(reading, wire_uint32(reading->fields[INTERRUPT_COUNT_IRQ]), 0,
           number_of(reading, INTERRUPT_COUNT_COUNT));
}

static void parse_device_frequency(const struct reading *reading) {
    record(reading, text_of(reading, DEVICE_FREQUENCY_KEY), 0,
           number_of(reading, DEVICE_FREQUENCY_VALUE));
}

static void parse_thermal_zone(const struct reading *reading) {
    record(reading, text_of(reading, THERMAL_ZONE_TYPE), 0, number_of(reading, THERMAL_ZONE_TEMP));
}

static void parse_cpu_times(const struct reading *reading) {
    static const char *const names[] = {[CPU_TIMES_USER_NS] = "user_ns",
                                        [CPU_TIMES_USER_NICE_NS] = "user_nice_ns",
                                        [CPU_TIMES_SYSTEM_MODE_NS] = "system_mode_ns",
                                        [CPU_TIMES_IDLE_NS] = "idle_ns",
                                        [CPU_TIMES_IO_WAIT_NS] = "io_wait_ns",
                                        [CPU_TIMES_IRQ_NS] = "irq_ns",
                                        [CPU_TIMES_SOFTIRQ_NS] = "softirq_ns",
                                        [CPU_TIMES_STEAL_NS] = "steal_ns"};
    struct wire_field cpu = reading->fields[CPU_TIMES_CPU_ID];
    if (!cpu.number) {
        stats_count(reading->packet->machine, &stat_invalid_cpu_times);
        return;
    }
    for (uint32_t i = CPU_TIMES_USER_NS; i < ARRAY_COUNT(names); i++)
        record(reading, wire_uint32(cpu), trace_intern_text(reading->packet->trace, names[i]),
               number_of(reading, i));
}

static void parse_idle_states(const struct reading *reading) {
    WIRE_FOR_EACH (state, reading->whole.bytes)
        if (state.number == IDLE_STATES_CPUIDLE_STATE_ENTRY)
            record(reading, wire_uint32(reading->fields[IDLE_STATES_CPU_ID]),
                   trace_intern(reading->packet->trace,
                                wire_text(wire_find(state.bytes, IDLE_STATE_STATE))),
                   (double)wire_find(state.bytes, IDLE_STATE_DURATION_US).value);
}

/* The free blocks of 1, 2, 4... pages in a zone. */
static void parse_free_blocks(const struct reading *reading) {
    const struct packet *packet = reading->packet;
    struct wire_numbers counts = {reading->whole.bytes, FREE_BLOCKS_ORDER_PAGES};
    uint64_t count;
    for (int order = 0; order <= BUDDY_MAX_ORDER && wire_next_number(&counts, &count); order++) {
        int64_t block_kb = ((int64_t)machine_page_size(packet->machine) << order) / KB;
        struct track_spec spec = {
            reading->source->kind,
            {text_of(reading, FREE_BLOCKS_NODE), text_of(reading, FREE_BLOCKS_ZONE), block_kb}};
        counter_record(packet->machine, packet->ts, &spec, (double)count);
    }
}

static void parse_slab(const struct reading *reading) {
    static const struct field_arg slab_args[] = {{SLAB_PAGES_PER_SLAB, "pages_per_slab", ARG_UINT},
                                                 {SLAB_NUM_SLABS, "num_slabs", ARG_UINT},
                                                 {0}};
    const struct packet *packet = reading->packet;
    double pages = number_of(reading, SLAB_PAGES_PER_SLAB) * number_of(reading, SLAB_NUM_SLABS);
    row_id row =
        record(reading, text_of(reading, SLAB_NAME), 0, pages * machine_page_size(packet->machine));
    struct args args = {0};
    field_args_add(packet->trace, &args, slab_args, reading->whole.bytes);
    counter_set_args(packet->trace, row, &args);
    args_free(&args);
}

/* Disks report running totals, and their counters show the change since the last poll. */
struct disks {
    struct map totals; /* from a disk's name to its last totals, by field number */
};

static void destroy_disks(void *state) {
    map_free(&((struct disks *)state)->totals);
}

static const struct component disks_component = {sizeof(struct disks), .destroy = destroy_disks};

static void record_disk(const struct reading *reading, const char *name, const char *unit,
                        double value) {
    const struct packet *packet = reading->packet;
    struct track_spec spec = {
        reading->source->kind,
        {text_of(reading, DISK_DEVICE_NAME), trace_intern_text(packet->trace, name)},
        .unit = trace_intern_text(packet->trace, unit)};
    counter_record(packet->machine, packet->ts, &spec, value);
}

static void record_disk_changes(const struct reading *reading, const int64_t *before) {
    static const struct {
        const char *amount, *throughput;
        uint32_t sectors, ms;
    } transfers[] = {
        {"read_amount", "read_throughput", DISK_READ_SECTORS, DISK_READ_TIME_MS},
        {"write_amount", "write_throughput", DISK_WRITE_SECTORS, DISK_WRITE_TIME_MS},
        {"discard_amount", "discard_throughput", DISK_DISCARD_SECTORS, DISK_DISCARD_TIME_MS},
    };
    double change[ENTRY_FIELD_LIMIT];
    for (size_t i = 0; i < ENTRY_FIELD_LIMIT; i++)
        change[i] = (double)saturating_sub(wire_int64(reading->fields[i]), before[i]);
    for (size_t i = 0; i < ARRAY_COUNT(transfers); i++) {
        double mb = change[transfers[i].sectors] / SECTORS_PER_MB;
        double ms = change[transfers[i].ms];
        record_disk(reading, transfers[i].amount, "MB", mb);
        record_disk(reading, transfers[i].throughput, "MB/s",
                    ms == 0 ? 0 : mb * MS_PER_SECOND / ms);
    }
    record_disk(reading, "flush_amount", "count", change[DISK_FLUSH_COUNT]);
    record_disk(reading, "flush_time", "ms", change[DISK_FLUSH_TIME_MS]);
}

static void parse_disk(const struct reading *reading) {
    struct disks *disks = source_component(reading->packet->machine, &disks_component);
    struct map_entry *disk =
        disks ? map_insert(&disks->totals, text_of(reading, DISK_DEVICE_NAME), NULL) : NULL;
    if (!disk)
        return;
    if (disk->pointer)
        record_disk_changes(reading, disk->pointer);
    else
        disk->pointer =
            arena_alloc(&reading->packet->importer->arena, ENTRY_FIELD_LIMIT * sizeof(int64_t));
    int64_t *totals = disk->pointer;
    for (size_t i = 0; totals && i < ENTRY_FIELD_LIMIT; i++)
        totals[i] = wire_int64(reading->fields[i]);
}

#define COUNTERS(type, ...)                  \
    &(const struct track_kind) {             \
        type, TRACK_OF_COUNTERS, __VA_ARGS__ \
    }

/* By field number. */
static const struct stats_file sources[] = {
    [SYS_STATS_MEMINFO] = {parse_named,
                           COUNTERS("meminfo", {{"meminfo_key", true}}, "{meminfo_key}", "bytes"),
                           meminfo_name, &stat_meminfo_unknown_keys, KB},
    [SYS_STATS_VMSTAT] = {parse_named, COUNTERS("vmstat", {{"vmstat_key", true}}, "{vmstat_key}"),
                          vmstat_name, &stat_vmstat_unknown_keys, 1},
    [SYS_STATS_CPU_STAT] = {parse_cpu_times, COUNTERS("cpustat", {{"cpu"}, {"cpustat_key", true}},
                                                      "cpu.times.{cpustat_key}")},
    [SYS_STATS_NUM_FORKS] = {parse_total, COUNTERS("num_forks", .name = "num_forks")},
    [SYS_STATS_NUM_IRQ_TOTAL] = {parse_total, COUNTERS("num_irq_total", .name = "num_irq_total")},
    [SYS_STATS_NUM_IRQ] = {parse_interrupt, COUNTERS("num_irq", {{"irq"}}, "num_irq (id: {irq})")},
    [SYS_STATS_NUM_SOFTIRQ_TOTAL] = {parse_total,
                                     COUNTERS("num_softirq_total", .name = "num_softirq_total")},
    [SYS_STATS_NUM_SOFTIRQ] = {parse_interrupt,
                               COUNTERS("num_softirq", {{"irq"}}, "num_softirq (id: {irq})")},
    [SYS_STATS_DEVFREQ] = {parse_device_frequency, &clock_frequency_kind},
    [SYS_STATS_BUDDY_INFO] =
        {parse_free_blocks,
         COUNTERS(
             "buddyinfo",
             {{"buddyinfo_node", true}, {"buddyinfo_zone", true}, {"buddyinfo_chunk_size_kb"}},
             "mem.buddyinfo[{buddyinfo_node}][{buddyinfo_zone}][{buddyinfo_chunk_size_kb} kB]")},
    [SYS_STATS_DISK_STAT] = {parse_disk,
                             COUNTERS("diskstat", {{"device_name", true}, {"counter_name", true}},
                                      "diskstat.[{device_name}].{counter_name}")},
    [SYS_STATS_PSI] = {parse_named, COUNTERS("psi", {{"psi_resource", true}}, "psi.{psi_resource}"),
                       pressure_name, &stat_psi_unknown_resource, 1},
    [SYS_STATS_THERMAL_ZONE] = {parse_thermal_zone,
                                COUNTERS("thermal_temperature_sys", {{"thermal_zone", true}},
                                         "{thermal_zone}", "C")},
    [SYS_STATS_CPUIDLE_STATE] = {parse_idle_states,
                                 COUNTERS("cpu_idle_state", {{"cpu"}, {"state", true}},
                                          "cpuidle{cpu}.{state}", "us")},
    [SYS_STATS_SLAB_INFO] = {parse_slab, COUNTERS("slabinfo", {{"slab_name", true}},
                                                  "mem.slab.{slab_name}", "bytes")},
};

static void parse(const struct packet *packet) {
    WIRE_FOR_EACH (field, packet->payload) {
        if (field.number >= SYS_STATS_FIELD_LIMIT)
            packet_count_unread(packet, "sys_stats");
        if (field.number >= ARRAY_COUNT(sources) || !sources[field.number].parse)
            continue;
        struct reading reading = {packet, &sources[field.number], field};
        wire_index(field.bytes, reading.fields, ENTRY_FIELD_LIMIT);
        reading.source->parse(&reading);
    }
    uint64_t frequency;
    struct wire_numbers cpus = {packet->payload, SYS_STATS_CPUFREQ_KHZ};
    for (int64_t cpu = 0; wire_next_number(&cpus, &frequency); cpu++)
        counter_record(packet->machine, packet->ts,
                       &(struct track_spec){&cpu_frequency_kind, {cpu}}, (double)frequency);
    for (struct wire_numbers gpus = {packet->payload, SYS_STATS_GPUFREQ_MHZ};
         wire_next_number(&gpus, &frequency);)
        counter_push(packet->importer, packet->ts, track_of_gpu_frequency(packet->machine, 0),
                     (double)frequency * KHZ_PER_MHZ);
}

DEFINE_PACKET_HANDLER(sys_stats, .field = PACKET_SYS_STATS, .parse = parse);
