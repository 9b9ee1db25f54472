#include "parsers/perfetto/ftrace/bundle_digest.h"

#include "base/hash.h"

/* varint_read for a message's length, which the recorder pads to four bytes. */
static ALWAYS_INLINE const char *read_length(const char *at, const char *end, uint64_t *length) {
    enum {
        PADDING = 0x00808080,
        ONE_BYTE = 0x7f
    };
    uint32_t padded = 0;
    if (LIKELY(end - at >= (ptrdiff_t)sizeof padded))
        memcpy(&padded, at, sizeof padded);
    *length = padded - PADDING;
    return LIKELY(*length <= ONE_BYTE) ? at + sizeof padded : varint_read(at, end, length);
}

/* Takes the next field of a bundle if it is an event, faster than wire_next would. */
static ALWAYS_INLINE bool take_event(struct bytes *rest, struct bytes *event) {
    const char *end = bytes_end(*rest);
    const char *at = rest->data;
    uint64_t size;
    if (!rest->size || *at != (BUNDLE_EVENT << 3 | WIRE_BYTES) ||
        !(at = read_length(at + 1, end, &size)) || size > (size_t)(end - at))
        return false;
    *event = (struct bytes){at, size};
    *rest = (struct bytes){at + size, (size_t)(end - at) - size};
    return true;
}

/* The recorder writes the time, the thread and the message, in that order and nothing else. */
static ALWAYS_INLINE bool split_usual_event(struct bytes bytes, struct recorded_event *event,
                                            struct bytes *message) {
    uint64_t time;
    uint64_t tid;
    if (!wire_take_varint(&bytes, FTRACE_TIMESTAMP, &time) ||
        !wire_take_varint(&bytes, FTRACE_PID, &tid))
        return false;
    const char *end = bytes_end(bytes);
    uint64_t tag;
    uint64_t size;
    const char *at = varint_read(bytes.data, end, &tag);
    if (!at || !(at = read_length(at, end, &size)))
        return false;
    event->time = (int64_t)time;
    event->message.number = (uint32_t)(tag >> 3);
    event->message.tid = (uint32_t)tid;
    event->message.has_tid = true;
    *message = (struct bytes){at, (size_t)(end - at)};
    return (tag & 7) == WIRE_BYTES && tag <= UINT32_MAX && size == message->size;
}

static struct bytes split_any_event(struct bytes bytes, struct recorded_event *event) {
    struct bytes message = NO_BYTES;
    *event = (struct recorded_event){.time = NULL_INT};
    WIRE_FOR_EACH (field, bytes) {
        if (field.number == FTRACE_TIMESTAMP) {
            event->time = wire_int64(field);
        } else if (field.number == FTRACE_PID) {
            event->message.tid = wire_uint32(field);
            event->message.has_tid = true;
        } else if (field.type == WIRE_BYTES) {
            event->message.number = field.number;
            message = field.bytes;
        }
    }
    return message;
}

static ALWAYS_INLINE struct recorded_event *add_event(struct buffer *to, size_t *count) {
    struct recorded_event *event = (struct recorded_event *)buffer_room(to, sizeof *event);
    if (LIKELY(event)) {
        to->size += sizeof *event;
        ++*count;
    }
    return event;
}

static ALWAYS_INLINE void add_message(struct bundle_digest *digest, struct bytes bundle,
                                      struct bytes bytes, struct buffer *to) {
    struct recorded_event *event = add_event(to, &digest->counts[FORM_MESSAGE]);
    struct bytes message;
    if (!event)
        return;
    if (UNLIKELY(!split_usual_event(bytes, event, &message)))
        message = split_any_event(bytes, event);
    event->message.offset = message.data ? (uint32_t)(message.data - bundle.data) : 0;
    event->message.size = (uint32_t)message.size;
    event->message.hash = (uint32_t)hash_bytes(message);
}

/* Compact events are parallel arrays of varints. Takes the next number from each of a range, to
 * the same place in `values`. */
static ALWAYS_INLINE bool next_compact(struct wire_field *arrays, uint64_t *values, int first,
                                       int last) {
#pragma GCC unroll 8
    for (int i = first; i <= last; i++)
        if (!wire_next_packed(&arrays[i].bytes, &values[i]))
            return false;
    return true;
}

