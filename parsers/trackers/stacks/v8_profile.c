/* A profile is a tree of nodes and a list of samples that name them. Today's writers list the
 * nodes, linked by `parent` or `children`, and give `timeDeltas`. Old ones nest them under `head`,
 * and give `timestamps`. */
#include "parsers/trackers/stacks/v8_profile.h"

#include "parsers/input/json_file.h"
#include "parsers/load/clock_tracker.h"
#include "parsers/load/sorter.h"
#include "parsers/load/stats.h"
#include "parsers/trackers/stacks/callsite_tracker.h"
#include "parsers/trackers/stacks/sample_files.h"
#include "parsers/trackers/stacks/sample_tracker.h"

enum {
    MICROSECONDS = 3, /* as powers of ten of a nanosecond */
    SECONDS = 9,
};

DEFINE_STAT(legacy_v8_cpu_profile_invalid_callsite, STAT_INFO,
            "Nodes of a V8 profile that were repeated, or whose parent is missing.");
DEFINE_STAT(legacy_v8_cpu_profile_invalid_sample, STAT_ERROR,
            "Samples of a V8 profile that have no time, or name a node that is missing.",
            .advice = "Samples are missing. Record with a larger trace buffer.");

struct node {
    int64_t id;
    int64_t parent_id; /* NULL_INT for a root */
    int64_t amount;    /* its own samples, or in a heap profile its bytes */
    row_id frame;
    row_id callsite; /* NO_ROW until it is linked, and for good if that fails */
    bool linked;
};

struct profile {
    struct machine *machine;
    int64_t pid, tid;     /* of the thread that began it: another writes its chunks */
    int64_t ts;           /* of the last sample in the file */
    int64_t delivered_ts; /* of the last in time: a delta can be negative */
    size_t queued;
    row_id mapping;
    VEC(struct node) nodes;
    struct map by_id;   /* from a node's id to its place in `nodes` */
    struct map parents; /* from an id that was listed in `children` */
};

struct profiles {
    struct key_map by_id;
    struct sorter_stream *stream;
    sorter_sink sink;
    struct buffer scratch;
};

struct queued_sample {
    struct profile *profile;
    int64_t node_id;
};

/* The members of a profile, as JSON text. */
struct parts {
    struct bytes nodes, head, samples, deltas, timestamps, start, end;
};

static struct node *node_with_id(const struct profile *profile, int64_t id) {
    row_id place = map_get_row(&profile->by_id, (uint64_t)id);
    return place == NO_ROW ? NULL : &profile->nodes.items[place];
}

static void deliver_sample(void *unused, int64_t ts, struct bytes payload) {
    (void)unused;
    struct queued_sample queued;
    memcpy(&queued, payload.data, sizeof queued);
    struct machine *machine = queued.profile->machine;
    const struct node *node = node_with_id(queued.profile, queued.node_id);
    int64_t gap = max_int(saturating_sub(ts, queued.profile->delivered_ts), 0);
    queued.profile->delivered_ts = ts;
    if (!node || node->callsite == NO_ROW) {
        stats_count(machine, &stat_legacy_v8_cpu_profile_invalid_sample);
        return;
    }
    struct bytes name = column_text(&stack_profile_frame_table(machine->trace)->name, node->frame);
    struct sample sample = sample_at(ts, SAMPLE_FROM_V8);
    sample.callsite = node->callsite;
    sample.timebase = trace_intern_text(machine->trace, TIMEBASE_WALL_CLOCK);
    sample.cpu_dur = bytes_is(name, "(idle)") ? 0 : gap;
    sample_set_thread(machine, &sample, queued.profile->tid, queued.profile->pid);
    sample_add(machine, &sample);
}

static void init_profiles(void *state, struct machine *machine) {
    struct profiles *profiles = state;
    profiles->stream = sorter_add_stream(machine->importer->sorter);
    profiles->sink = sorter_add_sink(machine->importer->sorter, deliver_sample, NULL);
}

static void destroy_profiles(void *state) {
    struct profiles *profiles = state;
    VEC_FOR_EACH (&profiles->by_id.entries, entry) {
        struct profile *profile = entry->pointer;
        VEC_FREE(&profile->nodes);
        map_free(&profile->by_id);
        map_free(&profile->parents);
    }
    key_map_free(&profiles->by_id);
    buffer_free(&profiles->scratch);
}

static const struct component profiles_component = {sizeof(struct profiles), .init = init_profiles,
                                                    .destroy = destroy_profiles};

/* One event or file, as it is read. */
struct reader {
    struct profiles *profiles;
    struct profile *profile;
    struct importer *importer;
};

/* A node whose members are being read. */
struct draft {
    struct node node;
    struct stack_symbol symbol;
    int64_t column, script;
    struct bytes child_ids;
};

