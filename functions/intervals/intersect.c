/* The times at which an interval from each of several tables is open.
 *
 *     SELECT * FROM interval_intersect('frames', 'pauses', 'upid');
 *     SELECT * FROM _interval_intersect!((frames, pauses, locks), (upid));
 *
 * In each partition the first two tables are swept together, their overlaps with the third, and so
 * on. A sweep gives its overlaps in time order, so they are the next one's input as they are.
 */
#include "functions/intervals/call.h"
#include "functions/intervals/sweep.h"

enum {
    MAX_INPUTS = 15,
    ID_COLUMN = 2,
    INPUT_COLUMN = 3,
    OVERLAPS_PER_POLL = 1 << 16
};

struct input {
    struct timeline timeline;
    const struct table *rows;
};

struct intersection {
    struct table_call *call;
    struct input inputs[MAX_INPUTS];
    size_t input_count;
    struct column *ids, *keys; /* the first of each in the result */
    struct sweep sweep;
    size_t overlap_count;
    unsigned failures;
};

/* The overlaps of the first `width` inputs. Span i stands for members[i * width], and on. */
struct partial {
    span_list spans;
    row_list members;
    size_t width;
};

static void partial_free(struct partial *partial) {
    VEC_FREE(&partial->spans);
    VEC_FREE(&partial->members);
}

/* Adds an overlap of the first `width` inputs: to the result if those are all, else to `next`. */
static bool add_overlap(struct intersection *state, const struct span *span, const row_id *members,
                        struct partial *next) {
    struct table_call *call = state->call;
    if (next->width < state->input_count) {
        for (size_t i = 0; i < next->width; i++)
            VEC_PUSH(&next->members, members[i]);
        row_id position = (row_id)next->spans.count;
        VEC_PUSH(&next->spans, (struct span){span->ts, span->end, position});
    } else {
        row_id row = intervals_add(call, span->ts, span->end);
        for (size_t i = 0; i < state->input_count; i++)
            column_set_value(&state->ids[i], row,
                             column_value(&state->inputs[i].rows->columns[ID_COLUMN], members[i]));
    }
    return ++state->overlap_count % OVERLAPS_PER_POLL ||
           (error_check_memory(call->error, state->failures) &&
            interrupt_poll(&call->host->interrupt, call->error));
}

static bool intersect_runs(struct intersection *state, const struct span_run *runs) {
    struct partial partial = {.width = 1};
    struct span_run so_far = runs[0];
    bool ok = true;
    for (size_t i = 0; ok && state->input_count == 1 && i < so_far.count; i++)
        ok = add_overlap(state, &so_far.items[i], &so_far.items[i].row, &partial);
    for (size_t input = 1; ok && input < state->input_count; input++) {
        struct partial next = {.width = input + 1};
        struct overlap overlap;
        sweep_start(&state->sweep, so_far, runs[input]);
        while (ok && sweep_next(&state->sweep, &overlap)) {
            row_id members[MAX_INPUTS] = {overlap.spans[LEFT]->row};
            if (partial.members.items)
                memcpy(members, partial.members.items + members[0] * input, input * sizeof(row_id));
            members[input] = overlap.spans[RIGHT]->row;
            ok = add_overlap(state, &(struct span){overlap.ts, overlap.end}, members, &next);
        }
        partial_free(&partial);
        partial = next;
        so_far = (struct span_run){partial.spans.items, partial.spans.count};
        ok = ok && error_check_memory(state->call->error, state->failures);
    }
    partial_free(&partial);
    return ok;
}

static bool intersect_lane(struct intersection *state, const struct lane *lane) {
    const struct timeline *first = &state->inputs[0].timeline;
    struct value key[INTERVAL_MAX_KEYS];
    for (size_t i = 0; i < first->key_count; i++)
        key[i] = timeline_key(first, lane, i);
    struct span_run runs[MAX_INPUTS] = {timeline_run(first, lane)};
    for (size_t i = 1; i < state->input_count; i++) {
        const struct timeline *other = &state->inputs[i].timeline;
        const struct lane *match =
            other->key_count == first->key_count ? timeline_find(other, key) : NULL;
        if (!match)
            return true;
        runs[i] = timeline_run(other, match);
    }
    row_id first_row = state->call->result->row_count;
    if (!intersect_runs(state, runs))
        return false;
    intervals_set_keys(state->call, first_row, state->keys, first, lane);
    return true;
}

static bool add_input(struct intersection *state, const struct table *rows,
                      const struct timeline_source *source) {
    struct input *input = &state->inputs[state->input_count++];
    input->rows = rows;
    if (!timeline_build(&input->timeline, source))
        return error_set_memory(state->call->error);
    VEC_FOR_EACH (&input->timeline.spans, span)
        if (span->end < span->ts)
            return error_set(state->call->error,
                             "table %zu has a negative dur: leave out what never ended, "
                             "with WHERE dur >= 0",
                             state->input_count);
    return true;
}

