#include "parsers/json/data_events.h"

#include <math.h>

#include "parsers/load/machines.h"
#include "parsers/trackers/counter_tracker.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/sched_tracker.h"
#include "store/schema/sched.h"

static const struct track_kind counter_kind = {
    .type = "json_counter", .events = TRACK_OF_COUNTERS, .dimensions = {{"upid"}, {"name", true}}};

/* A number, or a string that holds one. NaN for anything else. */
static double read_counter_value(struct json *json, struct buffer *scratch) {
    enum json_type type = json_peek(json);
    double value = NAN;
    if (type == JSON_NUMBER)
        return json_real(json);
    return bytes_to_real(json_string(json, scratch), &value) ? value : NAN;
}

/* Each member is a counter, named "<name> <member>" or "<name> id: <id> <member>". */
void json_parse_counter(const struct placing *placing) {
    const struct json_event *event = placing->event;
    struct json_events *events = placing->events;
    struct buffer *name = &events->text;
    name->size = 0;
    buffer_append(name, trace_text(placing->trace, event->name));
    if (event->fields[EVENT_ID_TEXT] != NULL_INT) {
        buffer_append_text(name, " id: ");
        buffer_append(name, trace_text(placing->trace, (string_id)event->fields[EVENT_ID_TEXT]));
    }
    buffer_append_char(name, ' ');
    size_t prefix_size = name->size;

    struct json json = json_open(event->args);
    bool is_whole = true;
    JSON_FOR_EACH_MEMBER (&json, key) {
        name->size = prefix_size;
        buffer_append(name, json_unescape(key, &events->scratch));
        double value = read_counter_value(&json, &events->scratch);
        if (isnan(value)) {
            json_log_fault(placing, &stat_json_parser_failure);
            is_whole = false;
            continue;
        }
        string_id id = trace_intern(placing->trace, buffer_bytes(name));
        struct track_spec spec = {&counter_kind, {placing->task->upid, id}, .name = id};
        counter_push(placing->importer, event->ts, track_get(placing->importer->host, &spec),
                     value);
    }
    if (!is_whole)
        json_keep_other(placing);
}

/* Bazel puts its numbers in quotes. */
static int64_t int_arg(const struct placing *placing, const char *key) {
    struct json json = json_open(placing->event->args);
    if (!json_find_member(&json, key))
        return NULL_INT;
    return json_peek_char(&json) == '"' ? json_scaled(&json, 0) : json_int(&json);
}

/* NULL_STRING if it is missing or empty. */
static string_id string_arg(const struct placing *placing, const char *key) {
    struct json json = json_open(placing->event->args);
    struct bytes text =
        json_find_member(&json, key) ? json_string(&json, &placing->events->scratch) : NO_BYTES;
    return text.size ? trace_intern(placing->trace, text) : NULL_STRING;
}

void json_parse_thread_state(const struct placing *placing) {
    const struct json_event *event = placing->event;
    if (!sched_tracker_of(placing->importer->host))
        return;
    struct thread_state_table *states = thread_state_table(placing->trace);
    row_id row = table_add_row(&states->base);
    column_set_int(&states->ts, row, event->ts);
    column_set_int(&states->dur, row, event->fields[EVENT_DUR]);
    column_set_row(&states->utid, row, placing->task->utid);
    column_set_string(&states->state, row, event->name ? event->name : placing->events->unnamed);
    column_set_int(&states->io_wait, row, int_arg(placing, "io_wait"));
    column_set_string(&states->blocked_function, row, string_arg(placing, "blocked_function"));

    int64_t cpu = int_arg(placing, "cpu");
    if (cpu == NULL_INT || !bytes_is(trace_text(placing->trace, event->name), "Running"))
        return;
    struct sched_table *sched = sched_table(placing->trace);
    row = table_add_row(&sched->base);
    column_set_int(&sched->ts, row, event->ts);
    column_set_int(&sched->dur, row, event->fields[EVENT_DUR]);
    column_set_row(&sched->utid, row, placing->task->utid);
    column_set_int(&sched->priority, row, 0);
    column_set_int(&sched->ucpu, row, machine_ucpu(placing->importer->host, cpu));
}

static void parse_name(const struct placing *placing, bool of_process) {
    struct machine *host = placing->importer->host;
    string_id name = string_arg(placing, "name");
    struct json json = json_open(placing->event->args);
    /* Clang gives a thread that has no name an empty one. */
    if (!json_find_member(&json, "name") || json_peek(&json) != JSON_STRING)
        json_log_fault(placing, &stat_json_parser_failure);
    else if (name && of_process)
        process_set_name(host, placing->task->upid, name, PROCESS_NAME_SYSTEM);
    else if (name)
        thread_set_name(host, placing->task->utid, name, THREAD_NAME_OTHER);
}

static void parse_sort_index(const struct placing *placing, struct args *args, const char *key) {
    int64_t index = int_arg(placing, "sort_index");
    if (index == NULL_INT)
        json_log_fault(placing, &stat_json_parser_failure);
    else if (args)
        args_add_int(args, trace_intern_text(placing->trace, key), index);
}

void json_parse_metadata(const struct placing *placing) {
    struct machine *host = placing->importer->host;
    const struct json_task *task = placing->task;
    struct bytes name = trace_text(placing->trace, placing->event->name);
    if (bytes_is(name, "process_name") || bytes_is(name, "thread_name")) {
        parse_name(placing, bytes_is(name, "process_name"));
    } else if (bytes_is(name, "process_sort_index")) {
        parse_sort_index(placing, process_args(host, task->upid), "process_sort_index_hint");
    } else if (bytes_is(name, "thread_sort_index")) {
        parse_sort_index(placing, thread_args(host, task->utid), "thread_sort_index_hint");
    } else {
        json_keep_other(placing);
    }
}
