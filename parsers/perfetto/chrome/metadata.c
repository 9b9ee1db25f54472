/* What Chrome and its benchmarks say about a recording, as rows of the metadata table. */
#include <inttypes.h>

#include "base/base64.h"
#include "parsers/load/metadata.h"
#include "parsers/load/stats.h"
#include "parsers/perfetto/chrome/chrome.h"
#include "parsers/perfetto/packets/packet.h"
#include "protos/perfetto/chrome/metadata.pb.h"
#include "protos/perfetto/packet.pb.h"
#include "store/schema/track_events.h"

enum {
    TRIALS_PER_LINE = 2,
};

DEFINE_STAT(empty_chrome_metadata, STAT_ERROR, "Entries of Chrome's metadata that have no value.");

struct named_field {
    uint32_t number;
    char name[28];
};

/* A trace of several browsers has these packets from each, and the names tell them apart. */
struct packet_counts {
    unsigned typed, untyped;
};

static const struct component counts_component = {.size = sizeof(struct packet_counts)};

static struct value value_of(struct wire_field field) {
    return field.type == WIRE_BYTES ? value_text(field.bytes) : value_int(wire_int64(field));
}

static void append(const struct packet *packet, string_id name, struct value value) {
    metadata_append(packet->machine, METADATA_OF_TRACE, trace_text(packet->trace, name), value);
}

static void read_benchmark(const struct packet *packet) {
    static const struct named_field singles[] = {
        {BENCHMARK_BENCHMARK_NAME, "benchmark_name"},
        {BENCHMARK_BENCHMARK_DESCRIPTION, "benchmark_description"},
        {BENCHMARK_LABEL, "benchmark_label"},
        {BENCHMARK_STORY_NAME, "benchmark_story_name"},
        {BENCHMARK_BENCHMARK_START_TIME_US, "benchmark_start_time_us"},
        {BENCHMARK_STORY_RUN_TIME_US, "benchmark_story_run_time_us"},
        {BENCHMARK_STORY_RUN_INDEX, "benchmark_story_run_index"},
        {BENCHMARK_HAD_FAILURES, "benchmark_had_failures"}};
    for (size_t i = 0; i < ARRAY_COUNT(singles); i++) {
        struct wire_field field = wire_find(packet->payload, singles[i].number);
        if (field.number)
            metadata_set(packet->machine, METADATA_OF_TRACE, bytes_of(singles[i].name),
                         value_of(field));
    }
    WIRE_FOR_EACH (field, packet->payload)
        if (field.number == BENCHMARK_STORY_TAGS)
            append(packet, trace_intern_text(packet->trace, "benchmark_story_tags"),
                   value_of(field));
}

static void list_field_trials(struct bytes message, struct buffer *text) {
    size_t count = 0;
    WIRE_FOR_EACH (trial, message) {
        if (trial.number != BROWSER_FIELD_TRIAL_HASHES)
            continue;
        buffer_printf(text, "%s{ name: %" PRIu32 ", group: %" PRIu32 " } ",
                      count && count % TRIALS_PER_LINE == 0 ? "\n" : "",
                      wire_uint32(wire_find(trial.bytes, TRIAL_NAME)),
                      wire_uint32(wire_find(trial.bytes, TRIAL_GROUP)));
        count++;
    }
}

static void read_background(const struct packet *packet, struct bytes background) {
    struct buffer text = {0};
    base64_append(&text, background);
    append(packet, trace_intern_text(packet->trace, "cr-background_tracing_metadata"),
           value_text(buffer_bytes(&text)));
    buffer_free(&text);
    struct wire_field scenario = wire_find(background, BACKGROUND_SCENARIO_NAME_HASH);
    if (scenario.number)
        append(packet, trace_intern_text(packet->trace, "cr-scenario_name_hash"),
               value_of(scenario));
}

