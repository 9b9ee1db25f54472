/* Snapshots by their paths. */
#ifndef STORE_SNAPSHOT_SNAPSHOT_FILE_H
#define STORE_SNAPSHOT_SNAPSHOT_FILE_H

#include "store/trace.h"

/* A descriptor for snapshot_open_file, or -1 if the path is anything but a regular file that can be
 * read and that starts as a snapshot does. It takes no bytes from a pipe. */
int snapshot_file_open(const char *path);

enum snapshot_readers {
    SNAPSHOT_USUAL_READERS, /* those of the file that it replaces, or else as the umask says */
    SNAPSHOT_OWNER_ONLY,
};

/* Whatever happens, the path holds the whole of its old file or the whole of the new one. Only a
 * snapshot is replaced. Gives the file's size, or 0 with `error` set. */
MUST_CHECK uint64_t snapshot_file_save(struct trace *trace, const char *path,
                                       enum snapshot_readers readers,
                                       const struct interrupt *interrupt, struct error *error);

#endif
