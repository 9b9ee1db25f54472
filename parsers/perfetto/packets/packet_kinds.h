/* The fields of a TracePacket: those of its envelope, and the names of those that carry data. */
#ifndef PARSERS_PERFETTO_PACKETS_PACKET_KINDS_H
#define PARSERS_PERFETTO_PACKETS_PACKET_KINDS_H

#include "base/base.h"

enum {
    TRACE_PACKET = 1 /* the one field of a Trace */
};

enum packet_field {
    PACKET_TRUSTED_UID = 3,
    PACKET_CHROME_EVENTS = 5,
    PACKET_CLOCK_SNAPSHOT = 6,
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE_ID = 10,
    PACKET_INTERNED_DATA = 12,
    PACKET_SEQUENCE_FLAGS = 13,
    PACKET_SYNC_MARKER = 36,
    PACKET_STATE_CLEARED = 41,
    PACKET_PREVIOUS_DROPPED = 42,
    PACKET_COMPRESSED = 50,
    PACKET_CHROME_METADATA = 51,
    PACKET_CLOCK_ID = 58,
    PACKET_DEFAULTS = 59,
    PACKET_SERVICE_EVENT = 69,
    PACKET_EXTENSION_DESCRIPTOR = 72,
    PACKET_TRUSTED_PID = 79,
    PACKET_FIRST_ON_SEQUENCE = 87,
    PACKET_MACHINE_ID = 98,
    PACKET_REMOTE_CLOCK_SYNC = 107,
    PACKET_ZSTD_COMPRESSED = 133,
    PACKET_FIELD_LIMIT = 2000, /* one past the numbers set aside for extensions */
};

/* The name of a field that carries data, or NULL. */
const char *packet_kind_name(uint32_t field);

#endif
