#include "parsers/json/samples.h"

#include "parsers/load/sorter.h"
#include "parsers/trackers/stacks/callsite_tracker.h"
#include "parsers/trackers/stacks/sample_events.h"
#include "parsers/trackers/stacks/sample_tracker.h"
#include "parsers/trackers/stacks/stack_tracker.h"

enum {
    MICROSECOND_DECIMALS = 3,
};

struct json_frame {
    row_id frame;    /* NO_ROW if the file only refers to it */
    uint32_t parent; /* the number of its id; 0 for a root */
    row_id callsite;
    bool is_visited;
};

struct json_sample {
    int64_t ts, pid, tid, cpu;
    double weight;
    string_id name;
    uint32_t leaf; /* the number of a frame's id, or 0 if it has its callsite */
    row_id callsite;
};

/* Writers quote numbers freely, so 2 and "2" are one id. 0 if the value is no id. */
static uint32_t frame_number(struct json_samples *samples, struct bytes id) {
    if (bytes_is(id, "null") || !id.size)
        return 0;
    if (id.data[0] == '"')
        id = (struct bytes){id.data + 1, id.size - 2};
    uint32_t number = key_map_number(&samples->frame_numbers, id);
    if (number > samples->frames.count &&
        !VEC_PUSH(&samples->frames, (struct json_frame){.frame = NO_ROW, .callsite = NO_ROW}))
        return 0;
    return number <= samples->frames.count ? number : 0;
}

void json_samples_read_frames(struct json_samples *samples, struct json *json) {
    struct importer *importer = samples->importer;
    JSON_FOR_EACH_MEMBER (json, id) {
        uint32_t number = frame_number(samples, (struct bytes){id.data - 1, id.size + 2});
        struct stack_symbol symbol = {.line = NULL_INT};
        string_id category = NULL_STRING;
        uint32_t parent = 0;
        JSON_FOR_EACH_MEMBER (json, key) {
            if (bytes_is(key, "name"))
                symbol.name = trace_intern(importer->trace, json_string(json, &samples->scratch));
            else if (bytes_is(key, "category"))
                category = trace_intern(importer->trace, json_string(json, &samples->scratch));
            else if (bytes_is(key, "parent"))
                parent = frame_number(samples, json_skip(json));
            else
                json_skip(json);
        }
        if (!number || !importer_running(importer))
            continue;
        row_id mapping = stack_intern_named_mapping(
            importer, category ? trace_text(importer->trace, category) : BYTES(""));
        samples->frames.items[number - 1].frame = stack_source_frame(importer, mapping, &symbol);
        samples->frames.items[number - 1].parent = parent;
    }
}

/* A `stack` lists its frames by name or address, outermost first. */
static row_id read_stack(struct json_samples *samples, struct json *json) {
    row_id mapping = stack_intern_named_mapping(samples->importer, BYTES(""));
    row_id callsite = NO_ROW;
    JSON_FOR_EACH_ITEM (json) {
        struct bytes name =
            json_peek_char(json) == '"' ? json_string(json, &samples->scratch) : json_skip(json);
        callsite = stack_callsite(samples->importer, callsite,
                                  stack_named_frame(samples->importer, mapping, name));
    }
    return callsite;
}

static string_id event_named(struct json_samples *samples, struct bytes name) {
    return trace_intern(samples->importer->trace, name.size ? name : BYTES(TIMEBASE_WALL_CLOCK));
}

static void read_sample_member(struct json_samples *samples, struct json *json, struct bytes key,
                               struct json_sample *sample) {
    if (bytes_is(key, "ts")) {
        sample->ts = json_scaled(json, MICROSECOND_DECIMALS);
    } else if (bytes_is(key, "pid")) {
        sample->pid = json_scaled(json, 0);
    } else if (bytes_is(key, "tid")) {
        sample->tid = json_scaled(json, 0);
    } else if (bytes_is(key, "cpu")) {
        sample->cpu = json_scaled(json, 0);
    } else if (bytes_is(key, "weight") && json_peek_char(json) != '"') {
        sample->weight = json_real(json);
    } else if (bytes_is(key, "weight")) {
        if (!bytes_to_real(json_string(json, &samples->scratch), &sample->weight))
            sample->weight = NAN;
    } else if (bytes_is(key, "name")) {
        sample->name = event_named(samples, json_string(json, &samples->scratch));
    } else if (bytes_is(key, "sf")) {
        sample->leaf = frame_number(samples, json_skip(json));
    } else if (bytes_is(key, "stack")) {
        sample->callsite = read_stack(samples, json);
    } else {
        json_skip(json);
    }
}

