/* Samples of tracepoints, as ftrace events. The file has the kernel's description of each one's
 * fields. An event that Perfetto's recorder knows is rewritten as the message that it would have
 * written, so that the same handlers make sched rows, slices and counters of it. */
#include "base/varint.h"
#include "parsers/load/machines.h"
#include "parsers/perf/recording.h"
#include "parsers/trackers/ftrace/dispatch.h"
#include "parsers/trackers/ftrace/sched_events.h"
#include "parsers/trackers/stacks/sample_tracker.h"

#define MAGIC "\027\010Dtracing"

DEFINE_STAT(perf_switches_of_some_threads, STAT_DATA_LOSS,
            "Events of sched_switch that are in ftrace_event but not in sched. A recording that "
            "follows a command sees its threads leave a CPU, but not return.",
            .advice = "Record with --switch-events, or with -a for the whole machine.");

enum {
    MAX_FIELDS = 256,
    PREAMBLE_SIZE = 6, /* the byte order, and the sizes of a long and a page */
};

enum field_form {
    FIELD_IN_PLACE,
    FIELD_ELSEWHERE, /* the field holds its offset and size */
    FIELD_FURTHER_ON,
};

struct field {
    string_id name;
    uint32_t offset, size;
    uint32_t item_size; /* 0 for text, or for an array whose items are of no known size */
    enum field_form form;
    bool is_signed, is_text, is_array;
    uint32_t number; /* in the kind's message, or 0 */
};

struct tracepoint {
    string_id name;
    const struct ftrace_kind *kind; /* NULL if the recorder does not know it */
    size_t field_count;
    struct field *fields;
};

/* The number in "offset:8;". */
static uint32_t take_setting(struct bytes *line) {
    struct bytes setting = bytes_take_until(line, ';');
    bytes_take_until(&setting, ':');
    int64_t number;
    return bytes_to_int(setting, &number) && number >= 0 && number <= UINT16_MAX ? (uint32_t)number
                                                                                 : 0;
}

static bool is_word_size(uint32_t size) {
    return size && size <= sizeof(uint64_t) && !(size & (size - 1));
}

/* "field:char comm[16]; offset:8; size:16; signed:0;" or "field:__data_loc char[] path; ..." */
static bool parse_field(struct trace *trace, struct bytes line, struct field *field) {
    line = bytes_trim(line);
    if (!bytes_take_prefix(&line, "field:"))
        return false;
    struct bytes declaration = bytes_take_until(&line, ';');
    *field = (struct field){0};
    field->offset = take_setting(&line);
    field->size = take_setting(&line);
    field->is_signed = take_setting(&line);
    field->form = bytes_starts_with(declaration, "__data_loc ")  ? FIELD_ELSEWHERE
                  : bytes_starts_with(declaration, "__rel_loc ") ? FIELD_FURTHER_ON
                                                                 : FIELD_IN_PLACE;
    field->is_array = bytes_contains(declaration, "[") || !is_word_size(field->size);
    field->is_text = field->is_array && bytes_contains(declaration, "char") &&
                     !bytes_contains(declaration, "unsigned");
    int64_t count = 1;
    if (bytes_ends_with(declaration, "]")) {
        size_t open = bytes_find_last_char(declaration, '[');
        if (!bytes_to_int(bytes_after(bytes_first(declaration, declaration.size - 1), open + 1),
                          &count))
            count = 0;
        declaration = bytes_first(declaration, open);
    }
    if (count > 0 && !field->is_text && !field->form && is_word_size(field->size / count))
        field->item_size = (uint32_t)(field->size / count);
    struct bytes name = bytes_after(declaration, bytes_find_last_char(declaration, ' ') + 1);
    field->name = trace_intern(trace, name);
    return name.size && !bytes_starts_with(name, "common_");
}

static void read_format(struct perf_recording *recording, struct bytes text) {
    struct importer *importer = recording->importer;
    struct bytes name = bytes_take_until(&text, '\n');
    struct bytes id_line = bytes_take_until(&text, '\n');
    int64_t id;
    if (!bytes_take_prefix(&name, "name: ") || !bytes_take_prefix(&id_line, "ID: ") ||
        !bytes_to_int(id_line, &id))
        return;
    struct ftrace_kinds *kinds = ftrace_kinds_of(importer);
    struct tracepoint read = {trace_intern(importer->trace, name),
                              kinds ? ftrace_kind_by_name(kinds, name) : NULL};
    struct field fields[MAX_FIELDS];
    while (text.size && read.field_count < MAX_FIELDS) {
        struct field *field = &fields[read.field_count];
        if (!parse_field(importer->trace, bytes_take_until(&text, '\n'), field))
            continue;
        if (read.kind)
            field->number = ftrace_kind_field(read.kind, trace_text(importer->trace, field->name));
        read.field_count++;
    }
    struct tracepoint *kept = arena_alloc(&importer->arena, sizeof *kept);
    read.fields = arena_alloc(&importer->arena, read.field_count * sizeof *fields);
    if (!kept || !read.fields)
        return;
    memcpy(read.fields, fields, read.field_count * sizeof *fields);
    *kept = read;
    map_put_pointer(&recording->tracepoints, (uint64_t)id, kept);
}

static struct bytes take_sized(struct bytes *rest) {
    return le_take(rest, le_take_u64(rest));
}

static void read_formats(struct perf_recording *recording, struct bytes *rest) {
    for (uint32_t count = le_take_u32(rest);
         count && rest->size && importer_running(recording->importer); count--)
        read_format(recording, take_sized(rest));
}

