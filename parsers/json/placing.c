#include "parsers/json/placing.h"

#include "store/schema/json.h"

DEFINE_STAT(json_parser_failure, STAT_ERROR,
            "JSON events or counter values that lack what their phase needs.",
            .advice = "Give each X event a dur, each async event an id and a pid, each instant a "
                      "tid and each counter numbers. The events are in json_other_event.",
            .from_trace = true);

void json_log_fault(const struct placing *placing, const struct stat_def *stat) {
    struct trace *trace = placing->trace;
    struct args *args = &placing->events->args;
    const struct json_event *event = placing->event;
    args_add_string(args, trace_intern_text(trace, "event_name"), event->name);
    args_add_string(args, trace_intern_text(trace, "event_phase"),
                    trace_intern(trace, (struct bytes){&event->phase, 1}));
    stats_log(placing->importer->host, stat, event->ts, args);
}

void json_keep_other(const struct placing *placing) {
    struct json_events *events = placing->events;
    const struct json_event *event = placing->event;
    struct bytes record = event->args;
    if (record.size && json_phase_reads_args(event->phase, event->fields[EVENT_DUR]))
        record = json_args_pack(&events->packer, record, &(struct json_marks){0});
    if (record.size)
        args_add_deferred(&events->args, events->packer.decoder, record);
    struct json_other_event_table *table = json_other_event_table(placing->trace);
    row_id row = table_add_row(&table->base);
    column_set_int(&table->ts, row, event->flags & EVENT_TIMELESS ? NULL_INT : event->ts);
    column_set_text(&table->phase, row, (struct bytes){&event->phase, 1});
    column_set_string(&table->category, row, event->category);
    column_set_string(&table->name, row, event->name);
    if (event->fields[EVENT_ID_TEXT] != NULL_INT)
        column_set_string(&table->source_id, row, (string_id)event->fields[EVENT_ID_TEXT]);
    column_set_row(&table->utid, row, placing->task->utid);
    column_set_row(&table->arg_set_id, row, arg_store_commit(&placing->trace->args, &events->args));
}
