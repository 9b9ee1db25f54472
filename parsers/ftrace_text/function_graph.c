/* A call's duration is printed to the nanosecond, but its time only to the microsecond, if at all.
 * So each thread's calls are kept until the file ends, and then laid out: each as near to its
 * printed time as lets all of them nest with their printed durations. */
#include "parsers/ftrace_text/function_graph.h"

#include "parsers/ftrace_text/text_line.h"
#include "parsers/load/sorter.h"
#include "parsers/load/stats.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_tracker.h"
#include "store/schema/machines.h"

DEFINE_STAT(function_graph_without_time, STAT_INFO,
            "Calls in function_graph text that has no timestamps.",
            .advice = "Their durations and nesting are right, but each thread's calls are laid end "
                      "to end from time 0. Record with options/funcgraph-abstime and "
                      "options/funcgraph-proc.");
DEFINE_STAT(function_graph_line_unread, STAT_INFO,
            "Lines of function_graph text that return from a call whose start is missing, or that "
            "hold an event with no time.",
            .advice = "Raise buffer_size_kb, and record with options/funcgraph-abstime.");

enum {
    UNKNOWN_TID = FTRACE_NO_PID,
    MICROSECOND_DECIMALS = 3,
    SECOND_DECIMALS = 9,
};

static const struct track_kind thread_kind = {"thread_funcgraph", .dimensions = {{"utid"}},
                                              .name = "Funcgraph"};
static const struct track_kind cpu_kind = {"cpu_funcgraph", .dimensions = {{"cpu"}},
                                           .name = "Funcgraph {cpu}"};

struct graph_line {
    struct ftrace_line event; /* its ts may be NULL_INT, and its tid UNKNOWN_TID */
    bool has_cpu;
    int64_t dur; /* or NULL_INT */
    size_t indent;
    struct bytes body;
};

struct call {
    int64_t ts, dur;
    string_id name;
    uint32_t depth; /* while it is open, its line's indent */
    uint32_t thread;
};

struct graph_thread {
    uint32_t tid, cpu;
    string_id name;
    row_id track;
    int64_t now; /* when its last call began or ended */
    VEC(struct call) open;
    VEC(struct call) ended; /* in that order */
};

struct graph {
    struct machine *machine;
    VEC(struct graph_thread) threads;
    struct key_map by_tid; /* and, for the idle task, by CPU */
    struct map running;    /* by CPU */
};

/* Lines. */

/* "+ 12.30 us", where the first mark is a hint at the size. */
static bool parse_duration(struct bytes column, int64_t *dur) {
    struct bytes number = bytes_take_word(&column);
    if (number.size == 1 && !char_is_digit(number.data[0]))
        number = bytes_take_word(&column);
    return bytes_is(bytes_trim(column), "us") &&
           ftrace_parse_decimal(number, MICROSECOND_DECIMALS, dur);
}

static bool take_cpu(struct bytes *column, uint32_t *cpu) {
    struct bytes rest = *column;
    int64_t number;
    if (!bytes_to_int(bytes_trim(bytes_take_until(&rest, ')')), &number) || !rest.data ||
        number < 0 || number >= CPUS_PER_MACHINE)
        return false;
    *cpu = (uint32_t)number;
    *column = rest;
    return true;
}

static bool is_call(struct bytes body) {
    size_t open = bytes_find_char(body, '(');
    return bytes_starts_with(body, "}") ||
           (open && open != NOT_FOUND &&
            (bytes_contains(body, ");") || bytes_contains(body, ") {")));
}

/* Each column is known by its form. A time in "us" that precedes the CPU is funcgraph-reltime's. */
static void parse_columns(struct bytes text, struct graph_line *line) {
    while (!bytes_starts_with(bytes_trim(text), "/*") && bytes_find_char(text, '|') != NOT_FOUND) {
        struct bytes column = bytes_take_until(&text, '|');
        if (!line->has_cpu && (line->has_cpu = take_cpu(&column, &line->event.cpu))) {
            line->event.ts = line->event.ts == NULL_INT ? line->dur : line->event.ts;
            line->dur = NULL_INT;
        }
        column = bytes_trim(column);
        if (!parse_duration(column, &line->dur) &&
            (line->has_cpu || !ftrace_parse_decimal(column, SECOND_DECIMALS, &line->event.ts)))
            ftrace_parse_task(column, &line->event);
    }
    line->has_cpu = line->has_cpu || take_cpu(&text, &line->event.cpu);
    line->body = bytes_trim(text);
    line->indent = line->body.size ? (size_t)(line->body.data - text.data) : 0;
}

static struct graph_line parse_line(struct bytes text) {
    struct graph_line line = {{.tid = UNKNOWN_TID, .pid = FTRACE_NO_PID, .ts = NULL_INT},
                              .dur = NULL_INT};
    parse_columns(text, &line);
    return line;
}

