/* The samples of Chrome's own profiler. A packet holds a run of one thread's stacks, with times
 * that continue the running total of the thread's track events. */
#include "base/units.h"
#include "parsers/perfetto/packets/writer_state.h"
#include "parsers/perfetto/stacks/callstacks.h"
#include "parsers/trackers/stacks/sample_tracker.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/profiles/samples.pb.h"

DEFINE_STAT(stackprofile_parser_error, STAT_ERROR,
            "Chrome's samples that were dropped for want of a time or a stack.");
DEFINE_STAT(streaming_profile_invalid_timestamp, STAT_ERROR,
            "Packets of Chrome's samples whose times were negative.");

struct queued_sample {
    uint64_t callstack;
    int64_t pid, tid, priority;
};

static void read_samples(const struct packet *packet) {
    struct writer_totals *totals = writer_totals(packet->state);
    if (!totals)
        return;
    int64_t ts;
    if (!clock_to_trace_time(packet->machine, (struct clock){CLOCK_ID_MONOTONIC},
                             totals->monotonic_ns, &ts))
        ts = totals->monotonic_ns;
    struct writer_thread thread = writer_thread(packet->state);
    struct queued_sample queued = {
        0, thread.pid, thread.tid,
        wire_int32(wire_find(packet->payload, CHROME_SAMPLES_PROCESS_PRIORITY))};
    struct wire_numbers callstacks = {packet->payload, CHROME_SAMPLES_CALLSTACK_IID};
    uint64_t delta_us;
    for (struct wire_numbers deltas = {packet->payload, CHROME_SAMPLES_TIMESTAMP_DELTA_US};
         wire_next_number(&deltas, &delta_us);) {
        int64_t delta = saturating_mul((int64_t)delta_us, NS_PER_US);
        totals->monotonic_ns = saturating_add(totals->monotonic_ns, delta);
        ts = saturating_add(ts, delta);
        if (totals->monotonic_ns < 0) {
            stats_count(packet->machine, &stat_streaming_profile_invalid_timestamp);
            return;
        }
        if (wire_next_number(&callstacks, &queued.callstack))
            packet_enqueue(packet, ts, (struct bytes){(const char *)&queued, sizeof queued});
    }
    if (wire_next_number(&callstacks, &queued.callstack))
        stats_count(packet->machine, &stat_stackprofile_parser_error);
}

static void parse_sample(const struct packet *packet) {
    struct queued_sample queued;
    memcpy(&queued, packet->payload.data, sizeof queued);
    struct sample sample = sample_at(packet->ts, SAMPLE_FROM_CHROME);
    sample.process_priority = (int32_t)queued.priority;
    sample.timebase = trace_intern_text(packet->trace, TIMEBASE_WALL_CLOCK);
    sample_set_thread(packet->machine, &sample, queued.tid, queued.pid);
    sample.callsite =
        callstack_of_iid(packet->machine, packet->state, sample.upid, queued.callstack);
    if (sample.callsite == NO_ROW)
        stats_count(packet->machine, &stat_stackprofile_parser_error);
    else
        sample_add(packet->machine, &sample);
}

DEFINE_PACKET_HANDLER(streaming_profile_packet, .field = PACKET_STREAMING_PROFILE_PACKET,
                      .read = read_samples, .parse = parse_sample);
