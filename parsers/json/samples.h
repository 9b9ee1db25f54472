/* The stack samples of a trace-event file: its `samples` member, and P events that have an `sf` or
 * a `stack`. The frames that they name, in `stackFrames`, may come before or after them. */
#ifndef PARSERS_JSON_SAMPLES_H
#define PARSERS_JSON_SAMPLES_H

#include "parsers/json/event.h"

/* Zeroed but for the importer, it is empty. */
struct json_samples {
    struct importer *importer;
    VEC(struct json_sample) samples;
    VEC(struct json_frame) frames; /* by the number of their id, less 1 */
    struct key_map frame_numbers;
    struct buffer scratch;
};

/* Each takes the value of that member. */
void json_samples_read(struct json_samples *samples, struct json *json);
void json_samples_read_frames(struct json_samples *samples, struct json *json);

void json_samples_add_event(struct json_samples *samples, const struct json_token *token,
                            const struct json_rare_members *rare, int64_t pid, int64_t tid);

/* Call it when the file has been read. A sample that names no process gets that of its thread. */
void json_samples_queue(struct json_samples *samples, const struct json_events *events);

void json_samples_free(struct json_samples *samples);

#endif
