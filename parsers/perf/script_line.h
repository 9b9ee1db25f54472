/* The lines that `perf script` prints. Its -F option leaves out any columns, so all are optional:
 *
 *     <name> [<pid>/]<tid> [<cpu>] <flags> <date> <time of day> <time>: <period> <event>: <rest>
 *         <address> <symbol>+<offset> (<binary>)
 *       <file>:<line>
 *
 * A thread's name may hold any character, so a heading is read outward from its time or its event.
 * Texts are borrowed from the line. */
#ifndef PARSERS_PERF_SCRIPT_LINE_H
#define PARSERS_PERF_SCRIPT_LINE_H

#include "base/bytes.h"

/* Numbers that it lacks are NULL_INT. */
struct script_heading {
    int64_t ts, pid, tid, cpu, period;
    struct bytes name, flags, event;
    struct bytes rest; /* a tracepoint's fields, or a frame, after the spaces that pad it */
};

struct script_frame {
    uint64_t address;
    struct bytes symbol, binary; /* either may be absent */
};

/* A heading with a time cannot be mistaken for anything else. Nearly any line passes for one
 * without. */
MUST_CHECK bool script_parse_timed_heading(struct bytes line, struct script_heading *heading);
MUST_CHECK bool script_parse_untimed_heading(struct bytes line, struct script_heading *heading);

MUST_CHECK bool script_parse_frame(struct bytes line, struct script_frame *frame);

/* Where the last address that is padded as perf pads a heading's frame begins; else NOT_FOUND. */
size_t script_find_padded_frame(struct bytes text);

/* The name after "<group>:" if the event is a tracepoint; else absent. */
struct bytes script_tracepoint_name(struct bytes event);

#endif
