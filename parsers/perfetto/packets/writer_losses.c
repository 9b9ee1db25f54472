/* Counts lost packets per buffer. The packets say which writer lost them, and the TraceStats packet
 * says which buffer each writer used. */
#include "parsers/load/stats.h"
#include "parsers/perfetto/packets/packet.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/system/recorder.pb.h"

#define DEFINE_LOSS(id, ...) \
    DEFINE_STAT(traced_buf_##id, STAT_DATA_LOSS, __VA_ARGS__, .indexed = true)
/* Each of these gaps is also counted, and warned of, as a sequence_packet_loss. */
#define DEFINE_REASON(id, what) \
    DEFINE_LOSS(data_loss_##id, what, .from_trace = true, .harmless = true)

DEFINE_LOSS(sequence_packet_loss, "Gaps in the packets of the buffer's writers.",
            .advice = "Use a larger buffer, or a larger shared memory buffer in the producer.");
DEFINE_LOSS(incremental_sequences_dropped,
            "Writers none of whose packets could be read, because their first ones were lost.",
            .advice = "Set incremental_state_config.clear_period_ms, or use a larger buffer.");
DEFINE_REASON(read_gap, "Gaps where a chunk was missing when it was read.");
DEFINE_REASON(chunk_corrupted, "Gaps where a chunk was damaged.");
DEFINE_REASON(orphan_continuation, "Gaps where a packet's start was missing.");
DEFINE_REASON(reassembly_gap, "Gaps where a packet's middle was missing.");
DEFINE_REASON(reassembly_broken_chain, "Gaps where the pieces of a packet did not join up.");
DEFINE_REASON(overwrite, "Gaps where the ring buffer overwrote packets.");
DEFINE_REASON(writer_abort, "Gaps where the writer gave up a packet.");
DEFINE_REASON(smb_full, "Gaps where the producer's shared memory was full.");

/* By bit of previous_packet_dropped. The lowest says only that there was a loss. */
static const struct stat_def *const reason_stats[LOSS_REASON_COUNT] = {
    NULL,
    &stat_traced_buf_data_loss_read_gap,
    &stat_traced_buf_data_loss_chunk_corrupted,
    &stat_traced_buf_data_loss_orphan_continuation,
    &stat_traced_buf_data_loss_reassembly_gap,
    &stat_traced_buf_data_loss_reassembly_broken_chain,
    &stat_traced_buf_data_loss_overwrite,
    &stat_traced_buf_data_loss_writer_abort,
    &stat_traced_buf_data_loss_smb_full,
};

typedef void (*stat_update)(struct machine *machine, const struct stat_def *stat, int64_t index,
                            int64_t value);

/* Gives `update` each writer's counts, times `factor`. */
static void update_stats(const struct packet *packet, stat_update update, int64_t factor) {
    struct machine *machine = packet->machine;
    WIRE_FOR_EACH (writer, packet->payload) {
        if (writer.number != SERVICE_WRITER_STATS)
            continue;
        const struct sequence_losses *losses = sequence_losses(
            machine, wire_uint32(wire_find(writer.bytes, WRITER_STATS_SEQUENCE_ID)));
        if (!losses)
            continue;
        int64_t buffer = wire_int32(wire_find(writer.bytes, WRITER_STATS_BUFFER));
        bool all_skipped = losses->skipped && losses->skipped == losses->dependent;
        update(machine, &stat_traced_buf_sequence_packet_loss, buffer, factor * losses->gaps);
        update(machine, &stat_traced_buf_incremental_sequences_dropped, buffer,
               factor * all_skipped);
        for (size_t bit = 1; bit < LOSS_REASON_COUNT; bit++)
            update(machine, reason_stats[bit], buffer, factor * losses->reasons[bit]);
    }
}

/* The counts are running totals, so each packet replaces those of the one before. */
static void read_writer_stats(const struct packet *packet) {
    update_stats(packet, stats_set, 0);
    update_stats(packet, stats_add, 1);
}

DEFINE_PACKET_HANDLER(writer_losses, .field = PACKET_TRACE_STATS, .read = read_writer_stats);
