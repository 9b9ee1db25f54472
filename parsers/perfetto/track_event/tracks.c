#include "parsers/perfetto/track_event/tracks.h"

#include "parsers/perfetto/packets/writer_state.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/track_lanes.h"

enum {
    MAX_TRACK_ANCESTORS = 100
};

DEFINE_STAT(
    track_event_parser_errors, STAT_INFO,
    "Track events, or args of theirs, that were skipped because they make no sense.",
    .advice = "Give each event a type, and intern each name or location before its first use.");
DEFINE_STAT(track_hierarchy_missing_uuid, STAT_INFO,
            "Tracks whose parent has no descriptor. Each is shown as a track of its own.",
            .advice = "Write a descriptor for every track that another names as its parent.");
DEFINE_STAT(track_event_track_hierarchy_loop, STAT_ERROR,
            "Uses of a track that is its own ancestor.");
DEFINE_STAT(track_event_track_hierarchy_too_deep, STAT_ERROR,
            "Uses of a track that has 100 ancestors or more.");
DEFINE_STAT(track_descriptor_default_track_with_parent, STAT_ERROR,
            "Descriptors ignored for giving track 0 a parent.");
DEFINE_STAT(track_descriptor_conflicting_reservation, STAT_ERROR,
            "Descriptors ignored for contradicting an earlier one with the same uuid.",
            .advice = "Give each track a uuid of its own.");

enum scope {
    SCOPE_OF_THREAD,
    SCOPE_OF_PROCESS,
    SCOPE_OF_TRACE
};

#define DEFINE_KINDS(suffix, what, ...)                         \
    {                                                           \
        {"thread_" suffix, what, {{"utid"}, __VA_ARGS__}},      \
            {"process_" suffix, what, {{"upid"}, __VA_ARGS__}}, \
            {"global_" suffix, what, {__VA_ARGS__}},            \
    }

static const struct track_kind whole_kinds[][SCOPE_OF_TRACE + 1] = {
    [TRACK_OF_SLICES] = DEFINE_KINDS("track_event", TRACK_OF_SLICES, {"track_uuid"}),
    [TRACK_OF_COUNTERS] = DEFINE_KINDS("counter_track_event", TRACK_OF_COUNTERS, {"track_uuid"}),
    [TRACK_OF_STATES] = DEFINE_KINDS("state_track_event", TRACK_OF_STATES, {"track_uuid"}),
};

static const struct track_kind merged_kinds[] =
    DEFINE_KINDS("merged_track_event", TRACK_OF_SLICES, {"parent_track_uuid"}, {"merge_key_type"},
                 {"merge_key_value", true});

struct described_tracks {
    struct machine *machine;
    struct map by_uuid;
    struct map claimed_threads, claimed_processes; /* those that a descriptor stands for */
    struct args source;                            /* scratch */
};

static void init_tracks(void *state, struct machine *machine) {
    ((struct described_tracks *)state)->machine = machine;
}

static void destroy_tracks(void *state) {
    struct described_tracks *tracks = state;
    map_free(&tracks->by_uuid);
    map_free(&tracks->claimed_threads);
    map_free(&tracks->claimed_processes);
    args_free(&tracks->source);
}

static const struct component tracks_component = {sizeof(struct described_tracks),
                                                  .init = init_tracks, .destroy = destroy_tracks};

struct described_tracks *described_tracks_of(struct machine *machine) {
    return source_component(machine, &tracks_component);
}

struct described_track *tracks_find(const struct described_tracks *tracks, uint64_t uuid) {
    return map_get_pointer(&tracks->by_uuid, uuid);
}

static struct described_track *add_track(struct described_tracks *tracks,
                                         const struct track_description *about) {
    struct described_track *track = arena_alloc(&tracks->machine->importer->arena, sizeof *track);
    if (!track || !map_put_pointer(&tracks->by_uuid, about->uuid, track))
        return NULL;
    *track = (struct described_track){*about, .utid = NO_ROW, .upid = NO_ROW, .row = NO_ROW,
                                      .parent_row = NO_ROW};
    return track;
}

