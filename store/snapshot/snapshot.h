/* A trace as a file that opens without parsing. docs/snapshots.md states the format.
 *
 * A snapshot holds every table of the registry by name, as SQL would see it: what is lazy is built
 * first. Opening reads only its directory. The trace then fetches each column, its strings, and
 * each block of arg sets when they are first read (store/backing.h).
 */
#ifndef STORE_SNAPSHOT_SNAPSHOT_H
#define STORE_SNAPSHOT_SNAPSHOT_H

#include "base/file.h"
#include "store/snapshot/blocks.h"
#include "store/trace.h"

/* Whether a file that starts with these bytes is a snapshot, of any version. */
static inline bool snapshot_starts(struct bytes start) {
    return bytes_starts_with(start, SNAPSHOT_MAGIC);
}

/* Other threads may go on reading the trace. */
MUST_CHECK bool snapshot_write(struct trace *trace, struct byte_sink sink,
                               const struct interrupt *interrupt, struct error *error);

/* Each gives a trace with one reference, or NULL. The first takes over the file, even if it
 * fails; the second copies the bytes. */
MUST_CHECK struct trace *snapshot_open_file(struct file file, struct error *error);
MUST_CHECK struct trace *snapshot_open_bytes(struct bytes bytes, struct error *error);

/* For a trace that one of those gave: checks every block's checksum now. */
MUST_CHECK bool snapshot_verify(const struct trace *trace, const struct interrupt *interrupt,
                                struct error *error);

#endif
