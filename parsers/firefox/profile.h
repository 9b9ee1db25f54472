/* The Firefox profiler's JSON, which samply and `perf script report gecko` write too.
 *
 * A thread has tables of frames, stacks, samples and markers, whose cells are positions in each
 * other and in a list of strings. In the browser's own layout a table is a `schema` and rows of
 * `data`, and child processes are nested. In the processed layout it is an array for each column,
 * and the strings, or the stacks too, may be `shared` by all threads.
 */
#ifndef PARSERS_FIREFOX_PROFILE_H
#define PARSERS_FIREFOX_PROFILE_H

#include "base/units.h"
#include "parsers/firefox/table.h"
#include "parsers/load/sorter.h"
#include "parsers/trackers/json_args.h"
#include "parsers/trackers/stacks/sample_files.h"

struct firefox_reader {
    struct importer *importer;
    struct sorter_stream *stream;
    sorter_sink samples, markers, counters;
    struct key_map processes; /* from the text of a pid to a struct firefox_process */
    struct key_map task_ids;  /* numbers for the ids that are not numbers */
    row_id allocations[2];    /* the aggregate profiles of JS and of native allocations */
    bool has_events;
    struct json_args packer;
    struct args args;
    struct buffer scratch;
};

/* Processes and threads get their rows at their first event. */
struct firefox_process {
    int64_t pid;
    bool pid_is_reused;
    string_id name;
    row_id upid;
};

struct firefox_thread {
    struct firefox_process *process;
    int64_t tid;
    string_id name;
    row_id utid;
};

/* The members of a thread, or of `shared`, as JSON text. */
struct firefox_parts {
    struct bytes name, process_name, pid, tid, strings, libraries, sources, resources, frames,
        functions, stacks, samples, markers, allocations[2], js_tracer;
};

struct firefox_category {
    string_id name;
    bool is_idle;
};

struct firefox_stack {
    row_id callsite;
    bool is_idle;
};

/* What cells refer to. */
struct firefox_lookups {
    VEC(struct bytes) strings; /* as JSON text */
    VEC(struct firefox_stack) stacks;
};

/* What the threads of one profile, or of one nested in it, have in common. */
struct firefox_profile {
    double start_ms; /* of its times, on the clock of the outermost */
    double interval_ms;
    int64_t cpu_unit; /* of threadCPUDelta in nanoseconds; 0 if that is not a time */
    struct bytes libraries;
    VEC(struct firefox_category) categories;
    /* From a marker's type, and from that with a field's key, if the field is a place in the
     * strings. */
    struct key_map string_fields;
    struct firefox_lookups shared;
};

/* A thread as it is read. */
struct firefox_scope {
    struct firefox_reader *reader;
    const struct firefox_profile *profile;
    struct firefox_thread *thread;
    const struct firefox_lookups *strings, *stacks; /* its own, or the shared */
};

static inline int64_t firefox_ts(const struct firefox_profile *profile, double ms) {
    return saturating_from_real((profile->start_ms + ms) * 1e3 * 1e3);
}

/* Of a JSON string; NULL_STRING for any other value. */
static inline string_id firefox_intern(struct firefox_reader *reader, struct bytes text) {
    struct json json = json_open(text);
    return trace_intern(reader->importer->trace, json_string(&json, &reader->scratch));
}

static inline string_id firefox_string_at(const struct firefox_scope *scope, int64_t position) {
    return (uint64_t)position < scope->strings->strings.count
               ? firefox_intern(scope->reader, scope->strings->strings.items[position])
               : NULL_STRING;
}

/* A zeroed one if there is none. */
static inline struct firefox_category firefox_category_at(const struct firefox_profile *profile,
                                                          int64_t position) {
    return (uint64_t)position < profile->categories.count ? profile->categories.items[position]
                                                          : (struct firefox_category){0};
}

/* tasks.c. The first two give NULL if memory runs out. */
struct firefox_process *firefox_process_of(struct firefox_reader *reader, struct bytes pid);
struct firefox_thread *firefox_add_thread(struct firefox_reader *reader,
                                          const struct firefox_parts *parts);
row_id firefox_upid(struct machine *host, struct firefox_process *process);
row_id firefox_utid(struct machine *host, struct firefox_thread *thread);

/* stacks.c */
void firefox_read_stacks(const struct firefox_scope *scope, const struct firefox_parts *parts,
                         struct firefox_lookups *lookups);

/* samples.c. The handlers' context is the reader. */
void firefox_read_samples(const struct firefox_scope *scope, const struct firefox_parts *parts);
void firefox_deliver_sample(void *context, int64_t ts, struct bytes payload);
/* `scope` has the thread whose process a counter without a pid belongs to, if any. */
void firefox_read_counters(const struct firefox_scope *scope, struct bytes counters);
void firefox_deliver_counter(void *context, int64_t ts, struct bytes payload);

/* markers.c */
void firefox_read_marker_schema(struct firefox_reader *reader, struct bytes schema,
                                struct firefox_profile *profile);
void firefox_read_markers(const struct firefox_scope *scope, struct bytes table);
void firefox_deliver_marker(void *context, int64_t ts, struct bytes payload);

#endif
