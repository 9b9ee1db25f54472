/* The file's outline: its processes, their threads, and what those have in common. */
#include <math.h>

#include "parsers/firefox/profile.h"
#include "parsers/load/format.h"

enum {
    MAX_PROCESS_DEPTH = 8,
};

static struct firefox_parts take_parts(struct json *json) {
    struct firefox_parts parts = {0};
    json_keep_parts(json, (const struct json_part[]){{"name", &parts.name},
                                                     {"processName", &parts.process_name},
                                                     {"pid", &parts.pid},
                                                     {"tid", &parts.tid},
                                                     {"stringTable", &parts.strings},
                                                     {"stringArray", &parts.strings},
                                                     {"libs", &parts.libraries},
                                                     {"sources", &parts.sources},
                                                     {"resourceTable", &parts.resources},
                                                     {"frameTable", &parts.frames},
                                                     {"funcTable", &parts.functions},
                                                     {"stackTable", &parts.stacks},
                                                     {"samples", &parts.samples},
                                                     {"markers", &parts.markers},
                                                     {"jsAllocations", &parts.allocations[0]},
                                                     {"nativeAllocations", &parts.allocations[1]},
                                                     {"jsTracer", &parts.js_tracer},
                                                     {"jsTracerEvents", &parts.js_tracer},
                                                     {NULL}});
    return parts;
}

/* Where the parts have strings or stacks, they take the place of the scope's. */
static void read_lookups(struct firefox_scope *scope, const struct firefox_parts *parts,
                         struct firefox_lookups *lookups) {
    struct json json = json_open(parts->strings);
    JSON_FOR_EACH_ITEM (&json) {
        struct bytes text = json_skip(&json);
        VEC_PUSH(&lookups->strings, text);
    }
    if (lookups->strings.count)
        scope->strings = lookups;
    firefox_read_stacks(scope, parts, lookups);
    if (lookups->stacks.count)
        scope->stacks = lookups;
}

static void free_lookups(struct firefox_lookups *lookups) {
    VEC_FREE(&lookups->strings);
    VEC_FREE(&lookups->stacks);
}

static struct firefox_thread *read_thread(struct firefox_scope scope, struct json *json,
                                          struct bytes sources) {
    struct firefox_parts parts = take_parts(json);
    parts.sources = sources;
    scope.thread = firefox_add_thread(scope.reader, &parts);
    if (!scope.thread)
        return NULL;
    struct firefox_lookups own = {0};
    read_lookups(&scope, &parts, &own);
    firefox_read_samples(&scope, &parts);
    firefox_read_markers(&scope, parts.markers);
    if (bytes_starts_with(parts.js_tracer, "{"))
        stats_count_kind(scope.reader->importer->host, &stat_profile_part_not_read,
                         BYTES("jsTracer"));
    free_lookups(&own);
    return scope.thread;
}

static double member_real(struct bytes object, const char *key) {
    struct json json = json_member(object, key);
    return json_real(&json);
}

static struct bytes member_text(struct bytes object, const char *key) {
    struct json json = json_member(object, key);
    return json_skip(&json);
}

/* A nested profile states no interval or units, and keeps those that it is given. */
static void read_meta(struct firefox_reader *reader, struct bytes meta,
                      struct firefox_profile *profile) {
    if (member_real(meta, "interval") > 0)
        profile->interval_ms = member_real(meta, "interval");
    struct json json = json_member(meta, "categories");
    JSON_FOR_EACH_ITEM (&json) {
        struct bytes text = json_skip(&json);
        struct firefox_category category = {
            firefox_intern(reader, member_text(text, "name")),
            bytes_is(member_text(text, "color"), "\"transparent\"")};
        VEC_PUSH(&profile->categories, category);
    }
    firefox_read_marker_schema(reader, member_text(meta, "markerSchema"), profile);
    json = json_member(member_text(meta, "sampleUnits"), "threadCPUDelta");
    struct bytes unit = json_string(&json, &reader->scratch);
    if (unit.data)
        profile->cpu_unit = bytes_is(unit, "ns")                                  ? 1
                            : bytes_is(unit, "\xc2\xb5s") || bytes_is(unit, "us") ? NS_PER_US
                                                                                  : 0;
}

/* `profile` has what it inherits. `origin_ms` is the start time of the outermost, or NaN in that.
 */
