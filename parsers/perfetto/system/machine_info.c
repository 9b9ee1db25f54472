/* The packets that describe a machine: its system, its CPUs and its interrupts. They fill the
 * machine, cpu, cpu_available_frequencies and metadata tables. */
#include "parsers/perfetto/system/machine_info.h"

#include <math.h>

#include "base/sort.h"
#include "parsers/load/machines.h"
#include "parsers/load/metadata.h"
#include "parsers/perfetto/packets/field_args.h"
#include "parsers/perfetto/packets/message.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/system/sys_stats.pb.h"
#include "protos/perfetto/unpacked/machine.pb-c.h"
#include "store/schema/machines.h"
#include "store/schema/system.h"

enum {
    DEFAULT_PAGE_SIZE = 4096,
    BYTES_PER_GB = 1000000000
};

DEFINE_STAT(cpu_info_empty, STAT_ERROR, "Lists of CPUs with nothing in them.");
DEFINE_STAT(cpu_info_unknown_cpu_features, STAT_INFO, "CPUs with a feature that has no name here.");

struct machine_info {
    uint32_t page_size;
    struct map interrupts; /* the numbers that have a name */
};

static void destroy(void *state) {
    map_free(&((struct machine_info *)state)->interrupts);
}

static const struct component component = {sizeof(struct machine_info), .destroy = destroy};

uint32_t machine_page_size(struct machine *machine) {
    const struct machine_info *info = machine_component(machine, &component);
    return info && info->page_size ? info->page_size : DEFAULT_PAGE_SIZE;
}

static struct value text_value(const char *text) {
    return value_text(bytes_of(text));
}

static struct value number_value(int64_t number) {
    return number == NULL_INT ? NULL_VALUE : value_int(number);
}

/* The API level of an Android release, for recorders too old to report it. */
static int64_t api_level_of(struct bytes release) {
    static const struct {
        const char *release;
        int level;
    } levels[] = {{"5.0", 21}, {"5.0.1", 21}, {"5.0.2", 21}, {"5.1", 22}, {"5.1.1", 22},
                  {"6.0", 23}, {"7.0", 24},   {"7.1", 25},   {"8.0", 26}, {"8.1", 27},
                  {"9", 28},   {"10", 29},    {"11", 30},    {"12", 31}};
    /* Previews go by a code name. Those that did not report a level were still on that of 12. */
    if (bytes_starts_with(release, "S") || bytes_starts_with(release, "T"))
        release = BYTES("12");
    for (size_t i = 0; i < ARRAY_COUNT(levels); i++)
        if (bytes_is(release, levels[i].release))
            return levels[i].level;
    return NULL_INT;
}

/* Two parts of brand/product/device:release/id/incremental:type/tags. */
struct android_build {
    struct bytes release, incremental;
};

static struct android_build split_fingerprint(const char *fingerprint) {
    struct bytes rest = bytes_of(fingerprint);
    bytes_take_until(&rest, ':');
    struct bytes release = bytes_take_until(&rest, '/');
    bytes_take_until(&rest, '/');
    struct bytes incremental = bytes_take_until(&rest, ':');
    return rest.data ? (struct android_build){release, incremental} : (struct android_build){0};
}

