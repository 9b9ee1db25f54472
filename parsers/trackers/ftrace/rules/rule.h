/* Ftrace events that are only a counter or a slice, each described by a row of a table:
 *
 *     static const struct ftrace_rule rules[] = {
 *         {"irq_handler_entry", RULE_BEGIN, &irq_kind, .name = "IRQ ({name})"},
 *         {"irq_handler_exit", RULE_END, &irq_kind, .args = "ret"},
 *         {"clock_set_rate", RULE_COUNTER, &clock_kind, {"{name}"}, .value = "{state}"},
 *     };
 *     DEFINE_FTRACE_RULES(example, rules);
 *
 * The rows that name an event apply in order. Their strings are templates (template.h). A rule does
 * nothing if its name, its value or a dimension has no value; such an arg is left out.
 */
#ifndef PARSERS_TRACKERS_FTRACE_RULES_RULE_H
#define PARSERS_TRACKERS_FTRACE_RULES_RULE_H

#include "parsers/trackers/ftrace/rules/template.h"
#include "parsers/trackers/track_tracker.h"

enum {
    RULE_MAX_DIMENSIONS = 3
};

enum rule_action {
    RULE_COUNTER,  /* `value` goes on the track */
    RULE_COUNTERS, /* each pair of `args` is a value, and its key the last dimension of a track */
    RULE_TOTAL,    /* `value`, or 1, is added to a total, which goes on the track in `unit`s */
    RULE_BEGIN,
    RULE_END,      /* of the innermost open slice with the name and category, where given */
    RULE_REPLACE,  /* ends the track's open slice, and begins another if `name` has a value */
    RULE_INSTANT,  /* or, given a `dur`, a slice on the first lane that has room */
    RULE_ANNOTATE, /* adds args to the slice that RULE_END would end */
};

struct ftrace_rule {
    const char *events; /* as in struct ftrace_handler */
    enum rule_action action;
    const struct track_kind *track; /* NULL for the thread's own, whose dimension is the utid */
    /* The track's dimensions. One named cpu or utid that is not given is the event's. */
    const char *on[RULE_MAX_DIMENSIONS];
    const char *name;
    const char *category;
    const char *value;
    /* Pairs such as "freed={retval}", with commas between. "len" is short for "len={len}". */
    const char *args;
    /* A condition such as "{ret} < 0": a template, a comparison as in C, and an integer. */
    const char *when;
    /* If given, a begin and an end are matched by this number, on lanes of the track. */
    const char *cookie;
    const char *track_name; /* in place of its kind's */
    /* For a counter of a thread: the kind that takes its values if the process is ever known. */
    const struct track_kind *process_track;
    int64_t unit;
    int64_t dur;
};

/* For an event that also needs some code. The rule must be static, and its `events` is not read.
 * Returns the slice or the last counter value that it touched, or NO_ROW. */
row_id ftrace_apply_rule(const struct ftrace_event *event, const struct ftrace_rule *rule);

/* A number that lasts from one event to the next, 0 at first, for such code. Its key starts with an
 * address of the caller's. The pointer lasts until the next call or rule; NULL if memory runs out.
 */
#define FTRACE_REMEMBERED(event, topic, ...) \
    ftrace_remembered(event, KEY((uintptr_t)(topic), __VA_ARGS__))
MUST_CHECK int64_t *ftrace_remembered(const struct ftrace_event *event, struct bytes key);

void ftrace_parse_by_rule(const struct ftrace_event *event);
int64_t ftrace_own_timestamp(const struct ftrace_event *event);

#define DEFINE_FTRACE_RULES(id, array) \
    DEFINE_FTRACE_HANDLER(id, FTRACE_ROWS(array), .parse = ftrace_parse_by_rule)

/* For events that firmware reports late, with the true time in a field named timestamp. */
#define DEFINE_LATE_FTRACE_RULES(id, array)                                      \
    DEFINE_FTRACE_HANDLER(id, FTRACE_ROWS(array), .parse = ftrace_parse_by_rule, \
                          .retime = ftrace_own_timestamp)

/* A kind of track, in place: the type, then the dimensions and the name as in struct track_kind. */
#define COUNTER_TRACK(type, ...) (&(const struct track_kind){type, TRACK_OF_COUNTERS, __VA_ARGS__})
#define SLICE_TRACK(type, ...) (&(const struct track_kind){type, TRACK_OF_SLICES, __VA_ARGS__})

#endif