static struct draft new_draft(void) {
    return (struct draft){{NULL_INT, NULL_INT, .callsite = NO_ROW}, {.line = NULL_INT}, NULL_INT};
}

/* A call frame counts lines and columns from 0. A node of the old layout counts them from 1. */
static int64_t read_position(struct json *json, bool in_call_frame) {
    int64_t position = json_int(json);
    position = position == NULL_INT ? 0 : saturating_add(position, in_call_frame);
    return position > 0 ? position : NULL_INT;
}

static void read_function_member(const struct reader *reader, struct json *json, struct bytes key,
                                 struct draft *draft, bool in_call_frame) {
    struct stack_symbol *symbol = &draft->symbol;
    bool is_name = bytes_is(key, "functionName");
    if (!is_name && !bytes_is(key, "url")) {
        if (bytes_is(key, "lineNumber"))
            symbol->line = read_position(json, in_call_frame);
        else if (bytes_is(key, "columnNumber"))
            draft->column = read_position(json, in_call_frame);
        else if (bytes_is(key, "scriptId"))
            draft->script = json_scaled(json, 0);
        else
            json_skip(json);
        return;
    }
    struct bytes text = json_string(json, &reader->profiles->scratch);
    if (text.size)
        *(is_name ? &symbol->name : &symbol->source_file) =
            trace_intern(reader->importer->trace, text);
}

static void read_node_member(const struct reader *reader, struct json *json, struct bytes key,
                             struct draft *draft) {
    if (bytes_is(key, "id")) {
        draft->node.id = json_int(json);
    } else if (bytes_is(key, "parent")) {
        draft->node.parent_id = json_int(json);
    } else if (bytes_is(key, "hitCount") || bytes_is(key, "selfSize")) {
        draft->node.amount = json_int(json);
    } else if (bytes_is(key, "children")) {
        draft->child_ids = json_skip(json);
    } else if (bytes_is(key, "callFrame")) {
        JSON_FOR_EACH_MEMBER (json, inner)
            read_function_member(reader, json, inner, draft, true);
    } else {
        read_function_member(reader, json, key, draft, false);
    }
}

static void add_node(const struct reader *reader, struct draft *draft) {
    struct profile *profile = reader->profile;
    if (draft->node.id == NULL_INT || node_with_id(profile, draft->node.id)) {
        stats_count(profile->machine, &stat_legacy_v8_cpu_profile_invalid_callsite);
        return;
    }
    if (!draft->symbol.name)
        draft->symbol.name = trace_intern_text(reader->importer->trace, "");
    if (!draft->symbol.source_file && draft->script > 0 && draft->symbol.line != NULL_INT)
        draft->symbol.source_file = /* as DevTools names evaluated code */
            trace_intern_printf(reader->importer->trace, "VM%lld", (long long)draft->script);
    draft->node.frame =
        profile_script_frame(reader->importer, profile->mapping, &draft->symbol, draft->column);
    if (VEC_PUSH(&profile->nodes, draft->node))
        map_put(&profile->by_id, (uint64_t)draft->node.id, (int64_t)profile->nodes.count - 1);
    struct json children = json_open(draft->child_ids);
    JSON_FOR_EACH_ITEM (&children) {
        int64_t child = json_int(&children);
        if (child == NULL_INT)
            stats_count(profile->machine, &stat_profile_malformed_entry);
        else
            map_put(&profile->parents, (uint64_t)child, draft->node.id);
    }
}

static void read_node_list(const struct reader *reader, struct bytes text) {
    struct json json = json_open(text);
    JSON_FOR_EACH_ITEM (&json) {
        struct draft draft = new_draft();
        JSON_FOR_EACH_MEMBER (&json, key)
            read_node_member(reader, &json, key, &draft);
        if (json.fault || !importer_running(reader->importer))
            return;
        add_node(reader, &draft);
    }
}

/* A node of the nested layout whose object is still open. Its id may follow its children. */
struct open_node {
    struct draft draft;
    size_t first_child; /* in the list of ids that await their parent */
    bool in_children;
};

/* It keeps its own stack, because scripts recurse more deeply than the cursor lets a reader. */
static void read_node_tree(const struct reader *reader, struct bytes text) {
    VEC(struct open_node) open = {0};
    VEC(int64_t) orphans = {0};
    struct json json = json_open(text);
    if (json_enter(&json, '{'))
        VEC_PUSH(&open, (struct open_node){new_draft()});
    while (open.count && !json.fault && importer_running(reader->importer)) {
        struct open_node *top = VEC_LAST(&open);
        struct bytes key = NO_BYTES;
        json.depth = 1;
        if (top->in_children) {
            top->in_children = json_next_entry(&json, ']');
            if (top->in_children && json_enter(&json, '{'))
                VEC_PUSH(&open, (struct open_node){new_draft(), orphans.count});
        } else if (!json_next_member(&json, &key)) {
            if (top->draft.node.id == NULL_INT &&
                !json.fault) /* the file was cut, or is very old */
                top->draft.node.id = -INT64_MAX + (int64_t)reader->profile->nodes.count;
            add_node(reader, &top->draft);
            while (orphans.items && orphans.count > top->first_child)
                map_put(&reader->profile->parents, (uint64_t)orphans.items[--orphans.count],
                        top->draft.node.id);
            VEC_PUSH(&orphans, top->draft.node.id);
            open.count--;
        } else if (bytes_is(key, "children")) {
            top->in_children = json_enter(&json, '[');
        } else {
            read_node_member(reader, &json, key, &top->draft);
        }
    }
    VEC_FREE(&open);
    VEC_FREE(&orphans);
}