static void read_system(const struct packet *packet, const Probe__SystemInfo *system) {
    struct machine *machine = packet->machine;
    struct machine_table *machines = machine_table(packet->trace);
    const Probe__Uname *uname = system->uname ? system->uname : &(Probe__Uname){0};
    struct android_build build = split_fingerprint(system->fingerprint);
    int64_t api_level = system->has_api_level ? system->api_level : api_level_of(build.release);
    int64_t ram_gb =
        system->has_ram_bytes ? llround((double)system->ram_bytes / BYTES_PER_GB) : NULL_INT;
    const struct {
        struct value value;
        const char *metadata;
        struct column *column;
    } facts[] = {
        {text_value(system->name), NULL, &machines->name},
        {text_value(uname->system), "system_name", &machines->sysname},
        {text_value(uname->build), "system_version", &machines->version},
        {text_value(uname->release), "system_release", &machines->release},
        {text_value(uname->architecture), "system_machine", &machines->arch},
        {number_value(MESSAGE_OPTIONAL(system, utc_offset_minutes)), "timezone_off_mins"},
        {text_value(system->fingerprint), "android_build_fingerprint",
         &machines->android_build_fingerprint},
        {value_text(build.incremental), "android_incremental_build"},
        {text_value(system->manufacturer), "android_device_manufacturer",
         &machines->android_device_manufacturer},
        {number_value(api_level), "android_sdk_version", &machines->android_sdk_version},
        {text_value(system->recorder_version), "tracing_service_version"},
        {text_value(system->soc), "android_soc_model"},
        {text_value(system->guest_soc), "android_guest_soc_model"},
        {text_value(system->hardware_revision), "android_hardware_revision"},
        {text_value(system->storage), "android_storage_model"},
        {text_value(system->ram), "android_ram_model"},
        {text_value(system->serial_console), "android_serial_console"},
        {number_value(MESSAGE_OPTIONAL(system, cpu_count)), NULL, &machines->num_cpus},
        {number_value(MESSAGE_OPTIONAL(system, ram_bytes)), "system_ram_bytes",
         &machines->system_ram_bytes},
        {number_value(ram_gb), "system_ram_gb", &machines->system_ram_gb},
    };
    for (size_t i = 0; i < ARRAY_COUNT(facts); i++) {
        if (facts[i].value.type == VALUE_NULL)
            continue;
        if (facts[i].metadata)
            metadata_set(machine, METADATA_OF_MACHINE, bytes_of(facts[i].metadata), facts[i].value);
        if (facts[i].column)
            column_set_value(facts[i].column, machine->id, facts[i].value);
    }
    struct machine_info *info = machine_component(machine, &component);
    if (info)
        info->page_size = system->page_bytes;
}

DEFINE_MESSAGE_HANDLER(system_info, PACKET_SYSTEM_INFO, read, probe__system_info, read_system);

static row_id cpu_args(struct machine *machine, const Probe__Cpu *cpu) {
    static const struct field_arg arm_args[] = {
        {ARM_CPU_IMPLEMENTER, "arm_cpu_implementer", ARG_UINT},
        {ARM_CPU_ARCHITECTURE, "arm_cpu_architecture", ARG_UINT},
        {ARM_CPU_VARIANT, "arm_cpu_variant", ARG_UINT},
        {ARM_CPU_PART, "arm_cpu_part", ARG_UINT},
        {ARM_CPU_REVISION, "arm_cpu_revision", ARG_UINT},
        {0}};
    static const char *const features[] = {"cpu_features.mte", "cpu_features.mte3"}; /* by bit */
    struct trace *trace = machine->trace;
    struct args args = {0};
    if (cpu->has_arm_id)
        field_args_add(trace, &args, arm_args,
                       (struct bytes){(const char *)cpu->arm_id.data, cpu->arm_id.len});
    for (size_t bit = 0; bit < ARRAY_COUNT(features); bit++)
        if (cpu->feature_bits >> bit & 1)
            args_add_bool(&args, trace_intern_text(trace, features[bit]), true);
    if (cpu->feature_bits)
        args_add_uint(&args, trace_intern_text(trace, "cpu_features.raw_bitmap"),
                      cpu->feature_bits);
    if (cpu->feature_bits >> ARRAY_COUNT(features))
        stats_count(machine, &stat_cpu_info_unknown_cpu_features);
    row_id set = arg_store_commit(&trace->args, &args);
    args_free(&args);
    return set;
}

