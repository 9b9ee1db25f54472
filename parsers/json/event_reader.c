/* Reads the members of an event, and carries the result through the sorter in a few bytes. */
#include <math.h>

#include "base/hash.h"
#include "base/units.h"
#include "base/varint.h"
#include "parsers/json/event.h"
#include "parsers/trackers/stacks/v8_profile.h"

DEFINE_STAT(json_tokenizer_failure, STAT_ERROR,
            "JSON events skipped for bad syntax, no `ph`, or a time that is missing or no number.",
            .advice = "Fix the program that wrote the file: each event needs a ph and a ts.",
            .from_trace = true);

/* Pids and tids that the file gives as text are numbered from here, beyond any system's own. */
#define FIRST_MADE_UP_ID ((int64_t)1 << 32)

/* A pid or tid. */
struct task_id {
    int64_t number;
    string_id name;
};

/* An event while it is being read. The ids are as written, quotes included. */
struct draft {
    struct json_event event;
    struct task_id pid, tid;
    struct bytes id, id2, bind_id;
    bool bad_time;
};

/* Members. */

/* Rounds through a double as trace_processor does, so that both agree to the nanosecond. */
static ALWAYS_INLINE int64_t to_nanoseconds(struct value microseconds) {
    int64_t ns = NULL_INT;
    if (LIKELY(microseconds.type == VALUE_INT))
        return __builtin_mul_overflow(microseconds.integer, NS_PER_US, &ns) ? NULL_INT : ns;
    if (microseconds.type != VALUE_REAL || !(fabs(microseconds.real) * NS_PER_US < 0x1p63))
        return NULL_INT;
    int64_t whole = (int64_t)microseconds.real;
    if ((double)whole == microseconds.real)
        return saturating_mul(whole, NS_PER_US);
    return llround(microseconds.real * NS_PER_US);
}

static ALWAYS_INLINE int64_t read_time(struct json_events *events, struct json *json,
                                       struct draft *draft) {
    char first = json_peek_char(json);
    int64_t ns;
    if (LIKELY(first != '"')) {
        ns = to_nanoseconds(json_number(json));
    } else {
        struct json inner = json_open(bytes_trim(json_string(json, &events->scratch)));
        ns = to_nanoseconds(json_number(&inner));
        if (inner.at != inner.end)
            ns = NULL_INT;
    }
    draft->bad_time |= ns == NULL_INT && first != 'n';
    return ns;
}

static struct task_id make_up_id(struct json_events *events, struct bytes text) {
    string_id name = trace_intern(events->importer->trace, text);
    bool added = false;
    struct map_entry *entry = map_insert(&events->made_up_ids, name, &added);
    if (entry && added)
        entry->number = FIRST_MADE_UP_ID + (int64_t)events->made_up_ids.count - 1;
    return (struct task_id){entry ? entry->number : 0, name};
}

/* False if the value is neither text nor a number. */
static ALWAYS_INLINE bool read_task_id(struct json_events *events, struct json *json,
                                       struct task_id *id) {
    if (json_peek_char(json) == '"') {
        struct bytes text = json_string(json, &events->scratch);
        if (text.data)
            *id = make_up_id(events, text);
        return true;
    }
    const char *start = json->at;
    struct value value = json_number(json);
    if (UNLIKELY(value.type == VALUE_REAL && fabs(value.real) >= 0x1p63)) {
        *id = make_up_id(events, (struct bytes){start, (size_t)(json->at - start)});
    } else if (value.type != VALUE_NULL) {
        int64_t number = value.type == VALUE_INT ? value.integer : (int64_t)value.real;
        /* -1 is how writers say "none". */
        *id = (struct task_id){.number = number == -1 || number == NULL_INT ? 0 : number};
    }
    return value.type != VALUE_NULL;
}

static string_id read_name(struct json_events *events, struct json *json) {
    struct bytes text = json_string(json, &events->scratch);
    return text.size ? trace_intern(events->importer->trace, text) : NULL_STRING;
}

static char read_letter(struct json_events *events, struct json *json) {
    struct bytes text = json_string(json, &events->scratch);
    return *(text.size ? text.data : "");
}

static void read_rare_member(struct json_events *events, struct json *json, struct bytes key,
                             struct draft *draft) {
    struct json_event *event = &draft->event;
    if (bytes_is(key, "id")) {
        draft->id = json_skip(json);
    } else if (bytes_is(key, "tts")) {
        event->fields[EVENT_THREAD_TS] = read_time(events, json, draft);
    } else if (bytes_is(key, "tdur")) {
        event->fields[EVENT_THREAD_DUR] = read_time(events, json, draft);
    } else if (bytes_is(key, "bp")) {
        event->flags |= read_letter(events, json) == 'e' ? EVENT_BIND_ENCLOSING : 0;
    } else if (bytes_is(key, "s")) {
        char scope = read_letter(events, json);
        event->flags |= scope == 'g' ? EVENT_GLOBAL_SCOPE : scope == 'p' ? EVENT_PROCESS_SCOPE : 0;
    } else if (bytes_is(key, "id2")) {
        draft->id2 = json_skip(json);
    } else if (bytes_is(key, "bind_id")) {
        draft->bind_id = json_skip(json);
    } else if (bytes_is(key, "flow_in")) {
        event->flags |= json_int(json) > 0 ? EVENT_FLOW_IN : 0;
    } else if (bytes_is(key, "flow_out")) {
        event->flags |= json_int(json) > 0 ? EVENT_FLOW_OUT : 0;
    } else {
        json_skip(json);
    }
}

