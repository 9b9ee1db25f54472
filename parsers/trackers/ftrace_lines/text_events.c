/* Rewrites the details of a line as the message that the recorder would have written for it.
 *
 * The kernel prints most events as "key=value" words, though not always under the names of their
 * fields, so a table says which key is which field. A line of any other kind names its thread,
 * becomes a row of ftrace_event with its details as args, and is counted.
 */
#include "parsers/trackers/ftrace_lines/text_events.h"

#include "parsers/load/machines.h"
#include "parsers/load/sorter.h"
#include "parsers/trackers/ftrace/dispatch.h"
#include "parsers/trackers/ftrace/sched_events.h"
#include "parsers/trackers/ftrace_lines/text_args.h"
#include "parsers/trackers/ftrace_lines/text_syscalls.h"
#include "parsers/trackers/process_tracker.h"
#include "store/schema/task_state.h"

DEFINE_STAT(systrace_event_unread, STAT_INFO,
            "Lines of ftrace text that are in ftrace_event and feed no other table, by their kind.",
            .indexed = true);

struct text_events {
    struct machine *machine;
    struct ftrace_kinds *kinds;
    struct ftrace_dispatcher *dispatcher;
    uint32_t details_decoder;
    struct sorter_stream *stream;
    sorter_sink sink;
    struct key_map forms; /* from an event's name to its struct form */
    bool has_named_syscalls;
    struct buffer message;
};

/* What precedes the message, or the details, in the sorter. */
struct queued_line {
    uint32_t tid, pid, cpu;
    string_id task;
    uint32_t number; /* of its kind, if it has been rewritten */
    string_id name;  /* if it has not */
    bool task_is_cut, is_named_syscall;
};

enum {
    MAX_KEYS = 8
};

struct key {
    struct bytes name;
    uint32_t number;
    bool optional;
};

struct form {
    const struct text_event *event; /* NULL for a kind that is not read */
    const struct ftrace_kind *kind;
    struct key keys[MAX_KEYS];
    size_t key_count;
};

struct text_event {
    const char *name;
    /* "key" or "key>field", after a ? if the line may lack it. */
    const char *keys;
    /* For details in another form than key=value. False if they are not in that form. */
    bool (*rewrite)(struct buffer *message, const struct ftrace_kind *kind, struct bytes details);
    const char *kind; /* if its name differs */
};

static void put_varints(struct buffer *message, uint32_t number, enum wire_type type,
                        uint64_t value) {
    char *room = buffer_room(message, (size_t)2 * VARINT_MAX_SIZE);
    if (room)
        message->size +=
            (size_t)(varint_write(varint_write(room, number << 3 | type), value) - room);
}

/* Decimal or 0x hex. A unit may follow, as in "4096B". */
static bool parse_number(struct bytes text, uint64_t *number) {
    if (bytes_starts_with(text, "0x"))
        return bytes_to_hex(text, number);
    while (text.size && char_is_letter(text.data[text.size - 1]))
        text.size--;
    int64_t value;
    if (!bytes_to_int(text, &value))
        return false;
    *number = (uint64_t)value;
    return true;
}

/* Newer kernels print rss_stat's `member` by name. */
static bool parse_memory_type(struct bytes text, uint64_t *member) {
    static const char types[][sizeof "MM_SHMEMPAGES"] = {"MM_FILEPAGES", "MM_ANONPAGES",
                                                         "MM_SWAPENTS", "MM_SHMEMPAGES"};
    for (*member = 0; *member < ARRAY_COUNT(types); ++*member)
        if (bytes_is(text, types[*member]))
            return true;
    return false;
}

static bool put_field(struct buffer *message, const struct ftrace_kind *kind, uint32_t number,
                      struct bytes text) {
    const struct ftrace_field *field = &kind->fields[number - 1];
    if (field->type == FTRACE_TEXT || field->type == FTRACE_SYMBOL) {
        put_varints(message, number, WIRE_BYTES, text.size);
        buffer_append(message, text);
        return true;
    }
    uint64_t value;
    if (bytes_is(field->name, "prev_state"))
        value = task_state_parse(text);
    else if (!parse_number(text, &value) && !parse_memory_type(text, &value))
        return false;
    put_varints(message, number, WIRE_VARINT, value);
    return true;
}

static bool put_named(struct buffer *message, const struct ftrace_kind *kind, const char *name,
                      struct bytes text) {
    return put_field(message, kind, ftrace_kind_field(kind, bytes_of(name)), text);
}

