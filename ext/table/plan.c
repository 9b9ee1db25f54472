#include "ext/table/plan.h"

/* In the planner's units, where reading a row of one of SQLite's own tables costs about 3. An id
 * lookup that costs less makes the planner prefer sorting to an ordered scan. */
static const double start_cost = 8;
static const double index_lookup_cost = 6;
static const double call_cost = 40;
static const double row_cost = 2;
static const double test_cost = 0.2;
static const double sort_cost = 0.5;
static const double hopeless_cost = 1e30;

/* The share of rows that pass, where nothing better is known. */
static const double range_share = 0.25;
static const double window_share = 0.004; /* the second bound on a column */
static const double pattern_share = 0.1;
static const double exclusion_share = 0.7;
static const double guessed_set_size = 10;
static const double guessed_rows_per_value = 5;

struct planner {
    const struct relation *relation;
    struct table *table;
    sqlite3_index_info *info;
    struct plan *plan;
    int values_taken;
    double total;
    double candidates; /* rows that the access path yields */
    double rows;       /* rows that pass every term */
    bool unique;
    unsigned constant_terms; /* a bit for each */
};

static enum column_type type_of(const struct planner *planner, int column) {
    return column == ROWID_COLUMN ? COLUMN_ID
                                  : relation_column_def(planner->relation, (size_t)column)->type;
}

static bool is_stored(const struct planner *planner, int column) {
    return column < (int)relation_column_count(planner->relation);
}

static void take_value(struct planner *planner, int position, bool exact) {
    planner->info->aConstraintUsage[position].argvIndex = ++planner->values_taken;
    planner->info->aConstraintUsage[position].omit = exact;
}

static bool take_arguments(struct planner *planner) {
    const sqlite3_index_info *info = planner->info;
    for (size_t parameter = 0; parameter < planner->relation->parameter_count; parameter++) {
        int column = (int)(planner->relation->def->column_count + parameter);
        int usable = -1;
        bool mentioned = false;
        for (int i = 0; i < info->nConstraint; i++) {
            const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
            if (constraint->iColumn == column && constraint->op == SQLITE_INDEX_CONSTRAINT_EQ) {
                mentioned = true;
                usable = constraint->usable ? i : usable;
            }
        }
        if (usable >= 0) {
            planner->plan->given |= 1U << parameter;
            take_value(planner, usable, true);
        } else if (mentioned) {
            return false;
        }
    }
    return true;
}

static int literal_type(const struct planner *planner, int position) {
    sqlite3_value *value = NULL;
    return sqlite3_vtab_rhs_value(planner->info, position, &value) == SQLITE_OK
               ? sqlite3_value_type(value)
               : 0;
}

static bool find_op(unsigned char sqlite_op, enum filter_op *op) {
    static const struct {
        unsigned char sqlite_op;
        enum filter_op op;
    } ops[] = {
        {SQLITE_INDEX_CONSTRAINT_EQ, FILTER_EQ},
        {SQLITE_INDEX_CONSTRAINT_NE, FILTER_NE},
        {SQLITE_INDEX_CONSTRAINT_LT, FILTER_LT},
        {SQLITE_INDEX_CONSTRAINT_LE, FILTER_LE},
        {SQLITE_INDEX_CONSTRAINT_GT, FILTER_GT},
        {SQLITE_INDEX_CONSTRAINT_GE, FILTER_GE},
        {SQLITE_INDEX_CONSTRAINT_IS, FILTER_IS},
        {SQLITE_INDEX_CONSTRAINT_ISNULL, FILTER_IS},
        {SQLITE_INDEX_CONSTRAINT_ISNOT, FILTER_IS_NOT},
        {SQLITE_INDEX_CONSTRAINT_ISNOTNULL, FILTER_IS_NOT},
        {SQLITE_INDEX_CONSTRAINT_GLOB, FILTER_MATCH},
        {SQLITE_INDEX_CONSTRAINT_LIKE, FILTER_MATCH},
    };
    for (size_t i = 0; i < ARRAY_COUNT(ops); i++) {
        if (ops[i].sqlite_op == sqlite_op) {
            *op = ops[i].op;
            return true;
        }
    }
    return false;
}

static bool is_range(enum filter_op op) {
    return op >= FILTER_LT && op <= FILTER_GE;
}

/* SQLite adds two bounds for a GLOB with a prefix. They would only make the store rank the text. */
static bool has_glob(const sqlite3_index_info *info, int column) {
    for (int i = 0; i < info->nConstraint; i++)
        if (info->aConstraint[i].iColumn == column &&
            info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_GLOB)
            return true;
    return false;
}

