/* The files that Node and Chrome's DevTools save from V8's profilers: a .cpuprofile, which is a
 * whole CPU profile in one object, and the .heapprofile of the sampling heap profiler. */
#include "parsers/input/json_file.h"
#include "parsers/load/format.h"
#include "parsers/trackers/stacks/sample_files.h"
#include "parsers/trackers/stacks/v8_profile.h"

enum {
    FILE_PID = 1 /* the files name no process or thread */
};

/* What the inspector's protocol returns has the profile under "profile". */
static struct bytes unwrapped(struct bytes text) {
    struct json json = json_open(text);
    struct bytes key = NO_BYTES;
    bool wrapped =
        json_enter(&json, '{') && json_next_member(&json, &key) && bytes_is(key, "profile");
    return wrapped ? bytes_after(text, (size_t)(json.at - text.data)) : text;
}

static bool has_call_frames(struct bytes head) {
    return (json_head_has(head, "nodes") || json_head_has(head, "head")) &&
           bytes_contains(head, "\"functionName\"") &&
           (bytes_contains(head, "\"callFrame\"") || bytes_contains(head, "\"children\""));
}

static bool has_sizes(struct bytes head) {
    return json_head_has(head, "head") && bytes_contains(head, "\"selfSize\"");
}

static void read_file(struct importer *importer, struct input *input, enum v8_file_kind kind) {
    struct buffer mended = {0};
    struct bytes text = unwrapped(profile_read_json(importer, input, &mended));
    struct v8_event whole = {FILE_PID, FILE_PID, (uint64_t)(uintptr_t)importer->source, text};
    if (!v8_profile_file(importer->host, &whole, kind))
        stats_count(importer->host, &stat_profile_without_samples);
    buffer_free(&mended);
}

static enum format_match sniff_cpu_profile(struct bytes head) {
    head = unwrapped(head);
    return (has_call_frames(head) && !has_sizes(head)) || json_head_has(head, "timeDeltas")
               ? MATCH_SPECIFIC
               : MATCH_NONE;
}

static void read_cpu_profile(struct importer *importer, struct input *input) {
    read_file(importer, input, V8_CPU_PROFILE);
}

DEFINE_FORMAT(cpuprofile, .name = "V8 CPU profile", .clock = CLOCK_ID_TRACE_FILE,
              .sniff = sniff_cpu_profile, .read = read_cpu_profile);

static enum format_match sniff_heap_profile(struct bytes head) {
    head = unwrapped(head);
    return has_call_frames(head) && has_sizes(head) ? MATCH_SPECIFIC : MATCH_NONE;
}

static void read_heap_profile(struct importer *importer, struct input *input) {
    read_file(importer, input, V8_HEAP_PROFILE);
}

DEFINE_FORMAT(heapprofile, .name = "V8 sampling heap profile", .sniff = sniff_heap_profile,
              .read = read_heap_profile);
