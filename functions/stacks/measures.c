#include "functions/stacks/measures.h"

#include <math.h>

#include "store/schema/stacks.h"

/* Samples with no weight are each one of these, so the two kinds may share a measure. */
static string_id unit_of(const struct trace *trace, row_id sample) {
    string_id unit = column_string(&_sample_table(trace)->weight_unit, sample);
    return unit && !bytes_is(trace_text(trace, unit), SAMPLE_UNIT) ? unit : NULL_STRING;
}

static uint64_t event_key(const struct trace *trace, row_id sample) {
    return (uint64_t)column_string(&_sample_table(trace)->timebase, sample) << 32 |
           unit_of(trace, sample);
}

int64_t sample_count(const struct trace *trace, row_id sample) {
    const struct _sample_table *samples = _sample_table(trace);
    return bytes_is(column_text(&samples->weight_unit, sample), SAMPLE_UNIT)
               ? saturating_from_real(round(column_real(&samples->weight, sample)))
               : 1;
}

row_id measure_of_sample(const struct measures *measures, row_id sample) {
    return map_get_row(&measures->places, event_key(measures->trace, sample));
}

struct weighted_stack measure_stack(const struct measures *measures, const struct measure *measure,
                                    row_id row) {
    row_id callsites = stack_profile_callsite_table(measures->trace)->base.row_count;
    if (measure->aggregated) {
        const struct aggregate_sample_table *totals = aggregate_sample_table(measures->trace);
        return (struct weighted_stack){column_row_below(&totals->callsite_id, row, callsites),
                                       column_real(&totals->value, row)};
    }
    const struct _sample_table *samples = _sample_table(measures->trace);
    double weight = measure->even_period ? 1 : column_real(&samples->weight, row);
    return (struct weighted_stack){column_row_below(&samples->callsite_id, row, callsites),
                                   isnan(weight) ? 1 : weight};
}

static struct measure *event_of(struct measures *measures, row_id sample) {
    row_id place = measure_of_sample(measures, sample);
    if (place != NO_ROW)
        return &measures->list.items[place];
    const struct _sample_table *samples = _sample_table(measures->trace);
    struct bytes unit = trace_text(measures->trace, unit_of(measures->trace, sample));
    struct measure measure = {column_string(&samples->timebase, sample),
                              unit.data ? unit : BYTES(SAMPLE_UNIT)};
    measure.period_unit = measure.unit;
    /* Bytes are an amount, as against a period between samples. */
    if (unit.data && !bytes_is(unit, "bytes"))
        measure.even_period = fmax(column_real(&samples->weight, sample), 0);
    bool added = VEC_PUSH(&measures->list, measure) &&
                 map_put(&measures->places, event_key(measures->trace, sample),
                         (int64_t)measures->list.count - 1);
    return added ? VEC_LAST(&measures->list) : NULL;
}

static void find_events(struct measures *measures, struct pace *pace) {
    const struct _sample_table *samples = _sample_table(measures->trace);
    for (row_id row = 0; row < samples->base.row_count && pace_step(pace); row++) {
        struct measure *measure = event_of(measures, row);
        if (!measure || !VEC_PUSH(&measure->rows, row))
            return;
        if (column_real(&samples->weight, row) != measure->even_period)
            measure->even_period = 0;
        measure->weighted |= islessgreater(column_real(&samples->weight, row), 1);
    }
    VEC_FOR_EACH (&measures->list, measure) {
        if (measure->even_period) {
            measure->unit = BYTES(SAMPLE_UNIT);
            measure->weighted = false;
        }
    }
}

static void find_aggregates(struct measures *measures, struct pace *pace) {
    const struct aggregate_profile_table *profiles = aggregate_profile_table(measures->trace);
    const struct aggregate_sample_table *totals = aggregate_sample_table(measures->trace);
    size_t first = measures->list.count;
    for (row_id row = 0; row < profiles->base.row_count; row++) {
        struct bytes unit = column_text(&profiles->sample_type_unit, row);
        struct measure measure = {column_string(&profiles->sample_type_type, row),
                                  unit,
                                  true,
                                  .period_unit = unit,
                                  .weighted = true,
                                  .base_total = fmax(column_real(&profiles->_base_total, row), 0)};
        if (!VEC_PUSH(&measures->list, measure))
            return;
    }
    for (row_id row = 0; row < totals->base.row_count && pace_step(pace); row++) {
        size_t place = first + column_row(&totals->aggregate_profile_id, row);
        if (place < measures->list.count)
            VEC_PUSH(&measures->list.items[place].rows, row);
    }
}

static void destroy(void *product) {
    struct measures *measures = product;
    VEC_FOR_EACH (&measures->list, measure)
        VEC_FREE(&measure->rows);
    VEC_FREE(&measures->list);
    map_free(&measures->places);
    mem_free(measures);
}

static void *build(struct trace *trace, void *interrupt, struct error *error) {
    unsigned failures = mem_failures();
    struct measures *measures = mem_zalloc(1, sizeof *measures);
    if (!measures) {
        error_set_memory(error);
        return NULL;
    }
    measures->trace = trace;
    struct pace pace = {interrupt, error};
    find_events(measures, &pace);
    find_aggregates(measures, &pace);
    if (error_check_memory(error, failures))
        return measures;
    destroy(measures);
    return NULL;
}

const struct measures *measures_of(struct trace *trace, const struct interrupt *interrupt,
                                   struct error *error) {
    static const char key;
    struct interrupt polled = *interrupt;
    return trace_lazy_result(
        trace, &(struct trace_lazy_result){&key, build, destroy, &polled, interrupt}, error);
}
