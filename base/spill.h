/* Memory that is really unlinked temporary files, for base/mem.c. It is read and written like any
 * other, but its pages can leave the process at any moment without being lost. Thread-safe.
 *
 * The files are in $TMPDIR, or else /var/tmp: /tmp is often memory itself. Their room on the disk
 * is claimed at once, so a full disk is an error here and not a signal later.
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
 * It looks at most once a millisecond. */
void spill_trim(size_t allowed);

#endif