/* Does the work unless there has been an error, and frees the state. */
static void finish(struct intersection *state) {
    VEC_FOR_EACH (&state->inputs[0].timeline.lanes, lane)
        if (state->call->error->code || !intersect_lane(state, lane))
            break;
    for (size_t i = 0; i < state->input_count; i++)
        timeline_free(&state->inputs[i].timeline);
    sweep_free(&state->sweep);
}

#define PAIR_COLUMNS(COLUMN)                                    \
    INTERVAL_COLUMNS(COLUMN)                                    \
    COLUMN(id_0, ANY, "The id of the row of the first table.")  \
    COLUMN(id_1, ANY, "The id of the row of the second table.") \
    COLUMN(key, ANY, "The value of the partition column, if one was named.")
TABLE_STRUCT(interval_intersect, PAIR_COLUMNS);

static void intersect_named(struct table_call *call) {
    struct interval_intersect_table *result = (struct interval_intersect_table *)call->result;
    struct intersection state = {
        .call = call, .ids = &result->id_0, .keys = &result->key, .failures = mem_failures()};
    struct interval_layout layout = {"ts, dur, id", ID_COLUMN + 1, 1, call->arguments[SIDES]};
    struct table *rows[SIDES] = {0};
    for (int side = LEFT; side < SIDES; side++) {
        struct timeline_source source;
        rows[side] = intervals_read_rows(call, side, &layout, &source);
        if (!rows[side] || !add_input(&state, rows[side], &source))
            break;
    }
    finish(&state);
    table_release(rows[LEFT]);
    table_release(rows[RIGHT]);
}

DEFINE_TABLE_FUNCTION(
    interval_intersect,
    .table = TABLE_DEF(interval_intersect, PAIR_COLUMNS,
                       "The overlap of each pair of intervals from two tables."),
    .module = "intervals.intersect",
    .parameters = {{"first", "STRING", "The name of a table or view with id, ts and dur."},
                   {"second", "STRING", "The name of another."},
                   {"partition_by", "STRING", "A column of both, in which a pair must agree.",
                    .optional = true}},
    .run = intersect_named);

#define ID(COLUMN, name) COLUMN(name, ANY, "The id of a row.")
#define MANY_COLUMNS(COLUMN) \
    INTERVAL_COLUMNS(COLUMN) \
    ID(COLUMN, id_0)         \
    ID(COLUMN, id_1)         \
    ID(COLUMN, id_2)         \
    ID(COLUMN, id_3)         \
    ID(COLUMN, id_4)         \
    ID(COLUMN, id_5)         \
    ID(COLUMN, id_6)         \
    ID(COLUMN, id_7)         \
    ID(COLUMN, id_8)         \
    ID(COLUMN, id_9)         \
    ID(COLUMN, id_10)        \
    ID(COLUMN, id_11)        \
    ID(COLUMN, id_12) ID(COLUMN, id_13) ID(COLUMN, id_14) INTERVAL_KEY_COLUMNS(COLUMN)
TABLE_STRUCT(intersect_many, MANY_COLUMNS);

static void intersect_many(struct table_call *call) {
    struct intersect_many_table *result = (struct intersect_many_table *)call->result;
    int64_t count = sqlite3_value_int64(call->arguments[1]);
    if (count < 1 || count > MAX_INPUTS) {
        error_set(call->error, "from 1 to %d tables can be intersected", MAX_INPUTS);
        return;
    }
    struct interval_layout layout = {"ts, dur, id, input", INPUT_COLUMN + 1, INTERVAL_MAX_KEYS};
    struct timeline_source source;
    struct table *rows = intervals_read_rows(call, 0, &layout, &source);
    if (!rows)
        return;
    struct intersection state = {
        .call = call, .ids = &result->id_0, .keys = &result->key_0, .failures = mem_failures()};
    source.end_row = 0;
    for (int64_t input = 0; input < count; input++) {
        source.first_row = source.end_row;
        while (source.end_row < rows->row_count &&
               timeline_read_int(&rows->columns[INPUT_COLUMN], source.end_row) == input)
            source.end_row++;
        if (!add_input(&state, rows, &source))
            break;
    }
    finish(&state);
    table_release(rows);
}

DEFINE_TABLE_FUNCTION(
    _intersect_intervals,
    .table = TABLE_DEF(_intersect_intervals, MANY_COLUMNS, "The overlaps of several tables."),
    .parameters = {{"rows", "ANY", "ts, dur, id, the table's number and keys, table after table."},
                   {"count", "LONG", "How many tables there are."}},
    .run = intersect_many);
