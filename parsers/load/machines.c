#include "parsers/load/machines.h"

#include "parsers/load/stats.h"
#include "store/schema/machines.h"

enum {
    MAX_MACHINES = 4096
};

DEFINE_STAT(too_many_machines, STAT_ERROR,
            "Packets skipped because the trace names more than 4096 machines.");
DEFINE_STAT(cpu_out_of_range, STAT_ERROR, "Events whose CPU number is negative or above 4095.");

static struct machine *add_machine(struct importer *importer, uint32_t raw_id) {
    struct machine *machine = arena_alloc(&importer->arena, sizeof *machine);
    if (!machine || !VEC_PUSH(&importer->machines, machine))
        return NULL;
    struct machine_table *table = machine_table(importer->trace);
    *machine = (struct machine){.importer = importer,
                                .trace = importer->trace,
                                .id = table_add_row(&table->base),
                                .raw_id = raw_id};
    column_set_int(&table->raw_id, machine->id, raw_id);
    column_set_int(&table->label_index, machine->id,
                   machine->id ? column_int(&table->label_index, machine->id - 1) + 1 : 0);
    if (!importer->host)
        importer->host = machine;
    return machine;
}

struct machine *importer_machine(struct importer *importer, uint32_t raw_id) {
    struct machine *machine = NULL;
    for (size_t i = 0; !machine && i < importer->machines.count; i++)
        if (importer->machines.items[i]->raw_id == raw_id)
            machine = importer->machines.items[i];
    if (!machine && importer->machines.count >= MAX_MACHINES)
        stats_count(importer->host, &stat_too_many_machines);
    else if (!machine)
        machine = add_machine(importer, raw_id);
    return machine && importer->equip(machine) ? machine : NULL;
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
