#include "parsers/perfetto/packets/writer_state.h"

#include "parsers/perfetto/packets/sequence.h"
#include "protos/perfetto/track_event/descriptors.pb.h"

struct writer_thread writer_thread(const struct sequence_state *state) {
    const struct incremental_state *incremental = state->incremental;
    return (struct writer_thread){incremental->has_thread, incremental->pid, incremental->tid};
}

struct writer {
    struct writer_totals totals;
    bool valid; /* what the state was when they were last used */
};

static void destroy_writer(void *state) {
    map_free(&((struct writer *)state)->totals.counters);
}

static const struct component writer_component = {sizeof(struct writer), .destroy = destroy_writer};

struct writer_totals *writer_totals(struct sequence_state *state) {
    struct writer *writer = sequence_component(state, &writer_component);
    if (!writer)
        return NULL;
    if (UNLIKELY(writer->valid != state->valid)) {
        destroy_writer(writer);
        *writer = (struct writer){.valid = state->valid};
    }
    return &writer->totals;
}

void writer_describe_thread(struct sequence_state *state, struct bytes descriptor, int64_t tid) {
    struct wire_field fields[THREAD_DESCRIPTOR_FIELD_LIMIT];
    wire_index(descriptor, fields, THREAD_DESCRIPTOR_FIELD_LIMIT);
    state->incremental->has_thread = true;
    state->incremental->pid = wire_int32(fields[THREAD_DESCRIPTOR_PID]);
    state->incremental->tid = tid;
    struct writer_totals *totals = writer_totals(state);
    if (!totals)
        return;
    totals->has_bases = true;
    totals->monotonic_ns = wire_us_as_ns(fields[THREAD_DESCRIPTOR_REFERENCE_TIMESTAMP_US]);
    totals->thread_ns = wire_us_as_ns(fields[THREAD_DESCRIPTOR_REFERENCE_THREAD_TIME_US]);
    totals->instructions = wire_int64(fields[THREAD_DESCRIPTOR_REFERENCE_THREAD_INSTRUCTION_COUNT]);
}
