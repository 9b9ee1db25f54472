/* Makes the same work go wrong at one point after another. It must end in an error or in the right
 * rows, leak nothing, and leave the connection working.
 *
 *     cd build/samples && sweeps CORPUS_FOLDER [POINTS [TEST_PATTERN]]
 *
 * The points are allocations: the linker sends the extension's here, and SQLite sends its own. Work
 * that has more than POINTS is tried at that many, evenly spread.
 */
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "parsers/load.h"
#include "store/schema/slices.h"
#include "tests/fuzz/host.h"

enum {
    CUTS_PER_TRACE = 48,
    DEFAULT_POINTS = 100,
    LARGEST_SWEPT_TRACE = 32 << 10
};

#define LOAD(name) "SELECT perfetto_load('" name "');"
#define SCRATCH_FILE "changing.tmp"

/* The first part prepares; the second is swept, and can be run again after it has failed. */
static const struct scenario {
    const char *setup, *work;
} scenarios[] = {
    {"",
     LOAD("launch.pftrace") "SELECT * FROM thread_slice WHERE name GLOB 'b*' ORDER BY name, id"},
    {LOAD("app.pftrace"), LOAD("phone.pftrace") "SELECT * FROM args; SELECT * FROM trace_warnings"},
    {LOAD("launch.pftrace"),
     "SELECT a.stack_id, b.id, to_ftrace(a.id) FROM slice a JOIN slice b USING (name, depth);"
     "SELECT d.id FROM slice s, descendant_slice(s.id) d;"
     "SELECT * FROM slice_breakdown(NULL, NULL); SELECT percentile(dur, 50) FROM slice;"
     "SELECT * FROM experimental_flat_slice(trace_start(), trace_end())"},
    {LOAD("launch.pftrace"), "SELECT * FROM thread_slice_time_in_state"},
    {LOAD("launch.pftrace"), "SELECT * FROM android_startup_opinionated_breakdown"},
    {LOAD("boot.pftrace"), "SELECT perfetto_metric('android_boot')"},
    {LOAD("app.pftrace"),
     "SELECT perfetto_exec('CREATE PERFETTO MACRO m(t TableOrSubquery) RETURNS Expr AS $t;"
     "CREATE PERFETTO FUNCTION f(x LONG) RETURNS LONG AS SELECT $x + 1;"
     "CREATE PERFETTO FUNCTION g(x LONG) RETURNS TABLE(y LONG) AS SELECT f($x);"
     "CREATE PERFETTO TABLE a AS SELECT ts, dur, utid, name FROM m!(thread_slice), g(1);"
     "CREATE PERFETTO VIEW b AS SELECT ts, dur, utid, \"x\" AS x FROM thread_state;"
     "CREATE VIRTUAL TABLE j USING SPAN_JOIN(a PARTITIONED utid, b PARTITIONED utid);"
     "SELECT *, regexp_extract(name, ''n+'') FROM j'); SELECT * FROM perfetto_result"},
    {LOAD("launch.pftrace"),
     "SELECT perfetto_exec('SELECT f.name, count(*), avg(cpu), (SELECT min(dur) FROM slice) "
     "FROM (SELECT name, max(cpu) AS cpu, count(*) FROM ftrace_event JOIN cpu USING (cpu) "
     "WHERE utid > 0 GROUP BY 1) f GROUP BY 1')"},
    {LOAD("cpu.pftrace"),
     "SELECT * FROM cpu_profile_top_functions; SELECT * FROM cpu_profile_by_thread;"
     "SELECT * FROM linux_perf_samples_summary_tree; SELECT flamegraph_svg(callsite_id),"
     "hex(pprof_profile(callsite_id)), folded_stacks(callsite_id) FROM perf_sample"},
    {LOAD("app.hprof"),
     "SELECT * FROM heap_leak_suspects; SELECT * FROM heap_duplicates;"
     "SELECT * FROM heap_lifecycle_leaks; SELECT * FROM android_heap_graph_class_aggregation"},
    {LOAD("train.pt.trace.json.gz"), "SELECT * FROM gpu_occupancy; SELECT * FROM gpu_idle_gaps"},
    {LOAD("waits.pftrace"),
     "SELECT p.* FROM thread_slice s, critical_path(s.utid, s.ts, s.dur) p;"
     "SELECT timeline_svg(ts, dur, thread_name, name), hex(trace_export(trace_start(), "
     "trace_dur())) FROM thread_slice;"
     "SELECT a.id, b.id FROM slice a JOIN sched b ON a.ts < b.ts_end AND a.ts_end > b.ts"},
    {LOAD("cpu.pftrace") "SELECT perfetto_load('cpu_after.pftrace', 'after')",
     "SELECT * FROM trace_diff('trace', 'after')"},
    {LOAD("launch.pftrace") "SELECT perfetto_save('swept.snapshot')",
     LOAD("swept.snapshot") "SELECT * FROM thread_slice; SELECT * FROM args"},
    {"", "SELECT count(*) FROM perfetto_catalog WHERE name = 'slice'"},
};

