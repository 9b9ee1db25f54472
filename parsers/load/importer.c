#include "parsers/load/importer.h"

#include "parsers/input/input.h"

enum {
    CALLS_BETWEEN_POLLS = 2048
};

struct component_instance {
    const struct component *component;
    void *state;
    struct source *source; /* that was current when it was made */
};

static void *add_component(struct machine *machine, const struct component *component,
                           struct bytes key) {
    struct importer *importer = machine->importer;
    void *state = arena_alloc(&importer->arena, component->size);
    if (!state || !VEC_RESERVE(&importer->instances, importer->instances.count + 1) ||
        !key_map_put_pointer(&importer->components, key, state))
        return NULL;
    VEC_PUSH(&importer->instances, (struct component_instance){component, state, importer->source});
    if (component->init)
        component->init(state, machine);
    return state;
}

void *importer_find_component(struct machine *machine, struct source *source,
                              const struct component *component, struct recent_component *recent) {
    struct bytes key = KEY(machine->id, (uintptr_t)source, (uintptr_t)component);
    void *state = key_map_get_pointer(&machine->importer->components, key);
    if (!state)
        state = add_component(machine, component, key);
    if (state)
        *recent = (struct recent_component){component, source, state};
    return state;
}

bool importer_enter(struct importer *importer) {
    if (importer->nesting >= IMPORTER_MAX_NESTING) {
        importer->meter->is_past_limit = true;
        return error_set(importer->error, "it is compressed or wrapped more than %d levels deep",
                         IMPORTER_MAX_NESTING);
    }
    importer->nesting++;
    return true;
}

bool importer_poll(struct importer *importer) {
    bool running = error_check_memory(importer->error, importer->failures_before) &&
                   interrupt_poll(&importer->interrupt, importer->error);
    importer->calls_until_poll = running ? CALLS_BETWEEN_POLLS : 0;
    return running;
}

/* A component that is made during the phase takes part in it. */
void importer_run_phase(struct importer *importer, enum load_phase phase) {
    struct source *current = importer->source;
    /* Those of one file follow each other, so there is no need to go through every other file's. */
    size_t first = phase == PHASE_FILE_READ ? current->first_instance : 0;
    for (size_t i = first; i < importer->instances.count; i++) {
        struct component_instance instance = importer->instances.items[i];
        if (!instance.component->at[phase] ||
            (phase == PHASE_FILE_READ && instance.source != current))
            continue;
        if (!error_check_memory(importer->error, importer->failures_before))
            break;
        importer_enter_source(importer, instance.source ? instance.source : current);
        instance.component->at[phase](instance.state);
    }
    importer_enter_source(importer, current);
}

void importer_free(struct importer *importer) {
    for (size_t i = importer->instances.count; i-- > 0;) {
        const struct component_instance *instance = &importer->instances.items[i];
        if (instance->component->destroy)
            instance->component->destroy(instance->state);
    }
    VEC_FOR_EACH (&importer->machines, machine)
        map_free(&(*machine)->cpu_rows);
    VEC_FOR_EACH (&importer->plan.files.entries, file)
        map_free(&((struct planned_file *)file->pointer)->machines);
    key_map_free(&importer->plan.files);
    key_map_free(&importer->plan.machine_names);
    key_map_free(&importer->components);
    VEC_FREE(&importer->instances);
    VEC_FREE(&importer->machines);
    VEC_FREE(&importer->sources);
    arena_free(&importer->arena);
}
