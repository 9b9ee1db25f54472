/* The field numbers and enum values of track events and their descriptors. */
#ifndef PARSERS_PERFETTO_TRACK_EVENT_FIELDS_H
#define PARSERS_PERFETTO_TRACK_EVENT_FIELDS_H

#include "base/units.h"
#include "parsers/perfetto/packets/packet.h"
#include "parsers/perfetto/packets/packet_kinds.h"

enum {
    PACKET_TRACK_EVENT = 11,
    PACKET_PROCESS_DESCRIPTOR = 43,
    PACKET_THREAD_DESCRIPTOR = 44,
    PACKET_TRACK_DESCRIPTOR = 60,
    PACKET_RANGE_OF_INTEREST = 90,
};

/* A sequence's defaults use the same numbers. */
enum event_field {
    EVENT_TIMESTAMP_DELTA_US = 1,
    EVENT_THREAD_TIME_DELTA_US = 2,
    EVENT_CATEGORY_IIDS = 3,
    EVENT_ANNOTATIONS = 4,
    EVENT_TASK = 5,
    EVENT_LEGACY = 6,
    EVENT_INSTRUCTIONS_DELTA = 8,
    EVENT_TYPE = 9,
    EVENT_NAME_IID = 10,
    EVENT_TRACK_UUID = 11,
    EVENT_EXTRA_VALUES = 12,
    EVENT_TIMESTAMP_US = 16,
    EVENT_THREAD_TIME_US = 17,
    EVENT_INSTRUCTIONS = 20,
    EVENT_LOG_MESSAGE = 21,
    EVENT_CATEGORIES = 22,
    EVENT_NAME = 23,
    EVENT_COUNTER_VALUE = 30,
    EVENT_EXTRA_TRACKS = 31,
    EVENT_SOURCE_LOCATION_IID = 34,
    EVENT_OLD_FLOW_IDS = 36,
    EVENT_OLD_ENDING_FLOW_IDS = 42,
    EVENT_REAL_COUNTER_VALUE = 44,
    EVENT_EXTRA_REAL_TRACKS = 45,
    EVENT_EXTRA_REAL_VALUES = 46,
    EVENT_FLOW_IDS = 47,
    EVENT_ENDING_FLOW_IDS = 48,
    EVENT_CORRELATION_ID = 52,
    EVENT_CORRELATION_TEXT = 53,
    EVENT_CORRELATION_IID = 54,
    EVENT_CALLSTACK = 55,
    EVENT_CALLSTACK_IID = 56,
    EVENT_CALLSTACK_WEIGHT = 57,
    EVENT_FIELD_LIMIT = 58, /* stands for every later number: the extensions */
};

#define EVENT_BIT(number) ((uint64_t)1 << (number))
#define EVENT_BITS(first, last) (EVENT_BIT((last) + 1) - EVENT_BIT(first))

/* The fields that become args by their declared types. */
#define EVENT_TYPED_FIELDS                                                          \
    (EVENT_BITS(24, 29) | EVENT_BITS(32, 35) | EVENT_BITS(38, 41) | EVENT_BIT(43) | \
     EVENT_BITS(49, 50) | EVENT_BIT(EVENT_FIELD_LIMIT))

#define EVENT_ARG_FIELDS                                                         \
    (EVENT_TYPED_FIELDS | EVENT_BIT(EVENT_ANNOTATIONS) | EVENT_BIT(EVENT_TASK) | \
     EVENT_BIT(EVENT_LOG_MESSAGE) | EVENT_BITS(EVENT_CORRELATION_ID, EVENT_CALLSTACK_IID))

static inline uint64_t event_field_bit(uint32_t number) {
    return EVENT_BIT(number < EVENT_FIELD_LIMIT ? number : EVENT_FIELD_LIMIT);
}

enum annotation_field {
    ANNOTATION_NAME_IID = 1,
    ANNOTATION_BOOL = 2,
    ANNOTATION_UINT = 3,
    ANNOTATION_INT = 4,
    ANNOTATION_DOUBLE = 5,
    ANNOTATION_STRING = 6,
    ANNOTATION_POINTER = 7,
    ANNOTATION_NESTED = 8,
    ANNOTATION_JSON = 9,
    ANNOTATION_NAME = 10,
    ANNOTATION_ENTRIES = 11,
    ANNOTATION_ITEMS = 12,
    ANNOTATION_TYPE_IID = 13,
    ANNOTATION_MESSAGE = 14,
    ANNOTATION_TYPE_NAME = 16,
    ANNOTATION_STRING_IID = 17,
};

