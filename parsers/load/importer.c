#include "parsers/load/importer.h"

#include "base/os.h"

enum {
    CALLS_BETWEEN_POLLS = 2048
};

struct component_instance {
    const struct component *component;
    void *state;
    struct source *source; /* that was current when it was made */
    bool is_of_source;
};

bool importer_add_source(struct importer *importer, const char *path) {
    struct source *source = arena_alloc(&importer->arena, sizeof *source);
    if (!source || !VEC_PUSH(&importer->sources, source))
        return false;
    source->id = (row_id)importer->sources.count - 1;
    importer->source = source;
    if (!path)
        return true;
    source->modified_ns = os_file_version(path).modified_ns;
    source->path = arena_copy(&importer->arena, bytes_of(path)).data;
    return source->path;
}

/* It is not yet initialised: it must be findable first, since `init` may ask for it. */
static void *new_instance(struct importer *importer, const struct component *component,
                          bool is_of_source) {
    void *state = arena_alloc(&importer->arena, component->size);
    return state && VEC_PUSH(&importer->instances,
                             (struct component_instance){component, state, importer->source,
                                                         is_of_source})
               ? state
               : NULL;
}

/* Initialises the newest instance, or forgets it if it could not be recorded. */
static void *start_instance(struct machine *machine, bool is_recorded) {
    struct component_instance instance = *VEC_LAST(&machine->importer->instances);
    if (!is_recorded) {
        machine->importer->instances.count--;
        return NULL;
    }
    if (instance.component->init)
        instance.component->init(instance.state, machine);
    return instance.state;
}

void *machine_find_component(struct machine *machine, const struct component *component,
                             struct recent_component *recent) {
    uint64_t key = (uintptr_t)component;
    void *state = map_get_pointer(&machine->components, key);
    if (!state && (state = new_instance(machine->importer, component, false)))
        state = start_instance(machine, map_put_pointer(&machine->components, key, state));
    if (state)
        *recent = (struct recent_component){component, state};
    return state;
}

void *source_component(struct machine *machine, const struct component *component) {
    struct key_map *components = &machine->importer->source->components;
    struct bytes key = KEY(machine->id, (uintptr_t)component);
    void *state = key_map_get_pointer(components, key);
    if (!state && (state = new_instance(machine->importer, component, true)))
        state = start_instance(machine, key_map_put_pointer(components, key, state));
    return state;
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

/* A component that is made during the phase takes part in it. */
void importer_run_phase(struct importer *importer, enum load_phase phase) {
    struct source *current = importer->source;
    for (size_t i = 0; i < importer->instances.count; i++) {
        struct component_instance instance = importer->instances.items[i];
        if (!instance.component->at[phase] ||
            (phase == PHASE_FILE_READ && instance.is_of_source && instance.source != current))
            continue;
        if (!error_check_memory(importer->error, importer->failures_before))
            break;
        importer->source = phase == PHASE_FILE_READ ? current : instance.source;
        instance.component->at[phase](instance.state);
    }
    importer->source = current;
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
    VEC_FOR_EACH (&importer->sources, source)
        key_map_free(&(*source)->components);
    VEC_FREE(&importer->instances);
    VEC_FREE(&importer->machines);
    VEC_FREE(&importer->sources);
    arena_free(&importer->arena);
}
