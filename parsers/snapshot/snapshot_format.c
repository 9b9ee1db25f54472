/* A snapshot is opened, never parsed. One gets here only inside a stream, where it cannot be read a
 * column at a time, and this says so. */
#include "parsers/load/format.h"
#include "store/snapshot/snapshot.h"

static enum format_match sniff(struct bytes head) {
    return snapshot_starts(head) ? MATCH_CERTAIN : MATCH_NONE;
}

static void refuse(struct importer *importer, struct input *input) {
    (void)input;
    error_set(importer->error,
              "it is a snapshot, which has to be a plain file or a blob: unpack it, "
              "and give its path instead of a pipe");
}

DEFINE_FORMAT(snapshot, .name = "snapshot", .sniff = sniff, .read = refuse);