/* Absent unless the constraint's value is known, and is text. */
static struct bytes literal_text(const struct planner *planner, int position) {
    sqlite3_value *value = NULL;
    return sqlite3_vtab_rhs_value(planner->info, position, &value) == SQLITE_OK &&
                   sqlite3_value_type(value) == SQLITE_TEXT
               ? host_read_text(value)
               : NO_BYTES;
}

/* Whether every text that the GLOB at `glob` matches passes the constraint at `bound`. */
static bool glob_implies(const struct planner *planner, int glob, int bound) {
    const struct sqlite3_index_constraint *constraint = &planner->info->aConstraint[bound];
    struct bytes pattern = literal_text(planner, glob);
    struct bytes limit = literal_text(planner, bound);
    if (!constraint->usable || constraint->iColumn != planner->info->aConstraint[glob].iColumn ||
        !pattern.data || !limit.size ||
        sqlite3_stricmp(sqlite3_vtab_collation(planner->info, bound), "BINARY") != 0)
        return false;
    struct bytes prefix = bytes_first(pattern, strcspn(pattern.data, "*?["));
    if (constraint->op == SQLITE_INDEX_CONSTRAINT_GE)
        return bytes_compare(prefix, limit) >= 0;
    return constraint->op == SQLITE_INDEX_CONSTRAINT_LT &&
           bytes_compare(prefix, bytes_first(limit, prefix.size)) < 0;
}

/* Until its bounds are taken over too, SQLite matches each row against the pattern again. */
static void take_glob_bounds(struct planner *planner) {
    const sqlite3_index_info *info = planner->info;
    for (int glob = 0; glob < info->nConstraint; glob++) {
        if (info->aConstraint[glob].op != SQLITE_INDEX_CONSTRAINT_GLOB ||
            !info->aConstraintUsage[glob].omit)
            continue;
        for (int i = 0; i < info->nConstraint; i++)
            if (!info->aConstraintUsage[i].argvIndex && glob_implies(planner, glob, i))
                take_value(planner, i, true);
    }
}

/* NULL if they are not at hand, and may be dear to make. */
static struct column *cells_of(const struct planner *planner, int column) {
    struct table *table = planner->table;
    if (!table || (size_t)column >= table->def->column_count)
        return NULL;
    size_t position = table_def_resolve(table->def, (size_t)column);
    bool is_dear = table->def->columns[position].derive && !planner->relation->definition &&
                   atomic_load(&table->columns[position].pending);
    return is_dear ? NULL : table_column(table, position);
}

/* SQLite offers a part of a row-value IN as a plain equality, and then tests the rows without the
 * other side's affinity. That loses text which equals a number. */
static bool mixes_numbers_and_their_text(const struct planner *planner, int column) {
    struct column *cells =
        type_of(planner, column) == COLUMN_ANY ? cells_of(planner, column) : NULL;
    return cells && cells->storage == STORAGE_MIXED &&
           column_spells_number(cells, NULL_VALUE, NO_BYTES);
}

/* False if the constraint is left to SQLite. */
static bool find_term(const struct planner *planner, int position, struct plan_term *term) {
    const struct sqlite3_index_constraint *constraint = &planner->info->aConstraint[position];
    if (!constraint->usable || !find_op(constraint->op, &term->op) ||
        !is_stored(planner, constraint->iColumn))
        return false;
    term->column = constraint->iColumn;
    enum column_type type = type_of(planner, term->column);
    term->kind = TERM_LITERAL;
    if (constraint->op == SQLITE_INDEX_CONSTRAINT_ISNULL ||
        constraint->op == SQLITE_INDEX_CONSTRAINT_ISNOTNULL)
        return true;
    if (term->op == FILTER_MATCH) {
        term->kind = constraint->op == SQLITE_INDEX_CONSTRAINT_GLOB ? TERM_GLOB : TERM_LIKE;
        return type == COLUMN_TEXT;
    }
    if (sqlite3_stricmp(sqlite3_vtab_collation(planner->info, position), "BINARY") != 0 ||
        (is_range(term->op) && has_glob(planner->info, term->column)))
        return false;
    if (sqlite3_vtab_in(planner->info, position, -1))
        term->op = FILTER_IN;
    if (type != COLUMN_TEXT && type != COLUMN_ANY && type != COLUMN_BLOB) {
        term->kind = TERM_NUMERIC;
        return true;
    }
    if (term->op != FILTER_IN && literal_type(planner, position) == SQLITE_TEXT)
        return true;
    term->kind = TERM_LOOSE;
    if (term->op == FILTER_EQ && !literal_type(planner, position))
        return !mixes_numbers_and_their_text(planner, term->column);
    return is_range(term->op) ? type == COLUMN_ANY
                              : term->op != FILTER_NE && term->op != FILTER_IS_NOT;
}

