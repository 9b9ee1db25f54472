#include "functions/stacks/own_weights.h"

#include <math.h>

#include "base/row_map.h"

/* The samples of one measure that have one callsite. */
struct tally {
    row_id measure;
    row_id next; /* that callsite's tally for another measure */
    double samples, weight;
};

/* Computed once per trace. */
struct tallies {
    struct row_map first; /* by callsite */
    VEC(struct tally) all;
};

/* NULL for NO_ROW. */
static const struct tally *tally_at(const struct tallies *tallies, row_id place) {
    return place == NO_ROW ? NULL : &tallies->all.items[place];
}

static const struct tally *first_tally(const struct tallies *tallies, row_id callsite) {
    return tally_at(tallies, row_map_get(&tallies->first, callsite));
}

static void destroy(void *product) {
    struct tallies *tallies = product;
    row_map_free(&tallies->first);
    VEC_FREE(&tallies->all);
    mem_free(tallies);
}

static bool add_to_tally(struct tallies *tallies, row_id measure, struct weighted_stack stack) {
    row_id *first = row_map_place(&tallies->first, stack.callsite);
    if (!first)
        return false;
    if (*first == NO_ROW || tallies->all.items[*first].measure != measure) {
        if (!VEC_PUSH(&tallies->all, (struct tally){measure, *first}))
            return false;
        *first = (row_id)tallies->all.count - 1;
    }
    tallies->all.items[*first].samples++;
    tallies->all.items[*first].weight += stack.weight;
    return true;
}

static void *build(struct trace *trace, void *context, struct error *error) {
    struct pace *pace = context;
    const struct measures *measures = measures_of(trace, pace->interrupt, error);
    struct tallies *tallies = measures ? mem_zalloc(1, sizeof *tallies) : NULL;
    bool ok = tallies;
    for (row_id place = 0; ok && place < measures->list.count; place++) {
        const struct measure *measure = &measures->list.items[place];
        for (size_t i = 0; ok && i < measure->rows.count; i++) {
            struct weighted_stack stack = measure_stack(measures, measure, measure->rows.items[i]);
            ok = pace_step(pace) &&
                 (stack.callsite == NO_ROW || add_to_tally(tallies, place, stack));
        }
    }
    if (ok)
        return tallies;
    if (tallies)
        destroy(tallies);
    error_set_memory(error);
    return NULL;
}

/* How the rows compare with one measure's samples. */
struct match {
    size_t stacks;          /* of the rows' stacks, those that it has samples enough for */
    double samples, weight; /* of its samples with any of the rows' stacks */
    row_id group;           /* in the result, counted from 1 */
};

struct weigher {
    const struct measures *measures;
    const struct tallies *tallies;
    struct stack_group *rows;
    struct match *matches; /* by measure */
};

/* False if some stack was never sampled: the rows are then not samples. */
static bool compare_rows(const struct weigher *weigher) {
    VEC_FOR_EACH (&weigher->rows->stacks, stack) {
        if (!first_tally(weigher->tallies, stack->callsite))
            return false;
        for (const struct tally *tally = first_tally(weigher->tallies, stack->callsite); tally;
             tally = tally_at(weigher->tallies, tally->next)) {
            struct match *match = &weigher->matches[tally->measure];
            match->stacks += tally->samples >= stack->weight;
            match->samples += tally->samples;
            match->weight += fabs(tally->weight);
        }
    }
    return true;
}

/* The measure that the rows are of; NO_ROW if they mix several. It is an error if they could be of
 * either of two, and it matters which. */
