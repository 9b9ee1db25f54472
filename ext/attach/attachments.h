/* The traces attached to one connection. Each has a schema's name and a slot, which is the lowest
 * that was free when it came.
 *
 * A statement keeps its traces. When one is replaced or detached, each statement under way is
 * pinned to the traces that it had, and those last until no cursor is open.
 */
#ifndef EXT_ATTACH_ATTACHMENTS_H
#define EXT_ATTACH_ATTACHMENTS_H

#include "ext/attach/schema_file.h"
#include "ext/library/names.h"

/* How the error begins when there is none. */
#define NO_TRACE "no trace is attached"

struct attachments;

/* `on_loss` is called when a trace has been replaced or detached. */
MUST_CHECK struct attachments *attachments_create(sqlite3 *db, void (*on_loss)(void *context),
                                                  void *context);
void attachments_free(struct attachments *set);

/* Gives a slot to a schema that the VFS has made. False if memory runs out. */
bool attachments_adopt(struct attachments *set, struct schema_file *schema);

/* Whether a trace can be put under that name. To be checked before a load, which may be long. */
MUST_CHECK bool attachments_check_name(struct attachments *set, const char *name,
                                       struct error *error);

/* Attaches the trace under `name`, or puts it in place of the trace of that name. It takes over
 * `shared`, even if it fails. */
MUST_CHECK bool attachments_put(struct attachments *set, const char *name,
                                struct shared_trace *shared, const struct names *names,
                                struct error *error);

/* Lets go of a trace, and keeps its schema for the next attachments_put. */
void attachments_unload(struct attachments *set, const char *name);

/* Gives every trace a new image, after the user's modules have changed. They must be idle. */
MUST_CHECK bool attachments_are_idle(struct attachments *set, struct error *error);
bool attachments_refresh(struct attachments *set, const struct names *names, struct error *error);

/* Every slot is below this. */
int64_t attachments_slot_end(const struct attachments *set);
size_t attachments_count(const struct attachments *set);
/* Grows whenever a trace comes or goes. */
uint64_t attachments_generation(const struct attachments *set);

/* NO_SLOT, or NULL, if there is none. */
int64_t attachments_slot_named(const struct attachments *set, const char *name);
const char *attachments_name_of(const struct attachments *set, int64_t slot);

/* In these two, `pinned` is a pinned statement, or NULL for how things are now. */
int64_t attachments_first_slot(struct attachments *set, sqlite3_stmt *pinned);
/* NULL sets `error`. */
MUST_CHECK struct trace *attachments_trace(const struct attachments *set, int64_t slot,
                                           sqlite3_stmt *pinned, struct error *error);

bool attachments_have_pins(const struct attachments *set);
bool attachments_is_pinned(const struct attachments *set, sqlite3_stmt *statement);

/* SQLite is handed a trace's strings without a copy, and keeps them while its statement runs. */
void attachments_open_cursor(struct attachments *set);
void attachments_close_cursor(struct attachments *set);

#endif
