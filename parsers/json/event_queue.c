/* Events go through the sorter in a few bytes each. Begins and ends wait until the file has been
 * read, because their turn among events of the same time depends on where their slices end. */
#include "parsers/json/event_queue.h"

#include "base/sort.h"
#include "base/varint.h"
#include "parsers/json/edges.h"
#include "parsers/load/sorter.h"
#include "parsers/trackers/stacks/v8_profile.h"

DEFINE_STAT(json_tokenizer_failure, STAT_ERROR,
            "JSON events that have bad syntax, no `ph`, or a time that is missing or no number.",
            .advice = "Fix the program that wrote the file: each event needs a ph and a ts, and "
                      "quotes in its text need escaping. Those that lack only a time are in "
                      "json_other_event.",
            .from_trace = true);
DEFINE_STAT(json_args_failure, STAT_ERROR,
            "JSON events whose args have bad syntax. They keep the args that precede it.",
            .advice = "Fix the program that wrote the file: quotes in text need escaping.",
            .from_trace = true);
DEFINE_STAT(json_event_stack_unread, STAT_INFO,
            "JSON events, other than samples, whose `sf` or `stack` was not read.",
            .advice = "Put the stack in the event's args to query it.");

/* Pids and tids that the file gives as text are numbered from here, beyond any system's own. */
#define FIRST_MADE_UP_ID ((int64_t)1 << 32)
/* Likewise for a bind_id that is not a number. */
#define FIRST_MADE_UP_FLOW (-((int64_t)1 << 62))

/* Ranks order the events of one time. Ends come first, then slices from the longest to the
 * shortest, and then all else in the order of the file. */
#define RANK_OF_ENDS (-INT64_MAX)
#define LONGEST_RANKED_DUR (INT64_MAX / 4)

enum {
    LONGEST_HEAD = 2 + (4 + EVENT_FIELD_COUNT) * VARINT_MAX_SIZE,
    RECENT_TASKS = 16,
};

/* What else is kept of an edge. */
struct held_event {
    size_t end;          /* of its bytes in json_queue.held_bytes */
    int64_t inner_start; /* of an end: when an earlier X event that ends with it began */
};

struct json_queue {
    struct json_events events;
    struct json_samples samples;
    struct sorter_stream *stream;
    sorter_sink sink;
    string_id whole_profile; /* the name of an event that carries all of a V8 profile */

    struct key_map task_numbers; /* by pid and tid */
    row_id recent_tasks[RECENT_TASKS];
    struct map made_up_ids; /* by string_id */
    struct key_map id_numbers;
    struct buffer key;

    VEC(struct json_edge) edges;
    VEC(struct held_event) held;
    VEC(uint64_t) groups; /* of each edge: twice its task, or twice its async id plus 1 */
    struct buffer held_bytes;
};

/* Through the sorter: the phase and a bit for each field that is present; then varints for the
 * flags, the task, the name, the category and those fields; then the args. */

static ALWAYS_INLINE size_t write_head(char head[LONGEST_HEAD], const struct json_event *event) {
    char *at = varint_write(varint_write(head + 2, event->flags), event->task);
    at = varint_write(varint_write(at, event->name), event->category);
    unsigned present = 0;
#pragma GCC unroll 8
    for (int i = 0; i < EVENT_FIELD_COUNT; i++) {
        if (event->fields[i] != NULL_INT) {
            present |= 1U << i;
            at = varint_write(at, (uint64_t)event->fields[i]);
        }
    }
    head[0] = event->phase;
    head[1] = (char)present;
    return (size_t)(at - head);
}

static ALWAYS_INLINE void read_payload(struct json_event *event, int64_t ts, struct bytes payload) {
    const char *at = payload.data + 2;
    event->ts = ts;
    event->phase = payload.data[0];
    event->flags = (uint16_t)varint_take(&at);
    event->task = (uint32_t)varint_take(&at);
    event->name = (string_id)varint_take(&at);
    event->category = (string_id)varint_take(&at);
    for (int i = 0; i < EVENT_FIELD_COUNT; i++)
        event->fields[i] = NULL_INT;
    for (unsigned present = (uint8_t)payload.data[1]; present; present &= present - 1)
        event->fields[__builtin_ctz(present)] = (int64_t)varint_take(&at);
    event->args = bytes_after(payload, (size_t)(at - payload.data));
}

