/* What strace prints. Each system call becomes a slice.
 *
 * On standard error, a line has a pid only while several threads are traced, so the first thread's
 * may be told late or never. Threads are therefore numbered here, and get their rows at delivery.
 */
#include "base/units.h"
#include "parsers/load/format.h"
#include "parsers/load/sorter.h"
#include "parsers/load/stats.h"
#include "parsers/strace/line.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_tracker.h"

#define NOTICE "strace: "
#define PROCESS_NOTICE "strace: Process "
#define NS_PER_DAY (NS_PER_SECOND * 24 * 60 * 60)

enum {
    SNIFFED_LINES = 8
};

DEFINE_STAT(strace_parse_failure, STAT_ERROR, "Lines of strace's output that could not be read.",
            .advice = "Record with -o FILE, which keeps the program's own output apart.");
DEFINE_STAT(strace_missing_pid, STAT_ERROR, "Calls with no pid, in a file whose others have one.",
            .advice = "Load each run of strace as a file of its own.");
DEFINE_STAT(strace_unsupported_timestamp_format, STAT_ERROR,
            "Lines of strace's output whose time has another form than the first line's.",
            .advice = "Load each run of strace as a file of its own.");
DEFINE_STAT(strace_untimed_call, STAT_INFO, "System calls that lack a time or a duration.",
            .advice = "Record with strace -ttt -T.");

struct call {
    int64_t dur;
    uint32_t thread;
    string_id name, args, result, error;
    enum strace_event event;
};

struct traced_thread {
    int64_t tid;    /* NULL_INT until it is told */
    row_id leader;  /* the main thread of its process, or NO_ROW if unknown */
    row_id parent;  /* of a main thread */
    string_id name; /* of a main thread's program */
    row_id utid;
    int64_t free_ts; /* when its last call ended */
    bool has_exited;
    bool is_in_call;
    int64_t call_ts;
    struct call call;
};

struct strace {
    struct importer *importer;
    struct sorter_stream *stream;
    sorter_sink sink;
    VEC(struct traced_thread) threads;
    struct map living; /* by tid */
    size_t first_maybe_alive;
    bool has_begun;
    bool tids_are_bare;
    enum strace_time time_kind;
    int64_t now, midnight;
    struct buffer text;
    struct args args;
};

/* Threads. */

static struct traced_thread *add_thread(struct strace *strace, int64_t tid) {
    if (!VEC_PUSH(&strace->threads, (struct traced_thread){tid, NO_ROW, NO_ROW, .utid = NO_ROW}))
        return NULL;
    if (tid != NULL_INT)
        map_put(&strace->living, (uint64_t)tid, (int64_t)strace->threads.count - 1);
    return VEC_LAST(&strace->threads);
}

static struct traced_thread *thread_with(struct strace *strace, int64_t tid) {
    row_id index = map_get_row(&strace->living, (uint64_t)tid);
    return index == NO_ROW ? add_thread(strace, tid) : &strace->threads.items[index];
}

/* Every thread but the first is announced before its lines, so a new tid is the first's. */
static struct traced_thread *thread_of(struct strace *strace, int64_t tid) {
    struct traced_thread *threads = strace->threads.items;
    if (tid == NULL_INT) {
        while (strace->first_maybe_alive < strace->threads.count &&
               threads[strace->first_maybe_alive].has_exited)
            strace->first_maybe_alive++;
        return strace->first_maybe_alive < strace->threads.count
                   ? &threads[strace->first_maybe_alive]
                   : add_thread(strace, NULL_INT);
    }
    if (strace->threads.count && threads->tid == NULL_INT && !threads->has_exited &&
        !map_find(&strace->living, (uint64_t)tid)) {
        threads->tid = tid;
        map_put(&strace->living, (uint64_t)tid, 0);
    }
    return thread_with(strace, tid);
}

/* What a call that has returned says about processes. It may move the threads. */
static void learn_from(struct strace *strace, row_id index) {
    struct trace *trace = strace->importer->trace;
    struct traced_thread *thread = &strace->threads.items[index];
    struct bytes name = trace_text(trace, thread->call.name);
    struct bytes args = trace_text(trace, thread->call.args);
    struct bytes result = trace_text(trace, thread->call.result);
    int64_t number;
    if (!bytes_to_int(bytes_first(result, bytes_find_char(result, '<')), &number))
        return;
    if (number == 0 && bytes_is(name, "execve") && bytes_take_prefix(&args, "\"")) {
        struct bytes path = bytes_take_until(&args, '"');
        thread->leader = thread->leader == NO_ROW ? index : thread->leader;
        strace->threads.items[thread->leader].name = trace_intern(trace, path);
    } else if (number > 0 && (bytes_starts_with(name, "clone") || bytes_ends_with(name, "fork"))) {
        row_id leader = thread->leader;
        struct traced_thread *child = thread_with(strace, number);
        bool is_thread = bytes_contains(args, "CLONE_THREAD");
        if (child) {
            child->leader = is_thread ? leader : (row_id)(child - strace->threads.items);
            child->parent = leader;
        }
    }
}

