/* Ftrace events that Perfetto's recorder has no message for. Older recorders name each field in
 * every such event; newer ones describe the kind once, in a bundle. */
#ifndef PARSERS_PERFETTO_FTRACE_GENERIC_EVENTS_H
#define PARSERS_PERFETTO_FTRACE_GENERIC_EVENTS_H

#include "parsers/trackers/ftrace/event.h"

enum {
    FTRACE_FIRST_DESCRIBED = 65536
};

/* Takes in a bundle's GenericEventDescriptor. */
void ftrace_describe_kind(struct machine *machine, struct bytes description);

/* The kind that was described under that number. NULL, and counted, if none was. */
struct ftrace_kind *ftrace_described_kind(struct machine *machine, uint32_t number);

/* Adds the fields of an FTRACE_SELF_DESCRIBING event to `args`, and returns its name. */
string_id ftrace_read_self_describing(const struct ftrace_event *event, struct args *args);

#endif
