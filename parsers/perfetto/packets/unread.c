/* Counts what the handlers pass over. */
#include "parsers/load/stats.h"
#include "parsers/perfetto/packets/packet.h"

DEFINE_STAT(packet_part_not_understood, STAT_INFO, "Parts of packets that are not read.",
            .advice = "No table holds their data: leave it out of the recording, or open the trace "
                      "in Perfetto.",
            .indexed = true);

void packet_count_unread(const struct packet *packet, const char *part) {
    stats_count_kind(packet->machine, &stat_packet_part_not_understood, bytes_of(part));
}
