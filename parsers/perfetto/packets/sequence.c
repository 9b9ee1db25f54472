#include "parsers/perfetto/packets/sequence.h"

#include "parsers/trackers/process_tracker.h"
#include "protos/perfetto/interned_string.pb.h"
#include "protos/perfetto/packet.pb.h"

enum {
    SHORT_IID_BITS = 48
};

DEFINE_STAT(interned_data_tokenizer_errors, STAT_INFO, "Interned entries that had no id.");

static void init_sequences(void *state, struct machine *machine) {
    struct sequences *group = state;
    group->machine = machine;
    /* In this order, descriptors come before the events that have the same timestamp. */
    group->packets = sorter_add_stream(machine->importer->sorter);
    group->track_events = sorter_add_stream(machine->importer->sorter);
    process_tracker_bind_idle_task(machine);
}

static void destroy_sequences(void *state) {
    struct sequences *group = state;
    for (struct incremental_state *each = group->newest; each; each = each->older) {
        MAP_FOR_EACH (&each->components, entry) {
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): the key is the component's address. */
            const struct component *component = (const struct component *)(uintptr_t)entry->key;
            if (component->destroy)
                component->destroy(entry->pointer);
            mem_free(entry->pointer);
        }
        map_free(&each->components);
        map_free(&each->interned);
        key_map_free(&each->interned_by_hash);
        for (size_t i = 0; i < FIELDS_WITH_KNOWN_STRINGS; i++)
            VEC_FREE(&each->strings[i]);
    }
    map_free(&group->by_id);
    args_free(&group->details);
}

const struct component sequences_component = {
    .size = sizeof(struct sequences), .init = init_sequences, .destroy = destroy_sequences};

static struct arena *arena_of(const struct sequence *sequence) {
    return &sequence->group->machine->importer->arena;
}

/* Makes a copy of `state` the current one. Without memory the old one stays. */
static void begin_state(struct sequence *sequence, struct sequence_state state) {
    struct sequence_state *copy = arena_alloc(arena_of(sequence), sizeof *copy);
    if (!copy)
        return;
    *copy = state;
    copy->event_context = NULL;
    sequence->state = copy;
}

static void begin_empty_state(struct sequence *sequence, bool valid) {
    struct sequences *group = sequence->group;
    struct incremental_state *incremental = arena_alloc(arena_of(sequence), sizeof *incremental);
    if (!incremental)
        return;
    if (sequence->state) {
        const struct incremental_state *previous = sequence->state->incremental;
        incremental->has_thread = previous->has_thread;
        incremental->pid = previous->pid;
        incremental->tid = previous->tid;
    }
    incremental->older = group->newest;
    group->newest = incremental;
    begin_state(sequence,
                (struct sequence_state){sequence, group->machine, incremental, .valid = valid});
}

struct sequence *sequence_find(struct sequences *group, uint32_t id) {
    struct sequence *sequence = map_get_pointer(&group->by_id, id);
    if (UNLIKELY(!sequence)) {
        sequence = arena_alloc(&group->machine->importer->arena, sizeof *sequence);
        if (!sequence)
            return NULL;
        *sequence = (struct sequence){.group = group, .id = id};
        begin_empty_state(sequence, false);
        if (!sequence->state || !map_put_pointer(&group->by_id, id, sequence))
            return NULL;
    }
    return group->recent = sequence;
}

void sequence_clear(struct sequence *sequence) {
    begin_empty_state(sequence, true);
}

void sequence_lose_packets(struct sequence *sequence) {
    struct sequence_state state = *sequence->state;
    state.valid = false;
    if (sequence->state->valid)
        begin_state(sequence, state);
}

void sequence_set_defaults(struct sequence *sequence, struct bytes defaults) {
    struct sequence_state state = *sequence->state;
    state.defaults = arena_copy(arena_of(sequence), defaults);
    state.default_clock_id = wire_uint32(wire_find(defaults, DEFAULTS_TIMESTAMP_CLOCK_ID));
    begin_state(sequence, state);
}

