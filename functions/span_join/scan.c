/* Reads each input of a span join into a timeline, and sweeps their lanes partition by partition.
 *
 * A query that asks for one partition reads only that one. If it then asks for another, as it does
 * when the join is the inner table of a loop, everything is read, once.
 */
#include "functions/span_join/scan.h"

#include "base/hash.h"
#include "base/sort.h"
#include "functions/span_join/rows.h"
#include "store/column_order.h"

enum {
    LAST_COLUMN_BIT = 63
};

struct input {
    struct join_rows rows;
    struct timeline timeline;
    size_t next_lane, end_lane; /* those still to be joined */
};

/* What the rows of one partition share. */
struct partition {
    struct value key;
    const struct span *runs[SIDES];
};

/* A row of the result in few bytes. */
struct pair {
    row_id partition;
    row_id places[SIDES]; /* of its spans, in that partition's runs */
};

/* The whole result, for a request that has groups. */
struct grouped_rows {
    VEC(struct pair) rows;
    VEC(struct partition) partitions;
    row_id *order;
    size_t next;
};

struct join_scan {
    struct join_definition *definition;
    enum {
        READ_NOTHING,
        READ_ONE_PARTITION,
        READ_ALL
    } extent;
    int64_t partition_read;
    uint64_t columns_read;
    struct input inputs[SIDES];
    struct column **carried; /* the cells of each carried column; NULL if not read */

    int64_t first_ts, last_ts;
    bool lanes_left;
    struct partition partition;
    struct sweep sweep;
    struct overlap row;
    struct grouped_rows grouped;
};

struct join_scan *join_scan_create(struct join_definition *definition) {
    struct join_scan *scan = mem_zalloc(1, sizeof *scan);
    struct column **carried = mem_zalloc(definition->carried.count, sizeof(struct column *));
    if (!scan || !carried) {
        mem_free(scan);
        mem_free(carried);
        return NULL;
    }
    scan->definition = definition;
    scan->carried = carried;
    return scan;
}

static void forget_inputs(struct join_scan *scan) {
    for (int side = LEFT; side < SIDES; side++) {
        struct input *input = &scan->inputs[side];
        timeline_free(&input->timeline);
        join_rows_free(&input->rows);
        *input = (struct input){0};
    }
    scan->extent = READ_NOTHING;
}

static void forget_groups(struct grouped_rows *grouped) {
    VEC_FREE(&grouped->rows);
    VEC_FREE(&grouped->partitions);
    mem_free(grouped->order);
    *grouped = (struct grouped_rows){0};
}

void join_scan_destroy(struct join_scan *scan) {
    if (!scan)
        return;
    forget_inputs(scan);
    forget_groups(&scan->grouped);
    sweep_free(&scan->sweep);
    mem_free(scan->carried);
    mem_free(scan);
}

static bool is_partitioned(const struct join_scan *scan, int side) {
    return scan->definition->inputs[side].partition.size > 0;
}

static bool is_read(const struct join_scan *scan, int side, size_t carried) {
    size_t bit = min_size(join_first_carried(scan->definition) + carried, LAST_COLUMN_BIT);
    return scan->definition->carried.items[carried].side == side && scan->columns_read >> bit & 1;
}

static bool read_input(struct join_scan *scan, int side, sqlite3 *db, struct error *error) {
    struct join_definition *definition = scan->definition;
    struct input *input = &scan->inputs[side];
    unsigned failures = mem_failures();
    VEC(struct bytes) names = {0};
    for (size_t i = 0; i < definition->carried.count; i++)
        if (is_read(scan, side, i))
            VEC_PUSH(&names, definition->carried.items[i].name);
    struct join_reading reading = {&definition->inputs[side], names.items, names.count};
    if (scan->extent == READ_ONE_PARTITION && is_partitioned(scan, side))
        reading.partition = &scan->partition_read;
    bool ok =
        error_check_memory(error, failures) && join_rows_read(&input->rows, db, &reading, error);
    VEC_FREE(&names);
    if (!ok)
        return false;
    struct column **columns = input->rows.columns.items;
    for (size_t i = 0, position = JOIN_FIRST_CARRIED; i < definition->carried.count; i++)
        if (definition->carried.items[i].side == side)
            scan->carried[i] = is_read(scan, side, i) ? columns[position++] : NULL;
    struct timeline_source source = {.end_row = input->rows.table->row_count,
                                     .ts = columns[JOIN_TS],
                                     .dur = columns[JOIN_DUR],
                                     .keys = columns[JOIN_PARTITION],
                                     .key_count = is_partitioned(scan, side)};
    ok = timeline_build(&input->timeline, &source);
    join_rows_drop_times(&input->rows);
    if (ok && definition->inputs[side].has_gaps)
        ok = timeline_add_gaps(&input->timeline, -INT64_MAX, INT64_MAX);
    return ok || error_set_memory(error);
}