static double distinct_values(const struct planner *planner, int column) {
    if (type_of(planner, column) == COLUMN_ID)
        return planner->total;
    struct column *cells = cells_of(planner, column);
    if (cells)
        return column_distinct(cells, planner->table->row_count);
    return planner->total / guessed_rows_per_value + 1;
}

static bool is_lower_bound(enum filter_op op) {
    return op == FILTER_GT || op == FILTER_GE;
}

/* Whether the bound closes a window: with another on its column, or as the other half of an
 * overlap, which bounds one column from above and one from below. */
static bool closes_window(const struct planner *planner, const struct plan_term *bound) {
    for (int i = 0; i < planner->plan->term_count; i++) {
        const struct plan_term *term = &planner->plan->terms[i];
        if (is_range(term->op) && (term->column == bound->column ||
                                   (!(planner->constant_terms >> i & 1) &&
                                    is_lower_bound(term->op) != is_lower_bound(bound->op))))
            return true;
    }
    return false;
}

static void estimate(struct planner *planner, const struct plan_term *term, bool is_constant) {
    double share = term->op == FILTER_MATCH ? pattern_share : exclusion_share;
    bool narrows = true;
    if (is_range(term->op))
        share = closes_window(planner, term) && !is_constant ? window_share : range_share;
    else if (term->op == FILTER_IN)
        share = guessed_set_size / (distinct_values(planner, term->column) + guessed_set_size);
    else if (term->op == FILTER_IS && is_constant)
        share = range_share;
    else if (term->op == FILTER_EQ || term->op == FILTER_IS)
        share = 1 / distinct_values(planner, term->column);
    else
        narrows = false;
    planner->rows *= share;
    planner->candidates *= narrows ? share : 1;
    planner->unique |= term->op == FILTER_EQ && type_of(planner, term->column) == COLUMN_ID &&
                       !planner->relation->function;
}

/* Takes the IN lists, or all else. Returns whether it took an equality with another table. */
static bool take_terms(struct planner *planner, bool sets) {
    struct plan *plan = planner->plan;
    bool is_lookup = false;
    for (int i = 0; i < planner->info->nConstraint && plan->term_count < PLAN_MAX_TERMS; i++) {
        struct plan_term term;
        if (!find_term(planner, i, &term) || (term.op == FILTER_IN) != sets)
            continue;
        bool is_constant = term.kind == TERM_LITERAL || literal_type(planner, i);
        is_lookup |= (term.op == FILTER_EQ || term.op == FILTER_IS) && !is_constant;
        if (sets)
            sqlite3_vtab_in(planner->info, i, 1);
        take_value(planner, i,
                   term.kind == TERM_NUMERIC || term.kind == TERM_LITERAL ||
                       (term.kind == TERM_GLOB && literal_type(planner, i) == SQLITE_TEXT));
        estimate(planner, &term, is_constant);
        planner->constant_terms |= (unsigned)is_constant << plan->term_count;
        plan->terms[plan->term_count++] = term;
    }
    return is_lookup;
}

static void take_order(struct planner *planner) {
    /* Without an ORDER BY, people expect DISTINCT to keep the order of first appearance. */
    enum {
        ONLY_DISTINCT = 2
    };
    sqlite3_index_info *info = planner->info;
    struct plan *plan = planner->plan;
    if (!info->nOrderBy || info->nOrderBy > PLAN_MAX_ORDER ||
        sqlite3_vtab_distinct(info) == ONLY_DISTINCT)
        return;
    for (int i = 0; i < info->nOrderBy; i++)
        if (!is_stored(planner, info->aOrderBy[i].iColumn))
            return;
    info->orderByConsumed = 1;
    for (int i = 0; i < info->nOrderBy && !planner->unique; i++) {
        plan->order[i].column = info->aOrderBy[i].iColumn;
        plan->order[i].descending = info->aOrderBy[i].desc != 0;
        plan->order_count++;
    }
}

/* The limit only tells the store how much to sort at first. SQLite still applies it. */
static void take_limit(struct planner *planner) {
    const sqlite3_index_info *info = planner->info;
    for (int i = 0; i < info->nConstraint; i++) {
        unsigned char op = info->aConstraint[i].op;
        if (info->aConstraint[i].usable &&
            (op == SQLITE_INDEX_CONSTRAINT_LIMIT || op == SQLITE_INDEX_CONSTRAINT_OFFSET)) {
            take_value(planner, i, false);
            planner->plan->limit_count++;
        }
    }
}

/* Whether the store alone makes all `count` tests of the column. */
static bool takes_tests(const struct planner *planner, int column, int count) {
    const sqlite3_index_info *info = planner->info;
    for (int i = 0; i < info->nConstraint; i++)
        if (info->aConstraint[i].iColumn == column && !info->aConstraintUsage[i].omit)
            return false;
    int taken = 0;
    for (int i = 0; i < planner->plan->term_count; i++)
        taken += planner->plan->terms[i].column == column;
    return count && taken == count;
}