/* trace-cmd puts the name or address of the kernel function that wrote a mark in front of it. */
static bool rewrite_print(struct buffer *message, const struct ftrace_kind *kind,
                          struct bytes details) {
    struct bytes rest = details;
    struct bytes writer = bytes_take_word(&rest);
    if (bytes_is(writer, "tracing_mark_write:") ||
        (bytes_starts_with(writer, "0x") && bytes_ends_with(writer, ":")))
        details = bytes_trim(rest);
    return put_named(message, kind, "buf", details);
}

/* "work struct 00000000a1b2c3d4: function flush_to_ldisc". An end may lack the function. */
static bool rewrite_work(struct buffer *message, const struct ftrace_kind *kind,
                         struct bytes details) {
    uint64_t work;
    if (bytes_take_prefix(&details, "work struct ") &&
        bytes_to_hex(bytes_take_until(&details, ':'), &work))
        put_varints(message, ftrace_kind_field(kind, BYTES("work")), WIRE_VARINT, work);
    struct bytes function = bytes_after(details, bytes_find(details, "function "));
    if (bytes_take_prefix(&function, "function "))
        return put_named(message, kind, "function", function);
    return bytes_ends_with(kind->name, "end");
}

/* Takes trace-cmd's "name:tid [priority]" off the front of `rest`, for the three fields from
 * `first`. */
static bool rewrite_task(struct buffer *message, const struct ftrace_kind *kind, const char *first,
                         struct bytes *rest) {
    uint32_t number = ftrace_kind_field(kind, bytes_of(first));
    size_t bracket = bytes_find_last_char(*rest, '[');
    struct bytes task = bytes_trim(bytes_first(*rest, bracket));
    size_t colon = bytes_find_last_char(task, ':');
    if (bracket == NOT_FOUND || colon == NOT_FOUND)
        return false;
    *rest = bytes_after(*rest, bracket + 1);
    return put_field(message, kind, number, bytes_first(task, colon)) &&
           put_field(message, kind, number + 1, bytes_after(task, colon + 1)) &&
           put_field(message, kind, number + 2, bytes_take_until(rest, ']'));
}

/* "sh:1642 [120] S ==> swapper/2:0 [120]" */
static bool rewrite_switch(struct buffer *message, const struct ftrace_kind *kind,
                           struct bytes details) {
    if (bytes_starts_with(details, "prev_comm="))
        return false;
    size_t arrow = bytes_find(details, " ==> ");
    struct bytes prev = bytes_first(details, arrow);
    struct bytes next = bytes_after(details, arrow);
    if (!bytes_take_prefix(&next, " ==> ") || !rewrite_task(message, kind, "prev_comm", &prev))
        return false;
    /* Its table of letters is from before Linux 4.14, and has W on the bit that now means idle. */
    struct bytes state = bytes_trim(prev);
    return put_named(message, kind, "prev_state", bytes_is(state, "W") ? BYTES("I") : state) &&
           rewrite_task(message, kind, "next_comm", &next);
}

/* "sh:1642 [120] CPU:002" */
static bool rewrite_waking(struct buffer *message, const struct ftrace_kind *kind,
                           struct bytes details) {
    if (bytes_starts_with(details, "comm=") || !rewrite_task(message, kind, "comm", &details))
        return false;
    struct bytes cpu = bytes_after(details, bytes_find(details, "CPU:"));
    return !bytes_take_prefix(&cpu, "CPU:") || put_named(message, kind, "target_cpu", cpu);
}

/* "NR 0 (3, 7ffd, 10, 0, 0, 0)" in hex, or "NR 0 = 16". */
static bool rewrite_syscall(struct buffer *message, const struct ftrace_kind *kind,
                            struct bytes details) {
    if (!bytes_take_prefix(&details, "NR ") ||
        !put_named(message, kind, "id", bytes_take_word(&details)))
        return false;
    uint32_t arguments = ftrace_kind_field(kind, BYTES("args"));
    if (!arguments)
        return bytes_take_prefix(&details, " = ") && put_named(message, kind, "ret", details);
    bytes_take_until(&details, '(');
    details = bytes_first(details, bytes_find_char(details, ')'));
    for (uint64_t value; bytes_to_hex(bytes_trim(bytes_take_until(&details, ',')), &value);)
        put_varints(message, arguments, WIRE_VARINT, value);
    return true;
}