static const char *corpus;
static long most_points = DEFAULT_POINTS;
static sqlite3 *db;
static sqlite3_mem_methods sqlite_allocator;

enum fault {
    OUR_ALLOCATION_FAILS,
    SQLITE_ALLOCATION_FAILS,
    INTERRUPTED,
    FILE_TRUNCATED
};

static enum fault fault;
static atomic_long countdown; /* the fault strikes when this passes 0 */

static bool strikes(bool in_sqlite) {
    if (in_sqlite != (fault == SQLITE_ALLOCATION_FAILS) || countdown-- != 0)
        return false;
    if (fault == INTERRUPTED)
        sqlite3_interrupt(db);
    if (fault == FILE_TRUNCATED)
        assert_int_equal(truncate(SCRATCH_FILE, CUTS_PER_TRACE), 0);
    return fault == OUR_ALLOCATION_FAILS || fault == SQLITE_ALLOCATION_FAILS;
}

/* Stops the countdown, and returns how many points have passed since it was set to `point`. */
static long disarm(long point) {
    return point - atomic_exchange(&countdown, -1);
}

/* A block that cannot grow is moved, so that has to fail too. */
static _Thread_local bool growth_failed;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names. */
void *__real_malloc(size_t size);
void *__real_realloc(void *block, size_t size);
void *__wrap_malloc(size_t size);
void *__wrap_realloc(void *block, size_t size);

void *__wrap_malloc(size_t size) {
    bool is_move = growth_failed;
    growth_failed = false;
    return is_move || strikes(false) ? NULL : __real_malloc(size);
}

