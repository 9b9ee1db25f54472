/* A perf.data file as it is loaded. data_file.c frames its records and queues them, features.c
 * reads what the file says about the recording, and records.c gets the records in time order, by
 * when the features, which come last in a file, are known. */
#ifndef PARSERS_PERF_RECORDING_H
#define PARSERS_PERF_RECORDING_H

#include "parsers/perf/address_map.h"
#include "parsers/perf/fields.h"
#include "parsers/trackers/stacks/sample_events.h"

/* Those from 64 on are written by the perf tool, and not by the kernel. */
enum perf_record_type {
    PERF_MMAP = 1,
    PERF_LOST = 2,
    PERF_COMM = 3,
    PERF_FORK = 7,
    PERF_SAMPLE = 9,
    PERF_MMAP2 = 10,
    PERF_ATTR = 64,
    PERF_TRACING_DATA = 66,
    PERF_BUILD_ID = 67,
    PERF_AUXTRACE = 71,
    PERF_EVENT_UPDATE = 78,
    PERF_FEATURE = 80,
    PERF_COMPRESSED = 81,
    PERF_COMPRESSED2 = 83,
};

enum {
    PERF_HEADER_SIZE = 8, /* of a record */
    PERF_BUILD_ID_SIZE = 20,
};

struct perf_record {
    uint32_t type;
    uint16_t misc;
    struct bytes body; /* absent if it is not all there */
};

static inline struct perf_record perf_take_record(struct bytes *rest) {
    struct perf_record record = {0};
    record.type = perf_take_u32(rest);
    record.misc = perf_take_u16(rest);
    record.body = perf_take(rest, (uint64_t)perf_take_u16(rest) - PERF_HEADER_SIZE);
    return record;
}

/* One perf_event_attr: something that was counted, and the layout of its records. */
struct perf_event {
    uint32_t type;
    uint64_t config;
    uint64_t period, frequency; /* one of them is 0 */
    uint64_t sample_type, read_format;
    bool stamps_all; /* records other than samples end with a time and an id too */
    bool by_time;
    string_id name;
    row_id session;
};

struct perf_recording {
    struct importer *importer;
    VEC(struct perf_event) events;
    struct map event_ids; /* from the kernel's ids to places in `events` */
    struct map build_ids; /* from a path's string_id to a build id's */
    string_id no_name;    /* the empty string, which every frame starts with */
    bool from_simpleperf;

    /* simpleperf stores the symbols that its samples hit. Their values are string_ids. */
    struct address_map kernel_symbols;
    struct map binaries; /* from a path's string_id to a struct perf_binary */

    /* The state of the system at the record being delivered. The maps' values are mappings. */
    struct address_map kernel, modules;
    VEC(struct perf_process) processes; /* by upid */
    struct map inherited_names;         /* by tid */
    struct map counters;                /* from an event and a CPU to a struct perf_counter */
    row_list stack;                     /* scratch */
};

struct perf_binary {
    struct address_map symbols;
    uint64_t bias; /* from an offset in the file to a symbol's address */
    bool is_jit;   /* its symbols are at addresses in the process instead */
};

struct perf_process {
    struct address_map mappings;
    bool has_unmapped;
    row_id unmapped; /* the mapping of addresses that lie in no other */
};

/* The event with that id, or NULL. */
static inline struct perf_event *perf_event_with_id(const struct perf_recording *recording,
                                                    uint64_t id) {
    row_id place = map_get_row(&recording->event_ids, id);
    return place == NO_ROW ? NULL : &recording->events.items[place];
}

/* features.c */
void perf_add_event(struct perf_recording *recording, struct bytes attr, struct bytes ids);
void perf_add_build_id(struct perf_recording *recording, struct perf_record record);
void perf_read_feature(struct perf_recording *recording, uint64_t feature, struct bytes data);
/* Names the frames from simpleperf's symbols. */
void perf_name_frames(struct perf_recording *recording);

/* records.c. The time of a kernel record, or 0. It drops the part of a sample that is not used. */
int64_t perf_prepare_record(const struct perf_recording *recording, struct perf_record *record);
void perf_deliver_record(struct perf_recording *recording, int64_t ts, struct perf_record record);

#endif
