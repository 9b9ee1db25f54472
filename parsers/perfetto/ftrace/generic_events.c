/* Besides their rows, described events can make slices and counters. A kernel module asks for that
 * by how it names its tracepoint's fields:
 *
 *     track_event_type, slice_name   'B', 'E' or 'I', and the name of a slice
 *     counter_value                  a counter's value
 *     track_name                     the track, if not the tracepoint's own name
 *     scope_tgid, scope_cpu, scope_* whose track it is, if not the running thread's
 */
#include "parsers/perfetto/ftrace/generic_events.h"

#include "parsers/load/stats.h"
#include "parsers/trackers/counter_tracker.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/slice_tracker.h"
#include "protos/perfetto/ftrace/bundle.pb.h"

DEFINE_STAT(ftrace_generic_descriptor_errors, STAT_ERROR,
            "Ftrace events whose description was missing or malformed.",
            .advice = "The packets that describe them may have been overwritten: use a larger "
                      "buffer, or fill_policy DISCARD.");
DEFINE_STAT(kernel_trackevent_format_error, STAT_ERROR,
            "Kernel events that should make a slice or a counter, but lack a field for it.");

enum scope {
    SCOPE_THREAD,
    SCOPE_PROCESS,
    SCOPE_CPU,
    SCOPE_CUSTOM
};

#define SCOPED_KIND(track_type, track_events, dimension)                                   \
    {                                                                                      \
        .type = "kernel_trackevent_" track_type, .events = (track_events), .dimensions = { \
            {dimension},                                                                   \
            {"tracepoint", true},                                                          \
            {"name", true}                                                                 \
        }                                                                                  \
    }

static const struct track_kind slice_kinds[] = {
    [SCOPE_THREAD] = SCOPED_KIND("thread_slice", TRACK_OF_SLICES, "utid"),
    [SCOPE_PROCESS] = SCOPED_KIND("process_slice", TRACK_OF_SLICES, "upid"),
    [SCOPE_CPU] = SCOPED_KIND("cpu_slice", TRACK_OF_SLICES, "cpu"),
    [SCOPE_CUSTOM] = SCOPED_KIND("custom_slice", TRACK_OF_SLICES, "scope"),
};

static const struct track_kind counter_kinds[] = {
    [SCOPE_THREAD] = SCOPED_KIND("thread_counter", TRACK_OF_COUNTERS, "utid"),
    [SCOPE_PROCESS] = SCOPED_KIND("process_counter", TRACK_OF_COUNTERS, "upid"),
    [SCOPE_CPU] = SCOPED_KIND("cpu_counter", TRACK_OF_COUNTERS, "cpu"),
    [SCOPE_CUSTOM] = SCOPED_KIND("custom_counter", TRACK_OF_COUNTERS, "scope"),
};

/* The numbers of the fields that play each part, or 0. */
struct field_roles {
    uint32_t phase, slice_name, value, track_name, owner;
    enum scope scope;
};

static void destroy(void *state) {
    map_free(state);
}

/* A map from a number to its kind. */
static const struct component described_kinds = {.size = sizeof(struct map), .destroy = destroy};

static bool has_if_described(const struct ftrace_event *event, uint32_t number) {
    return !number || event->fields[number].number;
}

static row_id scoped_track(const struct ftrace_event *event, const struct track_kind *kinds) {
    const struct field_roles *roles = event->data;
    string_id tracepoint = event->kind->name_id;
    string_id name = roles->track_name
                         ? trace_intern(event->trace, wire_text(event->fields[roles->track_name]))
                         : tracepoint;
    int64_t owner = wire_int64(event->fields[roles->owner]);
    if (roles->scope == SCOPE_THREAD)
        owner = event->utid;
    else if (roles->scope == SCOPE_PROCESS)
        owner = process_get(event->machine, owner);
    return track_get(event->machine,
                     &(struct track_spec){&kinds[roles->scope], {owner, tracepoint, name}, name});
}

static bool record_slice(const struct ftrace_event *event) {
    const struct field_roles *roles = event->data;
    struct slice_event slice = {.ts = event->ts, .track = scoped_track(event, slice_kinds)};
    struct wire_field name = event->fields[roles->slice_name];
    char phase = (char)event->fields[roles->phase].value;
    if (phase == 'E') {
        slice_end(event->importer, &slice);
        return true;
    }
    if (!name.number || (phase != 'B' && phase != 'I'))
        return false;
    slice.name = trace_intern(event->trace, wire_text(name));
    if (phase == 'B')
        slice_begin(event->importer, &slice);
    else
        slice_complete(event->importer, &slice, 0);
    return true;
}

