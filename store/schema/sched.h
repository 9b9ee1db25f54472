/* What the kernel's scheduler did. */
#ifndef STORE_SCHEMA_SCHED_H
#define STORE_SCHEMA_SCHED_H

#include "store/trace.h"

#define SCHED_COLUMNS(COLUMN)                                                               \
    COLUMN(id, ID, "The turn on a CPU.")                                                    \
    COLUMN(ts, INT, "When the thread was switched in.")                                     \
    COLUMN(dur, INT, "How long it ran; -1 if the trace does not show the end.")             \
    COLUMN(cpu, INT, "The same as ucpu.", .alias_of = "ucpu")                               \
    COLUMN(utid, INT, "The thread that ran.")                                               \
    COLUMN(end_state, TEXT, "The state that it left the CPU in: see thread_state.state.")   \
    COLUMN(priority, INT, "Its kernel priority. Lower is more urgent; 120 is the default.") \
    COLUMN(ucpu, INT, "The CPU that it ran on.")                                            \
    COLUMN(ts_end, INT, "ts + dur.", .derive = derive_ts_end)
DECLARE_TABLE(sched, SCHED_COLUMNS);

#define THREAD_STATE_COLUMNS(COLUMN)                                                         \
    COLUMN(id, ID, "The stretch of time in one state.")                                      \
    COLUMN(ts, INT, "When the thread entered the state.")                                    \
    COLUMN(dur, INT, "How long it stayed; -1 if the trace does not show the end.")           \
    COLUMN(cpu, INT, "The same as ucpu.", .alias_of = "ucpu")                                \
    COLUMN(utid, INT, "The thread.")                                                         \
    COLUMN(state, TEXT,                                                                      \
           "Running, R (runnable), R+ (preempted), S (asleep), D (blocked), and so on.")     \
    COLUMN(io_wait, INT, "1 if it was blocked on I/O, where the trace says why it blocked.") \
    COLUMN(blocked_function, TEXT, "The kernel function that it blocked in.")                \
    COLUMN(waker_utid, INT, "The thread that made it runnable.")                             \
    COLUMN(waker_id, INT, "The Running row of that thread at the time.")                     \
    COLUMN(irq_context, INT, "1 if an interrupt handler woke it.")                           \
    COLUMN(ucpu, INT, "The CPU, while it is Running.")
DECLARE_TABLE(thread_state, THREAD_STATE_COLUMNS);

#define SPURIOUS_SCHED_WAKEUP_COLUMNS(COLUMN)                                        \
    COLUMN(id, ID, "The wakeup.")                                                    \
    COLUMN(ts, INT, "When it happened.")                                             \
    COLUMN(thread_state_id, INT, "The state that the thread was in, and stayed in.") \
    COLUMN(irq_context, INT, "1 if it came from an interrupt handler.")              \
    COLUMN(utid, INT, "The thread that was woken.")                                  \
    COLUMN(waker_utid, INT, "The thread that woke it.")
DECLARE_TABLE(spurious_sched_wakeup, SPURIOUS_SCHED_WAKEUP_COLUMNS);

#endif
