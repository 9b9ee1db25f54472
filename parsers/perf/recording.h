/* A perf.data file as it is loaded. data_file.c frames its records and queues them, features.c
 * reads what the file says about the recording, and records.c gets the records in time order, by
 * when the features, which come last in a file, are known. */
#ifndef PARSERS_PERF_RECORDING_H
#define PARSERS_PERF_RECORDING_H

#include "parsers/perf/address_map.h"
#include "parsers/perf/layout.h"
#include "parsers/perf/spe_state.h"
#include "parsers/symbols/origin.h"
#include "parsers/trackers/stacks/sample_events.h"

enum {
    PERF_BUILD_ID_SIZE = 20
};

#define PERF_KERNEL_PATH "[kernel.kallsyms]"

struct perf_process {
    struct address_map mappings;
    const struct address_map *inherited; /* what its parent had when it forked; may be NULL */
    const struct address_map *bequest;   /* both in one, for its children; NULL once out of date */
    bool has_unmapped;
    row_id unmapped; /* the mapping of addresses that lie in no other */
};

struct perf_recording {
    struct importer *importer;
    VEC(struct perf_event) events;
    struct map event_ids; /* from the kernel's ids to places in `events` */
    struct map build_ids; /* from a path's string_id to a build id's */
    string_id no_name;    /* the empty string, which every frame starts with */
    string_id host_name, release, architecture;
    enum recording_host host;
    int64_t modified_ns;            /* of the file */
    bool follows_tasks;             /* it saw only some threads, not whole CPUs */
    bool has_switches;              /* records of them, as opposed to the tracepoint */
    bool has_thread_files;          /* perf record --threads */
    struct map tracepoints;         /* from an event's config to its struct tracepoint */
    struct key_map deferred_chains; /* from a tid and a cookie to a struct bytes */
    int64_t latest_ts;              /* of the records that have been queued */
    struct spe spe;

    bool from_simpleperf;
    bool times_sleeps;   /* --trace-offcpu */
    struct map sleeps;   /* by tid: the sample at which it left a CPU */
    struct buffer parts; /* of a long record */
    /* simpleperf stores the symbols that its samples hit. Their values are string_ids. */
    struct address_map kernel_symbols;
    struct map binaries; /* from a path's string_id to a struct perf_binary */

    /* The state of the system at the record being delivered. The maps' values are mappings. */
    struct address_map kernel, modules, guests;
    row_id kernel_mapping, unmapped_kernel;
    struct map mapping_names;           /* of those that are one function: BPF programs */
    VEC(struct perf_process) processes; /* by upid */
    VEC(struct address_map *) bequests;
    struct map inherited_names; /* by tid */
    struct map counters;        /* from an event and a CPU to a struct perf_counter */
    row_list stack;             /* scratch */
    struct buffer message;      /* scratch */
};

struct perf_binary {
    struct address_map symbols;
    uint64_t bias;            /* from an offset in the file to a symbol's address */
    bool is_jit;              /* its symbols are at addresses in the process instead */
    bool counts_from_mapping; /* the bias is from an offset in the mapping instead */
};

/* The event with that id, or NULL. */
static inline struct perf_event *perf_event_with_id(const struct perf_recording *recording,
                                                    uint64_t id) {
    row_id place = map_get_row(&recording->event_ids, id);
    return place == NO_ROW ? NULL : &recording->events.items[place];
}

/* Counts something that the file holds and no table does. */
extern const struct stat_def stat_perf_data_unread;

/* features.c */
void perf_add_event(struct perf_recording *recording, struct bytes attr, struct bytes ids);
void perf_add_build_id(struct perf_recording *recording, struct perf_record record);
void perf_read_feature(struct perf_recording *recording, uint64_t feature, struct bytes data);

/* simpleperf_sections.c */
void simpleperf_read_feature(struct perf_recording *recording, uint64_t feature, struct bytes data);
void simpleperf_read_record(struct perf_recording *recording, struct perf_record record);
void simpleperf_name_frames(struct perf_recording *recording);

/* records.c. The event that wrote a kernel record; NULL if its id is unknown. */
const struct perf_event *perf_event_of(const struct perf_recording *recording,
                                       struct perf_record record);
/* The time of a kernel record, or 0. It drops the part of a sample that is not used. */
int64_t perf_prepare_record(const struct perf_recording *recording, struct perf_record *record);
void perf_deliver_record(struct perf_recording *recording, int64_t ts, struct perf_record record);

/* mappings.c. The readers of records are false for one that makes no sense. */
enum address_space {
    SPACE_USER,
    SPACE_KERNEL,
    SPACE_GUEST, /* or the hypervisor's */
};

bool perf_read_mapping(struct perf_recording *recording, struct perf_record record);
bool perf_read_kernel_symbol(struct perf_recording *recording, struct bytes body);
void perf_inherit_mappings(struct perf_recording *recording, row_id upid, row_id parent_upid);
row_id perf_frame_at(struct perf_recording *recording, row_id upid, enum address_space space,
                     uint64_t address);
void perf_free_mappings(struct perf_recording *recording);

/* stacks.c. Sets the sample's callsite and unwind_error. */
struct sample;
void perf_find_stack(struct perf_recording *recording, const struct perf_event *event,
                     const struct perf_sample *raw, struct sample *sample);

/* spe.c. These take the bodies of PERF_AUXTRACE_INFO, PERF_TIME_CONV, PERF_AUXTRACE and PERF_AUX.
 */
void spe_read_info(struct perf_recording *recording, struct bytes body);
void spe_read_clock(struct spe *spe, struct bytes body);
struct spe_buffer spe_buffer_of(struct bytes body);
void spe_count_losses(struct machine *host, struct bytes body);
/* On arm64 the text is the register MIDR_EL1, in hex. */
void spe_read_cpu_id(struct spe *spe, struct bytes text);
void spe_queue_buffer(struct perf_recording *recording, struct sorter_stream *stream,
                      const struct spe_buffer *buffer, struct bytes data);
/* In time order: a task begins to run. Only root's recordings have the tid in each record. */
void spe_note_thread(struct spe *spe, int64_t cpu, struct perf_stamp task);
void spe_free(struct spe *spe);

/* tracepoints.c */
void perf_read_tracing_data(struct perf_recording *recording, struct bytes data);
void perf_add_tracepoint(struct perf_recording *recording, const struct perf_event *event,
                         const struct perf_sample *raw, const struct sample *sample);

#endif
