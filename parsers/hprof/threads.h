/* The threads of a JVM's dump, with their stacks. */
#ifndef PARSERS_HPROF_THREADS_H
#define PARSERS_HPROF_THREADS_H

#include "parsers/hprof/hprof.h"

/* Needs the text of strings. */
void hprof_write_threads(struct hprof *hprof);

#endif