static bool choose_measure(const struct weigher *weigher, row_id *chosen, struct error *error) {
    const struct measure *list = weigher->measures->list.items;
    size_t sampled = 0;
    row_id last_sampled = NO_ROW;
    *chosen = NO_ROW;
    for (row_id place = 0; place < weigher->measures->list.count; place++) {
        if (weigher->matches[place].samples) {
            sampled++;
            last_sampled = place;
        }
        if (weigher->matches[place].stacks < weigher->rows->stacks.count)
            continue;
        if (*chosen != NO_ROW && (list[*chosen].weighted || list[place].weighted))
            return error_set(
                error,
                "these stacks could be of %.*s or of %.*s, so give each row's weight: `weight` in "
                "cpu_profile_sample_context, or `value` in aggregate_sample",
                BYTES_FORMAT(trace_text(weigher->measures->trace, list[*chosen].name)),
                BYTES_FORMAT(trace_text(weigher->measures->trace, list[place].name)));
        *chosen = place;
    }
    if (sampled == 1)
        *chosen = last_sampled;
    return true;
}

static void weigh_as(const struct weigher *weigher, row_id measure) {
    VEC_FOR_EACH (&weigher->rows->stacks, stack) {
        for (const struct tally *tally = first_tally(weigher->tallies, stack->callsite); tally;
             tally = tally_at(weigher->tallies, tally->next)) {
            if (tally->measure == measure)
                stack->weight = stack->weight == tally->samples
                                    ? tally->weight
                                    : stack->weight * tally->weight / tally->samples;
        }
    }
}

static void split_stack(const struct weigher *weigher, struct weighted_stack stack,
                        struct stack_groups *split) {
    double samples = 0;
    for (const struct tally *tally = first_tally(weigher->tallies, stack.callsite); tally;
         tally = tally_at(weigher->tallies, tally->next))
        samples += tally->samples;
    for (const struct tally *tally = first_tally(weigher->tallies, stack.callsite); tally;
         tally = tally_at(weigher->tallies, tally->next)) {
        struct match *match = &weigher->matches[tally->measure];
        string_id name = weigher->measures->list.items[tally->measure].name;
        if (!match->group && VEC_PUSH(&split->list, (struct stack_group){name}))
            match->group = (row_id)split->list.count;
        double in_samples = match->weight ? tally->weight * match->samples / match->weight : 0;
        INVARIANT(!match->group || split->list.items);
        if (match->group)
            VEC_PUSH(&split->list.items[match->group - 1].stacks,
                     (struct weighted_stack){stack.callsite, in_samples * stack.weight / samples});
    }
}

static bool weigh(const struct weigher *weigher, struct stack_groups *groups, struct error *error) {
    row_id measure;
    if (!compare_rows(weigher))
        return true;
    if (!choose_measure(weigher, &measure, error))
        return false;
    if (measure != NO_ROW) {
        weigh_as(weigher, measure);
        groups->unit = weigher->measures->list.items[measure].unit;
        return true;
    }
    struct stack_groups split = {.unit = groups->unit};
    VEC_FOR_EACH (&weigher->rows->stacks, stack)
        split_stack(weigher, *stack, &split);
    stack_groups_free(groups);
    *groups = split;
    return true;
}

bool stack_groups_take_own_weights(struct stack_groups *groups, struct trace *trace,
                                   struct pace *pace) {
    static const char key;
    groups->unit = BYTES(SAMPLE_UNIT);
    const struct measures *measures = measures_of(trace, pace->interrupt, pace->error);
    if (!measures)
        return false;
    if (!measures->list.count || (measures->list.count == 1 && !measures->list.items->weighted))
        return true;
    struct weigher weigher = {
        measures,
        trace_lazy_result(trace,
                          &(struct trace_lazy_result){&key, build, destroy, pace, pace->interrupt},
                          pace->error),
        groups->list.items, mem_zalloc(measures->list.count, sizeof(struct match))};
    if (!weigher.matches)
        error_set_memory(pace->error);
    bool ok = weigher.tallies && weigher.matches && weigh(&weigher, groups, pace->error);
    mem_free(weigher.matches);
    return ok;
}

void stack_groups_free(struct stack_groups *groups) {
    VEC_FOR_EACH (&groups->list, group)
        VEC_FREE(&group->stacks);
    VEC_FREE(&groups->list);
}
