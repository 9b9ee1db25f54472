#include "parsers/load/file_facts.h"

#include <inttypes.h>

#include "base/os.h"
#include "parsers/load/metadata.h"
#include "parsers/load/stats.h"
#include "store/schema/about.h"

enum {
    HASHED_BYTES = 4096,
};

DEFINE_STAT(parse_trace_duration_ns, STAT_INFO, "How long the load took.", .of_load = true);
DEFINE_STAT(
    trace_has_no_events, STAT_INFO,
    "The file's format was recognised, but it holds no events that can be read.",
    .advice = "See the other warnings for what was skipped. If there are none, nothing was "
              "recorded: check that a data source was enabled and that the program ran meanwhile.");

struct file_facts {
    struct machine *host;
    uint64_t head_hash;
    int64_t started_ns;
};

/* FNV-1a, so that a file gets the id that Perfetto gives it. */
static uint64_t hash_head(struct bytes head) {
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < min_size(head.size, HASHED_BYTES); i++)
        hash = (hash ^ (uint8_t)head.data[i]) * 0x100000001b3U;
    return hash;
}

static void set_uuid(struct machine *machine, enum metadata_scope scope, uint64_t high,
                     uint64_t low) {
    string_id text = trace_intern_printf(
        machine->trace, "%08" PRIx64 "-%04" PRIx16 "-%04" PRIx16 "-%04" PRIx16 "-%012" PRIx64,
        high >> 32, (uint16_t)(high >> 16), (uint16_t)high, (uint16_t)(low >> 48), low << 16 >> 16);
    metadata_set(machine, scope, BYTES("trace_uuid"), value_text(trace_text(machine->trace, text)));
}

/* These tables describe the recording and the system, and have rows even if nothing happened. */
static bool is_background(const struct table_def *table) {
    static const char *const names[] = {"metadata",
                                        "stats",
                                        "_trace_import_logs",
                                        "machine",
                                        "cpu",
                                        "cpu_available_frequencies",
                                        "gpu",
                                        "clock_snapshot",
                                        "process",
                                        "thread",
                                        "track",
                                        "package_list",
                                        "trace_file"};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (strcmp(table->name, names[i]) == 0)
            return true;
    return false;
}

static bool has_events(const struct trace *trace) {
    for (size_t i = 0; i < REGISTRY_COUNT(trace_tables); i++) {
        const struct table *table = trace->tables[i];
        if (table && table->row_count && !is_background(table->def))
            return true;
    }
    return false;
}

static void finish(void *state) {
    const struct file_facts *facts = state;
    struct machine *host = facts->host;
    if (metadata_get(host, METADATA_OF_TRACE, BYTES("trace_uuid")).type == VALUE_NULL)
        set_uuid(host, METADATA_OF_ALL, 0, facts->head_hash);
    if (!has_events(host->trace))
        stats_count(host, &stat_trace_has_no_events);
    stats_set(host, &stat_parse_trace_duration_ns, NULL_INT, os_monotonic_ns() - facts->started_ns);
}

static const struct component component = {sizeof(struct file_facts), .at[PHASE_SUMMARY] = finish};

void file_facts_start(struct importer *importer, struct bytes head) {
    struct file_facts *facts = load_component(importer, &component);
    if (facts && !facts->host)
        *facts = (struct file_facts){importer->host, hash_head(head), os_monotonic_ns()};
}

void file_facts_note_format(struct importer *importer, const char *type, uint64_t size) {
    column_set_int(&trace_file_table(importer->trace)->size, importer->source->id, (int64_t)size);
    metadata_set(importer->host, METADATA_OF_TRACE, BYTES("trace_type"),
                 value_text(bytes_of(type)));
    metadata_set(importer->host, METADATA_OF_TRACE, BYTES("trace_size_bytes"),
                 value_int((int64_t)size));
}

void file_facts_set_uuid(struct machine *machine, uint64_t high, uint64_t low) {
    if (high || low)
        set_uuid(machine, METADATA_OF_TRACE, high, low);
}