bool function_graph_is_line(struct bytes text) {
    struct graph_line line = parse_line(text);
    return line.has_cpu && line.dur != NULL_INT && is_call(line.body);
}

/* Threads. */

static struct graph_thread *add_thread(struct graph *graph, uint32_t cpu) {
    if (!VEC_PUSH(&graph->threads, (struct graph_thread){UNKNOWN_TID, cpu, .track = NO_ROW}))
        return NULL;
    map_put(&graph->running, cpu, (int64_t)graph->threads.count - 1);
    return VEC_LAST(&graph->threads);
}

static struct graph_thread *running_on(struct graph *graph, uint32_t cpu) {
    row_id index = map_get_row(&graph->running, cpu);
    return index == NO_ROW ? add_thread(graph, cpu) : &graph->threads.items[index];
}

static void identify(struct graph *graph, struct graph_thread *thread,
                     const struct ftrace_line *task) {
    if (!thread || thread->tid != UNKNOWN_TID)
        return;
    thread->tid = task->tid;
    thread->name = trace_intern(graph->machine->trace, task->task);
    key_map_put(&graph->by_tid, KEY(task->tid, task->tid ? 0 : task->cpu),
                thread - graph->threads.items);
}

/* Makes the task the one that runs on its CPU. */
static struct graph_thread *switch_to(struct graph *graph, const struct ftrace_line *task) {
    row_id index = key_map_get_row(&graph->by_tid, KEY(task->tid, task->tid ? 0 : task->cpu));
    if (index != NO_ROW)
        map_put(&graph->running, task->cpu, index);
    struct graph_thread *thread =
        index == NO_ROW ? add_thread(graph, task->cpu) : &graph->threads.items[index];
    identify(graph, thread, task);
    return thread;
}

/* "bash-12 => <idle>-0", which also tells whose the CPU's calls so far were. */
static bool read_switch(struct graph *graph, const struct graph_line *line) {
    size_t arrow = bytes_find(line->body, " => ");
    struct ftrace_line prev = line->event;
    struct ftrace_line next = line->event;
    if (arrow == NOT_FOUND || !ftrace_parse_task(bytes_first(line->body, arrow), &prev) ||
        !ftrace_parse_task(bytes_after(line->body, arrow + strlen(" => ")), &next))
        return false;
    identify(graph, running_on(graph, prev.cpu), &prev);
    switch_to(graph, &next);
    return true;
}

/* Calls. */

static void end_call(struct graph_thread *thread, int64_t dur) {
    struct call call = thread->open.items[--thread->open.count];
    call.depth = (uint32_t)thread->open.count;
    call.dur = dur == NULL_INT ? saturating_sub(thread->now, call.ts) : dur;
    thread->now = max_int(thread->now, saturating_add(call.ts, call.dur));
    VEC_PUSH(&thread->ended, call);
}

static void read_call(struct graph *graph, const struct graph_line *line) {
    struct graph_thread *thread = line->event.tid == UNKNOWN_TID
                                      ? running_on(graph, line->event.cpu)
                                      : switch_to(graph, &line->event);
    if (!thread)
        return;
    bool returns = bytes_starts_with(line->body, "}");
    /* Calls whose returns were lost end with the last that was seen of them. */
    while (thread->open.count && VEC_LAST(&thread->open)->depth >= line->indent + returns)
        end_call(thread, NULL_INT);
    if (!returns || line->dur == NULL_INT)
        thread->now = max_int(thread->now, line->event.ts);
    if (returns && thread->open.count && VEC_LAST(&thread->open)->depth == line->indent) {
        end_call(thread, line->dur);
    } else if (returns) {
        stats_count(graph->machine, &stat_function_graph_line_unread);
    } else {
        struct bytes name = bytes_first(line->body, bytes_find_char(line->body, '('));
        struct call call = {thread->now, OPEN_DURATION, trace_intern(graph->machine->trace, name),
                            (uint32_t)line->indent, (uint32_t)(thread - graph->threads.items)};
        if (line->event.ts == NULL_INT)
            stats_count(graph->machine, &stat_function_graph_without_time);
        if (VEC_PUSH(&thread->open, call) && !bytes_contains(line->body, ") {"))
            end_call(thread, line->dur);
    }
}

/* Going backward, a caller comes before its callees, and the last of those first. */
static void lay_out(struct graph_thread *thread) {
    struct room {
        int64_t start, end;
    };
    VEC(struct room) rooms = {0}; /* by depth: what is left for the calls there */
    for (size_t i = thread->ended.count; i-- > 0;) {
        struct call *call = &thread->ended.items[i];
        while (rooms.count <= (size_t)call->depth + 1 &&
               VEC_PUSH(&rooms, (struct room){0, INT64_MAX}))
            continue;
        if (rooms.count <= (size_t)call->depth + 1)
            break;
        struct room *room = &rooms.items[call->depth];
        int64_t end = min_int(saturating_add(max_int(call->ts, room->start), call->dur), room->end);
        call->ts = max_int(end - call->dur, room->start);
        call->dur = end - call->ts;
        room->end = call->ts;
        room[1] = (struct room){call->ts, end};
    }
    VEC_FREE(&rooms);
}

