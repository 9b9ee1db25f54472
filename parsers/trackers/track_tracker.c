#include "parsers/trackers/track_tracker.h"

#include "base/template.h"
#include "parsers/load/machines.h"

struct track_tracker {
    struct key_map by_spec;
    struct map by_thread;
    struct map real_names;
    struct args args;   /* scratch */
    struct buffer text; /* scratch */
};

static void destroy_tracker(void *state) {
    struct track_tracker *tracker = state;
    key_map_free(&tracker->by_spec);
    map_free(&tracker->by_thread);
    map_free(&tracker->real_names);
    args_free(&tracker->args);
    buffer_free(&tracker->text);
}

const struct component track_tracker_component = {sizeof(struct track_tracker),
                                                  .destroy = destroy_tracker};

static size_t dimension_count(const struct track_kind *kind) {
    size_t count = 0;
    while (count < TRACK_MAX_DIMENSIONS && kind->dimensions[count].name)
        count++;
    return count;
}

struct bytes track_spec_key(const struct track_spec *spec) {
    return (struct bytes){(const char *)spec, offsetof(struct track_spec, dimensions) +
                                                  dimension_count(spec->kind) * sizeof(int64_t)};
}

static void append_dimension(struct machine *machine, const struct track_spec *spec,
                             struct bytes name) {
    for (size_t i = 0, count = dimension_count(spec->kind); i < count; i++) {
        if (!bytes_is(name, spec->kind->dimensions[i].name))
            continue;
        if (spec->kind->dimensions[i].is_text)
            buffer_append(&machine->tracks->text,
                          trace_text(machine->trace, (string_id)spec->dimensions[i]));
        else
            buffer_printf(&machine->tracks->text, "%lld", (long long)spec->dimensions[i]);
    }
}

static string_id fill_template(struct machine *machine, const struct track_spec *spec,
                               const char *template) {
    if (!template)
        return NULL_STRING;
    struct buffer *text = &machine->tracks->text;
    text->size = 0;
    struct bytes rest = bytes_of(template);
    for (struct template_hole hole; template_take_hole(&rest, &hole);) {
        buffer_append(text, hole.before);
        append_dimension(machine, spec, hole.name);
    }
    buffer_append(text, rest);
    return trace_intern(machine->trace, buffer_bytes(text));
}

static void set_dimensions(struct machine *machine, row_id track, const struct track_spec *spec,
                           int64_t lane) {
    struct trace *trace = machine->trace;
    struct track_table *table = track_table(trace);
    struct args *args = &machine->tracks->args;
    for (size_t i = 0, count = dimension_count(spec->kind); i < count; i++) {
        const char *name = spec->kind->dimensions[i].name;
        int64_t value = spec->dimensions[i];
        if (spec->kind->dimensions[i].is_text) {
            args_add_string(args, trace_intern_text(trace, name), (string_id)value);
            continue;
        }
        args_add_int(args, trace_intern_text(trace, name), value);
        if (strcmp(name, "utid") == 0) {
            column_set_int(&table->_utid, track, value);
        } else if (strcmp(name, "upid") == 0) {
            column_set_int(&table->_upid, track, value);
        } else if (strcmp(name, "cpu") == 0) {
            column_set_int(&table->_cpu, track, value);
            machine_cpu_row(machine, value);
        }
    }
    if (lane != NULL_INT)
        args_add_int(args, trace_intern_text(trace, "track_compressor_idx"), lane);
    column_set_row(&table->dimension_arg_set_id, track, arg_store_commit(&trace->args, args));
}

row_id track_add(struct machine *machine, const struct track_spec *spec, int64_t lane) {
    static const char *const events[] = {"slice", "counter", "state"};
    const struct track_kind *kind = spec->kind;
    struct trace *trace = machine->trace;
    struct track_table *table = track_table(trace);
    row_id track = table_add_row(&table->base);
    column_set_string(&table->name, track,
                      spec->name ? spec->name : fill_template(machine, spec, kind->name));
    column_set_text(&table->type, track, bytes_of(kind->type));
    column_set_row(&table->machine_id, track, machine->id);
    column_set_text(&table->_events, track, bytes_of(events[kind->events]));
    column_set_string(&table->_unit, track,
                      spec->unit ? spec->unit : trace_intern_text(trace, kind->unit));
    set_dimensions(machine, track, spec, lane);

    struct args *args = &machine->tracks->args;
    if (kind->description)
        args_add_string(args, trace_intern_text(trace, "description"),
                        fill_template(machine, spec, kind->description));
    if (spec->source)
        args_append(args, spec->source);
    column_set_row(&table->source_arg_set_id, track, arg_store_commit(&trace->args, args));
    return track;
}

row_id track_find(struct machine *machine, const struct track_spec *spec) {
    return key_map_get_row(&machine->tracks->by_spec, track_spec_key(spec));
}

row_id track_get(struct machine *machine, const struct track_spec *spec) {
    row_id track = track_find(machine, spec);
    if (UNLIKELY(track == NO_ROW)) {
        track = track_add(machine, spec, NULL_INT);
        key_map_put(&machine->tracks->by_spec, track_spec_key(spec), track);
    }
    return track;
}

row_id track_of_thread(struct machine *machine, row_id utid) {
    static const struct track_kind kind = {.type = "thread_execution", .dimensions = {{"utid"}}};
    row_id track = map_get_row(&machine->tracks->by_thread, utid);
    if (UNLIKELY(track == NO_ROW && utid != NO_ROW)) {
        track = track_add(machine, &(struct track_spec){&kind, {utid}}, NULL_INT);
        map_put(&machine->tracks->by_thread, utid, track);
    }
    return track;
}

void track_translate_name(struct machine *machine, string_id from, string_id to) {
    map_put(&machine->tracks->real_names, from, to);
}

string_id track_real_name(struct machine *machine, string_id name) {
    return (string_id)map_get(&machine->tracks->real_names, name, name);
}
