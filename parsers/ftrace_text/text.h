/* Ftrace text that is part of a trace in another format. */
#ifndef PARSERS_FTRACE_TEXT_TEXT_H
#define PARSERS_FTRACE_TEXT_TEXT_H

#include "parsers/load/importer.h"

/* Queues the events in whole lines of text. */
void ftrace_text_read_embedded(struct importer *importer, struct bytes text);

#endif