static bool record_counter(const struct ftrace_event *event) {
    const struct field_roles *roles = event->data;
    struct wire_field value = event->fields[roles->value];
    if (value.number)
        counter_push(event->importer, event->ts, scoped_track(event, counter_kinds),
                     (double)wire_int64(value));
    return value.number;
}

static void parse_track_event(const struct ftrace_event *event) {
    const struct field_roles *roles = event->data;
    bool recorded =
        has_if_described(event, roles->track_name) && has_if_described(event, roles->owner) &&
        (roles->phase && roles->slice_name ? record_slice(event) : record_counter(event));
    if (!recorded)
        stats_count(event->machine, &stat_kernel_trackevent_format_error);
}

static const struct ftrace_handler track_event_handler = {.parse = parse_track_event};

static void assign_role(struct field_roles *roles, struct ftrace_field field, uint32_t number) {
    if (field.type == FTRACE_TEXT) {
        if (bytes_is(field.name, "slice_name"))
            roles->slice_name = number;
        else if (bytes_is(field.name, "track_name"))
            roles->track_name = number;
    } else if (field.type == FTRACE_SIGNED || field.type == FTRACE_UNSIGNED) {
        if (bytes_is(field.name, "track_event_type")) {
            roles->phase = number;
        } else if (bytes_is(field.name, "counter_value")) {
            roles->value = number;
        } else if (bytes_take_prefix(&field.name, "scope_")) {
            roles->owner = number;
            roles->scope = bytes_is(field.name, "cpu") ? SCOPE_CPU : SCOPE_CUSTOM;
            if (bytes_is(field.name, "tgid"))
                roles->scope = SCOPE_PROCESS;
        }
    }
}

static void bind_track_events(struct importer *importer, struct ftrace_kind *kind) {
    struct field_roles roles = {0};
    for (uint32_t i = 0; i < kind->field_count; i++)
        assign_role(&roles, kind->fields[i], i + 1);
    if (!(roles.phase && roles.slice_name) && !roles.value)
        return;
    struct field_roles *kept = arena_alloc(&importer->arena, sizeof *kept);
    if (kept) {
        *kept = roles;
        VEC_PUSH(&kind->bindings, (struct ftrace_binding){&track_event_handler, kept});
    }
}

/* `message` is a MessageSchema. */
static struct ftrace_kind *make_kind(struct machine *machine, struct bytes message) {
    struct trace *trace = machine->trace;
    struct ftrace_field fields[FTRACE_MAX_FIELDS] = {0};
    uint32_t count = 0;
    WIRE_FOR_EACH (entry, message) {
        if (entry.number != MESSAGE_SCHEMA_FIELD)
            continue;
        struct wire_field field[FIELD_SCHEMA_FIELD_LIMIT];
        wire_index(entry.bytes, field, ARRAY_COUNT(field));
        uint64_t number = field[FIELD_SCHEMA_NUMBER].value;
        uint64_t type = field[FIELD_SCHEMA_TYPE].value;
        if (!number || number > FTRACE_MAX_FIELDS || type >= FIELD_KIND_VALUE_LIMIT) {
            stats_count(machine, &stat_ftrace_generic_descriptor_errors);
            continue;
        }
        string_id name = trace_intern(trace, wire_text(field[FIELD_SCHEMA_NAME]));
        fields[number - 1] =
            (struct ftrace_field){trace_text(trace, name), ftrace_field_type_of(type)};
        count = (uint32_t)max_size(count, number);
    }
    struct ftrace_kinds *kinds = ftrace_kinds_of(machine->importer);
    struct bytes name = wire_text(wire_find(message, MESSAGE_SCHEMA_NAME));
    struct ftrace_kind *kind = kinds ? ftrace_kind_create(kinds, name, fields, count) : NULL;
    if (kind)
        bind_track_events(machine->importer, kind);
    return kind;
}

void ftrace_describe_kind(struct machine *machine, struct bytes description) {
    struct map *kinds = source_component(machine, &described_kinds);
    uint32_t number = wire_uint32(wire_find(description, KIND_DESCRIPTION_FIELD_ID));
    if (kinds && !map_find(kinds, number))
        map_put_pointer(
            kinds, number,
            make_kind(machine, wire_find(description, KIND_DESCRIPTION_EVENT_DESCRIPTOR).bytes));
}

struct ftrace_kind *ftrace_described_kind(struct machine *machine, uint32_t number) {
    struct map *kinds = source_component(machine, &described_kinds);
    struct ftrace_kind *kind = kinds ? map_get_pointer(kinds, number) : NULL;
    if (!kind)
        stats_count(machine, &stat_ftrace_generic_descriptor_errors);
    return kind;
}
