/* Converts readings of any clock to trace time, by way of snapshots: readings of several clocks
 * taken at one moment. It writes the clock_snapshot table. */
#ifndef PARSERS_LOAD_CLOCK_TRACKER_H
#define PARSERS_LOAD_CLOCK_TRACKER_H

#include "parsers/load/importer.h"

/* Perfetto's numbers for the system's clocks. */
enum builtin_clock {
    CLOCK_ID_REALTIME = 1,
    CLOCK_ID_REALTIME_COARSE = 2,
    CLOCK_ID_MONOTONIC = 3,
    CLOCK_ID_MONOTONIC_COARSE = 4,
    CLOCK_ID_MONOTONIC_RAW = 5,
    CLOCK_ID_BOOTTIME = 6,
    CLOCK_ID_TRACE_FILE = 11, /* trace time, where the file does not say which clock that is */
};

static inline bool clock_is_per_sequence(uint32_t id) {
    enum {
        FIRST = 64,
        LAST = 127
    };
    return id >= FIRST && id <= LAST;
}

struct clock {
    uint32_t id;
    uint32_t sequence; /* for ids 64 to 127, which each packet sequence defines anew; else 0 */
};

struct clock_reading {
    struct clock clock;
    int64_t value;
    int64_t unit_ns;  /* 0 means 1 */
    bool incremental; /* each later reading is the distance from the one before */
};

void clock_add_snapshot(struct machine *machine, const struct clock_reading *readings,
                        size_t count);

/* A snapshot of one clock on two machines: `machine` read `value` when the host read `on_host`. */
void clock_link_to_host(struct machine *machine, uint32_t id, int64_t value, int64_t on_host);

/* Proposes the clock that trace time is. Only a file's own machine may, until a reading has been
 * converted. The first file's choice stands, but that one which converts its own times overrules
 * one which does not. */
void clock_set_trace_clock(struct machine *machine, uint32_t id);

/* False, and counted, if no snapshots lead from that clock to trace time. */
MUST_CHECK bool clock_to_trace_time(struct machine *machine, struct clock clock, int64_t value,
                                    int64_t *ts);

/* The steps of clock_to_trace_time, for a caller that converts many readings of one clock or that
 * can wait for a later snapshot. A domain lasts as long as the load; NULL means no memory. */
struct clock_domain *clock_domain(struct machine *machine, struct clock clock);

/* Whether a snapshot has given the clock's unit, which clock_advance needs. */
bool clock_is_defined(const struct clock_domain *domain);

/* The reading in nanoseconds of its own clock. It moves an incremental clock on. */
int64_t clock_advance(struct clock_domain *domain, int64_t value);

MUST_CHECK bool clock_convert(struct clock_domain *domain, int64_t ns, int64_t *ts);

/* Readings from `first` to `last` need neither of those steps, but only `offset` added. */
struct clock_shift {
    int64_t first, last, offset;
};

/* What is known from the latest conversion, which may be nothing. It holds until the next snapshot
 * or conversion. */
struct clock_shift clock_known_shift(const struct clock_domain *domain);

/* Counts a reading that was dropped because clock_convert refused it. */
void clock_count_failure(const struct clock_domain *domain);

/* For a manifest. Each ignores a NULL domain. */

/* BOOTTIME and the like; 0 if it names none. */
uint32_t clock_id_of_name(struct bytes name);
/* The CLOCK_ID_TRACE_FILE of a file that may not have been read yet. */
struct clock_domain *clock_of_file(struct machine *machine, uint32_t clock_scope);
/* When `own` reads 0, `other` reads `offset`. */
void clock_relate(struct clock_domain *own, struct clock_domain *other, int64_t offset);
/* No file can change it. */
void clock_fix_trace_clock(struct clock_domain *domain);

/* Once every file has been read: moves the events of those with a clock of their own to trace time.
 */
void clock_settle_files(struct importer *importer);

#endif