static ALWAYS_INLINE void enqueue(struct json_queue *queue, const struct json_event *event,
                                  int64_t rank) {
    char head[LONGEST_HEAD];
    size_t size = write_head(head, event);
    char *room =
        sorter_reserve(queue->stream, queue->sink, event->ts, rank, size + event->args.size);
    if (room)
        room = copy_past(room, head, size);
    if (room && event->args.size)
        memcpy(room, event->args.data, event->args.size);
}

static void dequeue(void *events, int64_t ts, struct bytes payload) {
    struct json_event event;
    read_payload(&event, ts, payload);
    json_event_parse(events, &event);
}

static int64_t rank_of_length(int64_t dur) {
    return -3 * min_int(dur, LONGEST_RANKED_DUR);
}

/* Begins and ends. */

static void hold(struct json_queue *queue, const struct json_event *event, uint64_t group) {
    const struct json_task *task = &queue->events.tasks.items[event->task];
    size_t count = queue->edges.count + 1;
    char *room = buffer_room(&queue->held_bytes, LONGEST_HEAD + event->args.size);
    if (!room || !VEC_RESERVE(&queue->edges, count) || !VEC_RESERVE(&queue->held, count) ||
        !VEC_PUSH(&queue->groups, group))
        return;
    queue->held_bytes.size += write_head(room, event);
    buffer_append(&queue->held_bytes, event->args);
    bool begins = event->phase == PH_BEGIN || event->phase == PH_ASYNC_BEGIN;
    VEC_PUSH(&queue->edges,
             (struct json_edge){event->ts, event->name, event->category, NO_ROW, begins});
    VEC_PUSH(&queue->held,
             (struct held_event){queue->held_bytes.size,
                                 task->latest_end == event->ts ? task->latest_start : NULL_INT});
}

/* Its place in the file, unless it has X events to nest with. Where one of those is just as long,
 * the one that the file completes first is the inner. */
static int64_t rank_of_edge(const struct json_queue *queue, row_id row, bool among_complete) {
    const struct json_edge *edge = &queue->edges.items[row];
    int64_t dur = json_edge_dur(queue->edges.items, edge);
    if (!among_complete || dur == 0 || (dur == NULL_INT && !edge->begins))
        return 2 * (int64_t)row + 1;
    if (!edge->begins)
        return RANK_OF_ENDS;
    if (dur == NULL_INT)
        return RANK_OF_ENDS + 1;
    return rank_of_length(dur) +
           (queue->held.items[edge->partner].inner_start == edge->ts ? -1 : 1);
}

static void release_edge(struct json_queue *queue, row_id row, int64_t rank) {
    const struct json_edge *edge = &queue->edges.items[row];
    row_id begin = edge->begins ? row : edge->partner;
    size_t start = row ? queue->held.items[row - 1].end : 0;
    struct json_event event;
    read_payload(
        &event, edge->ts,
        (struct bytes){queue->held_bytes.data + start, queue->held.items[row].end - start});
    if (edge->partner != NO_ROW && (event.phase == PH_BEGIN || event.phase == PH_END)) {
        event.name = queue->edges.items[begin].name;
        event.category = queue->edges.items[begin].category;
        event.fields[EVENT_ID] = begin;
        event.fields[EVENT_DUR] = edge->begins ? json_edge_dur(queue->edges.items, edge) : NULL_INT;
        event.flags |= edge->straddles ? EVENT_STRADDLES : 0;
    } else if (event.phase == PH_BEGIN || event.phase == PH_END) {
        event.fields[EVENT_ID] = event.fields[EVENT_DUR] = NULL_INT;
    } else if (edge->partner != NO_ROW && queue->edges.items[begin].straddles) {
        /* Node gives every timer one id. One that outlasts another is an operation of its own. */
        event.fields[EVENT_ID] = (int64_t)UINT32_MAX - begin;
    }
    enqueue(queue, &event, rank);
}

static void release_group(struct json_queue *queue, uint64_t group, row_id *order, size_t count,
                          int64_t *ranks) {
    const struct json_edge *edges = queue->edges.items;
    bool of_thread = group % 2 == 0;
    bool among_complete = of_thread && queue->events.tasks.items[group / 2].has_complete_events;
    json_pair_edges(queue->edges.items, order, count, of_thread);
    /* No rank may undo the order that pairing gave. */
    for (size_t i = count; i-- > 0;) {
        ranks[i] = rank_of_edge(queue, order[i], among_complete);
        if (i + 1 < count && edges[order[i]].ts == edges[order[i + 1]].ts)
            ranks[i] = min_int(ranks[i], ranks[i + 1]);
    }
    for (size_t i = 0; i < count && importer_running(queue->events.importer); i++)
        release_edge(queue, order[i], ranks[i]);
}