/* Recursive: MAX_PROCESS_DEPTH bounds it. */
static void read_profile(struct firefox_reader *reader, struct json *json,
                         struct firefox_profile profile, double origin_ms, unsigned depth) {
    struct {
        struct bytes meta, shared, threads, counters, children;
    } in = {0};
    json_keep_parts(json, (const struct json_part[]){{"meta", &in.meta},
                                                     {"libs", &profile.libraries},
                                                     {"shared", &in.shared},
                                                     {"threads", &in.threads},
                                                     {"counters", &in.counters},
                                                     {"processes", &in.children},
                                                     {NULL}});
    double start_ms = member_real(in.meta, "startTime");
    if (isnan(origin_ms))
        origin_ms = start_ms;
    else if (isfinite(start_ms - origin_ms))
        profile.start_ms = start_ms - origin_ms;
    read_meta(reader, in.meta, &profile);
    struct firefox_scope scope = {reader, &profile, NULL, &profile.shared, &profile.shared};
    struct json list = json_open(in.shared);
    struct firefox_parts shared = take_parts(&list);
    read_lookups(&scope, &shared, &profile.shared);
    list = json_open(in.threads);
    JSON_FOR_EACH_ITEM (&list)
        scope.thread = read_thread(scope, &list, shared.sources);
    firefox_read_counters(&scope, in.counters);
    free_lookups(&profile.shared);
    VEC_FREE(&profile.categories);
    key_map_free(&profile.string_fields);
    list = json_open(in.children);
    JSON_FOR_EACH_ITEM (&list) {
        if (depth == MAX_PROCESS_DEPTH || json_peek(&list) != JSON_OBJECT) {
            stats_count(reader->importer->host, &stat_profile_malformed_entry);
            json_skip(&list);
        } else {
            read_profile(reader, &list,
                         (struct firefox_profile){0, profile.interval_ms, profile.cpu_unit},
                         origin_ms, depth + 1);
        }
    }
}

static void destroy_reader(void *state) {
    struct firefox_reader *reader = state;
    key_map_free(&reader->processes);
    key_map_free(&reader->task_ids);
    json_args_free(&reader->packer);
    args_free(&reader->args);
    buffer_free(&reader->scratch);
}

static void read_file(struct importer *importer, struct input *input) {
    static const struct component component = {sizeof(struct firefox_reader),
                                               .destroy = destroy_reader};
    struct firefox_reader *reader = source_component(importer->host, &component);
    if (!reader)
        return;
    reader->importer = importer;
    reader->stream = sorter_add_stream(importer->sorter);
    reader->samples = sorter_add_sink(importer->sorter, firefox_deliver_sample, reader);
    reader->markers = sorter_add_sink(importer->sorter, firefox_deliver_marker, reader);
    reader->counters = sorter_add_sink(importer->sorter, firefox_deliver_counter, reader);
    reader->allocations[0] = reader->allocations[1] = NO_ROW;
    json_args_init(&reader->packer, importer->trace, "data");
    struct buffer mended = {0};
    struct json json = json_open(profile_read_json(importer, input, &mended));
    read_profile(reader, &json, (struct firefox_profile){0}, NAN, 0);
    if (!reader->has_events)
        stats_count(importer->host, &stat_profile_without_samples);
    buffer_free(&mended);
}

/* Many JSON files have a `meta`, so one of the format's own words must show too. */
static enum format_match sniff(struct bytes head) {
    static const char *const words[] = {"\"threads\"",
                                        "\"stackwalk\"",
                                        "\"breakpadId\"",
                                        "\"subcategories\"",
                                        "\"preprocessedProfileVersion\"",
                                        "\"markerSchema\""};
    bool has_word = false;
    bool has_parts = json_head_has(head, "meta") || json_head_has(head, "libs");
    for (size_t i = 0; has_parts && i < ARRAY_COUNT(words); i++)
        has_word |= bytes_contains(head, words[i]);
    bool has_stacks = (json_head_has(head, "threads") || json_head_has(head, "shared")) &&
                      (bytes_contains(head, "\"stack") || bytes_contains(head, "\"frameTable\"") ||
                       bytes_contains(head, "\"stringArray\""));
    return (has_word || has_stacks) && !json_head_has(head, "traceEvents") ? MATCH_SPECIFIC
                                                                           : MATCH_NONE;
}

DEFINE_FORMAT(firefox, .name = "Firefox profile", .clock = CLOCK_ID_TRACE_FILE, .sniff = sniff,
              .read = read_file);
