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
#include "parsers/load/merge_plan.h"
#include "store/trace.h"

enum {
    /* How many layers of compression and of formats may lie round a trace. */
    IMPORTER_MAX_NESTING = 8,
    MACHINE_RECENT_COMPONENTS = 64
};

/* When a component acts, in order. Within a phase, none may depend on another's turn. */
enum load_phase {
    /* A file has been read, and events may still be queued. It is for that file's own components.
     */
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
    row_id id;                       /* in trace_file, and its trace_id in other tables */
    const char *path;                /* NULL unless it is a file of its own */
    int64_t modified_ns;             /* since 1970; 0 if it is not known */
    const struct format *format;     /* NULL until it is known */
    const struct planned_file *plan; /* NULL unless a manifest lists it */
    struct machine *machine;         /* that it was recorded on */
    /* The CLOCK_ID of the times that it queues; 0 if it converts them to trace time itself. */
    uint32_t clock;
    uint32_t clock_scope; /* tells its own clocks from those of other files */
    bool is_optional, is_manifest, holds_events, needs_retiming;
    size_t first_instance; /* of the components that were made while it was read */
};

/* One of the machines that a trace was recorded on. Pids, CPUs and tracks are per machine. */
struct machine {
    struct importer *importer;
    struct trace *trace;
    row_id id;      /* in the machine table */
    int64_t raw_id; /* in the packets; 0 for the host; NULL_INT until a file has claimed it */
    struct process_tracker *processes;
    struct track_tracker *tracks;
    struct recent_component {
        const struct component *component;
        const struct source *source; /* NULL unless the state is that file's */
        void *state;
    } recent[MACHINE_RECENT_COMPONENTS]; /* a cache, which most events look in */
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
    struct machine *host; /* that file's machine */
    bool is_merging;      /* there may be other files */
    size_t trace_count;   /* of files so far that hold events */
    struct merge_plan plan;
    struct slice_tracker *slices;
    struct flow_tracker *flows;
    struct arena arena; /* for anything that should last as long as the load */

    VEC(struct source *) sources;
    VEC(struct machine *) machines;
    VEC(struct component_instance) instances;
    struct key_map components; /* from a machine, a source and a component to the state */
    unsigned calls_until_poll;
    unsigned nesting; /* of formats and compression inside each other */
};

static inline void importer_enter_source(struct importer *importer, struct source *source) {
    importer->source = source;
    importer->host = source->machine;
}

void importer_run_phase(struct importer *importer, enum load_phase phase);
void importer_free(struct importer *importer);

void *importer_find_component(struct machine *machine, struct source *source,
                              const struct component *component, struct recent_component *recent);

static ALWAYS_INLINE void *recent_component(struct machine *machine, struct source *source,
                                            const struct component *component) {
    size_t slot = (uintptr_t)component / sizeof *component % MACHINE_RECENT_COMPONENTS;
    struct recent_component *recent = &machine->recent[slot];
    return LIKELY(recent->component == component && (!source || recent->source == source))
               ? recent->state
               : importer_find_component(machine, source, component, recent);
}

/* A component's state, made on first use; NULL if memory runs out. A component has one for the
 * whole load, one for each machine, or one for each machine in each file: always ask alike. */
MUST_CHECK static inline void *load_component(struct importer *importer,
                                              const struct component *component) {
    return recent_component(importer->machines.items[0], NULL, component);
}

MUST_CHECK static inline void *machine_component(struct machine *machine,
                                                 const struct component *component) {
    return recent_component(machine, NULL, component);
}

MUST_CHECK static inline void *source_component(struct machine *machine,
                                                const struct component *component) {
    return recent_component(machine, machine->importer->source, component);
}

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