void json_samples_read(struct json_samples *samples, struct json *json) {
    const struct json_sample blank = {
        NULL_INT, NULL_INT, 0, NULL_INT, NAN, event_named(samples, NO_BYTES), .callsite = NO_ROW};
    JSON_FOR_EACH_ITEM (json) {
        struct json_sample sample = blank;
        JSON_FOR_EACH_MEMBER (json, key)
            read_sample_member(samples, json, key, &sample);
        if (!importer_running(samples->importer))
            return;
        if (sample.ts == NULL_INT)
            stats_count(samples->importer->host, &stat_profile_malformed_entry);
        else
            VEC_PUSH(&samples->samples, sample);
    }
}

void json_samples_add_event(struct json_samples *samples, const struct json_token *token,
                            const struct json_rare_members *rare, int64_t pid, int64_t tid) {
    struct json stack = json_open(rare->stack);
    struct json_sample sample = {token->ts, pid, tid, NULL_INT, NAN};
    sample.name = event_named(samples, token->name ? json_text_bytes(token->name) : NO_BYTES);
    sample.leaf = frame_number(samples, rare->stack_frame);
    sample.callsite = sample.leaf ? NO_ROW : read_stack(samples, &stack);
    VEC_PUSH(&samples->samples, sample);
}

/* A parent that is missing, or that leads in a circle, makes a root. */
static row_id callsite_of(struct json_samples *samples, uint32_t leaf, row_list *path) {
    struct json_frame *frames = samples->frames.items;
    uint32_t number = leaf;
    path->count = 0;
    for (; number && !frames[number - 1].is_visited; number = frames[number - 1].parent) {
        frames[number - 1].is_visited = true;
        VEC_PUSH(path, number - 1);
    }
    row_id callsite = number ? frames[number - 1].callsite : NO_ROW;
    while (path->count) {
        struct json_frame *frame = &frames[path->items[--path->count]];
        if (frame->frame == NO_ROW)
            stats_count(samples->importer->host, &stat_profile_malformed_entry);
        callsite = frame->callsite = stack_callsite(samples->importer, callsite, frame->frame);
    }
    return callsite;
}

static void deliver(void *context, int64_t ts, struct bytes payload) {
    struct importer *importer = context;
    struct json_sample queued;
    memcpy(&queued, payload.data, sizeof queued);
    struct sample sample = sample_at(ts, SAMPLE_FROM_JSON);
    sample_set_thread(importer->host, &sample, queued.tid, queued.pid);
    sample.cpu = queued.cpu < 0 ? NULL_INT : queued.cpu;
    sample.callsite = queued.callsite;
    sample.timebase = queued.name;
    sample.weight = queued.weight;
    if (bytes_is(trace_text(importer->trace, queued.name), TIMEBASE_WALL_CLOCK))
        sample.cpu_dur = SAMPLE_USUAL_GAP;
    sample_add(importer->host, &sample);
}

void json_samples_queue(struct json_samples *samples, const struct json_events *events) {
    struct importer *importer = samples->importer;
    if (!samples->samples.count)
        return;
    struct sorter_stream *stream = sorter_add_stream(importer->sorter);
    sorter_sink sink = sorter_add_sink(importer->sorter, deliver, importer);
    struct map pids = {0};
    row_list path = {0};
    VEC_FOR_EACH (&events->tasks, task)
        map_put(&pids, (uint64_t)task->tid, task->pid);
    for (size_t i = 0; i < samples->samples.count && importer_running(importer); i++) {
        struct json_sample *sample = &samples->samples.items[i];
        if (sample->leaf)
            sample->callsite = callsite_of(samples, sample->leaf, &path);
        sample->tid = sample->tid == NULL_INT ? 0 : sample->tid;
        if (sample->pid == NULL_INT)
            sample->pid = map_get(&pids, (uint64_t)sample->tid, NULL_INT);
        sorter_push(stream, sink, sample->ts, (struct bytes){(const char *)sample, sizeof *sample});
    }
    map_free(&pids);
    VEC_FREE(&path);
    json_samples_free(samples);
}

void json_samples_free(struct json_samples *samples) {
    VEC_FREE(&samples->samples);
    VEC_FREE(&samples->frames);
    key_map_free(&samples->frame_numbers);
    buffer_free(&samples->scratch);
}