/* A thread whose tid was never told has 0. */
static row_id utid_of(struct strace *strace, struct traced_thread *thread) {
    struct machine *host = strace->importer->host;
    if (thread->utid != NO_ROW)
        return thread->utid;
    if (thread->leader == NO_ROW)
        return thread->utid = thread_start(host, NULL_INT, max_int(thread->tid, 0));
    const struct traced_thread *leader = &strace->threads.items[thread->leader];
    int64_t pid = max_int(leader->tid, 0);
    thread->utid = thread_get_in_process(host, max_int(thread->tid, 0), pid);
    row_id upid = process_get(host, pid);
    if (leader->name)
        process_set_name(host, upid, leader->name, PROCESS_NAME_SYSTEM);
    if (leader->parent != NO_ROW)
        process_set_parent(
            host, upid, process_get(host, max_int(strace->threads.items[leader->parent].tid, 0)));
    return thread->utid;
}

/* Calls. */

static void add_arg(struct strace *strace, const char *key, string_id value) {
    if (value)
        args_add_string(&strace->args, trace_intern_text(strace->importer->trace, key), value);
}

static void deliver(void *context, int64_t ts, struct bytes payload) {
    static const char *const categories[] = {
        [STRACE_CALL] = "strace", [STRACE_SIGNAL] = "signal", [STRACE_EXIT] = "exit"};
    struct strace *strace = context;
    struct importer *importer = strace->importer;
    struct call call;
    memcpy(&call, payload.data, sizeof call);
    struct traced_thread *thread = &strace->threads.items[call.thread];
    struct slice_event slice = {ts, track_of_thread(importer->host, utid_of(strace, thread)),
                                trace_intern_text(importer->trace, categories[call.event]),
                                call.name, &strace->args};
    add_arg(strace, "args", call.args);
    add_arg(strace, "ret", call.result);
    add_arg(strace, "errno", call.error);
    /* A begin and an end, since instants of one time would nest. */
    slice_begin(importer, &slice);
    slice.ts = saturating_add(ts, call.dur);
    if (call.dur != OPEN_DURATION)
        slice_end(importer, &slice);
    if (call.event == STRACE_EXIT && thread->tid != NULL_INT)
        thread_end(importer->host, ts, thread->tid);
}

static void end_call(struct strace *strace, struct traced_thread *thread, int64_t dur) {
    thread->is_in_call = false;
    thread->call.dur = dur;
    thread->free_ts = saturating_add(thread->call_ts, max_int(dur, 0));
    sorter_push(strace->stream, strace->sink, thread->call_ts,
                (struct bytes){(const char *)&thread->call, sizeof thread->call});
}

static string_id intern_unless_empty(struct strace *strace, struct bytes text) {
    return text.size ? trace_intern(strace->importer->trace, text) : NULL_STRING;
}

/* Times are rounded, or missing, so a call may seem to begin before the last one ended. */
static void begin_call(struct strace *strace, struct traced_thread *thread,
                       const struct strace_line *line) {
    thread->is_in_call = true;
    thread->call_ts = max_int(strace->now, thread->free_ts);
    thread->call = (struct call){0, (uint32_t)(thread - strace->threads.items),
                                 intern_unless_empty(strace, line->name),
                                 intern_unless_empty(strace, line->args), .event = line->event};
}

static void resume_call(struct strace *strace, struct call *call, struct bytes more_args) {
    struct bytes args = trace_text(strace->importer->trace, call->args);
    if (more_args.size)
        call->args =
            trace_intern_printf(strace->importer->trace, "%.*s%s%.*s", BYTES_FORMAT(args),
                                bytes_ends_with(args, ",") ? " " : "", BYTES_FORMAT(more_args));
}

