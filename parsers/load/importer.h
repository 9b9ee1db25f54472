/* The state of one load: the trace being built, its files and machines, and the components that
 * parsers and trackers keep. It belongs to the loading thread, and is gone when the load ends.
 *
 * A load reads each file into the sorter, has the sorter deliver the events in time order, and
 * then runs the phases below.
 */
#ifndef PARSERS_LOAD_IMPORTER_H
#define PARSERS_LOAD_IMPORTER_H

#include "base/key_map.h"
#include "base/pool.h"
#include "store/trace.h"

enum {
    /* How many layers of compression and of formats may lie round a trace. */
    IMPORTER_MAX_NESTING = 8,
    MACHINE_RECENT_COMPONENTS = 64
};

/* When a component acts, in order. Within a phase, none may depend on another's turn. */
enum load_phase {
    /* A file has been read, and events may still be queued. It comes once for each file. */
    PHASE_FILE_READ,
    /* The sorter has delivered every event. Parsers hand the trackers what they held back. */
    PHASE_LAST_EVENTS,
    /* Trackers end what is still open. From here on every table has all of its rows. */
    PHASE_CLOSE,
    /* Frames get their symbols. */
    PHASE_SYMBOLS,
    /* What was obfuscated, or known only by address, gets its name. */
    PHASE_NAMES,
    /* Facts about the finished trace. */
    PHASE_SUMMARY,
    PHASE_COUNT
};

struct machine;

/* State that a parser or tracker keeps for the length of a load. Every callback is optional. */
struct component {
    size_t size;
    void (*init)(void *state, struct machine *machine); /* on zeroed state */
    void (*at[PHASE_COUNT])(void *state);               /* not called once the load has failed */
    void (*destroy)(void *state);                       /* frees what the state points to */
};

/* One input file. It has its own clock, packet sequences, metadata and stats. */
struct source {
    row_id id;                 /* its trace_id in the tables */
    const char *path;          /* NULL for a blob */
    int64_t modified_ns;       /* since 1970; 0 unless it is a regular file */
    struct key_map components; /* from a machine and a component to the state */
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
    /* Whoever starts the load sets these, and zeroes the rest. */
    struct trace *trace;
    struct error *error;
    struct interrupt interrupt;
    struct pool *pool;
    struct input_meter *meter;
    struct sorter *sorter;
    const char *symbol_path;                /* may be NULL */
    bool (*equip)(struct machine *machine); /* gives a new machine its trackers */
    unsigned failures_before;               /* mem_failures() at the start */

    /* The file that is being read, or that the event or component at hand came from. */
    struct source *source;
    struct machine *host;
    struct slice_tracker *slices;
    struct flow_tracker *flows;
    struct arena arena; /* for anything that should last as long as the load */

    VEC(struct source *) sources;
    VEC(struct machine *) machines;
    VEC(struct component_instance) instances;
    unsigned calls_until_poll;
    unsigned nesting; /* of formats and compression inside each other */
};

/* Adds a file, which becomes importer->source. `path` may be NULL, and is copied. */
MUST_CHECK bool importer_add_source(struct importer *importer, const char *path);

void importer_run_phase(struct importer *importer, enum load_phase phase);
void importer_free(struct importer *importer);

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

/* The same, for state that starts afresh with each file. */
MUST_CHECK void *source_component(struct machine *machine, const struct component *component);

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