/* Most ids count up from 1, and leave room for the field. Others are hashes or addresses. */
static bool has_short_key(uint32_t field, uint64_t iid) {
    return !(iid >> SHORT_IID_BITS) && field <= UINT16_MAX;
}

static uint64_t short_key(uint32_t field, uint64_t iid) {
    return iid | (uint64_t)field << SHORT_IID_BITS;
}

void sequence_intern(struct sequence *sequence, struct bytes interned_data) {
    struct incremental_state *incremental = sequence->state->incremental;
    WIRE_FOR_EACH (field, interned_data) {
        struct wire_field iid = wire_find(field.bytes, INTERNED_STRING_IID);
        if (!iid.number) {
            stats_count(sequence->group->machine, &stat_interned_data_tokenizer_errors);
            continue;
        }
        if (sequence_interned(sequence->state, field.number, iid.value))
            continue;
        struct interned *entry = arena_alloc(arena_of(sequence), sizeof *entry + field.bytes.size);
        if (!entry)
            return;
        memcpy(entry + 1, field.bytes.data, field.bytes.size);
        *entry = (struct interned){{(const char *)(entry + 1), field.bytes.size}, NULL_INT};
        if (has_short_key(field.number, iid.value))
            map_put_pointer(&incremental->interned, short_key(field.number, iid.value), entry);
        else
            key_map_put_pointer(&incremental->interned_by_hash, KEY(field.number, iid.value),
                                entry);
    }
}

struct interned *sequence_interned(struct sequence_state *state, uint32_t field, uint64_t iid) {
    return has_short_key(field, iid)
               ? map_get_pointer(&state->incremental->interned, short_key(field, iid))
               : key_map_get_pointer(&state->incremental->interned_by_hash, KEY(field, iid));
}

void sequence_prefetch(const struct sequence_state *state, uint32_t field, uint64_t iid) {
    map_prefetch(&state->incremental->interned, short_key(field, iid));
}

string_id sequence_string(struct sequence_state *state, uint32_t field, uint64_t iid) {
    struct incremental_state *incremental = state->incremental;
    struct interned *entry = sequence_interned(state, field, iid);
    if (!entry)
        return NULL_STRING;
    if (UNLIKELY(entry->memo == NULL_INT))
        entry->memo = trace_intern(state->machine->trace,
                                   wire_text(wire_find(entry->message, INTERNED_STRING_STR)));
    if (field < FIELDS_WITH_KNOWN_STRINGS && iid <= incremental->interned.count &&
        VEC_EXTEND(&incremental->strings[field], iid + 1))
        incremental->strings[field].items[iid] = (string_id)entry->memo;
    return (string_id)entry->memo;
}

struct bytes sequence_defaults(const struct sequence_state *state) {
    return state->defaults;
}

bool sequence_is_valid(const struct sequence_state *state) {
    return state->valid;
}

void *sequence_component(struct sequence_state *state, const struct component *component) {
    struct map *components = &state->incremental->components;
    void *found = map_get_pointer(components, (uintptr_t)component);
    if (LIKELY(found))
        return found;
    void *made = mem_zalloc(1, component->size);
    if (!made || !map_put_pointer(components, (uintptr_t)component, made)) {
        mem_free(made);
        return NULL;
    }
    if (component->init)
        component->init(made, state->machine);
    return made;
}

const struct sequence_losses *sequence_losses(struct machine *machine, uint32_t sequence_id) {
    struct sequences *group = source_component(machine, &sequences_component);
    struct sequence *sequence = group ? map_get_pointer(&group->by_id, sequence_id) : NULL;
    return sequence ? &sequence->losses : NULL;
}

void log_numbered_fault(struct machine *machine, const struct stat_def *stat, const char *key,
                        uint64_t number) {
    struct sequences *group = source_component(machine, &sequences_component);
    if (!group)
        return;
    args_add_uint(&group->details, trace_intern_text(machine->trace, key), number);
    stats_log(machine, stat, NULL_INT, &group->details);
}