static row_id track_of(struct machine *machine, struct graph_thread *thread) {
    if (thread->track != NO_ROW)
        return thread->track;
    struct track_spec spec = {&cpu_kind, {thread->cpu}};
    if (thread->tid && thread->tid != UNKNOWN_TID) {
        row_id utid = thread_get(machine, thread->tid);
        thread_set_name(machine, utid, thread->name, THREAD_NAME_OTHER);
        spec = (struct track_spec){&thread_kind, {utid}};
    }
    return thread->track = track_add(machine, &spec, NULL_INT);
}

static void deliver(void *context, int64_t ts, struct bytes payload) {
    struct graph *graph = context;
    struct call call;
    memcpy(&call, payload.data, sizeof call);
    struct slice_event slice = {ts, track_of(graph->machine, &graph->threads.items[call.thread]),
                                .name = call.name};
    if (call.dur == OPEN_DURATION)
        slice_begin(graph->machine->importer, &slice);
    else
        slice_complete(graph->machine->importer, &slice, call.dur);
}

static void queue_call(struct sorter_stream *stream, sorter_sink sink, const struct call *call) {
    char *room = sorter_reserve(stream, sink, call->ts, call->depth, sizeof *call);
    if (room)
        memcpy(room, call, sizeof *call);
}

static void queue_calls(void *state) {
    struct graph *graph = state;
    struct importer *importer = graph->machine->importer;
    struct sorter_stream *stream = sorter_add_stream(importer->sorter);
    sorter_sink sink = sorter_add_sink(importer->sorter, deliver, graph);
    sorter_use_ranks(stream);
    VEC_FOR_EACH (&graph->threads, thread) {
        /* Calls that never ended are laid out as if they ended now. */
        size_t ended = thread->ended.count;
        while (thread->open.count)
            end_call(thread, NULL_INT);
        lay_out(thread);
        for (size_t i = 0; i < thread->ended.count && importer_running(importer); i++) {
            thread->ended.items[i].dur = i < ended ? thread->ended.items[i].dur : OPEN_DURATION;
            queue_call(stream, sink, &thread->ended.items[i]);
        }
        VEC_FREE(&thread->ended);
    }
}

static void init(void *state, struct machine *machine) {
    ((struct graph *)state)->machine = machine;
}

static void destroy(void *state) {
    struct graph *graph = state;
    VEC_FOR_EACH (&graph->threads, thread) {
        VEC_FREE(&thread->open);
        VEC_FREE(&thread->ended);
    }
    VEC_FREE(&graph->threads);
    key_map_free(&graph->by_tid);
    map_free(&graph->running);
}

static const struct component graph_component = {
    sizeof(struct graph), .init = init, .at[PHASE_FILE_READ] = queue_calls, .destroy = destroy};

/* Other events are printed as comments. Text with no event's name was written to trace_marker. */
static void read_comment(struct graph *graph, struct text_events *events, struct graph_line *line) {
    struct ftrace_line *event = &line->event;
    struct bytes text = bytes_after(line->body, strlen("/*"));
    text.size -= bytes_ends_with(text, "*/") ? strlen("*/") : 0;
    const struct graph_thread *thread = running_on(graph, event->cpu);
    if (event->tid == UNKNOWN_TID && thread)
        event->tid = thread->tid;
    if (!ftrace_parse_body(text, event)) {
        event->event = BYTES("print");
        event->details = bytes_trim(text);
    }
    event->task_is_cut = true;
    if (event->ts == NULL_INT || event->tid == UNKNOWN_TID)
        stats_count(graph->machine, &stat_function_graph_line_unread);
    else
        text_events_queue(events, event);
}

bool function_graph_add_line(struct importer *importer, struct text_events *events,
                             struct bytes text) {
    struct graph *graph = source_component(importer->host, &graph_component);
    struct graph_line line = parse_line(text);
    if (!graph)
        return true;
    if (bytes_starts_with(line.body, "/*"))
        read_comment(graph, events, &line);
    else if (is_call(line.body))
        read_call(graph, &line);
    else /* what is left is a rule round a switch, or an arrow round an interrupt */
        return read_switch(graph, &line) || bytes_starts_with(line.body, "--------") ||
               bytes_contains(text, "========");
    return true;
}

bool function_graph_add_event(struct importer *importer, const struct ftrace_line *event) {
    if (!bytes_is(event->event, "funcgraph_entry") && !bytes_is(event->event, "funcgraph_exit"))
        return false;
    struct graph *graph = source_component(importer->host, &graph_component);
    struct graph_line line = {*event, true, NULL_INT};
    parse_columns(event->details, &line);
    if (!graph || !is_call(line.body))
        return false;
    read_call(graph, &line);
    return true;
}
