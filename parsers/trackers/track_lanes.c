#include "parsers/trackers/track_lanes.h"

/* How many lanes are tried before a new one is added. It bounds the cost of a trace in which
 * thousands of slices overlap, at the price of more lanes than the fewest possible. */
enum {
    LONGEST_SEARCH = 1024
};

enum lane_use {
    USE_COOKIE,
    USE_SPAN,
    USE_NESTED_SPAN
};

struct lane {
    row_id track;
    enum lane_use use;
    int64_t cookie;
    int64_t open;           /* USE_COOKIE: begins without an end */
    int64_t busy_until;     /* USE_SPAN */
    VEC(int64_t) open_ends; /* USE_NESTED_SPAN: outermost first */
};

struct lane_group {
    int64_t id;
    VEC(struct lane) lanes;
    struct map by_cookie;
    size_t first_maybe_free; /* no cookie lane before it is free */
};

struct lane_groups {
    struct key_map spec_numbers;
    struct map by_spec;          /* by machine and spec number */
    struct key_map legacy_names; /* by async id: the name of its first event */
    struct args source;          /* scratch */
};

static void destroy_groups(void *state) {
    struct lane_groups *groups = state;
    MAP_FOR_EACH (&groups->by_spec, entry) {
        struct lane_group *group = entry->pointer;
        VEC_FOR_EACH (&group->lanes, lane)
            VEC_FREE(&lane->open_ends);
        VEC_FREE(&group->lanes);
        map_free(&group->by_cookie);
    }
    map_free(&groups->by_spec);
    key_map_free(&groups->spec_numbers);
    key_map_free(&groups->legacy_names);
    args_free(&groups->source);
}

static const struct component groups_component = {sizeof(struct lane_groups),
                                                  .destroy = destroy_groups};

static struct lane_group *get_group(struct machine *machine, const struct track_spec *spec) {
    struct lane_groups *groups = load_component(machine->importer, &groups_component);
    if (!groups)
        return NULL;
    uint64_t key =
        (uint64_t)machine->id << 32 | key_map_number(&groups->spec_numbers, track_spec_key(spec));
    struct lane_group *group = map_get_pointer(&groups->by_spec, key);
    if (group)
        return group;
    group = arena_alloc(&machine->importer->arena, sizeof *group);
    if (!group)
        return NULL;
    group->id = (int64_t)groups->by_spec.count;
    return map_put_pointer(&groups->by_spec, key, group) ? group : NULL;
}

static struct lane *add_lane(struct machine *machine, struct lane_group *group,
                             const struct track_spec *spec, enum lane_use use) {
    row_id track = track_add(machine, spec, (int64_t)group->lanes.count);
    column_set_int(&track_table(machine->trace)->track_group_id, track, group->id);
    return VEC_PUSH(&group->lanes, (struct lane){.track = track, .use = use})
               ? VEC_LAST(&group->lanes)
               : NULL;
}

static size_t search_start(const struct lane_group *group) {
    return group->lanes.count > LONGEST_SEARCH ? group->lanes.count - LONGEST_SEARCH : 0;
}

static struct lane *free_cookie_lane(struct lane_group *group) {
    size_t at = max_size(group->first_maybe_free, search_start(group));
    while (at < group->lanes.count &&
           (group->lanes.items[at].use != USE_COOKIE || group->lanes.items[at].open))
        at++;
    group->first_maybe_free = at;
    if (at >= group->lanes.count)
        return NULL;
    struct lane *lane = &group->lanes.items[at];
    map_remove(&group->by_cookie, (uint64_t)lane->cookie);
    return lane;
}

static struct lane *cookie_lane(struct machine *machine, struct lane_group *group,
                                const struct track_spec *spec, int64_t cookie) {
    if (!group)
        return NULL;
    row_id at = map_get_row(&group->by_cookie, (uint64_t)cookie);
    if (at != NO_ROW)
        return &group->lanes.items[at];
    struct lane *lane = free_cookie_lane(group);
    if (!lane)
        lane = add_lane(machine, group, spec, USE_COOKIE);
    if (lane) {
        lane->cookie = cookie;
        map_put(&group->by_cookie, (uint64_t)cookie, lane - group->lanes.items);
    }
    return lane;
}

row_id lane_begin(struct machine *machine, const struct track_spec *spec, int64_t cookie,
                  bool nest) {
    struct lane *lane = cookie_lane(machine, get_group(machine, spec), spec, cookie);
    if (!lane)
        return NO_ROW;
    lane->open = nest ? lane->open + 1 : 1;
    return lane->track;
}