static void add_cpu(struct machine *machine, const Probe__Cpu *cpu, row_id number,
                    int64_t cluster) {
    struct cpu_table *cpus = cpu_table(machine->trace);
    row_id row = machine_cpu_row(machine, number);
    if (cpu->model && *cpu->model)
        column_set_text(&cpus->processor, row, bytes_of(cpu->model));
    column_set_int(&cpus->cluster_id, row, cluster);
    column_set_int(&cpus->capacity, row, MESSAGE_OPTIONAL(cpu, relative_speed));
    column_set_row(&cpus->arg_set_id, row, cpu_args(machine, cpu));

    struct cpu_available_frequencies_table *steps = cpu_available_frequencies_table(machine->trace);
    for (size_t i = 0; i < cpu->n_frequencies_khz; i++) {
        row_id step = table_add_row(&steps->base);
        column_set_int(&steps->freq, step, cpu->frequencies_khz[i]);
        column_set_int(&steps->ucpu, step, machine_ucpu(machine, number));
    }
}

/* What tells clusters apart: capacity if every CPU has one, or else the top frequency likewise. */
enum cluster_measure {
    BY_NOTHING,
    BY_FREQUENCY,
    BY_CAPACITY
};

static enum cluster_measure choose_measure(const Probe__CpuList *cpus) {
    bool capacities = true;
    bool frequencies = true;
    for (size_t i = 0; i < cpus->n_items; i++) {
        capacities = capacities && cpus->items[i]->has_relative_speed;
        frequencies = frequencies && cpus->items[i]->n_frequencies_khz;
    }
    if (capacities)
        return BY_CAPACITY;
    return frequencies ? BY_FREQUENCY : BY_NOTHING;
}

static int64_t measure_cpu(const Probe__Cpu *cpu, enum cluster_measure measure) {
    int64_t speed = measure == BY_CAPACITY ? cpu->relative_speed : 0;
    for (size_t i = 0; measure == BY_FREQUENCY && i < cpu->n_frequencies_khz; i++)
        speed = max_int(speed, cpu->frequencies_khz[i]);
    return speed;
}

/* Clusters are numbered from the slowest. */
static void read_cpus(const struct packet *packet, const Probe__CpuList *cpus) {
    size_t count = min_size(cpus->n_items, CPUS_PER_MACHINE);
    if (!count) {
        stats_count(packet->machine, &stat_cpu_info_empty);
        return;
    }
    enum cluster_measure measure = choose_measure(cpus);
    row_id *order = sort_identity(count);
    uint64_t *speeds = mem_alloc(count, sizeof *speeds);
    for (size_t i = 0; speeds && i < count; i++)
        speeds[i] = (uint64_t)measure_cpu(cpus->items[i], measure);
    if (order && speeds && sort_rows_by_keys(order, speeds, count)) {
        int64_t cluster = -1;
        int64_t cluster_speed = -1;
        for (size_t i = 0; i < count; i++) {
            int64_t speed = measure_cpu(cpus->items[order[i]], measure);
            cluster += speed > cluster_speed;
            cluster_speed = speed;
            add_cpu(packet->machine, cpus->items[order[i]], order[i], cluster);
        }
    }
    mem_free(order);
    mem_free(speeds);
}

DEFINE_MESSAGE_HANDLER(cpu_info, PACKET_CPU_INFO, read, probe__cpu_list, read_cpus);

static void read_interrupts(const struct packet *packet, const Probe__InterruptList *list) {
    struct machine_info *info = machine_component(packet->machine, &component);
    struct _interrupt_mapping_table *names = _interrupt_mapping_table(packet->trace);
    for (size_t i = 0; info && i < list->n_items; i++) {
        const Probe__Interrupt *interrupt = list->items[i];
        if (!interrupt->has_number || !interrupt->label ||
            map_find(&info->interrupts, interrupt->number))
            continue;
        row_id row = table_add_row(&names->base);
        map_put(&info->interrupts, interrupt->number, row);
        column_set_int(&names->irq_id, row, interrupt->number);
        column_set_text(&names->name, row, bytes_of(interrupt->label));
        column_set_row(&names->machine_id, row, packet->machine->id);
    }
}

DEFINE_MESSAGE_HANDLER(interrupt_info, PACKET_INTERRUPT_INFO, read, probe__interrupt_list,
                       read_interrupts);