/* A first word that has no key goes by the key "name". */
static const struct text_event text_events[] = {
    {"sched_switch", "prev_comm prev_pid prev_prio prev_state next_comm next_pid next_prio",
     rewrite_switch},
    {"sched_waking", "comm pid ?prio ?success ?target_cpu", rewrite_waking},
    {"sched_wakeup", "comm pid ?prio ?success ?target_cpu", rewrite_waking},
    {"sched_blocked_reason", "pid iowait>io_wait ?caller"},
    {"tracing_mark_write", .rewrite = rewrite_print, .kind = "print"},
    {"0", .rewrite = rewrite_print, .kind = "print"},
    {"print", .rewrite = rewrite_print},
    {"sys_enter", .rewrite = rewrite_syscall},
    {"sys_exit", .rewrite = rewrite_syscall},
    {"cpu_frequency", "state cpu_id"},
    {"cpu_frequency_limits", "?min>min_freq ?max>max_freq ?min_freq ?max_freq cpu_id"},
    {"cpu_idle", "state cpu_id"},
    {"binder_transaction", "transaction>debug_id dest_node>target_node dest_proc>to_proc "
                           "dest_thread>to_thread reply flags code"},
    {"binder_transaction_received", "transaction>debug_id"},
    {"binder_transaction_alloc_buf", "?transaction>debug_id data_size offsets_size"},
    {"binder_command", "cmd"},
    {"binder_return", "cmd"},
    {"binder_lock", "?tag"},
    {"binder_locked", "?tag"},
    {"binder_unlock", "?tag"},
    {"clock_set_rate", "name state ?cpu_id"},
    {"clock_enable", "name state ?cpu_id"},
    {"clock_disable", "name state ?cpu_id"},
    {"workqueue_execute_start", .rewrite = rewrite_work},
    {"workqueue_execute_end", .rewrite = rewrite_work},
    {"thermal_temperature", "thermal_zone ?id ?temp_prev temp"},
    {"cdev_update", "type target"},
    {"rss_stat", "?member ?type>member size ?curr ?mm_id"},
};

static size_t find_key(const struct form *form, struct bytes name) {
    size_t i = 0;
    while (i < form->key_count && !bytes_equal(form->keys[i].name, name))
        i++;
    return i;
}

/* A text value, such as a thread's name, runs on through spaces as far as the next key. */
static void find_values(const struct form *form, struct bytes details,
                        struct bytes values[MAX_KEYS + 1]) {
    struct bytes *open_text = NULL;
    bool is_first = true;
    for (struct bytes word; (word = bytes_take_word(&details)).size; is_first = false) {
        size_t equals = bytes_find_char(word, '=');
        if (equals != NOT_FOUND) {
            size_t i = find_key(form, bytes_first(word, equals));
            values[i] = bytes_after(word, equals + 1);
            bool is_text = i < form->key_count &&
                           form->kind->fields[form->keys[i].number - 1].type == FTRACE_TEXT;
            open_text = is_text ? &values[i] : NULL;
        } else if (open_text) {
            open_text->size = (size_t)(word.data + word.size - open_text->data);
        } else if (is_first) {
            values[find_key(form, BYTES("name"))] = word;
        }
    }
}

static bool rewrite(struct buffer *message, const struct form *form, struct bytes details) {
    if (form->event->rewrite && form->event->rewrite(message, form->kind, details))
        return true;
    message->size = 0;
    struct bytes values[MAX_KEYS + 1] = {0}; /* the one after the keys' takes the unwanted */
    find_values(form, details, values);
    for (size_t i = 0; i < form->key_count; i++)
        if (!(values[i].data && put_field(message, form->kind, form->keys[i].number, values[i])) &&
            !form->keys[i].optional)
            return false;
    return form->event->keys;
}

static void fill_form(struct form *form, struct ftrace_kinds *kinds,
                      const struct text_event *event) {
    form->kind = ftrace_kind_by_name(kinds, bytes_of(event->kind ? event->kind : event->name));
    if (!form->kind)
        return;
    form->event = event;
    for (struct bytes rest = bytes_of(event->keys), word; (word = bytes_take_word(&rest)).size;) {
        struct key *key = &form->keys[form->key_count++];
        key->optional = bytes_take_prefix(&word, "?");
        key->name = bytes_take_until(&word, '>');
        key->number = ftrace_kind_field(form->kind, word.data ? word : key->name);
    }
}

static const struct form *form_of(struct text_events *events, struct bytes name) {
    static const struct form unread_form;
    struct importer *importer = events->machine->importer;
    struct form *form = key_map_get_pointer(&events->forms, name);
    for (size_t i = 0; !form && i < ARRAY_COUNT(text_events); i++) {
        if (bytes_is(name, text_events[i].name) &&
            (form = arena_alloc(&importer->arena, sizeof *form))) {
            fill_form(form, events->kinds, &text_events[i]);
            key_map_put_pointer(&events->forms, name, form);
        }
    }
    return form ? form : &unread_form;
}