static bool read_inputs(struct join_scan *scan, sqlite3 *db, const struct join_request *request,
                        struct error *error) {
    bool one = request->partition && request->partition->type == VALUE_INT;
    bool has_rows =
        scan->extent == READ_ALL || (scan->extent == READ_ONE_PARTITION && one &&
                                     request->partition->integer == scan->partition_read);
    if (has_rows && !(request->columns & ~scan->columns_read))
        return true;
    one = one && scan->extent == READ_NOTHING;
    forget_inputs(scan);
    scan->extent = one ? READ_ONE_PARTITION : READ_ALL;
    scan->partition_read = one ? request->partition->integer : 0;
    scan->columns_read |= request->columns;
    if (read_input(scan, LEFT, db, error) && read_input(scan, RIGHT, db, error))
        return true;
    forget_inputs(scan);
    return false;
}

static struct value lane_key(const struct input *input, size_t lane) {
    return timeline_key(&input->timeline, &input->timeline.lanes.items[lane], 0);
}

static bool is_like(struct value a, struct value b) {
    return a.type == b.type || (value_is_number(a) && value_is_number(b));
}

/* NULL is no partition. A wanted value of another type than the keys narrows nothing, because
 * SQLite may convert one to the other before it compares them. */
static void choose_lanes(struct input *input, const struct value *wanted) {
    size_t count = input->timeline.lanes.count;
    input->end_lane = count;
    input->next_lane = count && lane_key(input, 0).type == VALUE_NULL;
    if (!wanted || input->next_lane == count)
        return;
    if (wanted->type == VALUE_NULL) {
        input->next_lane = count;
    } else if (is_like(*wanted, lane_key(input, input->next_lane)) &&
               is_like(*wanted, lane_key(input, count - 1))) {
        input->next_lane = timeline_seek(&input->timeline, wanted);
        input->end_lane = input->next_lane + (timeline_find(&input->timeline, wanted) != NULL);
    }
}

/* What one side has in the current partition. */
static struct span_run take_run(struct join_scan *scan, int side) {
    static const struct span endless_gap = {-INT64_MAX, INT64_MAX, NO_ROW};
    struct input *input = &scan->inputs[side];
    const struct timeline *timeline = &input->timeline;
    if (!is_partitioned(scan, side) && timeline->lanes.count)
        return timeline_run(timeline, &timeline->lanes.items[0]);
    if (input->next_lane < input->end_lane &&
        value_compare(lane_key(input, input->next_lane), scan->partition.key) == 0)
        return timeline_run(timeline, &timeline->lanes.items[input->next_lane++]);
    return (struct span_run){&endless_gap, scan->definition->inputs[side].has_gaps, true};
}

static bool start_next_partition(struct join_scan *scan) {
    if (!scan->lanes_left)
        return false;
    bool found = false;
    for (int side = LEFT; side < SIDES; side++) {
        const struct input *input = &scan->inputs[side];
        if (input->next_lane == input->end_lane)
            continue;
        struct value key = lane_key(input, input->next_lane);
        if (!found || value_compare(key, scan->partition.key) < 0)
            scan->partition.key = key;
        found = true;
    }
    scan->lanes_left = found;
    if (!found && scan->definition->partition_affinity)
        return false;
    sweep_start_join(&scan->sweep, take_run(scan, LEFT), take_run(scan, RIGHT), scan->first_ts);
    for (int side = LEFT; side < SIDES; side++)
        scan->partition.runs[side] = scan->sweep.sides[side].run.items;
    return true;
}

static bool sweep_on(struct join_scan *scan) {
    struct overlap *row = &scan->row;
    do {
        while (sweep_next(&scan->sweep, row) && row->ts <= scan->last_ts)
            if (row->spans[LEFT]->row != NO_ROW || row->spans[RIGHT]->row != NO_ROW)
                return true;
    } while (start_next_partition(scan));
    return false;
}

static size_t place_in_run(const struct join_scan *scan, int side) {
    return (size_t)(scan->row.spans[side] - scan->partition.runs[side]);
}

static const struct span *span_of(const struct grouped_rows *grouped, row_id row, int side) {
    const struct pair *pair = &grouped->rows.items[row];
    return &grouped->partitions.items[pair->partition].runs[side][pair->places[side]];
}

