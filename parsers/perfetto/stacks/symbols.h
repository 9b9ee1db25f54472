/* ModuleSymbols packets: what an offline symbolizer found at the addresses of a binary. They are
 * put on the frames at those addresses when the load ends. */
#ifndef PARSERS_PERFETTO_STACKS_SYMBOLS_H
#define PARSERS_PERFETTO_STACKS_SYMBOLS_H

#include "parsers/load/importer.h"

/* The set of stack_profile_symbol rows for an address in a mapping, or NO_ROW. The answer is only
 * complete once every event has been delivered. */
row_id symbols_at(struct importer *importer, row_id mapping, uint64_t address);

#endif
