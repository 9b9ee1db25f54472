/* Takes the tokens of a trace-event file in the file's order, and queues their events. */
#ifndef PARSERS_JSON_EVENT_QUEUE_H
#define PARSERS_JSON_EVENT_QUEUE_H

#include "parsers/json/event.h"
#include "parsers/json/samples.h"

struct json_queue;

extern const struct stat_def stat_json_tokenizer_failure;

/* The queue of the file being read, which lasts as long as the load. NULL if memory runs out. */
MUST_CHECK struct json_queue *json_queue_of(struct importer *importer);

struct json_events *json_queue_events(struct json_queue *queue);
struct json_samples *json_queue_samples(struct json_queue *queue);

void json_queue_add(struct json_queue *queue, const struct json_tokens *tokens);

#endif
