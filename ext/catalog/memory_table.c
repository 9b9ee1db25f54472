/* perfetto_memory: what each table of a trace holds.
 *
 *     SELECT * FROM perfetto_memory ORDER BY bytes DESC;
 */
#include "ext/table/computed.h"

#define MEMORY_COLUMNS(COLUMN)                                                                \
    COLUMN(name, TEXT, "A table; or (strings) or (arg sets), which the tables share.")        \
    COLUMN(origin, TEXT, "parsed if the load made it, and computed if a query asked for it.") \
    COLUMN(row_count, INT, "Its rows.")                                                       \
    COLUMN(bytes, INT, "The memory of its cells, its indexes and the strings that only it has.")
TABLE_STRUCT(perfetto_memory, MEMORY_COLUMNS);

static void add_row(struct table_call *call, const char *name, bool computed, size_t rows,
                    size_t bytes) {
    struct perfetto_memory_table *result = (struct perfetto_memory_table *)call->result;
    row_id row = table_add_row(&result->base);
    column_set_text(&result->name, row, bytes_of(name));
    column_set_text(&result->origin, row, computed ? BYTES("computed") : BYTES("parsed"));
    column_set_int(&result->row_count, row, (int64_t)rows);
    column_set_int(&result->bytes, row, (int64_t)bytes);
}

static void add_table(struct table_call *call, struct table *table, bool computed) {
    if (table && table->row_count)
        add_row(call, table->def->name, computed, table->row_count, table_memory(table));
}

static void run(struct table_call *call) {
    struct trace *trace = call->trace;
    add_row(call, "(strings)", false, trace->strings.strings.count,
            string_pool_memory(&trace->strings));
    add_row(call, "(arg sets)", false, trace->args.set_count,
            trace->args.records.size + (size_t)trace->args.ends.filled * trace->args.ends.width);
    REGISTRY_FOR_EACH (trace_tables, def) {
        struct table *filled = trace->tables[def - trace_tables_first];
        add_table(call, filled ? filled : trace_lazy_result_if_built(trace, *def), !filled);
    }
    REGISTRY_FOR_EACH (table_functions, function)
        add_table(call, trace_lazy_result_if_built(trace, *function), true);
    for (size_t i = 0; i < embedded_object_count; i++)
        add_table(call, computed_table_if_built(trace, &embedded_objects[i]), true);
    VEC_FOR_EACH (&names_modules(session_of_host(call->host)->names)->objects, object)
        add_table(call, computed_table_if_built(trace, (*object)->identity), true);
}

DEFINE_TABLE_FUNCTION(perfetto_memory,
                      .table = TABLE_DEF(perfetto_memory, MEMORY_COLUMNS,
                                         "The memory of each table of the trace that has rows."),
                      .needs_trace = true, .run = run);
