/* The libFuzzer target for PerfettoSQL. A script may run for ever or name any file, so it is
 * interrupted after a while, and kept from what reads or writes a path. */
#include "base/mem.h"
#include "tests/fuzz/host.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    STEPS_ALLOWED = 100000,
    LONGEST_VALUE = 1 << 20,
    MEMORY_LIMIT = 256 << 20
};

static const char trace[] = "[{\"ph\":\"X\",\"name\":\"a\",\"ts\":1,\"dur\":9,\"args\":{\"k\":1}},"
                            "{\"ph\":\"X\",\"name\":\"b\",\"ts\":2,\"dur\":3}]";

static int stop(void *db) {
    sqlite3_interrupt(db);
    return 1;
}

static int keep_off_files(void *unused, int action, const char *first, const char *second,
                          const char *schema, const char *source) {
    (void)unused, (void)schema, (void)source;
    if (action == SQLITE_PRAGMA)
        return sqlite3_stricmp(first, "query_only") && sqlite3_stricmp(first, "module_list");
    return action == SQLITE_ATTACH ||
           (action == SQLITE_CREATE_VTABLE && !sqlite3_stricmp(second, "perfetto_batch")) ||
           (action == SQLITE_FUNCTION && strcmp(second, "perfetto_exec") != 0 &&
            bytes_starts_with(bytes_of(second), "perfetto_"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    mem_set_limit(MEMORY_LIMIT);
    sqlite3_hard_heap_limit64(MEMORY_LIMIT);
    sqlite3 *db = test_connect();
    test_run(db, "SELECT perfetto_load(?1)", bytes_of(trace), NULL);
    sqlite3_limit(db, SQLITE_LIMIT_LENGTH, LONGEST_VALUE);
    sqlite3_set_authorizer(db, keep_off_files, NULL);
    sqlite3_progress_handler(db, STEPS_ALLOWED, stop, db);
    test_run(db, "SELECT perfetto_exec(?1); SELECT * FROM perfetto_result",
             (struct bytes){(const char *)data, size}, NULL);
    if (sqlite3_close(db) != SQLITE_OK)
        __builtin_trap();
    return 0;
}
