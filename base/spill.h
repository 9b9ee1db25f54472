/* Memory that is really unlinked temporary files, for base/mem.c. It is read and written like any
 * other, but its pages can leave the process at any moment without being lost. Thread-safe.
 *
 * The files are in $TMPDIR, or else /var/tmp: /tmp is often memory itself. On Windows they are in
 * %TMP%. Their room on the disk is claimed at once, so a full disk is an error here and not a
 * signal later.
 */
#ifndef BASE_SPILL_H
#define BASE_SPILL_H

#include "base/base.h"

struct spill;

/* At least `size` bytes of zeros. NULL sets *cause, as for mem_note_cause. */
MUST_CHECK struct spill *spill_create(size_t size, const char **cause);

/* Keeps the bytes, but may change their address. False leaves it as it was, and sets *cause. */
MUST_CHECK bool spill_grow(struct spill *spill, size_t size, const char **cause);
void spill_destroy(struct spill *spill);

void *spill_address(const struct spill *spill);

/* Drops the pages of all spills from the process, if more than `allowed` bytes of them are in it.
 * It looks at most once a millisecond. Only Linux kills a process for such pages, in a control
 * group; elsewhere they are left to the system. */
void spill_trim(size_t allowed);

/* For the systems' own files */

#define SPILL_REMEDY(variable) \
    "set " variable " to another folder, or raise perfetto_setting('memory_limit')"
#define SPILL_FOLDER_FULL(variable) \
    "the temporary folder is full: make room there, " SPILL_REMEDY(variable)
#define SPILL_FOLDER_UNUSABLE(variable) \
    "the temporary folder cannot be written to: " SPILL_REMEDY(variable)

/* To a multiple of every page size. */
static inline size_t spill_round_up(size_t size) {
    const size_t grain = 64 << 10;
    return (size + grain - 1) / grain * grain;
}

/* Others need the disk too: a twentieth of it is left free, or 1 GiB if that is less. */
static inline bool spill_fits(size_t size, size_t free_size, size_t disk_size) {
    return free_size >= size + min_size(disk_size / 20, 1 << 30);
}

#endif