static void choose_keys(struct planner *planner, const int *tests) {
    struct folding *folding = &planner->plan->folding;
    double groups = 1;
    for (int column = 0; is_stored(planner, column); column++) {
        if (!(planner->info->colUsed >> column & 1) || takes_tests(planner, column, tests[column]))
            continue;
        if (folding->key_count == FOLD_MAX_KEYS) {
            folding->key_count = -1;
            return;
        }
        folding->keys[folding->key_count++] = column;
        groups *= distinct_values(planner, column);
    }
    planner->rows = groups < planner->rows ? groups : planner->rows;
}

static void take_folding(struct planner *planner) {
    const sqlite3_index_info *info = planner->info;
    for (int i = 0; i < info->nConstraint; i++) {
        int tests[FOLD_MAX_COLUMNS] = {0};
        struct folding folding = {0};
        if (info->aConstraint[i].iColumn == (int)relation_column_count(planner->relation) &&
            info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_ISNOT &&
            info->aConstraint[i].usable && relation_can_fold(planner->relation) &&
            folding_parse(planner->relation, literal_text(planner, i), &folding, tests)) {
            take_value(planner, i, true);
            planner->plan->folding = folding;
            choose_keys(planner, tests);
            return;
        }
    }
}

static double cost_of(const struct planner *planner) {
    const struct relation *relation = planner->relation;
    unsigned required = (1U << relation->required_count) - 1;
    /* xFilter names the missing argument. Here it may only be missing from a branch of an OR. */
    if ((planner->plan->given & required) != required)
        return hopeless_cost;
    double cost = start_cost + planner->candidates * test_cost + planner->rows * row_cost;
    if (!planner->unique && planner->candidates < planner->total)
        cost += index_lookup_cost;
    if (planner->plan->order_count)
        cost += planner->rows * sort_cost;
    return relation->is_kept ? cost : cost + call_cost;
}

bool plan_choose(const struct relation *relation, struct table *table, sqlite3_index_info *info,
                 struct plan *plan) {
    memset(plan, 0, sizeof *plan);
    double total = table ? (double)table->row_count + 1 : relation->usual_rows;
    struct planner planner = {relation, table, info, plan, 0, total, total, total, false};
    if (!take_arguments(&planner))
        return false;
    /* An IN list is read again for each lookup, so in a join SQLite tests it faster. */
    if (!take_terms(&planner, false))
        take_terms(&planner, true);
    take_order(&planner);
    if (!planner.unique)
        take_limit(&planner);
    take_glob_bounds(&planner);
    take_folding(&planner);
    plan->by_id = planner.unique && plan->term_count == 1;
    if (planner.rows < 1)
        planner.rows = 1;
    info->estimatedRows = (sqlite3_int64)planner.rows;
    info->estimatedCost = cost_of(&planner);
    info->idxFlags = planner.unique ? SQLITE_INDEX_SCAN_UNIQUE : 0;
    return true;
}

static const char *column_name(const struct relation *relation, int column) {
    return column == ROWID_COLUMN ? "rowid" : relation_column_def(relation, (size_t)column)->name;
}

void plan_describe(const struct plan *plan, const struct relation *relation, struct buffer *text) {
    static const char *const op_names[] = {"=",  "!=", "<",      "<=", ">",
                                           ">=", "IS", "IS NOT", "IN", "GLOB"};
    for (size_t i = 0; i < relation->parameter_count; i++)
        if (plan->given >> i & 1)
            buffer_printf(text, "%s_%s = ?", text->size ? " AND " : "", relation->parameters[i]);
    for (int i = 0; i < plan->term_count; i++) {
        const struct plan_term *term = &plan->terms[i];
        buffer_printf(text, "%s%s %s ?", text->size ? " AND " : "",
                      column_name(relation, term->column),
                      term->kind == TERM_LIKE ? "LIKE" : op_names[term->op]);
    }
    if (!text->size)
        buffer_append_text(text, "all rows");
    if (plan->folding.part_count && plan->folding.key_count >= 0)
        buffer_append_text(text, " FOLDED");
    for (int i = 0; i < plan->folding.key_count; i++)
        buffer_printf(text, "%s %s", i ? "," : " BY", column_name(relation, plan->folding.keys[i]));
    for (int i = 0; i < plan->order_count; i++)
        buffer_printf(text, "%s %s%s", i ? "," : " ORDER BY",
                      column_name(relation, plan->order[i].column),
                      plan->order[i].descending ? " DESC" : "");
    if (plan->limit_count)
        buffer_append_text(text, " LIMIT ?");
}