static void free_edges(struct json_queue *queue) {
    VEC_FREE(&queue->edges);
    VEC_FREE(&queue->held);
    VEC_FREE(&queue->groups);
    buffer_free(&queue->held_bytes);
}

static void release_edges(struct json_queue *queue) {
    size_t total = queue->edges.count;
    const uint64_t *groups = queue->groups.items;
    row_id *order = sort_identity(total);
    uint64_t *scratch = mem_alloc(total, sizeof *scratch);
    if (total && order && scratch &&
        sort_rows_by_keys(order, memcpy(scratch, groups, total * sizeof *groups), total)) {
        for (size_t first = 0, end = 0; first < total; first = end) {
            while (end < total && groups[order[end]] == groups[order[first]])
                end++;
            release_group(queue, groups[order[first]], order + first, end - first,
                          (int64_t *)scratch);
        }
    }
    mem_free(order);
    mem_free(scratch);
    free_edges(queue);
}

/* Tasks. */

static ALWAYS_INLINE string_id string_of(struct json_queue *queue, struct json_text *text) {
    if (text && UNLIKELY(!text->id))
        text->id = trace_intern(queue->events.importer->trace, json_text_bytes(text));
    return text ? text->id : NULL_STRING;
}

static ALWAYS_INLINE int64_t number_of_task(struct json_queue *queue, struct json_task_id id) {
    if (!id.name)
        return id.number;
    string_id name = string_of(queue, id.name);
    int64_t number = map_get(&queue->made_up_ids, name, 0);
    if (UNLIKELY(!number)) {
        number = FIRST_MADE_UP_ID + (int64_t)queue->made_up_ids.count;
        map_put(&queue->made_up_ids, name, number);
    }
    return number;
}

/* NO_ROW if memory runs out. */
static ALWAYS_INLINE row_id find_task(struct json_queue *queue, const struct json_token *token) {
    int64_t pid = number_of_task(queue, token->pid);
    int64_t tid = number_of_task(queue, token->tid);
    row_id *recent = &queue->recent_tasks[(uint64_t)tid % RECENT_TASKS];
    const struct json_task *tasks = queue->events.tasks.items;
    if (*recent < queue->events.tasks.count && tasks[*recent].tid == tid &&
        tasks[*recent].pid == pid)
        return *recent;
    *recent = key_map_get_row(&queue->task_numbers, KEY(pid, tid));
    if (LIKELY(*recent != NO_ROW))
        return *recent;
    struct json_task task = {pid, tid, string_of(queue, token->pid.name),
                             string_of(queue, token->tid.name)};
    task.utid = task.upid = task.track = task.quoted_twin = NO_ROW;
    task.latest_end = NULL_INT;
    if (!VEC_PUSH(&queue->events.tasks, task))
        return NO_ROW;
    key_map_put(&queue->task_numbers, KEY(pid, tid), (int64_t)queue->events.tasks.count - 1);
    return (row_id)queue->events.tasks.count - 1;
}

/* A tid of 0 stands for the main thread, unless the two have slices of their own. */
static void settle_tasks(struct json_queue *queue) {
    struct json_task *tasks = queue->events.tasks.items;
    VEC_FOR_EACH (&queue->events.tasks, task) {
        int64_t number = task->pid;
        struct bytes name = trace_text(queue->events.importer->trace, task->thread_name);
        if (task->tid && !bytes_to_int(name, &number))
            continue;
        row_id other = key_map_get_row(&queue->task_numbers, KEY(task->pid, number));
        if (task->tid && other != NO_ROW)
            tasks[other].quoted_twin = (row_id)(task - tasks);
        else if (!task->tid && (other == NO_ROW || !task->has_slices || !tasks[other].has_slices))
            task->tid = task->pid;
    }
}

/* Ids. */

/* A number for an id as it is written, with whatever else it counts within. */
static int64_t number_id(struct json_queue *queue, struct bytes space, struct bytes scope,
                         struct bytes id) {
    queue->key.size = 0;
    buffer_append(&queue->key, space);
    buffer_append(&queue->key, scope);
    buffer_append_char(&queue->key, ',');
    buffer_append(&queue->key, id);
    return key_map_number(&queue->id_numbers, buffer_bytes(&queue->key));
}

