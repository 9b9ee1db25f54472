/* Versions 4 and 5 of ART's method traces, the latter with each thread's CPU time too. Events come
 * in blocks, each of one thread, as LEB128 differences from the event before. ART has changed what
 * an event holds without changing the version:
 *
 *     earlier   method | action, time in nanoseconds, [CPU time]
 *     later     time in ticks << 2 | action, [CPU time], method if it is a call
 */
#include "base/units.h"
#include "base/varint.h"
#include "parsers/art/method_trace.h"
#include "parsers/input/little_endian.h"
#include "parsers/load/format.h"
#include "parsers/load/stats.h"

enum packet_kind {
    PACKET_THREAD,
    PACKET_METHOD,
    PACKET_EVENTS,
    PACKET_SUMMARY
};

enum {
    LONGEST_PACKET_HEAD = 12,
    COUNT_SIZE = 3,
    DUAL_CLOCK_VERSION = 5,
};

struct reader {
    struct importer *importer;
    struct method_trace *trace;
    bool has_cpu_time;
    int64_t start_ns;
    uint64_t ticks_per_second; /* 0 if times are in nanoseconds */
};

struct block {
    uint32_t tid;
    uint64_t count;
    struct bytes events;
};

/* Like the other takers, it makes `rest` absent if the number is not all there. */
static uint64_t take_number(struct bytes *rest, bool is_signed) {
    uint64_t number = 0;
    const char *end = rest->size ? varint_read(rest->data, bytes_end(*rest), &number) : NULL;
    size_t size = end ? (size_t)(end - rest->data) : SIZE_MAX;
    le_take(rest, size);
    bool is_negative = end && is_signed && size * 7 < 64 && number >> (size * 7 - 1);
    return is_negative ? number | UINT64_MAX << size * 7 : number;
}

static int64_t time_of(const struct reader *reader, uint64_t ticks) {
    uint64_t rate = reader->ticks_per_second ? reader->ticks_per_second : NS_PER_SECOND;
    int64_t whole = saturating_mul((int64_t)(ticks / rate & INT64_MAX), NS_PER_SECOND);
    int64_t part = (int64_t)(ticks % rate * NS_PER_SECOND / rate & INT64_MAX);
    return saturating_add(reader->start_ns, saturating_add(whole, part));
}

/* Each is false unless the block is just as many events of its layout as it says. */
static bool read_later_layout(struct reader *reader, struct block block, bool only_check) {
    struct method_event event = {0, NULL_INT, block.tid};
    for (uint64_t stamp = 0; block.count && block.events.size; block.count--) {
        stamp += take_number(&block.events, true);
        if (reader->has_cpu_time)
            take_number(&block.events, true);
        event.is_call = !(stamp & ART_ACTION_BITS);
        if (event.is_call)
            event.method += take_number(&block.events, true);
        if (!only_check)
            method_trace_queue(reader->trace, time_of(reader, stamp >> 2), &event);
    }
    return !block.count && block.events.data && !block.events.size;
}

static bool read_earlier_layout(struct reader *reader, struct block block, bool only_check) {
    uint64_t cpu = 0;
    for (uint64_t method = 0, ns = 0; block.count && block.events.size; block.count--) {
        method += take_number(&block.events, true);
        ns += take_number(&block.events, false);
        cpu += reader->has_cpu_time ? take_number(&block.events, false) : 0;
        struct method_event event = {method & ~(uint64_t)ART_ACTION_BITS,
                                     reader->has_cpu_time ? (int64_t)cpu : NULL_INT, block.tid,
                                     !(method & ART_ACTION_BITS)};
        if (!only_check)
            method_trace_queue(reader->trace, time_of(reader, ns), &event);
    }
    return !block.count && block.events.data && !block.events.size;
}

/* Only the later layout gives a rate of ticks. */
static void read_block(struct reader *reader, struct block block) {
    if (!reader->ticks_per_second && read_earlier_layout(reader, block, true))
        read_earlier_layout(reader, block, false);
    else if (read_later_layout(reader, block, true))
        read_later_layout(reader, block, false);
    else
        stats_count(reader->importer->host, &stat_trace_corrupt);
}

/* The summary ends the file, so the size in front of its first line is not needed. */
static bool read_summary(struct reader *reader, struct input *input) {
    for (struct bytes line; importer_running(reader->importer) && input_read_line(input, &line);)
        if (!bytes_ends_with(line, "*version") && !method_trace_read_text_line(reader->trace, line))
            return true;
    return false;
}

/* False if the file is cut short. */
static bool read_packets(struct reader *reader, struct input *input) {
    while (importer_running(reader->importer)) {
        struct bytes window = input_fill(input, LONGEST_PACKET_HEAD);
        struct bytes head = window;
        uint64_t kind = le_take_number(&head, 1);
        if (kind == PACKET_SUMMARY) {
            input_consume(input, 1);
            return read_summary(reader, input);
        }
        if (kind > PACKET_SUMMARY) {
            stats_count(reader->importer->host, &stat_trace_corrupt);
            break;
        }
        uint64_t id = kind == PACKET_METHOD ? le_take_u64(&head) : le_take_u32(&head);
        uint64_t count = kind == PACKET_EVENTS ? le_take_number(&head, COUNT_SIZE) : 0;
        size_t size = kind == PACKET_EVENTS ? le_take_u32(&head) : le_take_u16(&head);
        if (!head.data)
            return false;
        input_consume(input, window.size - head.size);
        struct bytes body = bytes_first(input_fill(input, size), size);
        if (body.size < size)
            return false;
        if (kind == PACKET_THREAD)
            method_trace_add_thread(reader->trace, (uint32_t)id, body);
        else if (kind == PACKET_METHOD)
            method_trace_add_method(reader->trace, id, body);
        else if (size)
            read_block(reader, (struct block){(uint32_t)id, count, body});
        input_consume(input, size);
    }
    return true;
}

static unsigned take_version(struct bytes *head) {
    unsigned version = bytes_take_prefix(head, ART_MAGIC) ? le_take_u16(head) : 0;
    return version >= ART_STREAMING ? version - ART_STREAMING : version;
}

static void read_file(struct importer *importer, struct input *input) {
    struct reader reader = {importer, method_trace_of(importer)};
    struct bytes header = input_fill(input, ART_HEADER_SIZE);
    reader.has_cpu_time = take_version(&header) == DUAL_CLOCK_VERSION;
    reader.start_ns = (int64_t)(le_take_u64(&header) & INT64_MAX);
    le_take_u64(&header);
    reader.ticks_per_second = le_take_u64(&header);
    if (!input_skip(input, ART_HEADER_SIZE))
        error_set(importer->error, "its header is cut short");
    else if (reader.trace && !read_packets(&reader, input))
        stats_set(importer->host, &stat_trace_truncated, NULL_INT, 1);
}

static enum format_match sniff(struct bytes head) {
    unsigned version = take_version(&head);
    return version == ART_FIRST_VERSION_WITH_BLOCKS || version == DUAL_CLOCK_VERSION ? MATCH_CERTAIN
                                                                                     : MATCH_NONE;
}

DEFINE_FORMAT(art_method_v2, .name = "an ART method trace in blocks", .clock = CLOCK_ID_MONOTONIC,
              .sniff = sniff, .read = read_file);
