/* An event of the Windows kernel, in its turn. */
#ifndef PARSERS_PERFETTO_WINDOWS_ETW_EVENT_H
#define PARSERS_PERFETTO_WINDOWS_ETW_EVENT_H

#include "parsers/input/descriptors.h"
#include "parsers/perfetto/packets/packet.h"
#include "protos/perfetto/windows.pb.h"
#include "protos/perfetto/windows_names.pb.h"

struct etw_event {
    const struct packet *packet;
    int64_t cpu;           /* NULL_INT if it is not known */
    struct wire_field tid; /* of the thread that was running */
    uint32_t kind;         /* its field in an Etw message */
    struct bytes message;
};

/* The name of a value of the enum with that full name, or NULL_STRING. */
static inline string_id etw_name(struct trace *trace, const char *type, uint64_t value) {
    const struct descriptor_member *member =
        value <= UINT32_MAX ? descriptor_member(descriptor_find(bytes_of(type)), (uint32_t)value)
                            : NULL;
    return member ? trace_intern(trace, descriptor_text(member->name)) : NULL_STRING;
}

#endif
