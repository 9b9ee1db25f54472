/* speedscope's JSON, which py-spy, rbspy, pyinstrument and dotnet-trace write. A file has shared
 * frames and several profiles, which speedscope never adds up, so each is an aggregate_profile.
 * A sampled profile has weights but no times. An evented one opens and closes frames: if it does so
 * in units of time, its calls are slices as well. */
#include <math.h>

#include "base/units.h"
#include "parsers/input/json_file.h"
#include "parsers/load/format.h"
#include "parsers/load/sorter.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/stacks/callsite_tracker.h"
#include "parsers/trackers/stacks/sample_files.h"
#include "parsers/trackers/stacks/sample_tracker.h"
#include "parsers/trackers/track_tracker.h"

struct frame {
    row_id row;
    string_id name;
    size_t times_open;
};

struct open_call {
    struct frame *frame;
    row_id callsite;
};

struct reader {
    struct importer *importer;
    struct sorter_stream *stream;
    sorter_sink sink;
    row_id mapping;
    VEC(struct frame) frames;
    struct frame unknown; /* stands for any that the file lacks */
    struct buffer scratch;
    bool has_samples;
};

struct unit {
    const char *name;
    int64_t ns;   /* 0 unless it is a time */
    int decimals; /* the log of that */
};

struct profile {
    row_id id;
    string_id name;
    const struct unit *unit;
    /* The rest is for an evented profile. */
    row_id track;
    VEC(struct open_call) stack;
    struct map rows; /* from a callsite to its row of aggregate_sample */
    int64_t ts;      /* of the last event, if the unit is a time */
    double at;       /* the same for other units */
};

struct queued_edge {
    row_id track;
    string_id name; /* NULL_STRING for an end */
};

static void count_malformed(const struct reader *reader) {
    stats_count(reader->importer->host, &stat_profile_malformed_entry);
}

static string_id string_of(struct reader *reader, struct bytes text) {
    struct json json = json_open(text);
    struct bytes string = json_string(&json, &reader->scratch);
    return string.size ? trace_intern(reader->importer->trace, string) : NULL_STRING;
}

static void read_frames(struct reader *reader, struct json frames) {
    JSON_FOR_EACH_ITEM (&frames) {
        if (!importer_running(reader->importer))
            return;
        struct stack_symbol symbol = {.line = NULL_INT};
        int64_t column = NULL_INT;
        JSON_FOR_EACH_MEMBER (&frames, key) {
            if (bytes_is(key, "name"))
                symbol.name = string_of(reader, json_skip(&frames));
            else if (bytes_is(key, "file"))
                symbol.source_file = string_of(reader, json_skip(&frames));
            else if (bytes_is(key, "line"))
                symbol.line = json_int(&frames);
            else if (bytes_is(key, "col"))
                column = json_int(&frames);
            else
                json_skip(&frames);
        }
        if (!symbol.name)
            symbol.name = reader->unknown.name;
        row_id row = profile_script_frame(reader->importer, reader->mapping, &symbol, column);
        VEC_PUSH(&reader->frames, (struct frame){row, symbol.name});
    }
}

static struct frame *frame_at(struct reader *reader, int64_t position) {
    if ((uint64_t)position < reader->frames.count)
        return &reader->frames.items[position];
    count_malformed(reader);
    reader->unknown.row =
        stack_named_frame(reader->importer, reader->mapping, BYTES(UNKNOWN_FUNCTION));
    return &reader->unknown;
}

static void read_samples(struct reader *reader, const struct profile *profile, struct json samples,
                         struct json weights) {
    struct importer *importer = reader->importer;
    row_list stack = {0};
    bool has_weights = json_enter(&weights, '[');
    JSON_FOR_EACH_ITEM (&samples) {
        if (!importer_running(importer))
            break;
        stack.count = 0;
        JSON_FOR_EACH_ITEM (&samples) {
            row_id frame = frame_at(reader, json_int(&samples))->row;
            VEC_PUSH(&stack, frame);
        }
        has_weights = has_weights && json_next_entry(&weights, ']');
        double weight = has_weights ? json_real(&weights) : NAN;
        if (profile->unit->ns)
            weight = round(weight * (double)profile->unit->ns);
        if (!isfinite(weight)) {
            count_malformed(reader);
            continue;
        }
        aggregate_add_sample(importer->trace, profile->id,
                             stack_callsite_of(importer, stack.items, stack.count), weight);
        reader->has_samples = true;
    }
    if (has_weights && json_next_entry(&weights, ']'))
        count_malformed(reader);
    VEC_FREE(&stack);
}

