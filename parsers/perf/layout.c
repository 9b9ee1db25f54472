#include "parsers/perf/layout.h"

enum {
    REGISTERS_OF_32_BIT = 1
};

static size_t size_of_fields(uint64_t present) {
    return sizeof(uint64_t) * (size_t)__builtin_popcountll(present);
}

static uint64_t take_if(struct bytes *rest, uint64_t present) {
    return present ? le_take_u64(rest) : 0;
}

/* Samples and other records lay these fields out alike, but for the address and the identifier. */
struct perf_stamp perf_take_stamp(struct bytes *rest, uint64_t fields) {
    struct perf_stamp stamp = {0};
    uint64_t ids = take_if(rest, fields & HAS_TID);
    stamp.pid = (int32_t)ids;
    stamp.tid = (int32_t)(ids >> 32);
    stamp.time = take_if(rest, fields & HAS_TIME);
    take_if(rest, fields & HAS_ADDRESS);
    stamp.id = take_if(rest, fields & HAS_ID);
    take_if(rest, fields & HAS_STREAM);
    stamp.cpu = fields & HAS_CPU ? (int64_t)(uint32_t)le_take_u64(rest) : NULL_INT;
    return stamp;
}

struct perf_stamp perf_closing_stamp(const struct perf_event *event, struct bytes body) {
    uint64_t fields =
        event->sample_type & (HAS_TID | HAS_TIME | HAS_ID | HAS_STREAM | HAS_CPU | HAS_IDENTIFIER);
    if (!event->stamps_all || size_of_fields(fields) > body.size)
        fields = 0;
    body = bytes_after(body, body.size - size_of_fields(fields));
    return perf_take_stamp(&body, fields);
}

size_t perf_count_size(uint64_t read_format) {
    return sizeof(uint64_t) + size_of_fields(read_format & (COUNTS_HAVE_ID | COUNTS_HAVE_LOST));
}

static struct bytes take_counts(struct bytes *rest, uint64_t format) {
    size_t times_size = size_of_fields(format & COUNTS_HAVE_TIMES);
    if (!(format & COUNTS_ARE_GROUPED))
        return le_take(rest, perf_count_size(format) + times_size);
    uint64_t count = le_take_u64(rest);
    le_take(rest, times_size);
    return le_take_array(rest, count, perf_count_size(format));
}

static struct bytes take_branches(struct bytes *rest, uint64_t options) {
    uint64_t count = le_take_u64(rest);
    take_if(rest, options & BRANCHES_HAVE_INDEX);
    struct bytes branches = le_take_array(rest, count, PERF_BRANCH_SIZE);
    le_take_array(rest, options & BRANCHES_HAVE_COUNTS ? count : 0, sizeof(uint64_t));
    return branches;
}

/* The room for the copy has a fixed size, and after it comes how much of it was filled. */
static struct bytes take_stack(struct bytes *rest, bool is_trimmed) {
    uint64_t room = le_take_u64(rest);
    struct bytes after = bytes_after(*rest, room);
    if (is_trimmed || !room)
        return le_take(rest, min_size(room, rest->size));
    uint64_t filled = le_take_u64(&after);
    return le_take(rest, after.data ? min_size(filled, room) : UINT64_MAX);
}

struct perf_sample perf_decode_sample(const struct perf_event *event, struct bytes body,
                                      bool is_trimmed) {
    uint64_t fields = event->sample_type;
    struct bytes rest = body;
    struct perf_sample sample = {0};
    take_if(&rest, fields & HAS_IDENTIFIER);
    sample.ip = le_take(&rest, size_of_fields(fields & HAS_IP));
    sample.stamp = perf_take_stamp(&rest, fields);
    sample.period = fields & HAS_PERIOD ? le_take_u64(&rest) : event->period;
    if (fields & HAS_COUNTS)
        sample.counts = take_counts(&rest, event->read_format);
    if (fields & HAS_CHAIN)
        sample.chain = le_take_array(&rest, le_take_u64(&rest), sizeof(uint64_t));
    if (fields & HAS_RAW)
        sample.raw = le_take(&rest, le_take_u32(&rest));
    if (fields & HAS_BRANCHES)
        sample.branches = take_branches(&rest, event->branch_options);
    uint64_t kind_of_registers = take_if(&rest, fields & HAS_USER_REGISTERS);
    sample.is_32_bit = kind_of_registers == REGISTERS_OF_32_BIT;
    if (kind_of_registers)
        sample.registers = le_take(&rest, size_of_fields(event->user_registers));
    if (fields & HAS_USER_STACK)
        sample.stack = take_stack(&rest, is_trimmed);
    sample.size = rest.data ? body.size - rest.size : 0;
    return sample;
}