static ALWAYS_INLINE void read_member(struct json_events *events, struct json *json,
                                      struct bytes key, struct draft *draft) {
    struct json_event *event = &draft->event;
    if (bytes_is(key, "ph")) {
        event->phase = read_letter(events, json);
    } else if (bytes_is(key, "ts")) {
        event->ts = read_time(events, json, draft);
    } else if (bytes_is(key, "pid")) {
        event->flags |= read_task_id(events, json, &draft->pid) ? EVENT_HAS_PID : 0;
    } else if (bytes_is(key, "tid")) {
        event->flags |= read_task_id(events, json, &draft->tid) ? EVENT_HAS_TID : 0;
    } else if (bytes_is(key, "cat")) {
        event->category = read_name(events, json);
    } else if (bytes_is(key, "dur")) {
        event->fields[EVENT_DUR] = read_time(events, json, draft);
    } else if (bytes_is(key, "name")) {
        event->name = read_name(events, json);
    } else if (bytes_is(key, "args")) {
        events->digits.count = 0;
        bool is_object = json_peek_char(json) == '{';
        struct bytes text = json_skip_marking(json, &events->digits);
        event->args = is_object ? text : NO_BYTES;
    } else {
        read_rare_member(events, json, key, draft);
    }
}

/* Ids. */

/* An id that is not a number stands for itself by its hash. */
static int64_t id_number(struct bytes written, bool text_is_hex) {
    if (!written.data)
        return NULL_INT;
    struct json json = json_open(written);
    uint64_t number = 0;
    if (written.data[0] == '"') {
        if (!text_is_hex ||
            !bytes_to_hex((struct bytes){written.data + 1, written.size - 2}, &number))
            number = hash_bytes(written);
    } else {
        struct value value = json_number(&json);
        if (value.type == VALUE_NULL)
            return NULL_INT;
        number = value.type == VALUE_INT ? (uint64_t)value.integer : hash_bytes(written);
    }
    return max_int((int64_t)number, NULL_INT + 1);
}

static void choose_id2(struct draft *draft) {
    struct json global = json_open(draft->id2);
    struct json local = global;
    if (json_find_member(&global, "global")) {
        draft->id = json_skip(&global);
    } else if (json_find_member(&local, "local")) {
        draft->id = json_skip(&local);
        draft->event.flags |= EVENT_LOCAL_ID;
    }
}

static void resolve_ids(struct json_events *events, struct draft *draft) {
    struct json_event *event = &draft->event;
    event->fields[EVENT_BIND_ID] = id_number(draft->bind_id, true);
    if (!draft->id.data && draft->id2.data && event->phase != PHASE_COUNTER)
        choose_id2(draft);
    if (!draft->id.data)
        return;
    /* Async events pair by an id's spelling: "10" is not "0x10". */
    bool is_async = event->phase == PHASE_ASYNC_BEGIN || event->phase == PHASE_ASYNC_INSTANT ||
                    event->phase == PHASE_ASYNC_END;
    event->fields[EVENT_ID] = id_number(draft->id, !is_async);
    if (event->phase == PHASE_COUNTER || !json_event_is_on_timeline(event)) {
        struct json json = json_open(draft->id);
        struct bytes text = json_string(&json, &events->scratch);
        if (!text.data && event->phase != PHASE_COUNTER)
            text = draft->id;
        if (text.size)
            event->fields[EVENT_ID_TEXT] = trace_intern(events->importer->trace, text);
    }
}

/* False if memory runs out. */
static bool resolve_task(struct json_events *events, struct draft *draft) {
    int64_t pid = draft->pid.number;
    int64_t tid = draft->tid.number;
    bool added = false;
    uint64_t key = hash_pair((uint64_t)pid, (uint64_t)tid);
    struct map_entry *entry = map_find(&events->task_numbers, key);
    if (UNLIKELY(!entry)) {
        struct json_task task = {pid,    tid,    draft->pid.name, draft->tid.name,
                                 NO_ROW, NO_ROW, NO_ROW};
        if (!VEC_PUSH(&events->tasks, task) ||
            !(entry = map_insert(&events->task_numbers, key, &added)))
            return false;
        entry->number = (int64_t)events->tasks.count - 1;
    }
    draft->event.task = (uint32_t)entry->number;
    return true;
}

/* Through the sorter: the phase, the flags and a bit for each field that is present; then varints
 * for the task, the name, the category and those fields; then the args. */

enum {
    LONGEST_HEAD = 3 + (3 + EVENT_FIELD_COUNT) * VARINT_MAX_SIZE
};

