/* An entry's name is a hash of all that its rows depend on: the file's path and version, the
 * settings that a load reads, and the sources of the parsers. So an entry is never out of date,
 * only unused. Entries appear by a rename and go by an unlink, which leaves their readers be: no
 * lock is needed. An entry's time is that of its last use, and the oldest go first. */
#include "ext/snapshot/cache.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/folder.h"
#include "base/os.h"
#include "base/sort.h"
#include "base/units.h"
#include "parser_version.h"
#include "store/schema/symbols.h"
#include "store/snapshot/snapshot.h"
#include "store/snapshot/snapshot_file.h"

#define ENTRY_SUFFIX ".cached-snapshot"

enum {
    HASH_DIGITS = 32,
    ENTRY_NAME_SIZE = HASH_DIGITS + sizeof ENTRY_SUFFIX,
};

bool snapshot_cache_create(const char *folder, struct error *error) {
    return (folder_create_all(folder, error) && path_check_writable(folder, error)) ||
           error_prefix(error, "cannot keep snapshots in '%s': ", folder);
}

/* File times advance in steps, so a file that has just changed could change again unnoticed. */
static bool has_settled(const struct file_version *version) {
    int64_t step = version->changed_ns % NS_PER_SECOND ? FILE_TIME_STEP_NS : 2 * NS_PER_SECOND;
    return version->size && os_wall_ns() - version->changed_ns >= step;
}

static void name_entry(struct buffer *path, const char *folder, const struct load_request *request,
                       const struct file_version *version) {
    struct buffer key = {0};
    buffer_append(&key, (struct bytes){(const char *)version, sizeof *version});
    buffer_printf(&key, "%s%c%s%c%s", PARSER_VERSION, '\0', request->path, '\0',
                  request->symbol_path ? request->symbol_path : "");
    XXH128_hash_t hash = XXH3_128bits(key.data, key.size);
    buffer_printf(path, "%s/%016" PRIx64 "%016" PRIx64 ENTRY_SUFFIX, folder, hash.high64,
                  hash.low64);
    buffer_free(&key);
}

/* Damage has to show now, while the trace can still be parsed instead. */
static struct trace *open_entry(const char *path, const struct interrupt *interrupt,
                                struct error *error) {
    struct file file;
    if (!snapshot_file_open(&file, path) || !file_is_private(&file)) {
        file_close(&file);
        return NULL;
    }
    file_touch(path);
    struct trace *trace = snapshot_open_file(file, error);
    if (trace && snapshot_verify(trace, interrupt, error))
        return trace;
    trace_release(trace);
    return NULL;
}

struct entry {
    char name[ENTRY_NAME_SIZE];
    struct file_version version;
};

struct listing {
    const char *folder;
    struct buffer path;
    VEC(struct entry) entries;
};

static const char *path_of(struct listing *listing, const char *name) {
    listing->path.size = 0;
    buffer_printf(&listing->path, "%s/%s", listing->folder, name);
    return buffer_text(&listing->path);
}

static void list_entry(void *context, const char *name, enum path_kind kind) {
    struct listing *listing = context;
    if (kind != PATH_FILE || !bytes_is(bytes_after(bytes_of(name), HASH_DIGITS), ENTRY_SUFFIX))
        return;
    struct entry entry = {.version = file_version_of(path_of(listing, name))};
    memcpy(entry.name, name, sizeof entry.name);
    VEC_PUSH(&listing->entries, entry);
}

static int newest_first(const void *left, const void *right, void *unused) {
    (void)unused;
    int64_t a = ((const struct entry *)left)->version.modified_ns;
    int64_t b = ((const struct entry *)right)->version.modified_ns;
    return (a < b) - (a > b);
}

static void trim(const struct snapshot_cache *cache, struct error *error) {
    struct listing listing = {cache->folder};
    if (!folder_visit(cache->folder, list_entry, &listing, error))
        return;
    sort_items(listing.entries.items, listing.entries.count, sizeof(struct entry), newest_first,
               NULL);
    uint64_t room = cache->limit ? cache->limit : SNAPSHOT_CACHE_DEFAULT_LIMIT;
    VEC_FOR_EACH (&listing.entries, entry) {
        if ((uint64_t)entry->version.size <= room)
            room -= (uint64_t)entry->version.size;
        else
            file_remove(path_of(&listing, entry->name));
    }
    VEC_FREE(&listing.entries);
    buffer_free(&listing.path);
}

static void add_entry(const struct snapshot_cache *cache, const char *path, struct trace *trace,
                      const struct interrupt *interrupt, struct error *error) {
    file_remove(path); /* one that is too damaged to pass for a snapshot would not be replaced */
    if (snapshot_cache_create(cache->folder, error) &&
        snapshot_file_save(trace, path, DRAFT_OWNER_ONLY, interrupt, error))
        trim(cache, error);
}

/* Forgets what went wrong in the cache since `failures_before`, unless it was an interrupt. */
static bool carry_on(struct error *of_cache, unsigned failures_before, struct error *error) {
    mem_forget_failures(failures_before);
    bool is_interrupted = of_cache->code == ERROR_INTERRUPTED;
    of_cache->code = ERROR_NONE;
    return !is_interrupted || error_set_interrupted(error);
}

struct trace *snapshot_cache_load(const struct snapshot_cache *cache,
                                  const struct load_request *request, struct error *error) {
    unsigned failures = mem_failures();
    /* A file that may not be read is not to be had from the cache either. */
    struct file file;
    bool is_readable = file_open_regular(&file, request->path);
    struct file_version version = file.version;
    file_close(&file);
    if (!is_readable || !has_settled(&version))
        return load_trace(request, error);
    struct buffer entry = {0};
    name_entry(&entry, cache->folder, request, &version);
    bool is_named = mem_failures() == failures;
    struct error of_cache = {0};
    struct trace *trace =
        is_named ? open_entry(buffer_text(&entry), &request->interrupt, &of_cache) : NULL;
    if (!trace && carry_on(&of_cache, failures, error) && (trace = load_trace(request, error))) {
        struct file_version after = file_version_of(request->path);
        if (is_named && !memcmp(&version, &after, sizeof after) && !symbols_depend_on_files(trace))
            add_entry(cache, buffer_text(&entry), trace, &request->interrupt, &of_cache);
        if (!carry_on(&of_cache, failures, error)) {
            trace_release(trace);
            trace = NULL;
        }
    }
    buffer_free(&entry);
    return trace;
}