static bool is_same_track(const struct track_description *a, const struct track_description *b) {
    return a->parent_uuid == b->parent_uuid && a->pid == b->pid && a->tid == b->tid &&
           a->events == b->events && a->merging == b->merging && a->merge_key == b->merge_key &&
           a->counter.category == b->counter.category &&
           a->counter.multiplier == b->counter.multiplier &&
           a->counter.incremental == b->counter.incremental &&
           a->counter.builtin_type == b->counter.builtin_type &&
           a->counter.axis_key == b->counter.axis_key;
}

void tracks_describe(struct described_tracks *tracks, const struct track_description *about) {
    struct described_track *known = tracks_find(tracks, about->uuid);
    if (!about->uuid && about->parent_uuid) {
        log_numbered_fault(tracks->machine, &stat_track_descriptor_default_track_with_parent,
                           "parent_uuid", about->parent_uuid);
    } else if (!known) {
        add_track(tracks, about);
    } else if (!is_same_track(&known->about, about)) {
        log_track_fault(tracks->machine, &stat_track_descriptor_conflicting_reservation,
                        about->uuid);
    } else {
        /* Where names decide what is merged, the first one has to stand. */
        if (about->name && (!known->about.name || about->merging == MERGE_NEVER))
            known->about.name = about->name;
        if (about->trusted_pid)
            known->about.trusted_pid = about->trusted_pid;
    }
}

/* Lists the ancestors of line[0] after it. Returns the fault, if any. */
static const struct stat_def *list_ancestors(const struct described_tracks *tracks,
                                             struct described_track **line, size_t *count) {
    for (*count = 1; line[*count - 1]->about.parent_uuid; ++*count) {
        struct described_track *parent = tracks_find(tracks, line[*count - 1]->about.parent_uuid);
        if (!parent)
            break;
        if (*count + 1 < MAX_TRACK_ANCESTORS) {
            line[*count] = parent;
            continue;
        }
        for (size_t i = 0; i < *count; i++)
            if (line[i] == parent)
                return &stat_track_event_track_hierarchy_loop;
        return &stat_track_event_track_hierarchy_too_deep;
    }
    return NULL;
}

static void add_rank(struct machine *machine, struct args *args, const char *key, int64_t rank) {
    if (args)
        args_add_int(args, trace_intern_text(machine->trace, key), rank);
}

/* False if another descriptor has it already, which means that the system reused the id. */
static bool claim(struct map *claimed, row_id row) {
    bool added = true;
    return !map_insert(claimed, row, &added) || added;
}

static int64_t outer_id(struct machine *machine, const struct track_description *about,
                        int64_t id) {
    return about->trusted_pid ? thread_resolve_namespace(machine, about->trusted_pid, id) : id;
}

static row_id claim_thread(struct described_tracks *tracks, const struct track_description *about) {
    struct machine *machine = tracks->machine;
    int64_t pid = outer_id(machine, about, about->pid);
    int64_t tid = outer_id(machine, about, about->tid);
    if (about->sandboxed && tid == about->tid)
        tid = sandboxed_tid(tid, pid);
    row_id utid = thread_get_in_process(machine, tid, pid);
    if (!claim(&tracks->claimed_threads, utid)) {
        thread_start(machine, NULL_INT, tid);
        utid = thread_get_in_process(machine, tid, pid);
        claim(&tracks->claimed_threads, utid);
    }
    return utid;
}

static row_id claim_process(struct described_tracks *tracks,
                            const struct track_description *about) {
    int64_t pid = outer_id(tracks->machine, about, about->pid);
    row_id upid = process_get(tracks->machine, pid);
    if (!claim(&tracks->claimed_processes, upid)) {
        upid = process_start(tracks->machine,
                             &(struct process_start){NULL_INT, pid, NO_ROW,
                                                     .name_source = THREAD_NAME_TRACK_DESCRIPTOR});
        claim(&tracks->claimed_processes, upid);
    }
    return upid;
}