static void resolve_id(struct json_queue *queue, const struct json_rare_members *rare,
                       struct json_event *event) {
    int64_t *fields = event->fields;
    int64_t pid =
        event->flags & EVENT_LOCAL_ID ? queue->events.tasks.items[event->task].pid : NULL_INT;
    if (event->phase == PH_ASYNC_BEGIN || event->phase == PH_ASYNC_INSTANT ||
        event->phase == PH_ASYNC_END) {
        /* They pair by an id's spelling: "10" is not "0x10". */
        fields[EVENT_ID] = number_id(queue, KEY(pid, event->category), rare->scope, rare->id);
        return;
    }
    fields[EVENT_ID] = rare->id_number;
    bool is_number = rare->id_number != NULL_INT;
    if (!is_number)
        fields[EVENT_ID] = number_id(queue, KEY(0, 0), NO_BYTES, rare->id);
    if (!is_number || pid != NULL_INT || rare->scope.data)
        fields[EVENT_ID_SPACE] = number_id(queue, KEY(pid, is_number), rare->scope, NO_BYTES);
    if (event->phase == PH_COUNTER || !json_event_is_on_timeline(event)) {
        struct json json = json_open(rare->id);
        struct bytes text = json_string(&json, &queue->events.scratch);
        if (!text.data || text.size)
            fields[EVENT_ID_TEXT] =
                trace_intern(queue->events.importer->trace, text.data ? text : rare->id);
    }
}

static void resolve_rare_members(struct json_queue *queue, const struct json_rare_members *rare,
                                 struct json_event *event) {
    if (rare->id.data)
        resolve_id(queue, rare, event);
    event->fields[EVENT_BIND_ID] = rare->bind_id_number;
    if (rare->bind_id.data && rare->bind_id_number == NULL_INT)
        event->fields[EVENT_BIND_ID] =
            FIRST_MADE_UP_FLOW + number_id(queue, KEY(0, 0), NO_BYTES, rare->bind_id);
    if ((rare->stack_frame.data || rare->stack.data) && event->phase != PH_SAMPLE)
        stats_count(queue->events.importer->host, &stat_json_event_stack_unread);
}

/* Events. */

/* Whether that is all there is to the event. */
static bool read_profile(struct json_queue *queue, const struct json_token *token,
                         const struct json_rare_members *rare, const struct json_event *event) {
    const struct json_task *task = &queue->events.tasks.items[event->task];
    int64_t tid = task->tid ? task->tid : task->pid;
    bool is_sample = event->phase == PH_SAMPLE;
    int64_t id = is_sample ? event->fields[EVENT_ID] : event->ts;
    if (is_sample && rare && (rare->stack_frame.data || rare->stack.data)) {
        json_samples_add_event(&queue->samples, token, rare, task->pid, tid);
        return true;
    }
    if (id != NULL_INT)
        v8_profile_event(queue->events.importer, task->pid, tid, (uint64_t)id, event->ts,
                         token->args);
    return is_sample && id != NULL_INT;
}

static ALWAYS_INLINE struct bytes pack_args(struct json_queue *queue, struct json_text *shape,
                                            struct bytes numbers) {
    if (shape->form == JSON_ARGS_EMPTY)
        return NO_BYTES;
    if (UNLIKELY(!shape->id))
        shape->id = json_args_add_shape(&queue->events.packer, json_text_bytes(shape));
    return json_args_join(&queue->events.packer, shape->id, numbers);
}

static ALWAYS_INLINE void queue_event(struct json_queue *queue, const struct json_event *event) {
    struct json_task *task = &queue->events.tasks.items[event->task];
    int64_t dur = event->fields[EVENT_DUR];
    if (event->phase == PH_COMPLETE && dur > 0) {
        int64_t end = saturating_add(event->ts, dur);
        task->has_slices = task->has_complete_events = true;
        if (end > task->latest_end || (end == task->latest_end && event->ts < task->latest_start)) {
            task->latest_end = end;
            task->latest_start = event->ts;
        }
        enqueue(queue, event, rank_of_length(dur));
    } else if (event->phase == PH_BEGIN || event->phase == PH_END) {
        task->has_slices = true;
        hold(queue, event, 2 * (uint64_t)event->task);
    } else if ((event->phase == PH_ASYNC_BEGIN || event->phase == PH_ASYNC_END) &&
               event->fields[EVENT_ID] != NULL_INT) {
        hold(queue, event, 2 * (uint64_t)event->fields[EVENT_ID] + 1);
    } else {
        enqueue(queue, event, 2 * (int64_t)queue->edges.count);
    }
}

