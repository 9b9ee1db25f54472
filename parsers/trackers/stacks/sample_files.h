/* What the readers of whole-file profiles share: Firefox's, V8's, pprof and folded stacks. */
#ifndef PARSERS_TRACKERS_STACKS_SAMPLE_FILES_H
#define PARSERS_TRACKERS_STACKS_SAMPLE_FILES_H

#include "parsers/input/input.h"
#include "parsers/trackers/stacks/sample_events.h"
#include "parsers/trackers/stacks/stack_tracker.h"

#define UNKNOWN_FUNCTION "[unknown]"

/* For stats_count_kind: parts of a profile that are sound, but go into no table. */
extern const struct stat_def stat_profile_part_not_read;
/* The file is sound, and the profiler caught nothing. */
extern const struct stat_def stat_profile_without_samples;

/* The whole of a file that is one JSON value. If it is cut or damaged, that is counted, and the
 * text is as much as can be read, kept in `mended`. */
struct bytes profile_read_json(struct importer *importer, struct input *input,
                               struct buffer *mended);

/* The frame of a function of a script, added if need be. Lines and columns count from 1, and may be
 * NULL_INT. */
row_id profile_script_frame(struct importer *importer, row_id mapping,
                            const struct stack_symbol *symbol, int64_t column);

#endif
