/* Writes the machine and cpu tables. */
#ifndef PARSERS_LOAD_MACHINES_H
#define PARSERS_LOAD_MACHINES_H

#include "parsers/load/importer.h"

/* Each of these four adds the machine if need be, and gives NULL if that fails. */

/* Row 0. Until a file claims a machine, it stands for whichever that will be. */
MUST_CHECK struct machine *importer_first_machine(struct importer *importer);
/* The one with that id in the packets; 0 for the host. */
MUST_CHECK struct machine *importer_machine(struct importer *importer, int64_t raw_id);
MUST_CHECK struct machine *importer_named_machine(struct importer *importer, struct bytes name);
/* What an id means in the current file. An id that its manifest leaves out fails the load. */
MUST_CHECK struct machine *source_machine(struct importer *importer, uint32_t raw_id);

/* Says which the current file was recorded on, unless a manifest has. It may be NULL. */
void source_claim_machine(struct importer *importer, struct machine *machine);

/* The CPU's row in the cpu table, added on first mention. NO_ROW if the number is out of range. */
row_id machine_cpu_row(struct machine *machine, int64_t cpu);

/* The same CPU as a ucpu; NULL_INT if the number is out of range. */
int64_t machine_ucpu(struct machine *machine, int64_t cpu);

#endif