/* Gives a callsite to each node from `first` on, and before that to its ancestors. */
static void link_nodes(const struct reader *reader, size_t first) {
    struct profile *profile = reader->profile;
    VEC(struct node *) path = {0};
    for (size_t i = first; i < profile->nodes.count; i++) {
        struct node *node = &profile->nodes.items[i];
        bool at_root = false;
        while (node && !node->linked && VEC_PUSH(&path, node)) {
            node->linked = true;
            if (node->parent_id == NULL_INT)
                node->parent_id = map_get(&profile->parents, (uint64_t)node->id, NULL_INT);
            at_root = node->parent_id == NULL_INT;
            node = node_with_id(profile, node->parent_id);
        }
        row_id callsite = node ? node->callsite : NO_ROW;
        bool rooted = at_root || callsite != NO_ROW;
        while (path.count) {
            node = path.items[--path.count];
            if (rooted)
                node->callsite = callsite = stack_callsite(reader->importer, callsite, node->frame);
            else
                stats_count(profile->machine, &stat_legacy_v8_cpu_profile_invalid_callsite);
        }
    }
    VEC_FREE(&path);
}

/* The spacing of samples that have no times of their own, or NULL_INT. */
static int64_t even_gap(const struct reader *reader, const struct parts *parts) {
    struct json end = json_open(parts->end);
    int64_t end_ts = json_scaled(&end, parts->head.data ? SECONDS : MICROSECONDS);
    int64_t count = 0;
    struct json samples = json_open(end_ts == NULL_INT ? NO_BYTES : parts->samples);
    JSON_FOR_EACH_ITEM (&samples)
        count += json_skip(&samples).size > 0;
    return count ? saturating_sub(end_ts, reader->profile->ts) / count : NULL_INT;
}

static void queue_samples(const struct reader *reader, const struct parts *parts) {
    struct profile *profile = reader->profile;
    bool absolute = !parts->deltas.data && parts->timestamps.data;
    struct json times = json_open(absolute ? parts->timestamps : parts->deltas);
    bool timed = json_enter(&times, '[');
    int64_t usual_gap = timed ? NULL_INT : even_gap(reader, parts);
    struct json samples = json_open(parts->samples);
    JSON_FOR_EACH_ITEM (&samples) {
        struct queued_sample queued = {profile, json_int(&samples)};
        timed = timed && json_next_entry(&times, ']');
        int64_t time = timed ? json_scaled(&times, MICROSECONDS) : usual_gap;
        if (!importer_running(reader->importer))
            return;
        if (time == NULL_INT) {
            stats_count(profile->machine, &stat_legacy_v8_cpu_profile_invalid_sample);
            continue;
        }
        profile->ts = absolute && timed ? time : saturating_add(profile->ts, time);
        if (!profile->queued++ && absolute) /* the old layout's start time is rounded to seconds */
            profile->delivered_ts = profile->ts;
        sorter_push(reader->profiles->stream, reader->profiles->sink, profile->ts,
                    (struct bytes){(const char *)&queued, sizeof queued});
    }
}

static void take_part(struct json *json, struct bytes key, struct parts *parts) {
    const struct json_part wanted[] = {
        {"nodes", &parts->nodes},           {"head", &parts->head},
        {"samples", &parts->samples},       {"timeDeltas", &parts->deltas},
        {"timestamps", &parts->timestamps}, {"startTime", &parts->start},
        {"endTime", &parts->end},           {NULL}};
    json_keep_part(json, key, wanted);
}

/* A chunk has some of its parts one level down. */
static struct parts find_parts(struct json *json) {
    struct parts parts = {0};
    JSON_FOR_EACH_MEMBER (json, key) {
        if (!bytes_is(key, "cpuProfile")) {
            take_part(json, key, &parts);
            continue;
        }
        JSON_FOR_EACH_MEMBER (json, inner)
            take_part(json, inner, &parts);
    }
    return parts;
}

/* A profile begins with its start time. Without one, the chunks are of a profile that began before
 * the trace buffer wrapped, and its first nodes are lost. */
