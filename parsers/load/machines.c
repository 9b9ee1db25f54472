#include "parsers/load/machines.h"

#include "parsers/load/stats.h"
#include "store/schema/machines.h"

enum {
    MAX_MACHINES = 4096
};

DEFINE_STAT(too_many_machines, STAT_ERROR,
            "Packets skipped because the trace names more than 4096 machines.");
DEFINE_STAT(cpu_out_of_range, STAT_ERROR, "Events whose CPU number is negative or above 4095.");

/* Those of named machines lie beyond any that a packet can have. */
#define FIRST_NAMED_ID ((int64_t)1 << 32)

static struct machine *add_machine(struct importer *importer) {
    if (importer->machines.count >= MAX_MACHINES) {
        stats_count(importer->host, &stat_too_many_machines);
        return NULL;
    }
    struct machine *machine = arena_alloc(&importer->arena, sizeof *machine);
    if (!machine || !VEC_PUSH(&importer->machines, machine))
        return NULL;
    struct machine_table *table = machine_table(importer->trace);
    *machine = (struct machine){importer, importer->trace, table_add_row(&table->base), NULL_INT};
    column_set_int(&table->raw_id, machine->id, 0);
    column_set_int(&table->label_index, machine->id, 0);
    return machine;
}

static struct machine *equipped(struct machine *machine) {
    return machine && machine->importer->equip(machine) ? machine : NULL;
}

struct machine *importer_first_machine(struct importer *importer) {
    return equipped(importer->machines.count ? importer->machines.items[0] : add_machine(importer));
}

struct machine *importer_machine(struct importer *importer, int64_t raw_id) {
    int64_t label = 1;
    VEC_FOR_EACH (&importer->machines, known) {
        if ((*known)->raw_id == raw_id)
            return equipped(*known);
        label += (*known)->raw_id > 0;
    }
    struct machine *machine = importer_first_machine(importer);
    if (machine && machine->raw_id != NULL_INT)
        machine = add_machine(importer);
    if (!machine)
        return NULL;
    machine->raw_id = raw_id;
    column_set_int(&machine_table(importer->trace)->raw_id, machine->id, raw_id);
    column_set_int(&machine_table(importer->trace)->label_index, machine->id, raw_id ? label : 0);
    return equipped(machine);
}

struct machine *importer_named_machine(struct importer *importer, struct bytes name) {
    uint32_t number = key_map_number(&importer->plan.machine_names, name);
    struct machine *machine =
        number ? importer_machine(importer, FIRST_NAMED_ID + number - 1) : NULL;
    if (machine)
        column_set_text(&machine_table(importer->trace)->name, machine->id, name);
    return machine;
}

struct machine *source_machine(struct importer *importer, uint32_t raw_id) {
    const struct planned_file *plan = importer->source->plan;
    if (plan && plan->is_one_machine)
        return plan->machine;
    if (!plan || !plan->machines.count)
        return importer_machine(importer, raw_id);
    struct machine *machine = map_get_pointer(&plan->machines, raw_id);
    if (!machine && raw_id)
        error_set(importer->error, "the manifest does not list its machine %u", raw_id);
    return raw_id ? machine : plan->machine;
}

void source_claim_machine(struct importer *importer, struct machine *machine) {
    const struct planned_file *plan = importer->source->plan;
    if (machine && !(plan && (plan->is_one_machine || plan->machines.count)))
        importer->host = importer->source->machine = machine;
}

static int64_t ucpu_of(const struct machine *machine, int64_t cpu) {
    return (int64_t)machine->id * CPUS_PER_MACHINE + cpu;
}

row_id machine_cpu_row(struct machine *machine, int64_t cpu) {
    if (cpu < 0 || cpu >= CPUS_PER_MACHINE) {
        stats_count(machine, &stat_cpu_out_of_range);
        return NO_ROW;
    }
    row_id row = map_get_row(&machine->cpu_rows, (uint64_t)cpu);
    if (LIKELY(row != NO_ROW))
        return row;
    struct cpu_table *table = cpu_table(machine->trace);
    row = table_add_row(&table->base);
    column_set_int(&table->id, row, ucpu_of(machine, cpu));
    column_set_int(&table->cpu, row, cpu);
    column_set_int(&table->cluster_id, row, 0);
    column_set_row(&table->machine_id, row, machine->id);
    map_put(&machine->cpu_rows, (uint64_t)cpu, row);
    return row;
}

int64_t machine_ucpu(struct machine *machine, int64_t cpu) {
    return machine_cpu_row(machine, cpu) == NO_ROW ? NULL_INT : ucpu_of(machine, cpu);
}
