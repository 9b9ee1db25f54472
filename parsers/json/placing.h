/* What the code for each phase of JSON event has in common. */
#ifndef PARSERS_JSON_PLACING_H
#define PARSERS_JSON_PLACING_H

#include "parsers/json/event.h"

/* An event, and what every phase needs in order to place it. */
struct placing {
    struct json_events *events;
    const struct json_event *event;
    struct json_task *task;
    struct importer *importer;
    struct trace *trace;
};

extern const struct stat_def stat_json_parser_failure;

/* Counts a fault of the event, and logs its name with whatever is in events->args. */
void json_log_fault(const struct placing *placing, const struct stat_def *stat);

/* Makes the event a row of json_other_event. */
void json_keep_other(const struct placing *placing);

#endif
