/* What Python's cProfile and profile modules save: a marshalled dict,
 *
 *     {(file, line, name): (primitive calls, calls, self seconds, total seconds, callers)}
 *
 * where `callers` has such keys too. Its values are (calls, primitive calls, self, total), in that
 * other order; or, from the profile module, just the calls. */
#include <math.h>

#include "base/units.h"
#include "parsers/input/little_endian.h"
#include "parsers/load/format.h"
#include "parsers/pstats/marshal.h"
#include "parsers/trackers/stacks/sample_files.h"
#include "store/schema/pstats.h"

enum {
    KEY_FILE,
    KEY_LINE,
    KEY_NAME,
    KEY_SIZE
};

enum {
    FUNCTION_PRIMITIVE_CALLS = 0,
    FUNCTION_CALLS = 1,
    CALLER_CALLS = 0,
    CALLER_PRIMITIVE_CALLS = 1,
    SELF_SECONDS = 2,
    TOTAL_SECONDS = 3,
    FUNCTION_CALLERS = 4,
};

struct reader {
    struct marshal marshal;
    struct importer *importer;
    struct key_map functions; /* from a key's three parts to the row */
};

static int64_t count_at(const struct reader *reader, struct marshal_object tuple, size_t position) {
    struct marshal_object item = marshal_item(&reader->marshal, tuple, position);
    return item.kind == MARSHAL_INT ? item.integer : NULL_INT;
}

static int64_t dur_at(const struct reader *reader, struct marshal_object tuple, size_t position) {
    struct marshal_object item = marshal_item(&reader->marshal, tuple, position);
    if (item.kind == MARSHAL_INT)
        return saturating_mul(item.integer, NS_PER_SECOND);
    return item.kind == MARSHAL_REAL && isfinite(item.real)
               ? saturating_from_real(round(item.real * (double)NS_PER_SECOND))
               : NULL_INT;
}

/* Added if need be, since a caller may be listed later. NO_ROW, and counted, if it is no key. */
static row_id function_of(struct reader *reader, struct marshal_object key) {
    struct importer *importer = reader->importer;
    struct marshal_object file = marshal_item(&reader->marshal, key, KEY_FILE);
    struct marshal_object name = marshal_item(&reader->marshal, key, KEY_NAME);
    int64_t line = count_at(reader, key, KEY_LINE);
    if (file.kind != MARSHAL_TEXT || name.kind != MARSHAL_TEXT) {
        stats_count(importer->host, &stat_profile_malformed_entry);
        return NO_ROW;
    }
    bool added;
    struct key_map_entry *entry =
        key_map_insert(&reader->functions, KEY(file.text, (uint64_t)line, name.text), &added);
    if (!entry || !added)
        return entry ? (row_id)entry->number : NO_ROW;
    struct pstats_function_table *table = pstats_function_table(importer->trace);
    row_id row = table_add_row(&table->base);
    column_set_string(&table->name, row, name.text);
    column_set_row(&table->trace_id, row, importer->source->id);
    if (line || !bytes_is(trace_text(importer->trace, file.text), "~")) {
        column_set_string(&table->source_file, row, file.text);
        column_set_int(&table->line_number, row, line);
    }
    entry->number = row;
    return row;
}

static void add_callers(struct reader *reader, row_id callee, struct marshal_object callers) {
    struct pstats_call_table *table = pstats_call_table(reader->importer->trace);
    for (size_t i = 0; i < callers.count && importer_running(reader->importer); i += 2) {
        row_id caller = function_of(reader, marshal_item(&reader->marshal, callers, i));
        if (caller == NO_ROW)
            continue;
        struct marshal_object totals = marshal_item(&reader->marshal, callers, i + 1);
        row_id row = table_add_row(&table->base);
        column_set_row(&table->caller_id, row, caller);
        column_set_row(&table->callee_id, row, callee);
        column_set_int(&table->calls, row,
                       totals.kind == MARSHAL_INT ? totals.integer
                                                  : count_at(reader, totals, CALLER_CALLS));
        column_set_int(&table->primitive_calls, row,
                       count_at(reader, totals, CALLER_PRIMITIVE_CALLS));
        column_set_int(&table->self_dur, row, dur_at(reader, totals, SELF_SECONDS));
        column_set_int(&table->total_dur, row, dur_at(reader, totals, TOTAL_SECONDS));
    }
}

static void add_function(struct reader *reader, struct marshal_object key,
                         struct marshal_object totals) {
    struct pstats_function_table *table = pstats_function_table(reader->importer->trace);
    struct marshal_object callers = marshal_item(&reader->marshal, totals, FUNCTION_CALLERS);
    row_id row = function_of(reader, key);
    if (row == NO_ROW)
        return;
    int64_t calls = count_at(reader, totals, FUNCTION_CALLS);
    if (callers.kind != MARSHAL_DICT || calls == NULL_INT ||
        column_int(&table->calls, row) != NULL_INT) {
        stats_count(reader->importer->host, &stat_profile_malformed_entry);
        return;
    }
    column_set_int(&table->calls, row, calls);
    column_set_int(&table->primitive_calls, row,
                   count_at(reader, totals, FUNCTION_PRIMITIVE_CALLS));
    column_set_int(&table->self_dur, row, dur_at(reader, totals, SELF_SECONDS));
    column_set_int(&table->total_dur, row, dur_at(reader, totals, TOTAL_SECONDS));
    add_callers(reader, row, callers);
}

static void read_file(struct importer *importer, struct input *input) {
    struct reader reader = {{importer, input_fill(input, SIZE_MAX)}, importer};
    struct marshal *marshal = &reader.marshal;
    for (bool more = marshal_enter_dict(marshal); more;) {
        struct marshal_object key = marshal_take(marshal);
        struct marshal_object totals = key.kind == MARSHAL_END ? key : marshal_take(marshal);
        more = totals.kind != MARSHAL_END;
        if (more)
            add_function(&reader, key, totals);
    }
    if (marshal->is_corrupt || marshal->rest.size)
        stats_count(importer->host, &stat_trace_corrupt);
    else if (!marshal->rest.data)
        stats_set(importer->host, &stat_trace_truncated, NULL_INT, 1);
    if (!reader.functions.entries.count)
        stats_count(importer->host, &stat_profile_without_samples);
    marshal_free(marshal);
    key_map_free(&reader.functions);
}

/* Without the top bit, which says only that the object may be referred to. */
static char take_type(struct bytes *head) {
    return (char)(le_take_number(head, 1) & INT8_MAX);
}

/* A dict whose first key is a tuple of three that starts with text; or an empty dict. */
static enum format_match sniff(struct bytes head) {
    if (take_type(&head) != '{')
        return MATCH_NONE;
    char type = take_type(&head);
    if (type == '0' && !head.size)
        return MATCH_SPECIFIC;
    bool has_key = (type == ')' || type == '(') &&
                   le_take_number(&head, type == ')' ? 1 : sizeof(uint32_t)) == KEY_SIZE &&
                   bytes_find_char(BYTES("zZaAsut"), take_type(&head)) != NOT_FOUND;
    return has_key ? MATCH_CERTAIN : MATCH_NONE;
}

DEFINE_FORMAT(pstats, .name = "Python pstats", .sniff = sniff, .read = read_file);