static ALWAYS_INLINE void add_token(struct json_queue *queue, const struct json_token *token,
                                    const struct json_rare_members *rare, struct bytes numbers) {
    struct machine *host = queue->events.importer->host;
    struct json_event event;
    event.ts = token->phase == PH_METADATA && token->ts == NULL_INT ? 0 : token->ts;
    if (UNLIKELY(!token->phase || event.ts == NULL_INT))
        stats_count(host, &stat_json_tokenizer_failure);
    if (UNLIKELY(token->flags & EVENT_BAD_ARGS))
        stats_count(host, &stat_json_args_failure);
    if (UNLIKELY(!token->phase) || (event.task = find_task(queue, token)) == NO_ROW)
        return;
    event.phase = token->phase;
    event.flags = token->flags;
    event.name = string_of(queue, token->name);
    event.category = string_of(queue, token->category);
    for (int i = 0; i < EVENT_FIELD_COUNT; i++)
        event.fields[i] = NULL_INT;
    event.fields[EVENT_DUR] = token->dur;
    event.fields[EVENT_THREAD_TS] = token->thread_ts;
    event.fields[EVENT_THREAD_DUR] = token->thread_dur;
    if (rare)
        resolve_rare_members(queue, rare, &event);
    if (UNLIKELY(event.phase == PH_SAMPLE || event.name == queue->whole_profile) &&
        event.ts != NULL_INT && read_profile(queue, token, rare, &event))
        return;
    event.args = token->shape ? pack_args(queue, token->shape, numbers) : token->args;
    if (LIKELY(event.ts != NULL_INT)) {
        queue_event(queue, &event);
    } else {
        event.flags |= EVENT_TIMELESS;
        event.ts = 0;
        enqueue(queue, &event, 0);
    }
}

void json_queue_add(struct json_queue *queue, const struct json_tokens *tokens) {
    const struct json_rare_members *rare = tokens->rare_members.items;
    const char *numbers = buffer_bytes(&tokens->numbers).data;
    VEC_FOR_EACH (&tokens->tokens, token) {
        add_token(queue, token, token->has_rare_members ? rare++ : NULL,
                  (struct bytes){numbers, token->numbers_size});
        numbers += token->numbers_size;
    }
}

/* The queue. */

static void close_queue(void *state) {
    struct json_queue *queue = state;
    settle_tasks(queue);
    key_map_free(&queue->id_numbers);
    release_edges(queue);
    json_samples_queue(&queue->samples, &queue->events);
}

static void init_queue(void *state, struct machine *machine) {
    struct json_queue *queue = state;
    struct importer *importer = machine->importer;
    queue->events.importer = queue->samples.importer = importer;
    queue->events.unnamed = trace_intern_text(importer->trace, "[No name]");
    queue->whole_profile = trace_intern_text(importer->trace, "CpuProfile");
    queue->stream = sorter_add_stream(importer->sorter);
    queue->sink = sorter_add_sink(importer->sorter, dequeue, &queue->events);
    sorter_use_ranks(queue->stream);
    sorter_keep_negative_times(importer->sorter, queue->sink);
    json_args_init(&queue->events.packer, importer->trace, "args");
}

static void destroy_queue(void *state) {
    struct json_queue *queue = state;
    struct json_events *events = &queue->events;
    key_map_free(&queue->task_numbers);
    key_map_free(&queue->id_numbers);
    map_free(&queue->made_up_ids);
    buffer_free(&queue->key);
    free_edges(queue);
    json_samples_free(&queue->samples);
    json_args_free(&events->packer);
    VEC_FREE(&events->tasks);
    map_free(&events->moved_begins);
    args_free(&events->args);
    buffer_free(&events->scratch);
    buffer_free(&events->text);
}

static const struct component queue_component = {sizeof(struct json_queue), .init = init_queue,
                                                 .at[PHASE_FILE_READ] = close_queue,
                                                 .destroy = destroy_queue};

struct json_queue *json_queue_of(struct importer *importer) {
    return source_component(importer->host, &queue_component);
}

struct json_events *json_queue_events(struct json_queue *queue) {
    return &queue->events;
}

struct json_samples *json_queue_samples(struct json_queue *queue) {
    return &queue->samples;
}
