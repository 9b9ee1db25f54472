/* Most track events are "plain": a begin, an end or an instant, with interned names or none, and
 * with nothing that counts from the event before. The pool decodes these ahead of the reader. */
#ifndef PARSERS_PERFETTO_TRACK_EVENT_PLAIN_EVENT_H
#define PARSERS_PERFETTO_TRACK_EVENT_PLAIN_EVENT_H

#include "parsers/perfetto/packets/packet.h"

struct plain_event {
    uint64_t uuid;
    uint16_t unsettled_start, unsettled_end; /* in the event's bytes */
    uint16_t name_iid;                       /* this and the category's are 0 if absent */
    uint8_t category_iid;
    uint8_t type : 2, names_track : 1;
};

/* Puts a struct plain_event in `gist`. False if the event is not plain, or its ids do not fit. */
bool plain_event_skim(struct bytes event, struct packet_gist *gist);

#endif