static void resolve(struct described_tracks *tracks, struct described_track *track,
                    struct described_track *parent) {
    struct machine *machine = tracks->machine;
    const struct track_description *about = &track->about;
    const struct described_track *root = about->rank == NULL_INT ? NULL : tracks_find(tracks, 0);
    track->resolved = true;
    track->parent = parent;
    if (about->parent_uuid && !parent)
        log_track_fault(machine, &stat_track_hierarchy_missing_uuid, about->uuid);
    if (about->tid != NULL_INT) {
        track->utid = claim_thread(tracks, about);
        if (root && root->about.ranks_threads)
            add_rank(machine, thread_args(machine, track->utid), "thread_sort_index_hint",
                     about->rank);
    } else if (about->pid != NULL_INT) {
        track->upid = claim_process(tracks, about);
        if (root && root->about.ranks_processes)
            add_rank(machine, process_args(machine, track->upid), "process_sort_index_hint",
                     about->rank);
    } else if (parent) {
        track->utid = parent->utid;
        track->upid = parent->upid;
    }
}

static struct described_track *resolve_line(struct described_tracks *tracks, uint64_t uuid) {
    struct described_track *line[MAX_TRACK_ANCESTORS] = {tracks_find(tracks, uuid)};
    if (!line[0]) {
        string_id name = trace_intern_text(tracks->machine->trace, uuid ? NULL : "Default Track");
        line[0] =
            add_track(tracks, &(struct track_description){uuid, .pid = NULL_INT, .tid = NULL_INT,
                                                          .rank = NULL_INT, .name = name});
        if (!line[0])
            return NULL;
    }
    size_t count;
    const struct stat_def *fault = list_ancestors(tracks, line, &count);
    if (fault) {
        log_track_fault(tracks->machine, fault, uuid);
        return NULL;
    }
    for (size_t i = count; i-- > 0;)
        if (!line[i]->resolved)
            resolve(tracks, line[i], i + 1 < count ? line[i + 1] : NULL);
    return line[0];
}

struct described_track *tracks_resolve(struct described_tracks *tracks, uint64_t uuid) {
    struct described_track *track = tracks_find(tracks, uuid);
    return LIKELY(track && track->resolved) ? track : resolve_line(tracks, uuid);
}

/* It stands for a thread or a process. */
static bool is_task(const struct described_track *track) {
    return track->about.pid != NULL_INT;
}

static bool takes_lanes(const struct described_track *track) {
    return track->about.events == TRACK_OF_SLICES && track->about.merging != MERGE_NEVER &&
           !is_task(track);
}

static void add_text(struct trace *trace, struct args *args, const char *key, string_id text) {
    if (text)
        args_add_string(args, trace_intern_text(trace, key), text);
}

static void describe_source(struct trace *trace, const struct described_track *track,
                            struct args *args) {
    static const char *const orderings[] = {NULL, "lexicographic", "chronological", "explicit"};
    const struct track_description *about = &track->about;
    add_text(trace, args, "source", trace_intern_text(trace, "descriptor"));
    args_add_int(args, trace_intern_text(trace, "trace_id"), (int64_t)about->uuid);
    args_add_bool(args, trace_intern_text(trace, "is_root_in_scope"),
                  is_task(track) || !about->uuid);
    add_text(trace, args, "category", about->counter.category);
    add_text(trace, args, "builtin_counter_type", about->counter.builtin_type);
    add_text(trace, args, "y_axis_share_key", about->counter.axis_key);
    if (track->from_first_packet)
        args_add_bool(args, trace_intern_text(trace, "has_first_packet_on_sequence"), true);
    add_text(trace, args, "child_ordering", trace_intern_text(trace, orderings[about->ordering]));
    if (about->rank != NULL_INT)
        args_add_int(args, trace_intern_text(trace, "sibling_order_rank"), about->rank);
    add_text(trace, args, "description", about->description);
}

