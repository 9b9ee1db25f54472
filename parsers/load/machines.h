/* Writes the machine and cpu tables. */
#ifndef PARSERS_LOAD_MACHINES_H
#define PARSERS_LOAD_MACHINES_H

#include "parsers/load/importer.h"

/* The machine with that id in the packets, added on first mention. NULL if that fails. The first
 * one is importer->host. */
MUST_CHECK struct machine *importer_machine(struct importer *importer, uint32_t raw_id);

/* The CPU's row in the cpu table, added on first mention. NO_ROW if the number is out of range. */
row_id machine_cpu_row(struct machine *machine, int64_t cpu);

/* The same CPU as a ucpu; NULL_INT if the number is out of range. */
int64_t machine_ucpu(struct machine *machine, int64_t cpu);

#endif
