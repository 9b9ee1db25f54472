/* The names of the lines of /proc/meminfo and /proc/vmstat, by their numbers in a trace. */
#ifndef PARSERS_PERFETTO_SYSTEM_PROC_NAMES_H
#define PARSERS_PERFETTO_SYSTEM_PROC_NAMES_H

#include "base/base.h"

/* Each gives NULL for a number that it does not know. */
const char *meminfo_name(uint64_t number);
const char *vmstat_name(uint64_t number);

#endif