/* At one time, slices end before others begin, and the longer of two encloses the shorter. */
static int64_t rank_of(const struct json_event *event) {
    if (event->phase == PHASE_END)
        return -INT64_MAX;
    return event->phase == PHASE_COMPLETE ? -max_int(event->fields[EVENT_DUR], 0) : 0;
}

static void enqueue(struct json_events *events, const struct json_event *event) {
    char head[LONGEST_HEAD];
    char *at = varint_write(head + 3, event->task);
    at = varint_write(varint_write(at, event->name), event->category);
    unsigned present = 0;
    for (int i = 0; i < EVENT_FIELD_COUNT; i++) {
        if (event->fields[i] != NULL_INT) {
            present |= 1U << i;
            at = varint_write(at, (uint64_t)event->fields[i]);
        }
    }
    head[0] = event->phase;
    head[1] = (char)event->flags;
    head[2] = (char)present;
    size_t head_size = (size_t)(at - head);
    char *room = sorter_reserve(events->stream, events->sink, event->ts, rank_of(event),
                                head_size + event->args.size);
    if (room)
        room = mempcpy(room, head, head_size);
    if (room && event->args.size)
        memcpy(room, event->args.data, event->args.size);
}

static void dequeue(void *events, int64_t ts, struct bytes payload) {
    struct json_event event = {.ts = ts, .phase = payload.data[0]};
    event.flags = (uint8_t)payload.data[1];
    unsigned present = (uint8_t)payload.data[2];
    const char *at = payload.data + 3;
    event.task = (uint32_t)varint_take(&at);
    event.name = (string_id)varint_take(&at);
    event.category = (string_id)varint_take(&at);
    for (int i = 0; i < EVENT_FIELD_COUNT; i++)
        event.fields[i] = present >> i & 1 ? (int64_t)varint_take(&at) : NULL_INT;
    event.args = bytes_after(payload, (size_t)(at - payload.data));
    json_event_parse(events, &event);
}

static void read_profile(struct json_events *events, const struct draft *draft, int64_t id) {
    v8_profile_event(events->importer, draft->pid.number, draft->tid.number, (uint64_t)id,
                     draft->event.ts, draft->event.args);
}

static void accept_draft(struct json_events *events, struct draft *draft) {
    struct json_event *event = &draft->event;
    if (event->phase == PHASE_METADATA && event->ts == NULL_INT)
        event->ts = 0;
    else if (UNLIKELY(!event->phase || event->ts == NULL_INT || draft->bad_time)) {
        stats_count(events->importer->host, &stat_json_tokenizer_failure);
        return;
    }
    resolve_ids(events, draft);
    if (!draft->tid.number)
        draft->tid.number = draft->pid.number;
    if (UNLIKELY(event->phase == PHASE_SAMPLE && event->fields[EVENT_ID] != NULL_INT)) {
        read_profile(events, draft, event->fields[EVENT_ID]);
        return;
    }
    if (UNLIKELY(event->name == events->whole_profile))
        read_profile(events, draft, event->ts);
    if (!resolve_task(events, draft))
        return;
    /* A file of begins and ends alone has them in the order that they happened. */
    if (event->phase == PHASE_COMPLETE)
        sorter_use_ranks(events->stream);
    if (event->args.size && !json_event_needs_values(event))
        event->args = json_args_pack(&events->packer, event->args, &events->digits);
    enqueue(events, event);
}

void json_event_read(struct json_events *events, struct json *json) {
    struct draft draft; /* set part by part: zeroing it whole compiles to a slow instruction */
    draft.event.ts = NULL_INT;
    draft.event.phase = '\0';
    draft.event.flags = 0;
    draft.event.name = draft.event.category = NULL_STRING;
    draft.event.args = NO_BYTES;
    for (int i = 0; i < EVENT_FIELD_COUNT; i++)
        draft.event.fields[i] = NULL_INT;
    draft.pid = draft.tid = (struct task_id){0};
    draft.id = draft.id2 = draft.bind_id = NO_BYTES;
    draft.bad_time = false;
    /* Some writers end the array with {}, so as not to track the last comma. */
    bool empty = true;
    JSON_FOR_EACH_MEMBER (json, key) {
        read_member(events, json, key, &draft);
        empty = false;
    }
    if (!json->fault && !empty)
        accept_draft(events, &draft);
}

static void init(void *state, struct machine *machine) {
    struct json_events *events = state;
    events->importer = machine->importer;
    events->stream = sorter_add_stream(machine->importer->sorter);
    events->sink = sorter_add_sink(machine->importer->sorter, dequeue, events);
    events->unnamed = trace_intern_text(machine->trace, "[No name]");
    events->whole_profile = trace_intern_text(machine->trace, "CpuProfile");
    json_args_init(&events->packer, machine->trace, "args");
}

static void destroy(void *state) {
    struct json_events *events = state;
    json_args_free(&events->packer);
    VEC_FREE(&events->tasks);
    map_free(&events->task_numbers);
    map_free(&events->made_up_ids);
    args_free(&events->args);
    buffer_free(&events->scratch);
    buffer_free(&events->text);
}

const struct component json_events_component = {
    .size = sizeof(struct json_events), .init = init, .destroy = destroy};