void text_events_queue(struct text_events *events, const struct ftrace_line *printed) {
    struct machine *machine = events->machine;
    struct ftrace_line copy = *printed;
    const struct ftrace_line *line = &copy;
    struct queued_line head = {line->tid, line->pid, line->cpu,
                               trace_intern(machine->trace, line->task),
                               .task_is_cut = line->task_is_cut};
    events->message.size = 0;
    head.is_named_syscall = text_syscall_rewrite(&copy, &events->message);
    const struct form *form = form_of(events, line->event);
    if (head.is_named_syscall)
        events->has_named_syscalls = true;
    else if (!form->event)
        stats_count_kind(machine, &stat_systrace_event_unread, line->event);
    else if (rewrite(&events->message, form, line->details))
        head.number = form->kind->number;
    else
        stats_count(machine, &stat_systrace_parse_failure);
    if (!head.number)
        head.name = trace_intern(machine->trace, line->event);
    struct bytes message = head.number ? buffer_bytes(&events->message) : line->details;
    char *room =
        sorter_reserve(events->stream, events->sink, line->ts, 0, sizeof head + message.size);
    if (room)
        memcpy(copy_past(room, &head, sizeof head), message.data, message.size);
}

static void add_plain_line(struct text_events *events, const struct ftrace_event *event,
                           const struct queued_line *head, int64_t ucpu) {
    struct ftrace_dispatcher *dispatcher = events->dispatcher;
    if (event->payload.size)
        args_add_deferred(&dispatcher->args, events->details_decoder, event->payload);
    row_id arg_set = arg_store_commit(&event->trace->args, &dispatcher->args);
    ftrace_queue_row(dispatcher->rows,
                     (struct ftrace_row){event->ts, head->name, event->utid, ucpu, arg_set});
    if (!head->is_named_syscall)
        return;
    if (event->payload.size)
        args_add_deferred(&dispatcher->args, events->details_decoder, event->payload);
    text_syscall_parse(event, trace_text(event->trace, head->name), &dispatcher->args);
}

static void deliver(void *context, int64_t ts, struct bytes payload) {
    struct text_events *events = context;
    struct machine *machine = events->machine;
    struct queued_line head;
    memcpy(&head, payload.data, sizeof head);
    struct ftrace_event event = {
        .importer = machine->importer,
        .trace = machine->trace,
        .machine = machine,
        .ts = ts,
        .tid = head.tid,
        .utid = thread_get(machine, head.tid),
        .cpu = head.cpu,
        .kind = ftrace_kind_by_number(events->kinds, head.number),
        .payload = bytes_after(payload, sizeof head),
    };
    if (head.pid != FTRACE_NO_PID)
        event.utid = thread_get_in_process(machine, head.tid, head.pid);
    thread_set_name(machine, event.utid, head.task,
                    head.task_is_cut ? THREAD_NAME_OTHER : THREAD_NAME_KERNEL_EVENT);
    if (events->has_named_syscalls && event.kind && bytes_is(event.kind->name, "print"))
        text_syscall_end_write(&event);
    int64_t ucpu = machine_ucpu(machine, head.cpu);
    if (head.number == FTRACE_SCHED_SWITCH)
        sched_on_switch(&event, false);
    else if (event.kind)
        ftrace_dispatch(events->dispatcher, &event, ucpu, false);
    else
        add_plain_line(events, &event, &head, ucpu);
}

static void init(void *state, struct machine *machine) {
    struct text_events *events = state;
    events->machine = machine;
    events->stream = sorter_add_stream(machine->importer->sorter);
    events->sink = sorter_add_sink(machine->importer->sorter, deliver, events);
    events->kinds = ftrace_kinds_of(machine->importer);
    events->dispatcher = ftrace_dispatcher_of(machine);
    events->details_decoder =
        arg_store_new_decoder(&machine->trace->args, text_args_decode, NO_BYTES);
}

static void destroy(void *state) {
    struct text_events *events = state;
    key_map_free(&events->forms);
    buffer_free(&events->message);
}

static const struct component text_events_component = {
    .size = sizeof(struct text_events), .init = init, .destroy = destroy};

struct text_events *text_events_of(struct importer *importer) {
    struct text_events *events = source_component(importer->host, &text_events_component);
    return events && events->kinds && events->dispatcher ? events : NULL;
}
