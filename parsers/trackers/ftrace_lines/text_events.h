/* Queues lines of ftrace text for the handlers that binary events go to. */
#ifndef PARSERS_TRACKERS_FTRACE_LINES_TEXT_EVENTS_H
#define PARSERS_TRACKERS_FTRACE_LINES_TEXT_EVENTS_H

#include "parsers/load/importer.h"
#include "parsers/trackers/ftrace_lines/line.h"

struct text_events;

/* NULL if memory runs out. It lasts as long as the load. */
MUST_CHECK struct text_events *text_events_of(struct importer *importer);

void text_events_queue(struct text_events *events, const struct ftrace_line *printed);

#endif
