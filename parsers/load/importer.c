#include "parsers/load/importer.h"

#include "parsers/load/sorter.h"
#include "parsers/load/stats.h"
#include "parsers/trackers/flow_tracker.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_tracker.h"
#include "store/schema/machines.h"

enum {
    CALLS_BETWEEN_POLLS = 2048,
    MAX_MACHINES = 4096
};

DEFINE_STAT(too_many_machines, STAT_ERROR,
            "Packets skipped because the trace names more than 4096 machines.");
DEFINE_STAT(cpu_out_of_range, STAT_ERROR, "Events whose CPU number is negative or above 4095.");

struct component_instance {
    const struct component *component;
    void *state;
    bool finished;
};

static void *add_component(struct machine *machine, const struct component *component) {
    struct importer *importer = machine->importer;
    void *state = arena_alloc(&importer->arena, component->size);
    if (!state || !VEC_RESERVE(&importer->instances, importer->instances.count + 1) ||
        !map_put_pointer(&machine->components, (uintptr_t)component, state))
        return NULL;
    VEC_PUSH(&importer->instances, (struct component_instance){component, state, false});
    if (component->init)
        component->init(state, machine);
    return state;
}

void *machine_find_component(struct machine *machine, const struct component *component,
                             struct recent_component *recent) {
    void *state = map_get_pointer(&machine->components, (uintptr_t)component);
    if (!state)
        state = add_component(machine, component);
    if (state)
        *recent = (struct recent_component){component, state};
    return state;
}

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
    machine->tracks = machine_component(machine, &track_tracker_component);
    machine->processes = machine_component(machine, &process_tracker_component);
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
    return machine && machine->tracks && machine->processes ? machine : NULL;
}

bool importer_init(struct importer *importer, struct trace *trace, struct interrupt interrupt,
                   struct error *error) {
    *importer = (struct importer){.trace = trace,
                                  .error = error,
                                  .interrupt = interrupt,
                                  .failures_before = mem_failures(),
                                  .calls_until_poll = CALLS_BETWEEN_POLLS};
    importer->sorter = sorter_create();
    importer->host = importer_machine(importer, 0);
    if (importer->host) {
        importer->slices = machine_component(importer->host, &slice_tracker_component);
        importer->flows = machine_component(importer->host, &flow_tracker_component);
    }
    return error_check_memory(error, importer->failures_before);
}

bool importer_enter(struct importer *importer) {
    if (importer->nesting >= IMPORTER_MAX_NESTING)
        return error_set(importer->error, "it is compressed or wrapped more than %d levels deep",
                         IMPORTER_MAX_NESTING);
    importer->nesting++;
    return true;
}

bool importer_poll(struct importer *importer) {
    bool running = error_check_memory(importer->error, importer->failures_before) &&
                   interrupt_poll(&importer->interrupt, importer->error);
    importer->calls_until_poll = running ? CALLS_BETWEEN_POLLS : 0;
    return running;
}

static bool healthy(struct importer *importer) {
    return error_check_memory(importer->error, importer->failures_before);
}

/* Finishing one may add another, which is then the newest. */
static void finish_components(struct importer *importer) {
    for (size_t i = importer->instances.count; i > 0 && healthy(importer); i--) {
        size_t count = importer->instances.count;
        struct component_instance instance = importer->instances.items[i - 1];
        importer->instances.items[i - 1].finished = true;
        if (!instance.finished && instance.component->finish)
            instance.component->finish(instance.state);
        if (importer->instances.count != count)
            i = importer->instances.count + 1;
    }
}

void importer_finish(struct importer *importer) {
    for (size_t i = 0; i < importer->instances.count && healthy(importer); i++) {
        struct component_instance instance = importer->instances.items[i];
        if (instance.component->flush)
            instance.component->flush(instance.state);
    }
    if (healthy(importer))
        sorter_deliver(importer->sorter, importer);
    for (size_t i = 0; i < importer->instances.count && healthy(importer); i++) {
        struct component_instance instance = importer->instances.items[i];
        if (instance.component->settle)
            instance.component->settle(instance.state);
    }
    finish_components(importer);
    if (!healthy(importer))
        return;
    trace_finish_bounds(importer->trace);
    stats_finish(importer);
}

void importer_free(struct importer *importer) {
    for (size_t i = importer->instances.count; i-- > 0;) {
        const struct component_instance *instance = &importer->instances.items[i];
        if (instance->component->destroy)
            instance->component->destroy(instance->state);
    }
    VEC_FOR_EACH (&importer->machines, machine) {
        map_free(&(*machine)->components);
        map_free(&(*machine)->cpu_rows);
    }
    VEC_FREE(&importer->instances);
    VEC_FREE(&importer->machines);
    sorter_destroy(importer->sorter);
    arena_free(&importer->arena);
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
