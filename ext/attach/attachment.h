/* A trace attached to a connection as a schema.
 *
 * The schema is an in-memory database that holds the image (image.h). SQLite tells nobody of a
 * DETACH, so the attachment stands between SQLite and that database's file, and ends when the file
 * is closed.
 */
#ifndef EXT_ATTACH_ATTACHMENT_H
#define EXT_ATTACH_ATTACHMENT_H

#include "ext/attach/shared_trace.h"
#include "ext/session.h"

struct attachment {
    sqlite3_io_methods methods; /* the file's own, with xClose replaced. It must come first. */
    const sqlite3_io_methods *inner;
    struct session *session; /* NULL until one has given it a slot */
    int64_t slot;
    struct shared_trace *shared;
    char *unread_path;      /* of a file that the VFS has opened and nobody has loaded yet */
    struct error failure;   /* why there is no trace */
    struct trace *stand_in; /* for an empty file: what trace_start() and its kin read */
    struct attachment *next_retired;
};

/* An attachment with no trace, which the file owns from now on; or NULL. */
MUST_CHECK struct attachment *attachment_wrap(sqlite3_file *file);

static inline struct attachment *attachment_of_file(sqlite3_file *file) {
    return (struct attachment *)file->pMethods;
}

/* Gives it the lowest free slot, and loads its unread path. `session` may be NULL. */
bool attachment_join(struct attachment *attachment, struct session *session);

/* Attaches the trace under `name`, or puts it in place of the trace of that name. */
MUST_CHECK bool attachment_load(struct session *session, const char *name,
                                struct load_request request, struct error *error);

/* Lets go of an attached trace, and keeps its schema for the next attachment_load. No statement may
 * be running. */
void attachment_unload(struct session *session, const char *name);

/* Gives every attached trace a new image, after the user's modules have changed. They must be
 * idle. */
MUST_CHECK bool attachments_are_idle(struct session *session, struct error *error);
bool attachments_refresh(struct session *session, struct error *error);

/* The trace attached as `schema`, or the first for NULL. NULL sets `error`. */
MUST_CHECK struct trace *attached_trace(struct session *session, const char *schema, int64_t *slot,
                                        struct error *error);
MUST_CHECK struct trace *attached_trace_or_stand_in(struct session *session, const char *schema,
                                                    struct error *error);
struct trace *attached_trace_in_slot(struct session *session, int64_t slot);

void attachments_free_retired(struct session *session);
void attachments_forget(struct session *session);

#endif
