/* Requests to files and disks, as slices on tracks of the thread that made them. */
#ifndef PARSERS_PERFETTO_WINDOWS_ETW_IO_H
#define PARSERS_PERFETTO_WINDOWS_ETW_IO_H

#include "parsers/perfetto/windows/etw_event.h"

/* False if the event is of no such kind. */
bool etw_parse_io(const struct etw_event *event);

#endif