static void add_line(struct strace *strace, struct traced_thread *thread,
                     const struct strace_line *line) {
    int64_t elapsed = max_int(saturating_sub(strace->now, thread->call_ts), 0);
    bool goes_on = thread->is_in_call && line->resumes && !line->is_unfinished;
    if (thread->is_in_call && !goes_on)
        end_call(strace, thread, elapsed);
    if (goes_on)
        resume_call(strace, &thread->call, line->args);
    else
        begin_call(strace, thread, line);
    if (line->is_unfinished)
        return;
    struct bytes result = line->result;
    thread->call.result = intern_unless_empty(strace, result);
    if (bytes_take_prefix(&result, "-1 ") || bytes_take_prefix(&result, "? "))
        thread->call.error = intern_unless_empty(
            strace, bytes_starts_with(result, "E") ? bytes_take_word(&result) : NO_BYTES);
    bool has_dur = line->dur != NULL_INT || goes_on || bytes_starts_with(line->result, "?");
    if (line->event == STRACE_CALL && (!has_dur || !line->time_kind))
        stats_count(strace->importer->host, &stat_strace_untimed_call);
    end_call(strace, thread, line->dur != NULL_INT ? line->dur : goes_on ? elapsed : 0);
    if (line->event == STRACE_EXIT) {
        thread->has_exited = true;
        map_remove(&strace->living, (uint64_t)thread->tid);
    }
    learn_from(strace, thread->call.thread);
}

/* Lines. */

static void advance_clock(struct strace *strace, const struct strace_line *line) {
    if (line->time_kind == STRACE_TIME_OF_DAY &&
        saturating_add(strace->midnight, line->ts) < strace->now - NS_PER_DAY / 2)
        strace->midnight = saturating_add(strace->midnight, NS_PER_DAY);
    strace->now = saturating_add(
        line->time_kind == STRACE_RELATIVE ? strace->now : strace->midnight, line->ts);
}

static void read_line(struct strace *strace, struct bytes text) {
    struct machine *host = strace->importer->host;
    struct strace_line line;
    if (!strace_parse_line(text, &line)) {
        if (strace->has_begun && bytes_trim(text).size && !bytes_starts_with(text, NOTICE))
            stats_count(host, &stat_strace_parse_failure);
        return;
    }
    if (!strace->has_begun) {
        strace->has_begun = true;
        strace->tids_are_bare = line.tid_is_bare;
        strace->time_kind = line.time_kind;
        if (line.time_kind == STRACE_EPOCH)
            clock_set_trace_clock(host, CLOCK_ID_REALTIME);
    }
    if (strace->tids_are_bare && line.tid == NULL_INT) {
        stats_count(host, line.event == STRACE_CALL ? &stat_strace_missing_pid
                                                    : &stat_strace_parse_failure);
    } else if (line.time_kind != strace->time_kind) {
        stats_count(host, &stat_strace_unsupported_timestamp_format);
    } else {
        struct traced_thread *thread = thread_of(strace, line.tid);
        advance_clock(strace, &line);
        if (thread)
            add_line(strace, thread, &line);
    }
}

/* "strace: Process 12 attached" may come in the middle of a line, which goes on after it. */
static void read_text(struct strace *strace, struct bytes text) {
    size_t at = bytes_ends_with(text, "tached") ? bytes_find(text, PROCESS_NOTICE) : NOT_FOUND;
    buffer_append(&strace->text, bytes_first(text, at));
    if (at == NOT_FOUND) {
        read_line(strace, buffer_bytes(&strace->text));
        strace->text.size = 0;
        return;
    }
    struct bytes notice = bytes_after(text, at + strlen(PROCESS_NOTICE));
    int64_t tid;
    if (bytes_to_int(bytes_take_word(&notice), &tid) && bytes_is(notice, " attached"))
        thread_with(strace, tid);
}

static void destroy(void *state) {
    struct strace *strace = state;
    VEC_FREE(&strace->threads);
    map_free(&strace->living);
    buffer_free(&strace->text);
    args_free(&strace->args);
}

static const struct component strace_component = {sizeof(struct strace), .destroy = destroy};

static void read_calls(struct importer *importer, struct input *input) {
    struct strace *strace = source_component(importer->host, &strace_component);
    if (!strace)
        return;
    strace->importer = importer;
    strace->stream = sorter_add_stream(importer->sorter);
    strace->sink = sorter_add_sink(importer->sorter, deliver, strace);
    for (struct bytes text; importer_running(importer) && input_read_line(input, &text);)
        read_text(strace, text);
    read_line(strace, buffer_bytes(&strace->text));
    VEC_FOR_EACH (&strace->threads, thread)
        if (thread->is_in_call)
            end_call(strace, thread, OPEN_DURATION);
}

static enum format_match sniff(struct bytes head) {
    struct strace_line line;
    for (int i = 0; i < SNIFFED_LINES && head.data; i++)
        if (strace_parse_line(bytes_take_until(&head, '\n'), &line) && line.event == STRACE_CALL)
            return MATCH_SPECIFIC;
    return MATCH_NONE;
}

DEFINE_FORMAT(strace, .name = "strace's output", .clock = CLOCK_ID_TRACE_FILE, .sniff = sniff,
              .read = read_calls);
