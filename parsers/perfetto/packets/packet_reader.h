/* Takes each TracePacket to its handlers: finds its machine and sequence, applies what it says of
 * incremental state, and converts its timestamp. */
#ifndef PARSERS_PERFETTO_PACKETS_PACKET_READER_H
#define PARSERS_PERFETTO_PACKETS_PACKET_READER_H

#include "parsers/input/input.h"
#include "parsers/load/importer.h"

struct packet_reader;

/* One per source. NULL if memory runs out. */
MUST_CHECK struct packet_reader *packet_reader_get(struct importer *importer);

/* Reads a stream of packets to its end or its first fault, and counts that. */
void packet_reader_read(struct packet_reader *reader, struct input *input);

/* At the end of the file: reads the packets that were waiting for a clock snapshot. */
void packet_reader_flush(struct packet_reader *reader);

#endif