/* As in trace-cmd's files: a version, two named headers, ftrace's own events, then each group's. */
void perf_read_tracing_data(struct perf_recording *recording, struct bytes data) {
    if (!bytes_take_prefix(&data, MAGIC)) {
        stats_count(recording->importer->host, &stat_profile_malformed_entry);
        return;
    }
    bytes_take_until(&data, '\0');
    le_take(&data, PREAMBLE_SIZE);
    for (int header = 0; header < 2 && data.size; header++) {
        bytes_take_until(&data, '\0');
        take_sized(&data);
    }
    read_formats(recording, &data);
    for (uint32_t groups = le_take_u32(&data); groups && data.size; groups--) {
        bytes_take_until(&data, '\0');
        read_formats(recording, &data);
    }
}

static struct bytes bytes_of_field(const struct field *field, struct bytes raw) {
    struct bytes own = bytes_first(bytes_after(raw, field->offset), field->size);
    if (field->form == FIELD_IN_PLACE)
        return field->size ? own : bytes_after(raw, field->offset);
    size_t offset = le_take_u16(&own);
    if (field->form == FIELD_FURTHER_ON)
        offset += field->offset + field->size;
    return bytes_first(bytes_after(raw, offset), le_take_u16(&own));
}

static int64_t take_item(const struct field *field, struct bytes *rest) {
    unsigned unused_bits = 8 * (unsigned)(sizeof(uint64_t) - field->item_size);
    uint64_t bits = le_take_number(rest, field->item_size);
    return field->is_signed ? (int64_t)(bits << unused_bits) >> unused_bits : (int64_t)bits;
}

static void put_varints(struct buffer *message, uint32_t number, enum wire_type type,
                        uint64_t value) {
    char *room = buffer_room(message, (size_t)2 * VARINT_MAX_SIZE);
    if (room)
        message->size +=
            (size_t)(varint_write(varint_write(room, number << 3 | type), value) - room);
}

static struct bytes rewrite(struct buffer *message, const struct tracepoint *tracepoint,
                            struct bytes raw) {
    message->size = 0;
    for (size_t i = 0; i < tracepoint->field_count; i++) {
        const struct field *field = &tracepoint->fields[i];
        struct bytes rest = bytes_of_field(field, raw);
        if (field->number && field->is_text) {
            put_varints(message, field->number, WIRE_BYTES, unpadded_text(rest).size);
            buffer_append(message, unpadded_text(rest));
        }
        while (field->number && field->item_size && rest.size >= field->item_size)
            put_varints(message, field->number, WIRE_VARINT, (uint64_t)take_item(field, &rest));
    }
    return buffer_bytes(message);
}

/* An array is one arg: its bytes, in hex. */
static row_id store_args(struct perf_recording *recording, struct ftrace_dispatcher *dispatcher,
                         const struct tracepoint *tracepoint, struct bytes raw) {
    struct trace *trace = recording->importer->trace;
    for (size_t i = 0; i < tracepoint->field_count; i++) {
        const struct field *field = &tracepoint->fields[i];
        struct bytes value = bytes_of_field(field, raw);
        if (!field->is_array && field->item_size) {
            args_add_int(&dispatcher->args, field->name, take_item(field, &value));
            continue;
        }
        recording->message.size = 0;
        for (struct bytes rest = value; !field->is_text && rest.size;)
            buffer_printf(&recording->message, "%02x", (unsigned)le_take_number(&rest, 1));
        args_add_string(
            &dispatcher->args, field->name,
            trace_intern(trace, field->is_text ? value : buffer_bytes(&recording->message)));
    }
    return arg_store_commit(&trace->args, &dispatcher->args);
}

/* perf's own records begin and end threads. The scheduler's events tell a thread's state only if
 * every CPU's are there. */
static bool feeds_no_table(const struct perf_recording *recording, struct bytes name) {
    return bytes_starts_with(name, "task_") || bytes_is(name, "sched_process_free") ||
           (recording->follows_tasks && bytes_starts_with(name, "sched_"));
}

void perf_add_tracepoint(struct perf_recording *recording, const struct perf_event *event,
                         const struct perf_sample *raw, const struct sample *sample) {
    struct machine *host = recording->importer->host;
    const struct tracepoint *tracepoint =
        event->type == PERF_TRACEPOINT_EVENT
            ? map_get_pointer(&recording->tracepoints, event->config)
            : NULL;
    int64_t ucpu =
        tracepoint && sample->cpu != NULL_INT ? machine_ucpu(host, sample->cpu) : NULL_INT;
    struct ftrace_dispatcher *dispatcher = ucpu == NULL_INT ? NULL : ftrace_dispatcher_of(host);
    if (!tracepoint || !dispatcher) {
        stats_count_kind(host, &stat_perf_data_unread, BYTES("samples' raw data"));
        return;
    }
    if (!tracepoint->kind) {
        row_id args = store_args(recording, dispatcher, tracepoint, raw->raw);
        ftrace_queue_row(dispatcher->rows, (struct ftrace_row){sample->ts, tracepoint->name,
                                                               sample->utid, ucpu, args});
        return;
    }
    struct ftrace_event traced = {.importer = recording->importer,
                                  .trace = host->trace,
                                  .machine = host,
                                  .ts = sample->ts,
                                  .tid = raw->stamp.tid,
                                  .utid = sample->utid,
                                  .cpu = (uint32_t)sample->cpu,
                                  .kind = tracepoint->kind,
                                  .payload = rewrite(&recording->message, tracepoint, raw->raw)};
    bool is_switch = tracepoint->kind->number == FTRACE_SCHED_SWITCH;
    bool row_only = feeds_no_table(recording, tracepoint->kind->name);
    if (is_switch && row_only && !recording->has_switches)
        stats_count(host, &stat_perf_switches_of_some_threads);
    if (is_switch)
        sched_on_switch(&traced, row_only);
    else
        ftrace_dispatch(dispatcher, &traced, ucpu, row_only);
}