static bool add_switches(struct wire_field *arrays, size_t name_count, struct buffer *to,
                         size_t *count) {
    uint64_t values[COMPACT_FIELD_LIMIT];
    for (uint64_t time = 0; arrays[COMPACT_SWITCH_TIMESTAMP].bytes.size;) {
        struct recorded_event *event;
        if (!next_compact(arrays, values, COMPACT_SWITCH_TIMESTAMP, COMPACT_SWITCH_NEXT_PRIO) ||
            !next_compact(arrays, values, COMPACT_SWITCH_NEXT_COMM_INDEX,
                          COMPACT_SWITCH_NEXT_COMM_INDEX) ||
            values[COMPACT_SWITCH_NEXT_COMM_INDEX] >= name_count || !(event = add_event(to, count)))
            return false;
        time += values[COMPACT_SWITCH_TIMESTAMP];
        event->time = (int64_t)time;
        event->compact_switch = (struct compact_switch){
            .prev_state = (int32_t)values[COMPACT_SWITCH_PREV_STATE],
            .next_tid = (int32_t)values[COMPACT_SWITCH_NEXT_PID],
            .next_priority = (int32_t)values[COMPACT_SWITCH_NEXT_PRIO],
            .next_name = (string_id)values[COMPACT_SWITCH_NEXT_COMM_INDEX],
        };
    }
    return !arrays[COMPACT_SWITCH_NEXT_PID].bytes.size;
}

static bool add_wakings(struct wire_field *arrays, size_t name_count, struct buffer *to,
                        size_t *count) {
    uint64_t values[COMPACT_FIELD_LIMIT];
    for (uint64_t time = 0; arrays[COMPACT_WAKING_TIMESTAMP].bytes.size;) {
        struct recorded_event *event;
        if (!next_compact(arrays, values, COMPACT_WAKING_TIMESTAMP, COMPACT_WAKING_COMM_INDEX) ||
            values[COMPACT_WAKING_COMM_INDEX] >= name_count || !(event = add_event(to, count)))
            return false;
        /* Older recorders have no flags. */
        bool has_flags =
            next_compact(arrays, values, COMPACT_WAKING_COMMON_FLAGS, COMPACT_WAKING_COMMON_FLAGS);
        time += values[COMPACT_WAKING_TIMESTAMP];
        event->time = (int64_t)time;
        event->compact_waking = (struct compact_waking){
            .tid = (int32_t)values[COMPACT_WAKING_PID],
            .name = (string_id)values[COMPACT_WAKING_COMM_INDEX],
            .target_cpu = (uint16_t)values[COMPACT_WAKING_TARGET_CPU],
            .priority = (uint16_t)values[COMPACT_WAKING_PRIO],
            .common_flags = has_flags ? (uint16_t)values[COMPACT_WAKING_COMMON_FLAGS] : 0,
        };
    }
    return !arrays[COMPACT_WAKING_PID].bytes.size;
}

static void add_compact_events(struct bundle_digest *digest, struct buffer *to) {
    struct wire_field arrays[COMPACT_FIELD_LIMIT] = {0};
    size_t name_count = 0;
    WIRE_FOR_EACH (field, digest->fields[BUNDLE_COMPACT_SCHED].bytes) {
        name_count += field.number == COMPACT_INTERN_TABLE;
        if (field.number < COMPACT_FIELD_LIMIT)
            arrays[field.number] = field;
    }
    bool switches_sound = add_switches(arrays, name_count, to, &digest->counts[FORM_SWITCH]);
    digest->compact_is_sound =
        add_wakings(arrays, name_count, to, &digest->counts[FORM_WAKING]) && switches_sound;
}

void digest_bundle(struct bytes bundle, struct buffer *to) {
    struct bundle_digest digest = {0};
    size_t start = to->size;
    if (!buffer_room(to, sizeof digest))
        return;
    to->size += sizeof digest;
    struct bytes rest = bundle;
    for (;;) {
        struct wire_field field = {BUNDLE_EVENT};
        if (UNLIKELY(!take_event(&rest, &field.bytes)) && !wire_next(&rest, &field))
            break;
        if (field.number == BUNDLE_EVENT)
            add_message(&digest, bundle, field.bytes, to);
        else if (field.number < BUNDLE_FIELD_LIMIT)
            digest.fields[field.number] = field;
    }
    digest.is_whole = !rest.size;
    add_compact_events(&digest, to);
    memcpy(to->data + start, &digest, sizeof digest);
}
