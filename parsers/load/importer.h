/* The state of one load: the trace being built, the sorter, and the trackers that formats share.
 * It belongs to the loading thread, and is gone when the load ends.
 *
 * A load has three stages. The format reads the file, and queues events in the sorter; components
 * flush. The sorter delivers the events in time order. Components settle, then
 * finish, newest first.
 */
#ifndef PARSERS_LOAD_IMPORTER_H
#define PARSERS_LOAD_IMPORTER_H

#include "store/trace.h"

/* How deep compression and formats may lie inside each other. */
enum {
    IMPORTER_MAX_NESTING = 8
};

enum {
    MACHINE_RECENT_COMPONENTS = 64
};

/* One of the machines that a trace was recorded on. Pids, CPUs and tracks are per machine. */
struct machine {
    struct importer *importer;
    struct trace *trace;
    row_id id;       /* in the machine table */
    uint32_t raw_id; /* in the packets; 0 for the host */
    struct process_tracker *processes;
    struct track_tracker *tracks;
    struct map components; /* from a struct component's address to its state */
    struct recent_component {
        const struct component *component;
        void *state;
    } recent[MACHINE_RECENT_COMPONENTS]; /* a cache of that map, which most events look in */
    struct map cpu_rows;
};

struct importer {
    struct trace *trace;
    struct error *error;
    struct input_meter *meter;
    struct machine *host;
    struct sorter *sorter;
    struct slice_tracker *slices;
    struct flow_tracker *flows;
    struct arena arena; /* for anything that should last as long as the load */

    VEC(struct machine *) machines;
    VEC(struct component_instance) instances;
    struct interrupt interrupt;
    unsigned failures_before;
    unsigned calls_until_poll;
    unsigned nesting; /* of formats and compression inside each other */
};

/* State that a parser or tracker keeps for the length of a load. Every callback is optional. */
struct component {
    size_t size;
    void (*init)(void *state, struct machine *machine); /* on zeroed state */
    void (*flush)(void *state);   /* the file has been read; events may still be queued */
    void (*settle)(void *state);  /* every event has been delivered: write what was held back */
    void (*finish)(void *state);  /* all components have settled; not called if the load failed */
    void (*destroy)(void *state); /* frees what the state points to */
};

MUST_CHECK bool importer_init(struct importer *importer, struct trace *trace,
                              struct interrupt interrupt, struct error *error);
/* The last two stages. */
void importer_finish(struct importer *importer);
void importer_free(struct importer *importer);

/* The machine with that id in the packets, added on first mention. NULL if that fails. */
MUST_CHECK struct machine *importer_machine(struct importer *importer, uint32_t raw_id);

void *machine_find_component(struct machine *machine, const struct component *component,
                             struct recent_component *recent);

/* The component's state on this machine, made on first use. NULL if memory runs out. State for the
 * whole trace lives on importer->host. */
MUST_CHECK static inline void *machine_component(struct machine *machine,
                                                 const struct component *component) {
    size_t slot = (uintptr_t)component / sizeof *component % MACHINE_RECENT_COMPONENTS;
    struct recent_component *recent = &machine->recent[slot];
    return LIKELY(recent->component == component)
               ? recent->state
               : machine_find_component(machine, component, recent);
}

/* The CPU's row in the cpu table, added on first mention. NO_ROW if the number is out of range. */
row_id machine_cpu_row(struct machine *machine, int64_t cpu);

/* The same CPU as a ucpu; NULL_INT if the number is out of range. */
int64_t machine_ucpu(struct machine *machine, int64_t cpu);

/* Adds one to `nesting`, which the caller takes off again. Past the limit it fails the load. */
MUST_CHECK bool importer_enter(struct importer *importer);

bool importer_poll(struct importer *importer);

/* Whether to go on: false after an error, an interrupt or a failed allocation. It costs a
 * decrement, and every loop over the input calls it once per event or line. */
static inline bool importer_running(struct importer *importer) {
    if (UNLIKELY(importer->calls_until_poll == 0))
        return importer_poll(importer);
    importer->calls_until_poll--;
    return true;
}

#endif