static void read_typed(const struct packet *packet) {
    static const struct named_field plain[] = {
        {BROWSER_CHROME_VERSION_CODE, "playstore_version_code"},
        {BROWSER_APP_VERSION, "product-version"},
        {BROWSER_OS_NAME, "os-name"},
        {BROWSER_APP_PACKAGE_NAME, "package-name"},
        {BROWSER_CHANNEL, "channel"},
        {BROWSER_ENABLED_CATEGORIES, "enabled_categories"}};
    struct trace *trace = packet->trace;
    struct packet_counts *counts = source_component(packet->machine, &counts_component);
    if (!counts)
        return;
    char letter = (char)('a' + counts->typed++ % ('z' - 'a' + 1));
    for (size_t i = 0; i < ARRAY_COUNT(plain); i++) {
        struct wire_field field = wire_find(packet->payload, plain[i].number);
        if (field.number)
            append(packet, trace_intern_printf(trace, "cr-%c-%s", letter, plain[i].name),
                   value_of(field));
    }
    struct buffer trials = {0};
    list_field_trials(packet->payload, &trials);
    if (trials.size)
        append(packet, trace_intern_printf(trace, "cr-%c-field_trial_hashes", letter),
               value_text(buffer_bytes(&trials)));
    buffer_free(&trials);
    struct bytes background = wire_find(packet->payload, BROWSER_BACKGROUND_TRACING_METADATA).bytes;
    if (background.data)
        read_background(packet, background);
}

void chrome_keep_raw(struct trace *trace, int64_t ts, const char *name, row_id utid,
                     struct args *args) {
    struct _chrome_raw_table *table = _chrome_raw_table(trace);
    row_id row = table_add_row(&table->base);
    column_set_int(&table->ts, row, ts);
    column_set_text(&table->name, row, bytes_of(name));
    column_set_row(&table->utid, row, utid);
    column_set_row(&table->arg_set_id, row, arg_store_commit(&trace->args, args));
}

static void add_entry(const struct packet *packet, unsigned bundle, struct bytes entry,
                      struct args *args) {
    struct wire_field fields[CHROME_FACT_FIELD_LIMIT];
    wire_index(entry, fields, CHROME_FACT_FIELD_LIMIT);
    struct bytes name = fields[CHROME_FACT_NAME].bytes;
    for (size_t kind = CHROME_FACT_STRING_VALUE; kind <= CHROME_FACT_JSON_VALUE; kind++) {
        if (!fields[kind].number)
            continue;
        append(packet,
               bundle > 1
                   ? trace_intern_printf(packet->trace, "cr-%u-%.*s", bundle, BYTES_FORMAT(name))
                   : trace_intern_printf(packet->trace, "cr-%.*s", BYTES_FORMAT(name)),
               value_of(fields[kind]));
        struct arg_key key = {trace_intern(packet->trace, wire_text(fields[CHROME_FACT_NAME]))};
        if (fields[kind].type == WIRE_BYTES)
            args_add(args, key, kind == CHROME_FACT_JSON_VALUE ? ARG_JSON : ARG_STRING,
                     trace_intern(packet->trace, fields[kind].bytes));
        else
            args_add(args, key, ARG_INT, fields[kind].value);
        return;
    }
    stats_count(packet->machine, &stat_empty_chrome_metadata);
}

static void parse_bundle(const struct packet *packet) {
    WIRE_FOR_EACH (field, packet->payload) {
        if (field.number == CHROME_BUNDLE_TRACE_EVENTS)
            packet_count_unread(packet, "chrome_events.trace_events");
        else if (field.number == CHROME_BUNDLE_LEGACY_FTRACE_OUTPUT)
            packet_count_unread(packet, "chrome_events.legacy_ftrace_output");
        else if (field.number == CHROME_BUNDLE_LEGACY_JSON_TRACE)
            packet_count_unread(packet, "chrome_events.legacy_json_trace");
    }
    struct packet_counts *counts = source_component(packet->machine, &counts_component);
    if (!counts || !wire_find(packet->payload, CHROME_BUNDLE_METADATA).number)
        return;
    counts->untyped++;
    struct args args = {0};
    WIRE_FOR_EACH (field, packet->payload)
        if (field.number == CHROME_BUNDLE_METADATA)
            add_entry(packet, counts->untyped, field.bytes, &args);
    chrome_keep_raw(packet->trace, packet->ts, "chrome_event.metadata", 0, &args);
    args_free(&args);
}

DEFINE_PACKET_HANDLER(chrome_benchmark, .field = PACKET_CHROME_BENCHMARK_METADATA,
                      .read = read_benchmark);
DEFINE_PACKET_HANDLER(chrome_metadata, .field = PACKET_CHROME_METADATA, .read = read_typed);
DEFINE_PACKET_HANDLER(chrome_events, .field = PACKET_CHROME_EVENTS, .parse = parse_bundle);
