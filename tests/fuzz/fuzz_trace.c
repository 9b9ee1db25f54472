/* One libFuzzer target for each parser. FUZZ_FORMAT names it: the id of a DEFINE_FORMAT, or
 * "compression". An input that loads is also queried, since what a parser lets through (cycles,
 * extreme numbers, deferred args) is only met then. */
#include <stdlib.h>

#include "parsers/load/format.h"
#include "tests/fuzz/host.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define MEMORY_LIMIT ((size_t)512 << 20)

/* Each runs only if the table has rows. */
static const struct {
    const char *table, *queries[8];
} probes[] = {
    {"args", {"SELECT * FROM args"}},
    {"ftrace_event", {"SELECT to_ftrace(id) FROM ftrace_event"}},
    {"thread_state", {"SELECT * FROM slice_breakdown(NULL, NULL)"}},
    {"slice",
     {"SELECT s.stack_id, a.id FROM slice s, ancestor_slice(s.id) a",
      "SELECT d.id FROM slice s, descendant_slice(s.id) d",
      "SELECT * FROM experimental_flat_slice(trace_start(), trace_end())"}},
    {"flow", {"SELECT f.id FROM flow, following_flow(slice_out) f"}},
    {"stack_profile_callsite",
     {"SELECT flamegraph_svg(id), pprof_profile(id), folded_stacks(id) FROM stack_profile_callsite",
      "SELECT * FROM linux_perf_samples_summary_tree", "SELECT * FROM cpu_profile_top_functions",
      "SELECT * FROM cpu_profile_by_thread", "SELECT * FROM cpu_profile_sample_context"}},
    {"heap_profile_allocation", {"SELECT * FROM heap_top_allocations"}},
    {"heap_graph_object",
     {"SELECT * FROM heap_leak_suspects", "SELECT * FROM heap_lifecycle_leaks",
      "SELECT * FROM heap_duplicates", "SELECT * FROM android_heap_graph_class_summary_tree",
      "SELECT * FROM android_heap_graph_class_aggregation",
      "SELECT * FROM _heap_graph_dominator_class_tree"}},
};

static bool is_wanted(struct bytes input) {
    const char *name = getenv("FUZZ_FORMAT");
    if (!name)
        return true;
    if (compression_of(input))
        return strcmp(name, "compression") == 0;
    REGISTRY_FOR_EACH (formats, format)
        if (strcmp((*format)->type, name) == 0)
            return input.size && (*format)->sniff(bytes_first(input, FORMAT_HEAD_SIZE));
    return false;
}

static bool has_rows(sqlite3 *db, const char *table) {
    uint64_t digest = 0;
    char *sql = sqlite3_mprintf("SELECT 1 FROM %s LIMIT 1", table);
    test_run(db, sql, NO_BYTES, &digest);
    sqlite3_free(sql);
    return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static sqlite3 *db;
    struct bytes input = {(const char *)data, size};
    if (!db) {
        db = test_connect();
        mem_set_limit(MEMORY_LIMIT);
    }
    if (!is_wanted(input) || !test_run(db, "SELECT perfetto_load(?1)", input, NULL))
        return 0;
    for (size_t i = 0; i < ARRAY_COUNT(probes); i++) {
        if (!has_rows(db, probes[i].table))
            continue;
        for (const char *const *query = probes[i].queries; *query; query++)
            if (!test_run(db, *query, NO_BYTES, NULL) && strstr(sqlite3_errmsg(db), "no such"))
                abort(); /* the probe itself is wrong */
    }
    return 0;
}