static void deliver(void *context, int64_t ts, struct bytes payload) {
    struct queued_edge edge;
    memcpy(&edge, payload.data, sizeof edge);
    struct slice_event slice = {ts, edge.track, .name = edge.name};
    if (edge.name)
        slice_begin(context, &slice);
    else
        slice_end(context, &slice);
}

static void queue_edge(struct reader *reader, const struct profile *profile, string_id name) {
    struct queued_edge edge = {profile->track, name};
    if (profile->unit->ns)
        sorter_push(reader->stream, reader->sink, profile->ts,
                    (struct bytes){(const char *)&edge, sizeof edge});
}

static void add_self_weight(struct reader *reader, struct profile *profile, double weight) {
    struct trace *trace = reader->importer->trace;
    row_id callsite = VEC_LAST(&profile->stack)->callsite;
    row_id row = map_get_row(&profile->rows, callsite);
    struct column *values = &aggregate_sample_table(trace)->value;
    if (row == NO_ROW)
        map_put(&profile->rows, callsite,
                aggregate_add_sample(trace, profile->id, callsite, weight));
    else
        column_set_real(values, row, column_real(values, row) + weight);
}

/* Moves on to an event's `at`; false if it has none. One that goes back stays where the last was.
 */
static bool advance(struct reader *reader, struct profile *profile, struct json at) {
    double elapsed;
    if (profile->unit->ns) {
        int64_t ts = json_scaled(&at, profile->unit->decimals);
        if (ts == NULL_INT)
            return false;
        elapsed = (double)saturating_sub(ts, profile->ts);
        profile->ts = max_int(profile->ts, ts);
    } else {
        double value = json_real(&at);
        if (!isfinite(value))
            return false;
        elapsed = value - profile->at;
        profile->at = elapsed > 0 ? value : profile->at;
    }
    if (elapsed < 0)
        count_malformed(reader);
    else if (elapsed > 0 && profile->stack.count)
        add_self_weight(reader, profile, elapsed);
    return true;
}

static void open_frame(struct reader *reader, struct profile *profile, struct frame *frame) {
    row_id caller = profile->stack.count ? VEC_LAST(&profile->stack)->callsite : NO_ROW;
    struct open_call call = {frame, stack_callsite(reader->importer, caller, frame->row)};
    if (!VEC_PUSH(&profile->stack, call))
        return;
    frame->times_open++;
    queue_edge(reader, profile, frame->name);
    reader->has_samples = true;
}

/* Whatever is still open inside the frame ends with it. */
static void close_frame(struct reader *reader, struct profile *profile, const struct frame *frame) {
    if (!profile->stack.count || VEC_LAST(&profile->stack)->frame != frame)
        count_malformed(reader);
    for (struct frame *closed = NULL; closed != frame && frame->times_open;) {
        closed = profile->stack.items[--profile->stack.count].frame;
        closed->times_open--;
        queue_edge(reader, profile, NULL_STRING);
    }
}

static void read_events(struct reader *reader, struct profile *profile, struct json events) {
    static const struct track_kind kind = {
        .type = "speedscope_profile",
        .dimensions = {{"aggregate_profile_id"}},
        .description = "The calls of one evented profile in a speedscope file."};
    if (profile->unit->ns)
        profile->track = track_get(reader->importer->host,
                                   &(struct track_spec){&kind, {profile->id}, profile->name});
    JSON_FOR_EACH_ITEM (&events) {
        if (!importer_running(reader->importer))
            break;
        struct bytes type = NO_BYTES;
        struct bytes at = NO_BYTES;
        int64_t frame = NULL_INT;
        JSON_FOR_EACH_MEMBER (&events, key) {
            if (bytes_is(key, "frame"))
                frame = json_int(&events);
            else
                json_keep_part(&events, key,
                               (struct json_part[]){{"type", &type}, {"at", &at}, {0}});
        }
        bool opens = bytes_is(type, "\"O\"");
        if ((!opens && !bytes_is(type, "\"C\"")) || frame == NULL_INT ||
            !advance(reader, profile, json_open(at)))
            count_malformed(reader);
        else if (opens)
            open_frame(reader, profile, frame_at(reader, frame));
        else
            close_frame(reader, profile, frame_at(reader, frame));
    }
    VEC_FOR_EACH (&profile->stack, call) {
        call->frame->times_open = 0;
        count_malformed(reader);
    }
    VEC_FREE(&profile->stack);
    map_free(&profile->rows);
}

