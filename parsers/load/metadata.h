/* Rows of the `metadata` table. Values are integers or text. */
#ifndef PARSERS_LOAD_METADATA_H
#define PARSERS_LOAD_METADATA_H

#include "parsers/load/importer.h"

/* What an entry is about, which decides its machine_id and trace_id. */
enum metadata_scope {
    METADATA_OF_MACHINE,
    METADATA_OF_TRACE,
    METADATA_OF_BOTH,
    METADATA_OF_ALL /* the whole load: it has neither id */
};

/* Replaces the value that the name had. */
void metadata_set(struct machine *machine, enum metadata_scope scope, struct bytes name,
                  struct value value);

/* Adds a row, for a name that may have several. */
void metadata_append(struct machine *machine, enum metadata_scope scope, struct bytes name,
                     struct value value);

/* What metadata_set was last given, or NULL. */
struct value metadata_get(struct machine *machine, enum metadata_scope scope, struct bytes name);

#endif
