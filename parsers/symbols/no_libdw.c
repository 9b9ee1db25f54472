/* What takes the place of the files that need libdw, in a build without it. */
#include "parsers/symbols/lookup.h"
#include "parsers/symbols/unwind.h"

void lookup_in_binary(struct lookup *lookup) {
    lookup->problem = "This build of perfetto_ext has no libdw, and reads no binaries. Load the "
                      "file on Linux, and save a snapshot there.";
}

enum unwind_outcome unwind_step(struct importer *importer, row_id frame,
                                struct unwind_state *state) {
    (void)importer, (void)frame, (void)state;
    return UNWIND_NO_RULE;
}
