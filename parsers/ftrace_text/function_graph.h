/* What the function_graph tracer prints. Each call becomes a slice.
 *
 *     [SECONDS |] CPU) [task-tid |] [flags |] [DURATION us] |  caller() {
 *                  1)                          0.541 us     |    leaf();
 *                  1)                        + 12.30 us     |  }
 */
#ifndef PARSERS_FTRACE_TEXT_FUNCTION_GRAPH_H
#define PARSERS_FTRACE_TEXT_FUNCTION_GRAPH_H

#include "parsers/trackers/ftrace_lines/text_events.h"

/* Whether the text is such a line, with a CPU and a call. */
bool function_graph_is_line(struct bytes text);

/* False if it is no line of that tracer's. Other events that it prints go to `events`. */
bool function_graph_add_line(struct importer *importer, struct text_events *events,
                             struct bytes text);

/* The same for trace-cmd's funcgraph_entry and funcgraph_exit events. */
bool function_graph_add_event(struct importer *importer, const struct ftrace_line *event);

#endif
