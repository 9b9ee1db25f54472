/* A new file that takes the place of another in one step, once it is whole and on the disk. Where
 * the system allows, a kill before then leaves nothing behind. */
#ifndef BASE_DRAFT_H
#define BASE_DRAFT_H

#include "base/bytes.h"
#include "base/error.h"

enum draft_readers {
    DRAFT_USUAL_READERS, /* those of the file that it replaces, or else of any new file there */
    DRAFT_OWNER_ONLY,
};

struct draft {
    /* The caller sets these, and keeps the paths. */
    const char *folder; /* of the other two */
    const char *path;   /* an unused one, which it may take until it is published */
    const char *target;
    enum draft_readers readers;

    intptr_t handle;
    bool has_path;
    uint64_t size;
};

/* draft_close follows, even if this fails. */
MUST_CHECK bool draft_create(struct draft *draft, struct error *error);
MUST_CHECK bool draft_write(struct draft *draft, struct bytes bytes, struct error *error);
MUST_CHECK bool draft_flush(struct draft *draft, struct error *error);
MUST_CHECK bool draft_publish(struct draft *draft, struct error *error);

/* Discards it, unless it was published. */
void draft_close(struct draft *draft);

#endif
