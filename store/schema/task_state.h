/* The state that a task leaves a CPU in: the bits of sched_switch's prev_state, and their letters.
 * Kernels have moved the bits about. */
#ifndef STORE_SCHEMA_TASK_STATE_H
#define STORE_SCHEMA_TASK_STATE_H

#include "base/bytes.h"

enum task_state_layout {
    TASK_STATES_4_4, /* also assumed when the trace does not name its kernel */
    TASK_STATES_4_8,
    TASK_STATES_4_14,
};

enum {
    TASK_STATE_INVALID = 0xffff,
    TASK_STATE_MAX_LETTERS = 16
};

/* `system` and `release` are uname's. */
enum task_state_layout task_state_layout_of(struct bytes system, struct bytes release);

/* Such as "R+" or "DK", written in `letters`. Absent if no kernel would report those bits. */
struct bytes task_state_format(uint16_t state, enum task_state_layout layout,
                               char letters[TASK_STATE_MAX_LETTERS]);

/* The bits, as TASK_STATES_4_4 has them, for what ftrace text shows: letters such as "D|K", or the
 * number that a kernel of unknown version reported. */
uint16_t task_state_parse(struct bytes text);

#endif
