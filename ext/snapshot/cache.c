/* An entry's name is a hash of all that its rows depend on: the file's path and version, the
 * settings that a load reads, and the sources of the parsers. So an entry is never out of date,
 * only unused. Entries appear by a rename and go by an unlink, which leaves their readers be: no
 * lock is needed. An entry's time is that of its last use, and the oldest go first. */
#include "ext/snapshot/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/os.h"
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
    struct buffer above = {0};
    for (struct bytes rest = bytes_of(folder); rest.data;) {
        buffer_append(&above, bytes_take_until(&rest, '/'));
        buffer_append_char(&above, '/');
        if (mkdir(buffer_text(&above), S_IRWXU) != 0 && errno != EEXIST &&
            access(buffer_text(&above), F_OK) != 0)
            break;
    }
    bool usable = access(buffer_text(&above), W_OK | X_OK) == 0 ||
                  error_set(error, "cannot keep snapshots in '%s': %s", folder, strerror(errno));
    buffer_free(&above);
    return usable;
}

/* File times advance in steps, so a file that has just changed could change again unnoticed. */
static bool has_settled(const struct os_file_version *version) {
    int64_t step = version->changed_ns % NS_PER_SECOND ? 10 * NS_PER_MS : 2 * NS_PER_SECOND;
    return version->size && os_wall_ns() - version->changed_ns >= step;
}

static void name_entry(struct buffer *path, const char *folder, const struct load_request *request,
                       const struct os_file_version *version) {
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
    int descriptor = snapshot_file_open(path);
    if (descriptor < 0)
        return NULL;
    struct stat status;
    if (fstat(descriptor, &status) != 0 || status.st_uid != geteuid() ||
        status.st_mode & (S_IWGRP | S_IWOTH)) {
        close(descriptor);
        return NULL;
    }
    futimens(descriptor, NULL);
    struct trace *trace = snapshot_open_file(descriptor, error);
    if (trace && snapshot_verify(trace, interrupt, error))
        return trace;
    trace_release(trace);
    return NULL;
}

struct entry {
    char name[ENTRY_NAME_SIZE];
    uint64_t size;
    struct timespec used;
};

static int newest_first(const void *left, const void *right, void *context) {
    (void)context;
    struct timespec a = ((const struct entry *)left)->used;
    struct timespec b = ((const struct entry *)right)->used;
    return a.tv_sec != b.tv_sec ? (a.tv_sec < b.tv_sec) - (a.tv_sec > b.tv_sec)
                                : (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

static void trim(const struct snapshot_cache *cache) {
    DIR *folder = opendir(cache->folder);
    if (!folder)
        return;
    VEC(struct entry) entries = {0};
    for (const struct dirent *found; (found = readdir(folder));) {
        struct stat status;
        if (!bytes_is(bytes_after(bytes_of(found->d_name), HASH_DIGITS), ENTRY_SUFFIX) ||
            fstatat(dirfd(folder), found->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        struct entry entry = {.size = (uint64_t)status.st_size, .used = status.st_mtim};
        memcpy(entry.name, found->d_name, sizeof entry.name);
        VEC_PUSH(&entries, entry);
    }
    os_sort(entries.items, entries.count, sizeof *entries.items, newest_first, NULL);
    uint64_t room = cache->limit ? cache->limit : SNAPSHOT_CACHE_DEFAULT_LIMIT;
    VEC_FOR_EACH (&entries, entry) {
        if (entry->size <= room)
            room -= entry->size;
        else
            unlinkat(dirfd(folder), entry->name, 0);
    }
    VEC_FREE(&entries);
    closedir(folder);
}

static void add_entry(const struct snapshot_cache *cache, const char *path, struct trace *trace,
                      const struct interrupt *interrupt, struct error *error) {
    unlink(path); /* one that is too damaged to pass for a snapshot would not be replaced */
    if (snapshot_cache_create(cache->folder, error) &&
        snapshot_file_save(trace, path, SNAPSHOT_OWNER_ONLY, interrupt, error))
        trim(cache);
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
    struct os_file_version version = os_file_version(request->path);
    /* A file that may not be read is not to be had from the cache either. */
    if (!has_settled(&version) || access(request->path, R_OK) != 0)
        return load_trace(request, error);
    struct buffer entry = {0};
    name_entry(&entry, cache->folder, request, &version);
    bool is_named = mem_failures() == failures;
    struct error of_cache = {0};
    struct trace *trace =
        is_named ? open_entry(buffer_text(&entry), &request->interrupt, &of_cache) : NULL;
    if (!trace && carry_on(&of_cache, failures, error) && (trace = load_trace(request, error))) {
        struct os_file_version after = os_file_version(request->path);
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