void *__wrap_realloc(void *block, size_t size) {
    growth_failed = strikes(false);
    return growth_failed ? NULL : __real_realloc(block, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void *malloc_for_sqlite(int size) {
    return strikes(true) ? NULL : sqlite_allocator.xMalloc(size);
}

static void *realloc_for_sqlite(void *block, int size) {
    return strikes(true) ? NULL : sqlite_allocator.xRealloc(block, size);
}

static struct buffer read_file(const char *path) {
    struct error error = {0};
    struct input input;
    struct buffer bytes = {0};
    assert_true(input_open_file(&input, path, (struct interrupt){0}, &error));
    buffer_append(&bytes, input_fill(&input, SIZE_MAX));
    input_close(&input);
    return bytes;
}

static void for_each_trace(void (*sweep)(const char *path, struct bytes data)) {
    glob_t found;
    assert_int_equal(glob(corpus, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct buffer data = read_file(found.gl_pathv[i]);
        if (data.size <= LARGEST_SWEPT_TRACE)
            sweep(found.gl_pathv[i], buffer_bytes(&data));
        buffer_free(&data);
        if (mem_used())
            fail_msg("%s leaks", found.gl_pathv[i]);
    }
    globfree(&found);
}

/* Returns how many points the load has. -1 puts the fault nowhere. */
static long load_with_fault(const char *path, struct bytes data, long point) {
    struct error error = {0};
    countdown = point;
    trace_release(load_trace(&(struct load_request){.blob = data}, &error));
    long points = disarm(point);
    if (point >= 0 && point < points && error.code != ERROR_MEMORY)
        fail_msg("%s: allocation %ld failed unnoticed", path, point);
    return points;
}

static void fail_each_allocation_of_a_load(const char *path, struct bytes data) {
    long points = load_with_fault(path, data, -1);
    for (long point = 0; point < points; point += points / most_points + 1)
        load_with_fault(path, data, point);
}

static void loads_without_memory(void **state) {
    (void)state;
    fault = OUR_ALLOCATION_FAILS;
    for_each_trace(fail_each_allocation_of_a_load);
}

/* -1 if it does not load. The copy lets ASan see a read past the cut. */
static int64_t slices_in(struct bytes data) {
    struct error error = {0};
    char *copy = __real_malloc(max_size(data.size, 1));
    memcpy(copy, data.data, data.size);
    struct trace *trace = load_trace(&(struct load_request){.blob = {copy, data.size}}, &error);
    assert_true(trace ? !error.code : error.code == ERROR_INVALID);
    int64_t count = trace ? (int64_t)slice_table(trace)->base.row_count : -1;
    trace_release(trace);
    free(copy);
    return count;
}

static void cut_at_many_offsets(const char *path, struct bytes data) {
    int64_t whole = slices_in(data);
    for (size_t size = 0; size < data.size; size += data.size / CUTS_PER_TRACE + 1)
        if (slices_in(bytes_first(data, size)) > whole && whole >= 0)
            fail_msg("%s has more slices when it is cut at %zu", path, size);
}

static void cut_traces(void **state) {
    (void)state;
    for_each_trace(cut_at_many_offsets);
}

/* Runs the scenario with the fault at `point`, or nowhere for -1. Returns how many points it has.
 */
static long run_scenario(const struct scenario *scenario, long point, uint64_t *expected) {
    uint64_t digest;
    db = test_connect();
    assert_true(test_run(db, scenario->setup, NO_BYTES, NULL));
    countdown = point;
    bool succeeded = test_run(db, scenario->work, NO_BYTES, point < 0 ? expected : &digest);
    long points = disarm(point);
    if (point >= 0 && succeeded && digest != *expected)
        fail_msg("wrong rows with the fault at %ld of %s", point, scenario->work);
    if (!test_run(db, scenario->work, NO_BYTES, &digest) || digest != *expected)
        fail_msg("%s, after the fault at %ld of %s", sqlite3_errmsg(db), point, scenario->work);
    assert_int_equal(sqlite3_close(db), SQLITE_OK);
    if (mem_used())
        fail_msg("a leak after the fault at %ld of %s", point, scenario->work);
    return points;
}

static void sweep_scenarios(enum fault kind) {
    fault = kind;
    for (size_t i = 0; i < ARRAY_COUNT(scenarios); i++) {
        uint64_t expected;
        long points = run_scenario(&scenarios[i], -1, &expected);
        assert_true(points > 0);
        for (long point = 0; point < points; point += points / most_points + 1)
            run_scenario(&scenarios[i], point, &expected);
    }
}

static void queries_without_memory(void **state) {
    (void)state;
    sweep_scenarios(OUR_ALLOCATION_FAILS);
}

static void queries_without_sqlites_memory(void **state) {
    (void)state;
    sweep_scenarios(SQLITE_ALLOCATION_FAILS);
}

static void interrupted_queries(void **state) {
    (void)state;
    sweep_scenarios(INTERRUPTED);
}

static void files_that_shrink_while_they_load(void **state) {
    (void)state;
    enum {
        COPIES = 100,
        STEP = 16
    };
    struct buffer data = read_file("launch.pftrace");
    fault = FILE_TRUNCATED;
    for (long point = 0, passed = 1; passed > point - STEP; point += STEP) {
        FILE *file = fopen(SCRATCH_FILE, "w");
        for (int i = 0; i < COPIES; i++)
            assert_int_equal(fwrite(data.data, data.size, 1, file), 1);
        assert_int_equal(fclose(file), 0);
        struct error error = {0};
        countdown = point;
        struct trace *trace = load_trace(&(struct load_request){SCRATCH_FILE}, &error);
        passed = disarm(point);
        assert_true(trace || error.code == ERROR_INVALID);
        trace_release(trace);
    }
    buffer_free(&data);
    assert_int_equal(unlink(SCRATCH_FILE), 0);
}

int main(int count, char **arguments) {
    char pattern[FILENAME_MAX];
    (void)snprintf(pattern, sizeof pattern, "%s/*", count > 1 ? arguments[1] : ".");
    corpus = pattern;
    if (count > 2)
        most_points = max_int(strtol(arguments[2], NULL, 10), 1);
    if (count > 3)
        cmocka_set_test_filter(arguments[3]);
    countdown = -1;
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_allocator);
    sqlite3_mem_methods counting = sqlite_allocator;
    counting.xMalloc = malloc_for_sqlite;
    counting.xRealloc = realloc_for_sqlite;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &counting);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loads_without_memory),
        cmocka_unit_test(cut_traces),
        cmocka_unit_test(files_that_shrink_while_they_load),
        cmocka_unit_test(queries_without_memory),
        cmocka_unit_test(queries_without_sqlites_memory),
        cmocka_unit_test(interrupted_queries),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    corpus = NULL;
    return failed;
}
