/* Snapshots by their paths. */
#ifndef STORE_SNAPSHOT_SNAPSHOT_FILE_H
#define STORE_SNAPSHOT_SNAPSHOT_FILE_H

#include "base/draft.h"
#include "base/file.h"
#include "store/trace.h"

/* For snapshot_open_file. False if the path is anything but a regular file that can be read and
 * that starts as a snapshot does. It takes no bytes from a pipe. */
MUST_CHECK bool snapshot_file_open(struct file *file, const char *path);

/* Whatever happens, the path holds the whole of its old file or the whole of the new one. Only a
 * snapshot is replaced. Gives the file's size, or 0 with `error` set. */
MUST_CHECK uint64_t snapshot_file_save(struct trace *trace, const char *path,
                                       enum draft_readers readers,
                                       const struct interrupt *interrupt, struct error *error);

#endif
