/* What a trace's profiles measure, and what each sample counts for. A measure is an event that
 * samples were taken on, or an aggregate_profile. The weights of two are never added together.
 *
 * Computed once per trace, and read-only afterwards. */
#ifndef FUNCTIONS_STACKS_MEASURES_H
#define FUNCTIONS_STACKS_MEASURES_H

#include "store/schema/samples.h"

struct weighted_stack {
    row_id callsite; /* may be NO_ROW */
    double weight;
};

struct measure {
    string_id name;
    struct bytes unit;
    bool aggregated; /* its rows are those of aggregate_sample, and not of `_sample` */
    row_list rows;
    /* Not 0 if all its samples have this one period. They are then counted, in the unit "samples",
     * which gives the same shares and is easier to read. */
    double even_period;
    struct bytes period_unit;
    bool weighted;     /* some row counts for other than 1 */
    double base_total; /* for a difference of two profiles, that of the first; otherwise 0 */
};

struct measures {
    const struct trace *trace;
    VEC(struct measure) list; /* the events, and then the aggregate profiles */
    struct map places;        /* of the events in that list */
};

/* Borrowed from the trace. NULL sets `error`. */
MUST_CHECK const struct measures *
measures_of(struct trace *trace, const struct interrupt *interrupt, struct error *error);

/* What turns the measure's weights into its `period_unit`, in which two traces can be compared. */
static inline double measure_scale(const struct measure *measure) {
    return measure->even_period ? measure->even_period : 1;
}

/* The place in the list of a sample's measure. */
row_id measure_of_sample(const struct measures *measures, row_id sample);

/* A row of the measure's table. */
struct weighted_stack measure_stack(const struct measures *measures, const struct measure *measure,
                                    row_id row);

/* How many samples a row of `_sample` stands for: 1, unless its weight is a number of them. */
int64_t sample_count(const struct trace *trace, row_id sample);

#endif
