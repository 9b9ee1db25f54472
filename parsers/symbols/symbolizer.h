/* Names frames from the binaries on this machine. During a load it only notes which mappings are
 * worth looking up; the work is left to symbols_resolve (store/schema/symbols.h). */
#ifndef PARSERS_SYMBOLS_SYMBOLIZER_H
#define PARSERS_SYMBOLS_SYMBOLIZER_H

#include "parsers/load/importer.h"
#include "parsers/symbols/origin.h"

/* Has the mapping's frames looked up. */
void symbolizer_set_origin(struct importer *importer, row_id mapping,
                           const struct code_origin *origin);

/* The same, as CODE_AT_ADDRESSES, if the mapping has a build id and no origin. */
void symbolizer_note_address(struct importer *importer, row_id mapping);

/* What is known of the mapping's binary. Its texts last as long as the trace. */
struct wanted_binary symbolizer_binary_of(struct importer *importer, row_id mapping);

#endif