static bool gather_rows(struct join_scan *scan, struct pace *pace) {
    struct grouped_rows *grouped = &scan->grouped;
    while (sweep_on(scan)) {
        bool is_new = !grouped->partitions.count ||
                      value_compare(VEC_LAST(&grouped->partitions)->key, scan->partition.key) != 0;
        size_t left = place_in_run(scan, LEFT);
        size_t right = place_in_run(scan, RIGHT);
        if (max_size(grouped->rows.count, max_size(left, right)) >= NO_ROW)
            return error_set(pace->error, "too many rows to group: the limit is %u", NO_ROW);
        if (!pace_step(pace) || (is_new && !VEC_PUSH(&grouped->partitions, scan->partition)) ||
            !VEC_PUSH(&grouped->rows, (struct pair){(row_id)grouped->partitions.count - 1,
                                                    {(row_id)left, (row_id)right}}))
            return false;
    }
    return true;
}

static bool sort_by_column(struct join_scan *scan, size_t column, uint64_t *keys) {
    struct grouped_rows *grouped = &scan->grouped;
    size_t first = join_first_carried(scan->definition);
    if (column < first) {
        for (size_t i = 0; i < grouped->rows.count; i++)
            keys[i] = grouped->rows.items[grouped->order[i]].partition;
    } else {
        struct column *cells = scan->carried[column - first];
        int side = scan->definition->carried.items[column - first].side;
        if (!cells || !column_prepare_keys(cells))
            return !cells;
        for (size_t i = 0; i < grouped->rows.count; i++)
            keys[i] = column_key(cells, span_of(grouped, grouped->order[i], side)->row);
    }
    return sort_rows_by_keys(grouped->order, keys, grouped->rows.count);
}

static bool group_rows(struct join_scan *scan, const struct join_request *request,
                       struct error *error) {
    struct grouped_rows *grouped = &scan->grouped;
    if (!gather_rows(scan, &(struct pace){request->interrupt, error}))
        return error_set_memory(error);
    grouped->order = sort_identity(grouped->rows.count);
    uint64_t *keys = mem_alloc(grouped->rows.count, sizeof *keys);
    bool sorted = grouped->order && keys;
    for (size_t i = request->group_count; sorted && i-- > 0;)
        sorted = sort_by_column(scan, request->group_by[i], keys);
    mem_free(keys);
    return sorted || error_set_memory(error);
}

bool join_scan_start(struct join_scan *scan, sqlite3 *db, const struct join_request *request,
                     struct error *error) {
    sweep_start(&scan->sweep, (struct span_run){0}, (struct span_run){0});
    forget_groups(&scan->grouped);
    scan->lanes_left = false;
    if (!read_inputs(scan, db, request, error))
        return false;
    for (int side = LEFT; side < SIDES; side++)
        if (is_partitioned(scan, side))
            choose_lanes(&scan->inputs[side], request->partition);
    scan->first_ts = request->first_ts;
    scan->last_ts = request->last_ts;
    scan->lanes_left = true;
    return !request->group_count || group_rows(scan, request, error);
}

bool join_scan_next(struct join_scan *scan) {
    struct grouped_rows *grouped = &scan->grouped;
    if (!grouped->order)
        return sweep_on(scan);
    if (grouped->next == grouped->rows.count)
        return false;
    row_id row = grouped->order[grouped->next++];
    scan->row = overlap_of(span_of(grouped, row, LEFT), span_of(grouped, row, RIGHT));
    scan->partition = grouped->partitions.items[grouped->rows.items[row].partition];
    return true;
}

struct value join_scan_value(const struct join_scan *scan, size_t column) {
    if (column == JOIN_TS)
        return value_int(scan->row.ts);
    if (column == JOIN_DUR)
        return value_int(saturating_sub(scan->row.end, scan->row.ts));
    size_t first = join_first_carried(scan->definition);
    if (column < first)
        return scan->partition.key;
    const struct column *cells = scan->carried[column - first];
    int side = scan->definition->carried.items[column - first].side;
    return cells ? column_value(cells, scan->row.spans[side]->row) : NULL_VALUE;
}

int64_t join_scan_row_id(const struct join_scan *scan) {
    struct value key = scan->partition.key;
    uint64_t id = value_is_number(key)     ? (uint64_t)key.integer
                  : key.type != VALUE_NULL ? hash_bytes(key.bytes)
                                           : 0;
    for (int side = LEFT; side < SIDES; side++)
        id = hash_pair(id, place_in_run(scan, side));
    return (int64_t)id;
}
