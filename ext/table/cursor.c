/* Opens a cursor, and finds its rows. */
#include "ext/table/cursor.h"

#include "ext/table/term_filter.h"

enum {
    PREFETCHED_ROWS = 16
};

static size_t column_slots(const struct relation *relation) {
    return relation_column_count(relation) +
           max_size(relation->parameter_count, 1 + FOLD_MAX_PARTS);
}

static size_t cursor_size(const struct vtab *vtab) {
    return sizeof(struct cursor) + column_slots(&vtab->relation) * sizeof(struct column *);
}

int cursor_open(sqlite3_vtab *base, sqlite3_vtab_cursor **result) {
    struct vtab *vtab = (struct vtab *)base;
    struct cursor *cursor =
        vtab->spare_cursor ? vtab->spare_cursor : mem_zalloc(cursor_size(vtab), 1);
    if (!cursor)
        return SQLITE_NOMEM;
    vtab->spare_cursor = NULL;
    vtab->unused_cursor = cursor;
    attachments_open_cursor(vtab->session->attachments);
    *result = &cursor->base;
    return SQLITE_OK;
}

static void reading_free(struct reading *reading) {
    relation_rows_free(&reading->rows);
    VEC_FOR_EACH (&reading->arguments, argument) {
        buffer_free(&argument->bytes);
        table_release(argument->rows);
    }
    VEC_FREE(&reading->arguments);
    VEC_FOR_EACH (&reading->filters, filter)
        filter_free(filter);
    VEC_FREE(&reading->filters);
}

/* For each run of a correlated subquery SQLite opens a new cursor, then closes the old one. The
 * new one inherits the rows, so that a table function is not called and indexed again, and the
 * memory for scans. The old one serves for the next run. */
int cursor_close(sqlite3_vtab_cursor *base) {
    struct cursor *cursor = (struct cursor *)base;
    struct vtab *vtab = vtab_of(cursor);
    struct cursor *heir = vtab->unused_cursor;
    vtab->unused_cursor = NULL;
    mem_free(vtab->spare_cursor);
    vtab->spare_cursor = NULL;
    if (heir && heir != cursor) {
        heir->reading = cursor->reading;
        heir->scan.owned = cursor->scan.owned;
        heir->fold = cursor->fold;
        heir->has_chosen = cursor->has_chosen && scope_is_simple(vtab->session->scope);
        vtab->spare_cursor = memset(cursor, 0, cursor_size(vtab));
    } else {
        reading_free(&cursor->reading);
        scan_free(&cursor->scan);
        fold_free(&cursor->fold);
        mem_free(cursor);
    }
    attachments_close_cursor(vtab->session->attachments);
    return SQLITE_OK;
}

/* Copies the argument, and returns whether it was there already. */
static bool remember(struct argument *argument, sqlite3_value *given) {
    struct value value = host_read_value(given);
    struct table *rows = value.type == VALUE_NULL ? function_rows_of(given) : NULL;
    if (rows == argument->rows && value.type == argument->value.type &&
        value_compare(value, argument->value) == 0)
        return true;
    table_release(argument->rows);
    argument->rows = table_retain(rows);
    argument->value = value;
    if (value.type == VALUE_TEXT || value.type == VALUE_BLOB) {
        argument->bytes.size = 0;
        buffer_append(&argument->bytes, value.bytes);
        argument->value.bytes = buffer_bytes(&argument->bytes);
    }
    return false;
}

/* Once for each cursor, which then keeps its trace. */
static bool choose_trace(struct cursor *cursor, struct error *error) {
    const struct vtab *vtab = vtab_of(cursor);
    const struct relation *relation = &vtab->relation;
    struct scope *scope = vtab->session->scope;
    struct reading *reading = &cursor->reading;
    if (vtab->is_eponymous && !reading->rows.table && !scope_check_qualifiers(scope, error))
        return false;
    if (relation->trace_need == TRACE_UNUSED)
        return true;
    struct chosen_trace before = reading->chosen;
    bool takes_arguments = relation->parameter_count || relation->trace_need == TRACE_IF_ANY;
    if (!scope_choose(scope, vtab->schema, takes_arguments ? vtab->name : NULL, &reading->chosen,
                      error) &&
        relation->trace_need == TRACE_IF_ANY && !vtab->schema &&
        bytes_starts_with(bytes_of(error->message), NO_TRACE))
        error->code = ERROR_NONE;
    if (reading->chosen.trace != before.trace || reading->chosen.slot != before.slot)
        relation_rows_free(&reading->rows);
    return !error->code;
}