enum event_type {
    EVENT_TYPE_NONE,
    EVENT_TYPE_BEGIN,
    EVENT_TYPE_END,
    EVENT_TYPE_INSTANT,
    EVENT_TYPE_COUNTER,
    EVENT_TYPE_STATE,
};

enum legacy_field {
    LEGACY_NAME_IID = 1,
    LEGACY_PHASE = 2,
    LEGACY_DURATION_US = 3,
    LEGACY_THREAD_DURATION_US = 4,
    LEGACY_UNSCOPED_ID = 6,
    LEGACY_ID_SCOPE = 7,
    LEGACY_BIND_ID = 8,
    LEGACY_USE_ASYNC_TTS = 9,
    LEGACY_LOCAL_ID = 10,
    LEGACY_GLOBAL_ID = 11,
    LEGACY_BIND_TO_ENCLOSING = 12,
    LEGACY_FLOW_DIRECTION = 13,
    LEGACY_INSTANT_SCOPE = 14,
    LEGACY_INSTRUCTION_DELTA = 15,
    LEGACY_PID = 18,
    LEGACY_TID = 19,
    LEGACY_FIELD_COUNT
};

enum track_field {
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT_UUID = 5,
    TRACK_CHROME_PROCESS = 6,
    TRACK_CHROME_THREAD = 7,
    TRACK_COUNTER = 8,
    TRACK_APART_FROM_SYSTEM = 9,
    TRACK_STATIC_NAME = 10,
    TRACK_CHILD_ORDERING = 11,
    TRACK_SIBLING_RANK = 12,
    TRACK_ATRACE_NAME = 13,
    TRACK_DESCRIPTION = 14,
    TRACK_MERGE_BEHAVIOR = 15,
    TRACK_MERGE_KEY = 16,
    TRACK_MERGE_KEY_INT = 17,
    TRACK_STATE = 18,
    TRACK_PROCESS_ORDERING = 19,
    TRACK_THREAD_ORDERING = 20,
    TRACK_FIELD_COUNT
};

enum thread_field {
    THREAD_PID = 1,
    THREAD_TID = 2,
    THREAD_CHROME_TYPE = 4,
    THREAD_NAME = 5,
    THREAD_BASE_TIMESTAMP_US = 6,
    THREAD_BASE_THREAD_TIME_US = 7,
    THREAD_BASE_INSTRUCTIONS = 8,
    THREAD_FIELD_COUNT
};

enum process_field {
    PROCESS_PID = 1,
    PROCESS_CHROME_TYPE = 4,
    PROCESS_NAME = 6,
    PROCESS_START_NS = 7,
    PROCESS_LABELS = 8,
    PROCESS_FIELD_COUNT
};

enum {
    CHROME_THREAD_TYPE = 1,
    CHROME_THREAD_IS_SANDBOXED = 3,
};

enum {
    INTERNED_CATEGORIES = 1,
    INTERNED_EVENT_NAMES = 2,
    INTERNED_ANNOTATION_NAMES = 3,
    INTERNED_SOURCE_LOCATIONS = 4,
    INTERNED_LOG_BODIES = 20,
    INTERNED_HISTOGRAM_NAMES = 25,
    INTERNED_TYPE_NAMES = 27,
    INTERNED_NATIVE_LOCATIONS = 28,
    INTERNED_ANNOTATION_STRINGS = 29,
    INTERNED_CORRELATION_IDS = 43,
    INTERNED_JOB_NAMES = 44,
};

/* A counter track with one of these names gives slices their thread_ts or instruction count. */
#define THREAD_TIME_COUNTER "thread_time"
#define INSTRUCTIONS_COUNTER "thread_instruction_count"

static inline int64_t wire_us_as_ns(struct wire_field field) {
    return saturating_mul(wire_int64(field), NS_PER_US);
}

/* Only while the file is read. */
static inline bool has_sequence_id(const struct packet *packet) {
    return packet->sequence_id || wire_find(packet->whole, PACKET_SEQUENCE_ID).number;
}

/* Several categories make one, with commas between them. */
static inline void append_category(struct buffer *joined, struct bytes category) {
    if (joined->size)
        buffer_append_char(joined, ',');
    buffer_append(joined, category);
}

#endif
