/* Every allocation of the extension goes through here. Thread-safe.
 *
 * A failed allocation returns NULL and is also counted for the calling thread. An operation (a
 * load, a query step, a function call) compares mem_failures() before and after, and reports "out
 * of memory" if it moved. Code in between has to stay memory-safe after a failure, but need not
 * pass it up: a run of appends is checked once.
 */
#ifndef BASE_MEM_H
#define BASE_MEM_H

#include "base/base.h"

/* Both return a block for any count, even 0, and NULL when count * size overflows. */
MUST_CHECK void *mem_alloc(size_t count, size_t size);
MUST_CHECK void *mem_zalloc(size_t count, size_t size);

/* `block` may be NULL. On failure it is left as it was. */
MUST_CHECK void *mem_realloc(void *block, size_t count, size_t size);
void mem_free(void *block);

/* The size that `block` was asked for with; 0 for NULL. */
size_t mem_size(const void *block);

/* Allocations that have failed on this thread. */
unsigned mem_failures(void);

/* Counts a lack of memory that was met elsewhere, such as in a library. */
void mem_note_failure(void);

/* Counts a failure that code survives in the same way, but that more memory would not cure: a
 * limit on a count, a full disk. `cause` is a constant, and becomes the operation's error message.
 * NULL means a lack of memory, so a worker's mem_failure_cause() can be handed on as it is. */
void mem_note_cause(const char *cause);

/* For work that was optional, and has been given up: puts the thread's count back. */
void mem_forget_failures(unsigned failures_before);

/* The cause of this thread's latest failure; NULL if it was a lack of memory. */
const char *mem_failure_cause(void);

/* The bytes in all of the process's blocks that are in memory, and the most that there may be. The
 * limit is at first most of the machine's memory, and setting 0 makes it that again. */
size_t mem_used(void);
size_t mem_limit(void);
void mem_set_limit(size_t bytes);
/* Whether the limit has refused an allocation since it was set. */
bool mem_limit_was_reached(void);

/* Past half of the limit, large blocks are temporary files (base/spill.h). Between these two calls,
 * which bracket the building of a trace or of part of one, they may fill the temporary folder. At
 * other times they may come to a few times the size of the traces. */
void mem_begin_trace(void);
void mem_end_trace(void);

/* Keeps the pages of those files within the limit. A loop over a large block calls it every few
 * thousand items. It costs next to nothing while there are no such files. */
void mem_relieve(void);

static inline void mem_relieve_at(size_t item) {
    if (UNLIKELY(!(uint16_t)(item + 1)))
        mem_relieve();
}

/* What an array of `capacity` elements of that size should grow to. */
size_t mem_next_capacity(size_t capacity, size_t size);

/* The one array grower: makes *items hold at least `wanted` elements, growing geometrically. */
MUST_CHECK bool mem_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t size);

#endif
