/* A libFuzzer target for what is behind a snapshot's checksums: the reader, and all that trusts the
 * cells which it lets through.
 *
 * An input picks one of the snapshots in FUZZ_SNAPSHOTS and some of the catalog to run on it, and
 * then lists edits. The linker wraps ZSTD_decompress, and the edits are made to its output: the
 * file stays sound, and its blocks say anything. Few such edits get past the reader, so it also
 * wraps column_adopt, where an input may instead change whole cells. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/key_map.h"
#include "base/os.h"
#include "base/units.h"
#include "store/column.h"
#include "tests/fuzz/host.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */
size_t __real_ZSTD_decompress(void *to, size_t capacity, const void *from, size_t size);
size_t __wrap_ZSTD_decompress(void *to, size_t capacity, const void *from, size_t size);
void __real_column_adopt(struct column *column, struct column *filled);
void __wrap_column_adopt(struct column *column, struct column *filled);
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
    "FROM perfetto_catalog c WHERE name NOT GLOB 'perfetto_*' AND name NOT GLOB 'time_*' "
    "    AND kind IN ('table', 'view', 'table function', 'function', 'aggregate') ORDER BY name";

struct choice {
    uint8_t snapshot, number;
    uint16_t first_probe : 15, edits_cells : 1;
};

struct edit {
    uint16_t block, offset;
    uint8_t byte, adds; /* adds `byte` if odd, and else sets it */
};

static struct snapshot {
    const char *path;
    struct buffer bytes;
    struct key_map blocks;    /* numbers them from 1 by their compressed bytes */
    VEC(const char *) probes; /* those that give rows while it is sound */
} snapshots[MOST_SNAPSHOTS], *current;

static size_t snapshot_count;
static VEC(char *) probes;
static struct bytes edits, cell_edits;
static size_t adopted_columns;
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

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void __wrap_column_adopt(struct column *column, struct column *filled) {
    enum {
        COLUMNS_APART = 16
    };
    static const int64_t odd[] = {NULL_INT, -1, 1000, UINT32_MAX - 1, INT64_MAX, -INT64_MAX};
    size_t number = adopted_columns++;
    for (size_t at = 0; at + sizeof(struct edit) <= cell_edits.size; at += sizeof(struct edit)) {
        struct edit edit;
        memcpy(&edit, cell_edits.data + at, sizeof edit);
        if ((edit.block + number) % COLUMNS_APART || !filled->filled)
            continue;
        row_id row = edit.offset % filled->filled;
        if (filled->storage != STORAGE_INT)
            column_set_null(filled, row);
        else
            column_set_int(filled, row,
                           edit.adds % 2 ? edit.byte % (filled->filled + 1)
                                         : odd[edit.byte % ARRAY_COUNT(odd)]);
    }
    __real_column_adopt(column, filled);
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
static void prepare_current(sqlite3 *db) {
    deadline_ns = INT64_MAX;
    FILE *file = fopen(current->path, "rb");
    for (int c; file && (c = getc(file)) != EOF;)
        buffer_append_char(&current->bytes, (char)c);
    if (!file || fclose(file) ||
        !test_run(db, "SELECT perfetto_load(?1); SELECT perfetto_save('every-block.snapshot')",
                  buffer_bytes(&current->bytes), NULL))
        abort();
    VEC_FOR_EACH (&probes, probe) {
        uint64_t digest = 0;
        deadline_ns = os_coarse_monotonic_ns() + TIME_LIMIT_NS;
        if (test_run(db, *probe, NO_BYTES, &digest) && digest)
            VEC_PUSH(&current->probes, *probe);
    }
}

static sqlite3 *start(void) {
    sqlite3 *db = test_connect();
    const char *pattern = getenv("FUZZ_SNAPSHOTS");
    static glob_t found;
    if (!pattern || glob(pattern, 0, NULL, &found) ||
        sqlite3_exec(db, list_probes, add_probe, NULL, NULL) ||
        !test_run(db, "CREATE TEMP TABLE picked AS SELECT 1 AS n", NO_BYTES, NULL))
        abort();
    /* A cycle among parents makes recursive SQL run until it is interrupted. */
    sqlite3_progress_handler(db, 2, is_late, NULL);
    for (; snapshot_count < min_size(found.gl_pathc, MOST_SNAPSHOTS); snapshot_count++)
        snapshots[snapshot_count].path = found.gl_pathv[snapshot_count];
    mem_set_limit(MEMORY_LIMIT);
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
    edits = cell_edits = NO_BYTES;
    if (!current->bytes.size)
        prepare_current(db);
    adopted_columns = 0;
    *(choice.edits_cells ? &cell_edits : &edits) =
        bytes_after((struct bytes){(const char *)data, size}, sizeof choice);
    deadline_ns = INT64_MAX;
    char *setup =
        sqlite3_mprintf("UPDATE picked SET n = %d; SELECT perfetto_load(?1)", choice.number % 16);
    bool loaded = test_run(db, setup, buffer_bytes(&current->bytes), NULL);
    sqlite3_free(setup);
    for (size_t i = 0; loaded && i < PROBES_PER_INPUT; i++) {
        deadline_ns = os_coarse_monotonic_ns() + TIME_LIMIT_NS;
        test_run(db, current->probes.items[(choice.first_probe + i) % current->probes.count],
                 NO_BYTES, NULL);
    }
    return 0;
}