static const struct unit *unit_named(struct bytes name) {
    static const struct unit units[] = {{"nanoseconds", 1, 0},
                                        {"microseconds", NS_PER_US, 3},
                                        {"milliseconds", NS_PER_MS, 6},
                                        {"seconds", NS_PER_SECOND, 9},
                                        {"bytes"},
                                        {"count"}};
    size_t i = 0;
    while (i < ARRAY_COUNT(units) - 1 && !bytes_is(name, units[i].name))
        i++;
    return &units[i];
}

static void read_profile(struct reader *reader, struct json *json, size_t position) {
    struct trace *trace = reader->importer->trace;
    struct {
        struct bytes name, unit, samples, weights, events;
    } parts = {0};
    json_keep_parts(json, (struct json_part[]){{"name", &parts.name},
                                               {"unit", &parts.unit},
                                               {"samples", &parts.samples},
                                               {"weights", &parts.weights},
                                               {"events", &parts.events},
                                               {0}});
    if (!parts.samples.data && !parts.events.data) {
        stats_count_kind(reader->importer->host, &stat_profile_part_not_read, BYTES("profiles"));
        return;
    }
    struct profile profile = {.name = string_of(reader, parts.name),
                              .unit = unit_named(trace_text(trace, string_of(reader, parts.unit))),
                              .ts = -INT64_MAX,
                              .at = -INFINITY};
    if (!profile.name)
        profile.name = trace_intern_printf(trace, "profile %zu", position);
    profile.id = aggregate_add_profile(
        trace, "speedscope_file", "speedscope", trace_text(trace, profile.name),
        bytes_of(profile.unit->ns ? "nanoseconds" : profile.unit->name));
    if (parts.events.data)
        read_events(reader, &profile, json_open(parts.events));
    else
        read_samples(reader, &profile, json_open(parts.samples), json_open(parts.weights));
}

static void read_file(struct importer *importer, struct input *input) {
    struct reader reader = {importer, sorter_add_stream(importer->sorter),
                            sorter_add_sink(importer->sorter, deliver, importer),
                            stack_intern_named_mapping(importer, BYTES("[speedscope]")),
                            .unknown.name = trace_intern_text(importer->trace, UNKNOWN_FUNCTION)};
    sorter_keep_negative_times(importer->sorter, reader.sink);
    struct buffer mended = {0};
    struct json file = json_open(profile_read_json(importer, input, &mended));
    struct bytes shared = NO_BYTES;
    struct bytes list = NO_BYTES;
    json_keep_parts(&file, (struct json_part[]){{"shared", &shared}, {"profiles", &list}, {0}});
    read_frames(&reader, json_member(shared, "frames"));
    struct json profiles = json_open(list);
    size_t position = 0;
    JSON_FOR_EACH_ITEM (&profiles) {
        if (!importer_running(importer))
            break;
        read_profile(&reader, &profiles, position++);
    }
    if (!reader.has_samples)
        stats_count(importer->host, &stat_profile_without_samples);
    VEC_FREE(&reader.frames);
    buffer_free(&reader.scratch);
    buffer_free(&mended);
}

/* `$schema` may come last, beyond the head. */
static enum format_match sniff(struct bytes head) {
    struct json schema = json_member(head, "$schema");
    struct json shared = json_member(head, "shared");
    struct json profiles = json_member(head, "profiles");
    if (bytes_contains(json_skip(&schema), "speedscope") || json_find_member(&shared, "frames"))
        return MATCH_SPECIFIC;
    JSON_FOR_EACH_ITEM (&profiles) {
        struct bytes first = bytes_after(head, (size_t)(profiles.at - head.data));
        bool is_profile = json_head_has(first, "startValue") || json_head_has(first, "endValue") ||
                          json_head_has(first, "events") || json_head_has(first, "samples");
        return is_profile && !json_head_has(head, "traceEvents") ? MATCH_SPECIFIC : MATCH_NONE;
    }
    return MATCH_NONE;
}

DEFINE_FORMAT(speedscope, .name = "speedscope JSON", .clock = CLOCK_ID_TRACE_FILE, .sniff = sniff,
              .read = read_file);
