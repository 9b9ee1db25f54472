/* Versions 1 to 3 of ART's method traces, whose events are records of one size. The file is text
 * and then records; or, when streamed, records among which thread 0 brings the names. */
#include "base/units.h"
#include "parsers/art/method_trace.h"
#include "parsers/input/little_endian.h"
#include "parsers/load/format.h"
#include "parsers/load/stats.h"

enum {
    SINGLE_CLOCK_SIZE = 8, /* of a record, after its thread */
    DUAL_CLOCK_SIZE = 12,
    LONGEST_NAME_RECORD = 8 + UINT16_MAX,
    LARGEST_JITTER_US = 1000000, /* a reading that is further behind the last has wrapped */
    NEW_METHOD = 1,
    NEW_THREAD = 2,
    SUMMARY = 3,
};

struct reader {
    struct importer *importer;
    struct method_trace *trace;
    bool is_streamed;
    size_t tid_size, rest_size;
    int64_t start_us;
    struct map clocks; /* the latest reading of each clock of each thread */
};

/* A reading is 32 bits of microseconds, and so wraps every 71 minutes. */
static int64_t take_clock(struct reader *reader, struct bytes *record, uint64_t key) {
    uint32_t reading = le_take_u32(record);
    bool is_first;
    struct map_entry *latest = map_insert(&reader->clocks, key, &is_first);
    if (!latest)
        return 0;
    uint32_t step = reading - (uint32_t)latest->number;
    bool went_back = !is_first && step > UINT32_MAX - LARGEST_JITTER_US;
    return went_back ? latest->number : (latest->number += step);
}

static void read_event(struct reader *reader, uint32_t tid, struct bytes record) {
    uint32_t method = le_take_u32(&record);
    struct method_event event = {method & ~(uint32_t)ART_ACTION_BITS, NULL_INT, tid,
                                 !(method & ART_ACTION_BITS)};
    if (reader->rest_size >= DUAL_CLOCK_SIZE)
        event.thread_ts =
            saturating_mul(take_clock(reader, &record, (uint64_t)1 << 32 | tid), NS_PER_US);
    int64_t us = saturating_add(reader->start_us, take_clock(reader, &record, tid));
    method_trace_queue(reader->trace, saturating_mul(us, NS_PER_US), &event);
}

/* False if the text does not reach its end. */
static bool read_text(struct reader *reader, struct input *input) {
    for (struct bytes line; importer_running(reader->importer) && input_read_line(input, &line);)
        if (!method_trace_read_text_line(reader->trace, line))
            return true;
    return false;
}

/* Reads what follows a thread of 0. Returns the kind; `rest` is absent if it is not all there. */
static uint64_t read_names(struct reader *reader, struct bytes *rest) {
    uint64_t kind = le_take_number(rest, 1);
    if (kind == SUMMARY) {
        le_take_u32(rest);
    } else if (kind == NEW_METHOD || kind == NEW_THREAD) {
        uint32_t tid = kind == NEW_THREAD ? le_take_u16(rest) : 0;
        struct bytes text = le_take(rest, le_take_u16(rest));
        if (text.data && kind == NEW_THREAD)
            method_trace_add_thread(reader->trace, tid, text);
        else if (text.data)
            method_trace_add_listed_method(reader->trace, text);
    }
    return kind;
}

/* False if the file is cut short. */
static bool read_records(struct reader *reader, struct input *input) {
    while (importer_running(reader->importer)) {
        struct bytes window = input_fill(input, LONGEST_NAME_RECORD);
        struct bytes rest = window;
        if (!window.size)
            return !reader->is_streamed;
        uint32_t tid = (uint32_t)le_take_number(&rest, reader->tid_size);
        bool has_names = reader->is_streamed && !tid;
        uint64_t kind = has_names ? read_names(reader, &rest) : 0;
        struct bytes record = has_names ? NO_BYTES : le_take(&rest, reader->rest_size);
        if (!rest.data)
            return false;
        if (record.data)
            read_event(reader, tid, record);
        input_consume(input, window.size - rest.size);
        if (kind == SUMMARY)
            return read_text(reader, input);
        if (has_names && kind != NEW_METHOD && kind != NEW_THREAD) {
            stats_count(reader->importer->host, &stat_trace_corrupt);
            break;
        }
    }
    return true;
}

static bool read_header(struct reader *reader, struct input *input) {
    struct error *error = reader->importer->error;
    struct bytes header = input_fill(input, ART_HEADER_SIZE);
    if (header.size < ART_HEADER_SIZE || !bytes_take_prefix(&header, ART_MAGIC))
        return error_set(error, "it is cut short or damaged before its first event");
    unsigned version = le_take_u16(&header);
    reader->is_streamed = version & ART_STREAMING;
    version &= ~(unsigned)ART_STREAMING;
    size_t header_size = le_take_u16(&header);
    reader->start_us = (int64_t)(le_take_u64(&header) & INT64_MAX);
    reader->tid_size = version == 1 ? 1 : 2;
    size_t size = version < 3 ? reader->tid_size + SINGLE_CLOCK_SIZE : le_take_u16(&header);
    if (!version || version >= ART_FIRST_VERSION_WITH_BLOCKS ||
        size < reader->tid_size + SINGLE_CLOCK_SIZE)
        return error_set(error, "its version, %u, or the size of its records is not known",
                         version);
    reader->rest_size = size - reader->tid_size;
    input_skip(input, header_size ? header_size : ART_HEADER_SIZE);
    return true;
}

static void read_file(struct importer *importer, struct input *input) {
    struct reader reader = {importer, method_trace_of(importer)};
    if (!reader.trace)
        return;
    if (!bytes_starts_with(input->window, ART_MAGIC))
        read_text(&reader, input);
    if (read_header(&reader, input) && !read_records(&reader, input))
        stats_set(importer->host, &stat_trace_truncated, NULL_INT, 1);
    map_free(&reader.clocks);
}

static enum format_match sniff(struct bytes head) {
    if (bytes_starts_with(head, "*version\n"))
        return MATCH_CERTAIN;
    unsigned version = bytes_take_prefix(&head, ART_MAGIC) ? le_take_u16(&head) : 0;
    return version > ART_STREAMING && version < ART_STREAMING + ART_FIRST_VERSION_WITH_BLOCKS
               ? MATCH_CERTAIN
               : MATCH_NONE;
}

DEFINE_FORMAT(art_method, .name = "an ART method trace", .clock = CLOCK_ID_MONOTONIC,
              .sniff = sniff, .read = read_file);
