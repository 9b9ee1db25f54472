/* The members of a trace-event file's object, other than its events. */
#ifndef PARSERS_JSON_MEMBERS_H
#define PARSERS_JSON_MEMBERS_H

#include "parsers/json/event_queue.h"

/* Reads the member with that key and the text `value`. Returns whether it holds events. */
bool json_read_member(struct json_queue *queue, struct bytes key, struct bytes value);

#endif
