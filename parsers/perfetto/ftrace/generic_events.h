/* Ftrace events that Perfetto's recorder has no message for, and describes once, in a bundle. */
#ifndef PARSERS_PERFETTO_FTRACE_GENERIC_EVENTS_H
#define PARSERS_PERFETTO_FTRACE_GENERIC_EVENTS_H

#include "parsers/trackers/ftrace/event.h"

enum {
    FTRACE_FIRST_DESCRIBED = 65536
};

/* Takes in a bundle's KindDescription. */
void ftrace_describe_kind(struct machine *machine, struct bytes description);

/* The kind that was described under that number. NULL, and counted, if none was. */
struct ftrace_kind *ftrace_described_kind(struct machine *machine, uint32_t number);

#endif