static struct profile *profile_of(struct machine *machine, struct profiles *profiles,
                                  const struct v8_event *event, int64_t start) {
    struct bytes key = KEY((uint64_t)event->pid, event->id);
    struct profile *profile = key_map_get_pointer(&profiles->by_id, key);
    if (start == NULL_INT)
        return profile;
    if (event->clock_id &&
        !clock_to_trace_time(machine, (struct clock){event->clock_id}, start, &start))
        return NULL;
    if (!profile) {
        profile = arena_alloc(&machine->importer->arena, sizeof *profile);
        if (!profile || !key_map_put_pointer(&profiles->by_id, key, profile))
            return NULL;
        profile->machine = machine;
        profile->pid = event->pid;
        profile->tid = event->tid;
        profile->delivered_ts = start;
        profile->mapping = stack_add_named_mapping(machine->importer, NULL_STRING);
    }
    profile->ts = start;
    return profile;
}

static struct profile *read_parts(struct machine *machine, const struct v8_event *event,
                                  const struct parts *parts, int64_t default_start) {
    struct json start_json = json_open(parts->start);
    int64_t start = json_scaled(&start_json, parts->head.data ? SECONDS : MICROSECONDS);
    struct reader reader = {source_component(machine, &profiles_component), NULL,
                            machine->importer};
    if (!reader.profiles)
        return NULL;
    reader.profile =
        profile_of(machine, reader.profiles, event, start == NULL_INT ? default_start : start);
    if (!reader.profile) {
        stats_count(machine, &stat_legacy_v8_cpu_profile_invalid_sample);
        return NULL;
    }
    size_t first_new = reader.profile->nodes.count;
    read_node_list(&reader, parts->nodes);
    read_node_tree(&reader, parts->head);
    link_nodes(&reader, first_new);
    queue_samples(&reader, parts);
    return reader.profile;
}

static void read_event(struct machine *machine, const struct v8_event *event, int64_t ts) {
    struct json json = json_open(event->data);
    struct parts parts = find_parts(&json);
    bool is_chunk = parts.nodes.data || parts.samples.data;
    read_parts(machine, event, &parts, is_chunk ? NULL_INT : ts);
}

void v8_profile_data(struct machine *machine, const struct v8_event *event) {
    read_event(machine, event, NULL_INT);
}

void v8_profile_event(struct importer *importer, int64_t pid, int64_t tid, uint64_t id, int64_t ts,
                      struct bytes args) {
    struct json json = json_open(args);
    if (json_find_member(&json, "data"))
        read_event(importer->host, &(struct v8_event){pid, tid, id, json_skip(&json)}, ts);
}

/* False if no node has an amount. */
static bool add_amounts(struct trace *trace, const struct profile *profile,
                        enum v8_file_kind kind) {
    row_id totals = NO_ROW;
    VEC_FOR_EACH (&profile->nodes, node) {
        if (node->amount <= 0)
            continue;
        if (totals == NO_ROW)
            totals = kind == V8_HEAP_PROFILE
                         ? aggregate_add_profile(trace, "heapprofile_file", "heapprofile",
                                                 BYTES("inuse_space"), BYTES("bytes"))
                         : aggregate_add_profile(trace, "cpuprofile_file", "cpuprofile",
                                                 BYTES("samples"), BYTES("count"));
        aggregate_add_sample(trace, totals, node->callsite, (double)node->amount);
    }
    return totals != NO_ROW;
}

/* Gives each node the number of samples that name it. */
static void count_samples(struct profile *profile, struct bytes samples) {
    struct json json = json_open(samples);
    VEC_FOR_EACH (&profile->nodes, node)
        node->amount = 0;
    JSON_FOR_EACH_ITEM (&json) {
        struct node *node = node_with_id(profile, json_int(&json));
        if (node)
            node->amount++;
        else
            stats_count(profile->machine, &stat_legacy_v8_cpu_profile_invalid_sample);
    }
}

bool v8_profile_file(struct machine *machine, const struct v8_event *file, enum v8_file_kind kind) {
    struct json json = json_open(file->data);
    struct parts parts = find_parts(&json);
    struct bytes samples = kind == V8_CPU_PROFILE ? parts.samples : NO_BYTES;
    /* Times come last. If the file was cut before them, an even spacing would be of too few. */
    bool is_cut = stats_get(machine, &stat_trace_truncated, NULL_INT) > 0;
    bool timed = parts.deltas.data || parts.timestamps.data || (parts.end.data && !is_cut);
    parts.samples = timed ? samples : NO_BYTES;
    struct profile *profile = read_parts(machine, file, &parts, 0);
    if (!profile || profile->queued || add_amounts(machine->trace, profile, kind))
        return true;
    count_samples(profile, samples);
    return add_amounts(machine->trace, profile, kind);
}
