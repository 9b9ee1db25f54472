/* Writes stack_profile_callsite. Stacks are added at once, or queued for a second thread; either
 * way callsites are numbered in the order that they were asked for. Each function gives NO_ROW if
 * memory runs out, or if it is given NO_ROW for a frame.
 *
 * That thread may be writing the table, so nothing else reads it until PHASE_CLOSE is over. */
#ifndef PARSERS_TRACKERS_STACKS_CALLSITE_TRACKER_H
#define PARSERS_TRACKERS_STACKS_CALLSITE_TRACKER_H

#include "parsers/load/importer.h"

/* The call of `frame` from `parent`, which is NO_ROW for a root. Added if need be. */
row_id stack_callsite(struct importer *importer, row_id parent, row_id frame);

/* The callsite of a whole stack, outermost frame first; NO_ROW if it is empty. This is much faster
 * than a stack_callsite for each frame. */
row_id stack_callsite_of(struct importer *importer, const row_id *frames, size_t count);
/* The same for a stack that lists its innermost frame first. It reverses `frames`. */
row_id stack_callsite_of_reversed(struct importer *importer, row_id *frames, size_t count);

/* Stands for the callsite of a queued stack. NO_ROW stands for none. */
typedef row_id stack_number;

/* Where to write the frames of a stack that is not empty, outermost first; or NULL. It lasts until
 * the next call of any function here. */
MUST_CHECK row_id *stack_queue_room(struct importer *importer, size_t depth);
/* Queues the stack in that room. No frame may be NO_ROW. */
stack_number stack_queue(struct importer *importer, size_t depth);
/* Waits for every queued stack, so the queue is fastest when this is rare. Returns the callsites by
 * number, which last until a stack is queued; NULL if there are none, or memory ran out. */
MUST_CHECK const row_id *stack_queued_callsites(struct importer *importer);

#endif
