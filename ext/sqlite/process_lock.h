/* The one lock over what ext/ keeps for the whole process. It is held briefly, and is free in a
 * forked child, whatever the parent's other threads were doing. */
#ifndef EXT_SQLITE_PROCESS_LOCK_H
#define EXT_SQLITE_PROCESS_LOCK_H

#include "base/error.h"

void process_lock(void);
void process_unlock(void);

/* Lets go of the lock until process_wake, or for a while. False if `interrupt` asks to stop. */
MUST_CHECK bool process_wait(const struct interrupt *interrupt, struct error *error);
void process_wake(void);

/* Differs between a process and the children that it forks. Call it with the lock held. */
unsigned process_generation(void);

#endif