static bool read_rows(struct cursor *cursor, const struct plan *plan, sqlite3_value **values,
                      struct error *error) {
    struct vtab *vtab = vtab_of(cursor);
    const struct relation *relation = &vtab->relation;
    struct reading *reading = &cursor->reading;
    if (!cursor->has_chosen && !(cursor->has_chosen = choose_trace(cursor, error)))
        return false;
    bool is_same = reading->rows.table && reading->given == plan->given;
    if (!VEC_EXTEND(&reading->arguments, relation->parameter_count))
        return false;
    sqlite3_value *arguments[RELATION_MAX_PARAMETERS];
    for (size_t i = 0; i < relation->parameter_count; i++) {
        arguments[i] = plan->given >> i & 1 ? *values++ : NULL;
        if (!arguments[i] && i < relation->required_count)
            return error_set(error, "%s: argument %zu, %s, is missing", vtab->name, i + 1,
                             relation->parameters[i]);
        is_same &= remember(&reading->arguments.items[i], arguments[i]);
    }
    if (is_same)
        return true;
    VEC_FOR_EACH (&reading->filters, filter)
        filter_forget(filter);
    reading->given = plan->given;
    reading->arg_set_bias = max_int(reading->chosen.slot, 0) << ARG_SET_SLOT_SHIFT;
    memset(cursor->columns, 0, relation_column_count(relation) * sizeof(struct column *));
    if (!relation_read(relation, vtab->session, reading->chosen.trace, arguments, &reading->rows,
                       error))
        return false;
    const struct table *table = reading->rows.table;
    reading->last_lasting_string =
        table == reading->rows.scratch ? table->own_pool.inherited : UINT32_MAX;
    return true;
}

static ALWAYS_INLINE void prefetch_row(const struct cursor *cursor, size_t at) {
    for (size_t i = 0; at < cursor->count && i < cursor->prefetched_count; i++)
        column_prefetch(cursor->prefetched[i], cursor->scan.batch[at]);
}

/* Rows in another order than their own would each wait for memory, so their cells are asked for a
 * few rows ahead. A whole batch at once is more than the processor will fetch. */
static void begin_batch(struct cursor *cursor) {
    enum {
        WORTH_PREFETCHING = 16
    };
    if (cursor->fold_state == FOLDED_BY_BATCH && !fold_batch(&cursor->fold, &cursor->scan))
        cursor->fold_state = UNFOLDED;
    const row_id *rows = cursor->scan.batch;
    size_t count = cursor->count = cursor->scan.batch_count;
    cursor->at = cursor->prefetched_count = 0;
    if (count < WORTH_PREFETCHING || rows[count - 1] - rows[0] < count * WORTH_PREFETCHING)
        return;
    for (size_t i = 0; i < relation_column_count(&vtab_of(cursor)->relation); i++)
        if (cursor->columns[i] && cursor->prefetched_count < PREFETCHED_COLUMNS)
            cursor->prefetched[cursor->prefetched_count++] = cursor->columns[i];
    for (size_t at = 0; at <= PREFETCHED_ROWS; at++)
        prefetch_row(cursor, at);
}

static size_t likely_limit(const struct plan *plan, sqlite3_value **values) {
    int64_t total = 0;
    for (int i = 0; i < plan->limit_count; i++) {
        int64_t part = sqlite3_value_int64(values[i]);
        if (part < 0)
            return 0;
        total = saturating_add(total, part);
    }
    return (size_t)total;
}

static unsigned traits_of(struct cursor *cursor) {
    struct reading *reading = &cursor->reading;
    if (!reading->knows_traits)
        reading->traits = scope_traits(vtab_of(cursor)->session->scope);
    reading->knows_traits = true;
    return reading->traits;
}

/* SQLite does not tell of a collation on the right of an IN, so it is left to test every row. A
 * part of a row-value IN it tests without that collation and that side's affinity, which no choice
 * of rows can mend. */
