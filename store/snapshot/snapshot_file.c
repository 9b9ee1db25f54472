#include "store/snapshot/snapshot_file.h"

#include <inttypes.h>

#include "base/folder.h"
#include "base/os.h"
#include "store/snapshot/snapshot.h"

bool snapshot_file_open(struct file *file, const char *path) {
    char start[sizeof SNAPSHOT_MAGIC - 1];
    if (file_open_regular(file, path) &&
        file_read_at(file, start, sizeof start, 0) == sizeof start &&
        snapshot_starts((struct bytes){start, sizeof start}))
        return true;
    file_close(file);
    return false;
}

static bool may_replace(const char *path, struct error *error) {
    struct file file;
    if (path_kind_of(path) == PATH_ABSENT)
        return true;
    if (!snapshot_file_open(&file, path))
        return error_set(error, "it exists and is not a snapshot, so it is left alone");
    file_close(&file);
    return path_check_writable(path, error);
}

static bool write_draft(void *draft, struct bytes bytes, struct error *error) {
    return draft_write(draft, bytes, error);
}

static bool save(struct trace *trace, struct draft *draft, const struct interrupt *interrupt,
                 struct error *error) {
    bool saved = draft_create(draft, error) &&
                 snapshot_write(trace, (struct byte_sink){write_draft, draft}, interrupt, error) &&
                 draft_flush(draft, error) && may_replace(draft->target, error) &&
                 draft_publish(draft, error);
    draft_close(draft);
    return saved;
}

uint64_t snapshot_file_save(struct trace *trace, const char *path, enum draft_readers readers,
                            const struct interrupt *interrupt, struct error *error) {
    unsigned failures = mem_failures();
    struct buffer target = {0};
    struct buffer folder = {0};
    struct buffer beside = {0};
    /* A link stays a link, but not in a private folder, where it can only be a trap. */
    if (readers == DRAFT_OWNER_ONLY || !file_version_of(path).size ||
        !path_resolve(path, &target, &(struct error){0}))
        buffer_append_text(&target, path);
    buffer_append(&folder,
                  bytes_first(buffer_bytes(&target), path_folder_size(buffer_bytes(&target))));
    buffer_printf(&beside, "%s.snapshot-%016" PRIx64, buffer_text(&folder),
                  hash_pair(os_random_seed() + (uintptr_t)&beside, (uint64_t)os_wall_ns()));
    struct draft draft = {folder.size ? buffer_text(&folder) : ".", buffer_text(&beside),
                          buffer_text(&target), readers};
    bool saved = error_check_memory(error, failures) && path_check_writable(draft.folder, error) &&
                 may_replace(draft.target, error) && save(trace, &draft, interrupt, error);
    buffer_free(&target);
    buffer_free(&folder);
    buffer_free(&beside);
    return saved ? draft.size : 0;
}