static struct track_spec spec_of(const struct described_track *track) {
    const struct track_description *about = &track->about;
    struct track_spec spec = {.name = about->name, .unit = about->counter.unit};
    enum scope scope = track->utid != NO_ROW   ? SCOPE_OF_THREAD
                       : track->upid != NO_ROW ? SCOPE_OF_PROCESS
                                               : SCOPE_OF_TRACE;
    int64_t *dimension = spec.dimensions;
    if (scope != SCOPE_OF_TRACE)
        *dimension++ = scope == SCOPE_OF_THREAD ? track->utid : track->upid;
    if (takes_lanes(track)) {
        spec.kind = &merged_kinds[scope];
        *dimension++ = (int64_t)about->parent_uuid;
        *dimension++ = about->merging;
        *dimension = about->merging == MERGE_BY_KEY ? about->merge_key : about->name;
    } else {
        spec.kind = &whole_kinds[about->events][scope];
        *dimension = (int64_t)about->uuid;
    }
    return spec;
}

/* With TRACK_USE_WHOLE, a track that takes lanes gives its first. */
static row_id find_or_add_row(struct described_tracks *tracks, const struct described_track *track,
                              enum track_use use) {
    struct machine *machine = tracks->machine;
    struct track_table *table = track_table(machine->trace);
    struct track_spec spec = spec_of(track);
    int64_t cookie = (int64_t)track->about.uuid;
    row_id next_row = table->base.row_count;
    row_id row = NO_ROW;
    if (!takes_lanes(track))
        row = track_add(machine, &spec, NULL_INT);
    else if (use == TRACK_USE_WHOLE)
        row = lane_first(machine, &spec);
    else if (use != TRACK_USE_END)
        row = lane_begin(machine, &spec, cookie, true);
    if (takes_lanes(track) && (use == TRACK_USE_END || use == TRACK_USE_INSTANT))
        row = lane_end(machine, &spec, cookie);
    if (row == next_row) {
        describe_source(machine->trace, track, &tracks->source);
        column_set_row(&table->source_arg_set_id, row,
                       arg_store_commit(&machine->trace->args, &tracks->source));
        column_set_row(&table->parent_id, row, track->parent_row);
    }
    return row;
}

/* Recursive: a resolved track has fewer than MAX_TRACK_ANCESTORS. */
static void place(struct described_tracks *tracks, struct described_track *track,
                  string_id event_name, bool from_first_packet) {
    struct track_description *about = &track->about;
    struct described_track *parent = track->parent;
    track->placed = true;
    track->from_first_packet = from_first_packet;
    if (parent) {
        if (!parent->placed)
            place(tracks, parent, NULL_STRING, from_first_packet);
        row_id row =
            takes_lanes(parent) ? find_or_add_row(tracks, parent, TRACK_USE_WHOLE) : parent->row;
        /* A thread or process is not a parent: the utid or upid already says whose a track is. */
        if (!is_task(parent) && !is_task(track))
            track->parent_row = row;
    }
    if (!about->name && !is_task(track) && about->events != TRACK_OF_COUNTERS)
        about->name = event_name;
    if (track->upid != NO_ROW)
        about->name = track_real_name(tracks->machine, about->name);
    if (about->tid != NULL_INT && !about->apart_from_system)
        track->row = track_of_thread(tracks->machine, track->utid);
    else if (!takes_lanes(track))
        track->row = find_or_add_row(tracks, track, TRACK_USE_WHOLE);
}

row_id tracks_row(struct described_tracks *tracks, struct described_track *track,
                  enum track_use use, string_id event_name, const struct sequence *writer) {
    if (UNLIKELY(!track->placed))
        place(tracks, track, event_name, track->about.uuid && writer->has_first_packet);
    if (LIKELY(track->row != NO_ROW) || use == TRACK_USE_WHOLE || !takes_lanes(track))
        return track->row;
    return find_or_add_row(tracks, track, use);
}