static bool may_filter(struct cursor *cursor, const struct plan_term *term, sqlite3_value *value,
                       struct column *column, struct error *error) {
    if (term->kind != TERM_LOOSE || (term->op != FILTER_IN && term->op != FILTER_EQ))
        return true;
    unsigned traits = traits_of(cursor);
    if (term->op == FILTER_IN || !(traits & TRAIT_ROW_VALUE_IN))
        return term->op != FILTER_IN || !(traits & TRAIT_COLLATE);
    const struct column_def *def =
        relation_column_def(&vtab_of(cursor)->relation, (size_t)term->column);
    const char *name = def->name;
    bool loses_rows =
        traits & TRAIT_COLLATED_ROW_VALUE_IN || term_loses_text(def->type, value, column);
    return !loses_rows ||
           error_set(error,
                     "SQLite cannot compare a virtual table's %s rightly in this (...) IN: "
                     "use EXISTS, or join",
                     name);
}

static bool add_filters(struct cursor *cursor, const struct plan *plan, sqlite3_value **values,
                        struct scan_request *request, struct error *error) {
    struct reading *reading = &cursor->reading;
    if (!VEC_EXTEND(&reading->filters, (size_t)plan->term_count + 1))
        return false;
    request->among = reading->rows.is_selection ? &reading->rows.selected : NULL;
    request->filters = reading->filters.items;
    for (int i = 0; i < plan->term_count; i++) {
        const struct plan_term *term = &plan->terms[i];
        struct column *column = column_at(cursor, term->column);
        if (!column)
            return false;
        request->filter_count +=
            may_filter(cursor, term, values[i], column, error) &&
            term_to_filter(term, values[i], column, bias_at(cursor, term->column),
                           &request->filters[request->filter_count]);
    }
    return true;
}

/* False if the rows are to be given one by one. */
static bool request_fold(struct cursor *cursor, const struct folding *folding) {
    struct fold_request *request = &cursor->fold.request;
    if (!folding->part_count || folding->key_count < 0 || cursor->reading.rows.is_selection)
        return false;
    request->key_count = (size_t)folding->key_count;
    request->part_count = (size_t)folding->part_count;
    for (int i = 0; i < folding->key_count; i++)
        if (!(request->keys[i] = column_at(cursor, folding->keys[i])))
            return false;
    for (int i = 0; i < folding->part_count; i++) {
        int column = folding->parts[i].column;
        request->parts[i].op = (enum fold_op)folding->parts[i].op;
        request->parts[i].column = NULL;
        if (request->parts[i].op != FOLD_ROWS &&
            (bias_at(cursor, column) || !(request->parts[i].column = column_at(cursor, column))))
            return false;
    }
    return fold_is_possible(request);
}

static bool start_in_order(struct cursor *cursor, const struct plan *plan, sqlite3_value **values,
                           struct scan_request *request) {
    request->order = cursor->order;
    request->order_count = (size_t)plan->order_count;
    request->likely_limit = likely_limit(plan, values + plan->term_count);
    for (int i = 0; i < plan->order_count; i++) {
        cursor->order[i].descending = plan->order[i].descending;
        if (!(cursor->order[i].column = column_at(cursor, plan->order[i].column)))
            return false;
    }
    return scan_start(&cursor->scan, request);
}

static bool start_plain(struct cursor *cursor, const struct plan *plan, sqlite3_value **values,
                        struct error *error) {
    struct scan_request request = {cursor->reading.rows.table,
                                   .wants_full_batches = cursor->fold_state == FOLDED_BY_BATCH};
    return add_filters(cursor, plan, values, &request, error) &&
           start_in_order(cursor, plan, values, &request);
}

/* Groups are found in the rows' own order, and then put in the plan's. */
static bool start_folded(struct cursor *cursor, const struct plan *plan, sqlite3_value **values,
                         struct error *error) {
    struct scan_request request = {cursor->reading.rows.table, .wants_full_batches = true};
    if (!add_filters(cursor, plan, values, &request, error) || !scan_start(&cursor->scan, &request))
        return false;
    if (!plan->order_count && !fold_needs_all_rows(&cursor->fold.request, &cursor->scan))
        return true;
    if (!fold_rows(&cursor->fold, &cursor->scan))
        return start_plain(cursor, plan, values, error);
    cursor->fold_state = FOLDED_WHOLE;
    return start_in_order(cursor, plan, values,
                          &(struct scan_request){request.table, &cursor->fold.firsts});
}

