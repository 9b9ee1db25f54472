/* What the readers of track events and their descriptors share. */
#ifndef PARSERS_PERFETTO_TRACK_EVENT_EVENT_FIELDS_H
#define PARSERS_PERFETTO_TRACK_EVENT_EVENT_FIELDS_H

#include "parsers/perfetto/packets/packet.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/track_event/event.pb.h"

/* A set of a TrackEvent's fields. TRACK_EVENT_FIELD_LIMIT stands for all of its extensions. */
#define EVENT_BIT(number) ((uint64_t)1 << (number))
#define EVENT_BITS(first, last) (EVENT_BIT((last) + 1) - EVENT_BIT(first))

/* The fields that become args by their declared types. */
#define EVENT_TYPED_FIELDS                                                                         \
    (EVENT_BITS(TRACK_EVENT_CC_SCHEDULER_STATE, TRACK_EVENT_CHROME_LATENCY_INFO) |                 \
     EVENT_BITS(TRACK_EVENT_CHROME_FRAME_REPORTER, TRACK_EVENT_CHROME_MESSAGE_PUMP) |              \
     EVENT_BITS(TRACK_EVENT_CHROME_MOJO_EVENT_INFO, TRACK_EVENT_CHROME_WINDOW_HANDLE_EVENT_INFO) | \
     EVENT_BIT(TRACK_EVENT_CHROME_CONTENT_SETTINGS_EVENT_INFO) |                                   \
     EVENT_BITS(TRACK_EVENT_CHROME_ACTIVE_PROCESSES, TRACK_EVENT_SCREENSHOT) |                     \
     EVENT_BIT(TRACK_EVENT_FIELD_LIMIT))

#define EVENT_ARG_FIELDS                                                          \
    (EVENT_TYPED_FIELDS | EVENT_BIT(TRACK_EVENT_DEBUG_ANNOTATIONS) |              \
     EVENT_BIT(TRACK_EVENT_TASK_EXECUTION) | EVENT_BIT(TRACK_EVENT_LOG_MESSAGE) | \
     EVENT_BITS(TRACK_EVENT_CORRELATION_ID, TRACK_EVENT_CALLSTACK_IID))

#define EVENT_OLD_TIME_FIELDS \
    (EVENT_BIT(TRACK_EVENT_TIMESTAMP_DELTA_US) | EVENT_BIT(TRACK_EVENT_TIMESTAMP_ABSOLUTE_US))
#define EVENT_RUNNING_FIELDS                                 \
    (EVENT_BIT(TRACK_EVENT_THREAD_TIME_DELTA_US) |           \
     EVENT_BIT(TRACK_EVENT_THREAD_TIME_ABSOLUTE_US) |        \
     EVENT_BIT(TRACK_EVENT_THREAD_INSTRUCTION_COUNT_DELTA) | \
     EVENT_BIT(TRACK_EVENT_THREAD_INSTRUCTION_COUNT_ABSOLUTE))

/* The fields that the reader settles, so that the parser does without them. */
#define EVENT_SETTLED_FIELDS                                                              \
    (EVENT_BIT(TRACK_EVENT_TYPE) | EVENT_BIT(TRACK_EVENT_TRACK_UUID) |                    \
     EVENT_BIT(TRACK_EVENT_NAME) | EVENT_BIT(TRACK_EVENT_NAME_IID) |                      \
     EVENT_BIT(TRACK_EVENT_CATEGORIES) | EVENT_BIT(TRACK_EVENT_CATEGORY_IIDS) |           \
     EVENT_BIT(TRACK_EVENT_COUNTER_VALUE) | EVENT_BIT(TRACK_EVENT_DOUBLE_COUNTER_VALUE) | \
     EVENT_BIT(TRACK_EVENT_EXTRA_COUNTER_VALUES) |                                        \
     EVENT_BIT(TRACK_EVENT_EXTRA_COUNTER_TRACK_UUIDS) |                                   \
     EVENT_BIT(TRACK_EVENT_EXTRA_DOUBLE_COUNTER_VALUES) |                                 \
     EVENT_BIT(TRACK_EVENT_EXTRA_DOUBLE_COUNTER_TRACK_UUIDS) | EVENT_OLD_TIME_FIELDS |    \
     EVENT_RUNNING_FIELDS)

static inline uint64_t event_field_bit(uint32_t number) {
    return EVENT_BIT(number < TRACK_EVENT_FIELD_LIMIT ? number : TRACK_EVENT_FIELD_LIMIT);
}

/* A counter track with one of these names gives slices their thread_ts or instruction count. */
#define THREAD_TIME_COUNTER "thread_time"
#define INSTRUCTIONS_COUNTER "thread_instruction_count"

/* Only while the file is read. */
static inline bool has_sequence_id(const struct packet *packet) {
    return packet->sequence_id ||
           wire_find(packet->whole, PACKET_TRUSTED_PACKET_SEQUENCE_ID).number;
}

/* Several categories make one, with commas between them. */
static inline void append_category(struct buffer *joined, struct bytes category) {
    if (joined->size)
        buffer_append_char(joined, ',');
    buffer_append(joined, category);
}

#endif
