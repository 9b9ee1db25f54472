/* A libFuzzer target for what is behind a snapshot's checksums: the reader, and all that trusts the
 * cells which it lets through.
 *
 * An input picks one of the snapshots in FUZZ_SNAPSHOTS and some of the catalog to run on it, and
 * then lists edits. The linker wraps ZSTD_decompress, and the edits are made to its output: the
 * file stays sound, and its blocks say anything. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/key_map.h"
#include "base/os.h"
#include "base/units.h"
#include "tests/fuzz/host.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */
size_t __real_ZSTD_decompress(void *to, size_t capacity, const void *from, size_t size);
size_t __wrap_ZSTD_decompress(void *to, size_t capacity, const void *from, size_t size);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#define MEMORY_LIMIT ((size_t)256 << 20)
#define TIME_LIMIT_NS (NS_PER_SECOND / 4)

enum {
    PROBES_PER_INPUT = 12,
    MOST_SNAPSHOTS = 256
};

/* A statement for each table and function, whose other arguments are a small number that the input
 * picks. */
static const char list_probes[] =
    "SELECT 'SELECT ' || CASE WHEN kind IN ('table', 'view') THEN '* FROM ' || name ELSE "
    "    iif(kind = 'table function', '* FROM ', '') || name || '(' || coalesce(("
    "        SELECT group_concat(CASE WHEN a.type = 'TIMESTAMP' THEN 'trace_start()' "
    "            WHEN a.type = 'DURATION' THEN 'trace_dur()' WHEN a.type = 'STRING' THEN '''*''' "
    "            WHEN kind = 'aggregate' THEN 'id' ELSE '(SELECT n FROM temp.picked)' END) "
    "        FROM perfetto_columns a WHERE a.object = c.name AND role = 'argument'), '') || ')' || "
    "    iif(kind = 'aggregate', ' FROM stack_profile_callsite', '') END "
    "FROM perfetto_catalog c WHERE name NOT GLOB 'perfetto_*' "
    "    AND kind IN ('table', 'view', 'table function', 'function', 'aggregate') ORDER BY name";

struct choice {
    uint8_t snapshot, number;
    uint16_t first_probe;
};

struct edit {
    uint16_t block, offset;
    uint8_t byte, adds; /* adds `byte` if odd, and else sets it */
};

static struct snapshot {
    struct buffer bytes;
    struct key_map blocks; /* numbers them from 1 by their compressed bytes */
} snapshots[MOST_SNAPSHOTS], *current;

static size_t snapshot_count;
static VEC(char *) probes;
static struct bytes edits;
static int64_t deadline_ns = INT64_MAX;

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
size_t __wrap_ZSTD_decompress(void *to, size_t capacity, const void *from, size_t size) {
    size_t unpacked = __real_ZSTD_decompress(to, capacity, from, size);
    if (!current || !unpacked || unpacked != capacity)
        return unpacked;
    size_t block = key_map_number(&current->blocks, (struct bytes){from, size}) - 1;
    for (size_t at = 0; at + sizeof(struct edit) <= edits.size; at += sizeof(struct edit)) {
        struct edit edit;
        memcpy(&edit, edits.data + at, sizeof edit);
        uint8_t *byte = (uint8_t *)to + edit.offset % unpacked;
        if (edit.block % current->blocks.entries.count == block)
            *byte = (uint8_t)(edit.byte + (edit.adds % 2 ? *byte : 0));
    }
    return unpacked;
}

static int is_late(void *context) {
    (void)context;
    return os_coarse_monotonic_ns() > deadline_ns;
}

static int add_probe(void *context, int count, char **values, char **names) {
    (void)context, (void)count, (void)names;
    return !VEC_PUSH(&probes, bytes_copy(bytes_of(values[0])));
}

/* Saving it again reads every block, which numbers them. */
static void add_snapshot(sqlite3 *db, const char *path) {
    current = &snapshots[snapshot_count++];
    FILE *file = fopen(path, "rb");
    for (int c; file && (c = getc(file)) != EOF;)
        buffer_append_char(&current->bytes, (char)c);
    if (!file || fclose(file) ||
        !test_run(db, "SELECT perfetto_load(?1); SELECT perfetto_save('every-block.snapshot')",
                  buffer_bytes(&current->bytes), NULL))
        abort();
}

static sqlite3 *start(void) {
    sqlite3 *db = test_connect();
    const char *pattern = getenv("FUZZ_SNAPSHOTS");
    glob_t found;
    if (!pattern || glob(pattern, 0, NULL, &found) ||
        sqlite3_exec(db, list_probes, add_probe, NULL, NULL) ||
        !test_run(db, "CREATE TEMP TABLE picked AS SELECT 0 AS n", NO_BYTES, NULL))
        abort();
    for (size_t i = 0; i < min_size(found.gl_pathc, MOST_SNAPSHOTS); i++)
        add_snapshot(db, found.gl_pathv[i]);
    globfree(&found);
    mem_set_limit(MEMORY_LIMIT);
    /* A cycle among parents makes recursive SQL run until it is interrupted. */
    sqlite3_progress_handler(db, 2, is_late, NULL);
    return db;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static sqlite3 *db;
    struct choice choice;
    if (!db)
        db = start();
    if (size < sizeof choice)
        return 0;
    memcpy(&choice, data, sizeof choice);
    current = &snapshots[choice.snapshot % snapshot_count];
    edits = bytes_after((struct bytes){(const char *)data, size}, sizeof choice);
    deadline_ns = INT64_MAX;
    char *setup =
        sqlite3_mprintf("UPDATE picked SET n = %d; SELECT perfetto_load(?1)", choice.number % 16);
    bool loaded = test_run(db, setup, buffer_bytes(&current->bytes), NULL);
    sqlite3_free(setup);
    for (size_t i = 0; loaded && i < PROBES_PER_INPUT; i++) {
        deadline_ns = os_coarse_monotonic_ns() + TIME_LIMIT_NS;
        test_run(db, probes.items[(choice.first_probe + i) % probes.count], NO_BYTES, NULL);
    }
    return 0;
}