static void start_scan(struct cursor *cursor, const struct plan *plan, sqlite3_value **values,
                       struct error *error) {
    cursor->folding = &plan->folding;
    cursor->fold_state = request_fold(cursor, &plan->folding) ? FOLDED_BY_BATCH : UNFOLDED;
    if (!(cursor->fold_state == UNFOLDED ? start_plain : start_folded)(cursor, plan, values, error))
        return;
    cursor->is_last_batch = scan_is_exhausted(&cursor->scan);
    begin_batch(cursor);
}

static int filter_in_full(struct cursor *cursor, const struct plan *plan, sqlite3_value **values) {
    struct vtab *vtab = vtab_of(cursor);
    struct error error;
    error.code = ERROR_NONE;
    unsigned failures = mem_failures();
    if (vtab->unused_cursor == cursor)
        vtab->unused_cursor = NULL;
    cursor->at = cursor->count = 0;
    mem_relieve();
    if (read_rows(cursor, plan, values, &error))
        start_scan(cursor, plan, values + __builtin_popcount(plan->given), &error);
    if (error_check_memory(&error, failures))
        return SQLITE_OK;
    cursor->count = 0;
    cursor->reading.rows.table = NULL;
    return host_report_error(&vtab->base.zErrMsg, &error);
}

int cursor_filter(sqlite3_vtab_cursor *base, int plan_number, const char *plan_text, int count,
                  sqlite3_value **values) {
    (void)plan_text;
    struct cursor *cursor = (struct cursor *)base;
    const struct vtab *vtab = vtab_of(cursor);
    const struct plan *plan = &vtab->plans.items[plan_number]->plan;
    const struct reading *reading = &cursor->reading;
    bool is_lookup = count == 1 && plan->term_count == 1 && plan->terms[0].op == FILTER_EQ &&
                     sqlite3_value_type(values[0]) == SQLITE_INTEGER;
    int64_t key = is_lookup ? sqlite3_value_int64(values[0]) : 0;
    if (is_lookup && reading->rows.table && cursor->has_chosen) {
        cursor->at = 0;
        /* Most joins are by id, or ask for one key many times in a row. Neither needs a scan. */
        if (plan == cursor->answered_plan && key == cursor->answered_key)
            return SQLITE_OK;
        if (plan->by_id) {
            cursor->scan.batch[0] = (row_id)key;
            cursor->count = (uint64_t)key < reading->rows.table->row_count;
            cursor->is_last_batch = true;
            cursor->answered_plan = NULL;
            return SQLITE_OK;
        }
    }
    int status = filter_in_full(cursor, plan, values);
    cursor->answered_plan = is_lookup && status == SQLITE_OK && cursor->is_last_batch ? plan : NULL;
    cursor->answered_key = key;
    return status;
}

__attribute__((noinline)) int cursor_report_failure(const struct cursor *cursor) {
    struct error error = {0};
    error_check_memory(&error, mem_failures() - 1);
    return host_report_error(&vtab_of(cursor)->base.zErrMsg, &error);
}

int cursor_next(sqlite3_vtab_cursor *base) {
    struct cursor *cursor = (struct cursor *)base;
    cursor->at++;
    if (cursor->prefetched_count)
        prefetch_row(cursor, cursor->at + PREFETCHED_ROWS);
    if (LIKELY(cursor->at < cursor->count) || cursor->is_last_batch)
        return SQLITE_OK;
    mem_relieve();
    if (!scan_next_batch(&cursor->scan))
        return cursor_report_failure(cursor);
    begin_batch(cursor);
    return SQLITE_OK;
}

int cursor_eof(sqlite3_vtab_cursor *base) {
    const struct cursor *cursor = (const struct cursor *)base;
    return cursor->at >= cursor->count;
}

int cursor_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *id) {
    const struct cursor *cursor = (const struct cursor *)base;
    *id = cursor->scan.batch[cursor->at];
    return SQLITE_OK;
}
