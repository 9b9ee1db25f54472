/* The records of perf.data, and where their fields lie. An event's sample_type says which fields
 * its records have. The numbers are those of the kernel's perf_event.h, and of perf. */
#ifndef PARSERS_PERF_LAYOUT_H
#define PARSERS_PERF_LAYOUT_H

#include "parsers/input/little_endian.h"
#include "store/string_pool.h"

/* Those from 64 on are written by the perf tool, and not by the kernel. */
enum perf_record_type {
    PERF_MMAP = 1,
    PERF_LOST = 2,
    PERF_COMM = 3,
    PERF_EXIT = 4,
    PERF_THROTTLE = 5,
    PERF_FORK = 7,
    PERF_SAMPLE = 9,
    PERF_MMAP2 = 10,
    PERF_AUX = 11,
    PERF_ITRACE_START = 12,
    PERF_LOST_SAMPLES = 13,
    PERF_SWITCH = 14,
    PERF_SWITCH_CPU_WIDE = 15,
    PERF_KSYMBOL = 17,
    PERF_DEFERRED_CHAIN = 22,
    PERF_ATTR = 64,
    PERF_TRACING_DATA = 66,
    PERF_BUILD_ID = 67,
    PERF_AUXTRACE_INFO = 70,
    PERF_AUXTRACE = 71,
    PERF_THREAD_MAP = 73,
    PERF_EVENT_UPDATE = 78,
    PERF_TIME_CONV = 79,
    PERF_FEATURE = 80,
    PERF_COMPRESSED = 81,
    PERF_COMPRESSED2 = 83,
    SIMPLEPERF_RECORDS = 1 << 15, /* its own types are above this */
};

enum perf_sample_field {
    HAS_IP = 1 << 0,
    HAS_TID = 1 << 1,
    HAS_TIME = 1 << 2,
    HAS_ADDRESS = 1 << 3,
    HAS_COUNTS = 1 << 4,
    HAS_CHAIN = 1 << 5,
    HAS_ID = 1 << 6,
    HAS_CPU = 1 << 7,
    HAS_PERIOD = 1 << 8,
    HAS_STREAM = 1 << 9,
    HAS_RAW = 1 << 10,
    HAS_BRANCHES = 1 << 11,
    HAS_USER_REGISTERS = 1 << 12,
    HAS_USER_STACK = 1 << 13,
    HAS_LATENCY = 1 << 14 | 1 << 24,
    HAS_IDENTIFIER = 1 << 16, /* an id that is first in a sample, and last in other records */
    HAS_INTERRUPT_REGISTERS = 1 << 18,
    HAS_PHYSICAL_ADDRESS = 1 << 19,
    HAS_HARDWARE_TRACE = 1 << 20,
    HAS_CGROUP = 1 << 21,
    HAS_PAGE_SIZES = 1 << 22 | 1 << 23,
};

enum perf_count_field {
    COUNTS_HAVE_TIMES = 1 << 0 | 1 << 1,
    COUNTS_HAVE_ID = 1 << 2,
    COUNTS_ARE_GROUPED = 1 << 3,
    COUNTS_HAVE_LOST = 1 << 4,
};

enum perf_branch_option {
    BRANCHES_ARE_CALL_STACK = 1 << 11,
    BRANCHES_HAVE_INDEX = 1 << 17,
    BRANCHES_HAVE_COUNTS = 1 << 19,
};

enum {
    PERF_HEADER_SIZE = 8, /* of a record */
    PERF_MISC_CPU_MODE = 7,
    PERF_BRANCH_SIZE = 24, /* from, to, and flags */
};

struct perf_record {
    uint32_t type;
    uint16_t misc;
    struct bytes body; /* absent if it is not all there */
};

static inline struct perf_record perf_take_record(struct bytes *rest) {
    struct perf_record record = {0};
    record.type = le_take_u32(rest);
    record.misc = le_take_u16(rest);
    record.body = le_take(rest, (uint64_t)le_take_u16(rest) - PERF_HEADER_SIZE);
    return record;
}

/* One perf_event_attr: something that was counted, and the layout of its records. */
struct perf_event {
    uint32_t type;
    uint64_t config;
    uint64_t period, frequency; /* one of them is 0 */
    uint64_t sample_type, read_format, branch_options;
    uint64_t user_registers; /* a bit for each that samples have */
    bool stamps_all;         /* records other than samples end with a time and an id too */
    bool records_switches;
    bool by_time;
    string_id name;
    row_id session;
};

/* What is known of the moment when a record was written. */
struct perf_stamp {
    int32_t pid, tid; /* -1 late in a task's exit */
    uint64_t time, id;
    int64_t cpu; /* may be NULL_INT */
};

struct perf_sample {
    struct perf_stamp stamp;
    uint64_t period;
    struct bytes counts;
    struct bytes ip, chain; /* arrays of addresses */
    struct bytes raw;       /* a tracepoint's fields */
    struct bytes branches;
    struct bytes registers; /* empty for a kernel thread */
    bool is_32_bit;
    struct bytes stack;
    size_t size; /* as far as the end of the last of these; 0 if they are not all there */
};

/* Takes those of `fields` that a stamp has. */
struct perf_stamp perf_take_stamp(struct bytes *rest, uint64_t fields);

/* The stamp at the end of a record that is not a sample. */
struct perf_stamp perf_closing_stamp(const struct perf_event *event, struct bytes body);

/* The body may be whole, or if `is_trimmed` cut to the size that this gave before. */
struct perf_sample perf_decode_sample(const struct perf_event *event, struct bytes body,
                                      bool is_trimmed);

/* Of each count in a group. */
size_t perf_count_size(uint64_t read_format);

#endif
