/* What other packets need to know of the machine that recorded them. */
#ifndef PARSERS_PERFETTO_SYSTEM_MACHINE_INFO_H
#define PARSERS_PERFETTO_SYSTEM_MACHINE_INFO_H

#include "parsers/load/importer.h"

/* In bytes; 4096 unless the trace says otherwise. */
uint32_t machine_page_size(struct machine *machine);

#endif
