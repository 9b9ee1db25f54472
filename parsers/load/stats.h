/* Named counts of what was lost, skipped or odd. They become the `stats` table. Losses, errors
 * and those with advice also become `trace_warnings` when they are not 0.
 *
 * Define each beside the code that counts it:
 *
 *     DEFINE_STAT(flow_duplicate_id, STAT_ERROR, "Flows begun with an id that was in use.");
 *     stats_count(machine, &stat_flow_duplicate_id);
 */
#ifndef PARSERS_LOAD_STATS_H
#define PARSERS_LOAD_STATS_H

#include "parsers/load/importer.h"

enum stat_severity {
    STAT_INFO,
    STAT_NOTICE,
    STAT_DATA_LOSS,
    STAT_ERROR
};

struct stat_def {
    const char *name;
    enum stat_severity severity;
    const char *description;
    const char *advice; /* what to change in the recording, if it makes answers incomplete */
    bool from_trace;    /* the recorder reported it */
    bool indexed;       /* counted per CPU, buffer or name; it has no row until it is counted */
    bool of_load;       /* about the load, rather than one machine or file */
    bool harmless;      /* though a loss or an error by name, it leaves every answer whole */
};

REGISTRY_DECLARE(stat_defs, struct stat_def);

#define DEFINE_STAT(id, level, ...)                                    \
    const struct stat_def stat_##id = {                                \
        .name = #id, .severity = (level), .description = __VA_ARGS__}; \
    REGISTRY_ADD(stat_defs, struct stat_def, stat_##id)

/* `index` is NULL_INT for a stat that is not indexed. */
void stats_add(struct machine *machine, const struct stat_def *stat, int64_t index, int64_t amount);
void stats_set(struct machine *machine, const struct stat_def *stat, int64_t index, int64_t value);

static inline void stats_count(struct machine *machine, const struct stat_def *stat) {
    stats_add(machine, stat, NULL_INT, 1);
}

/* What has been counted so far, or NULL_INT. */
int64_t stats_get(struct machine *machine, const struct stat_def *stat, int64_t index);

/* Counts one, and keeps its details as a row of _trace_import_logs. `ts` may be NULL_INT. `args`
 * is left empty. */
void stats_log(struct machine *machine, const struct stat_def *stat, int64_t ts, struct args *args);

/* Counts under "<stat's name>:<kind>", for kinds of packet or event that are not understood. */
void stats_count_kind(struct machine *machine, const struct stat_def *stat, struct bytes kind);

/* The file stops in the middle of an event. */
extern const struct stat_def stat_trace_truncated;
/* The rest of the file, or a stretch of it, could not be read. */
extern const struct stat_def stat_trace_corrupt;

/* Writes the table. It comes after every phase. */
void stats_finish(struct importer *importer);

#endif
