#include "ext/table/term_filter.h"

#include <math.h>

static bool matches_glob(const char *pattern, const char *text) {
    return sqlite3_strglob(pattern, text) == 0;
}

static bool matches_like(const char *pattern, const char *text) {
    return sqlite3_strlike(pattern, text, 0) == 0;
}

/* A host with ICU folds the case of more letters than sqlite3_strlike does. */
static bool is_ascii(struct bytes text) {
    for (size_t i = 0; i < text.size; i++)
        if ((uint8_t)text.data[i] >= 0x80)
            return false;
    return true;
}

static bool set_pattern(const struct plan_term *term, struct value pattern, struct column *column,
                        struct filter *filter) {
    if (pattern.type != VALUE_TEXT || (term->kind == TERM_LIKE && !is_ascii(pattern.bytes)))
        return false;
    filter_set_pattern(filter, column, term->kind == TERM_GLOB ? matches_glob : matches_like,
                       pattern.bytes);
    return true;
}

static struct value read_operand(const struct plan_term *term, sqlite3_value *value) {
    if (term->kind == TERM_NUMERIC)
        sqlite3_value_numeric_type(value);
    return host_read_value(value);
}

static bool may_hold_text(const struct column *column) {
    return column->storage == STORAGE_TEXT || column->storage == STORAGE_MIXED;
}

static bool set_list(const struct plan_term *term, sqlite3_value *list, struct column *column,
                     int64_t bias, struct filter *filter) {
    if (!filter_begin_set(filter, column))
        return false;
    sqlite3_value *member;
    int status = sqlite3_vtab_in_first(list, &member);
    for (; status == SQLITE_OK; status = sqlite3_vtab_in_next(list, &member)) {
        struct value value = read_operand(term, member);
        if (term->kind == TERM_LOOSE && value_is_number(value) && may_hold_text(column))
            return false;
        filter_add_to_set(filter, value, bias);
    }
    if (status != SQLITE_DONE)
        mem_note_cause(status == SQLITE_NOMEM ? NULL : sqlite3_errstr(status));
    filter_finish_set(filter);
    return true;
}

bool term_to_filter(const struct plan_term *term, sqlite3_value *value, struct column *column,
                    int64_t bias, struct filter *filter) {
    if (term->op == FILTER_IN)
        return set_list(term, value, column, bias, filter);
    struct value operand = read_operand(term, value);
    if (term->op == FILTER_MATCH)
        return set_pattern(term, operand, column, filter);
    if (term->kind != TERM_LOOSE)
        return filter_set(filter, column, term->op, operand, bias);
    bool is_equality = term->op == FILTER_EQ || term->op == FILTER_IS;
    if (value_is_number(operand) ? !may_hold_text(column) : is_equality)
        return filter_set(filter, column, term->op, operand, bias);
    /* A number may equal text that spells one, and all such text sorts before a colon. */
    return is_equality && !(operand.type == VALUE_REAL && isinf(operand.real)) &&
           filter_set(filter, column, FILTER_LT, value_text(BYTES(":")), bias);
}

bool term_loses_text(enum column_type type, sqlite3_value *value, struct column *column) {
    struct value number = host_read_value(value);
    if (!value_is_number(number))
        return false;
    sqlite3_value *copy = type == COLUMN_TEXT ? sqlite3_value_dup(value) : NULL;
    bool loses = column_spells_number(column, number, host_read_text(copy));
    sqlite3_value_free(copy);
    return loses;
}
