/* Reads an array of trace events from a stream, on as many threads as the load has. */
#ifndef PARSERS_JSON_EVENT_ARRAY_H
#define PARSERS_JSON_EVENT_ARRAY_H

#include "parsers/input/input.h"
#include "parsers/json/event_queue.h"

struct json_array_reader;

/* NULL if memory runs out. */
MUST_CHECK struct json_array_reader *json_array_reader_create(struct json_queue *queue,
                                                              struct input *input);
void json_array_reader_destroy(struct json_array_reader *reader);

/* Queues events up to the closing bracket, which it takes, or to the end of the stream. The opening
 * bracket has been taken. Returns the fault that cost it the rest of the stream, if one did. */
enum json_fault json_array_read(struct json_array_reader *reader);

/* Whether any event has been read whole. */
bool json_array_had_events(const struct json_array_reader *reader);

#endif