row_id lane_end(struct machine *machine, const struct track_spec *spec, int64_t cookie) {
    struct lane_group *group = get_group(machine, spec);
    struct lane *lane = cookie_lane(machine, group, spec, cookie);
    if (!lane)
        return NO_ROW;
    lane->open = max_int(lane->open - 1, 0);
    group->first_maybe_free =
        min_size(group->first_maybe_free, (size_t)(lane - group->lanes.items));
    return lane->track;
}

row_id lane_first(struct machine *machine, const struct track_spec *spec) {
    struct lane_group *group = get_group(machine, spec);
    if (group && !group->lanes.count)
        add_lane(machine, group, spec, USE_COOKIE);
    return group && group->lanes.count ? group->lanes.items[0].track : NO_ROW;
}

static bool has_room(struct lane *lane, int64_t ts, int64_t end) {
    if (lane->use == USE_SPAN)
        return lane->busy_until <= ts;
    while (lane->open_ends.count && *VEC_LAST(&lane->open_ends) <= ts)
        lane->open_ends.count--;
    return !lane->open_ends.count || end <= *VEC_LAST(&lane->open_ends);
}

static row_id place_span(struct machine *machine, const struct track_spec *spec, enum lane_use use,
                         int64_t ts, int64_t dur) {
    struct lane_group *group = get_group(machine, spec);
    if (!group)
        return NO_ROW;
    int64_t end = saturating_add(ts, dur);
    struct lane *lane = NULL;
    for (size_t at = search_start(group); !lane && at < group->lanes.count; at++)
        if (group->lanes.items[at].use == use && has_room(&group->lanes.items[at], ts, end))
            lane = &group->lanes.items[at];
    if (!lane)
        lane = add_lane(machine, group, spec, use);
    if (!lane)
        return NO_ROW;
    lane->busy_until = end;
    if (use == USE_NESTED_SPAN)
        VEC_PUSH(&lane->open_ends, end);
    return lane->track;
}

row_id lane_for_span(struct machine *machine, const struct track_spec *spec, int64_t ts,
                     int64_t dur) {
    return place_span(machine, spec, USE_SPAN, ts, dur);
}

row_id lane_for_nested_span(struct machine *machine, const struct track_spec *spec, int64_t ts,
                            int64_t dur) {
    return place_span(machine, spec, USE_NESTED_SPAN, ts, dur);
}

static const struct track_kind legacy_process_kind = {
    .type = "legacy_async_process_slice",
    .dimensions = {{"upid"}, {"scope", true}, {"name", true}}};
static const struct track_kind legacy_global_kind = {
    .type = "legacy_async_global_slice", .dimensions = {{"scope", true}, {"name", true}}};

static void describe_legacy_source(struct trace *trace, const struct legacy_async_event *event,
                                   struct args *source) {
    args_clear(source);
    args_add_string(source, trace_intern_text(trace, "source"), trace_intern_text(trace, "chrome"));
    args_add_bool(source, trace_intern_text(trace, "trace_id_is_process_scoped"),
                  event->id_is_per_process);
    args_add_uint(source, trace_intern_text(trace, "upid"), event->upid);
    args_add_string(source, trace_intern_text(trace, "source_scope"), event->scope);
}

row_id lane_for_legacy_async(struct machine *machine, const struct legacy_async_event *event) {
    struct lane_groups *groups = load_component(machine->importer, &groups_component);
    struct bytes key = KEY(event->id_is_per_process ? event->upid : NO_ROW, (uint64_t)event->id);
    bool added;
    struct key_map_entry *first_name =
        groups ? key_map_insert(&groups->legacy_names, key, &added) : NULL;
    if (!first_name)
        return NO_ROW;
    string_id name = event->id_is_per_process ? track_real_name(machine, event->name) : event->name;
    if (added)
        first_name->number = name;
    struct track_spec spec = {&legacy_global_kind, {event->scope, first_name->number}};
    if (event->id_is_per_process)
        spec = (struct track_spec){&legacy_process_kind,
                                   {event->upid, event->scope, first_name->number}};
    spec.name = name;
    spec.source = &groups->source;
    describe_legacy_source(machine->trace, event, &groups->source);
    row_id track = NO_ROW;
    if (event->phase != LEGACY_ASYNC_END)
        track = lane_begin(machine, &spec, event->id, true);
    if (event->phase != LEGACY_ASYNC_BEGIN)
        track = lane_end(machine, &spec, event->id);
    return track;
}
