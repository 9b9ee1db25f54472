/* Context switches and wakeups. They are most of a trace, and a bundle's compact form of them
 * leaves out whatever follows from the event before on the same CPU, so they have a path of their
 * own and write their own rows of ftrace_event. */
#ifndef PARSERS_TRACKERS_FTRACE_SCHED_EVENTS_H
#define PARSERS_TRACKERS_FTRACE_SCHED_EVENTS_H

#include "parsers/trackers/ftrace/event.h"

/* What is running on one CPU. It lasts as long as the load. */
struct sched_cpu;

/* NULL if memory runs out. Call it when events are delivered, not while the file is read. */
MUST_CHECK struct sched_cpu *sched_cpu_of(struct machine *machine, uint32_t cpu);

struct compact_switch {
    int32_t prev_state;
    int32_t next_tid;
    int32_t next_priority;
    string_id next_name;
};

struct compact_waking {
    int32_t tid;
    string_id name;
    uint16_t target_cpu;
    uint16_t priority;
    uint16_t common_flags;
};

/* With `row_only`, the event goes in ftrace_event and no other table. */
void sched_on_compact_switch(struct sched_cpu *cpu, int64_t ts, const struct compact_switch *event,
                             bool row_only);
void sched_on_compact_waking(struct sched_cpu *cpu, int64_t ts, const struct compact_waking *event,
                             bool row_only);

/* A whole sched_switch. It needs neither event->utid nor event->fields. */
void sched_on_switch(const struct ftrace_event *event, bool row_only);

/* The CPU's events from here to the next were lost, so nobody knows how long its thread ran on. */
void sched_on_gap(struct sched_cpu *cpu, int64_t ts);

#endif
