/* Reads FtraceEventBundle packets: a stretch of one CPU's kernel buffer each.
 *
 * While the file is read, each event is cut down to its number, its thread and its own message,
 * and queued. When it is delivered, it may turn out to be too early. What the kernel had buffered
 * before tracing started is dropped. Until every CPU's data has begun (ring buffers overwrite each
 * CPU's past at a different rate), events become rows of ftrace_event and nothing else: states and
 * slices built from some of the CPUs would be wrong.
 */
#include <stdio.h>

#include "parsers/load/machines.h"
#include "parsers/load/metadata.h"
#include "parsers/load/sorter.h"
#include "parsers/perfetto/ftrace/generic_events.h"
#include "parsers/perfetto/packets/packet.h"
#include "parsers/trackers/ftrace/dispatch.h"
#include "parsers/trackers/ftrace/sched_events.h"
#include "parsers/trackers/process_tracker.h"
#include "protos/perfetto/ftrace/bundle.pb.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/system/recorder.pb.h"
#include "store/schema/machines.h"

DEFINE_STAT(ftrace_bundle_tokenizer_errors, STAT_ERROR,
            "Ftrace bundles or events that were malformed, or lacked a CPU, a time or a thread.",
            .advice = "The file is damaged, or its writer has a bug. Record it again.");
DEFINE_STAT(ftrace_unknown_clock, STAT_ERROR, "Ftrace bundles timed by a clock that is not known.",
            .advice = "Set the kernel's trace_clock to boot, global, local or mono_raw.");
DEFINE_STAT(ftrace_event_skipped, STAT_INFO,
            "Ftrace events of a kind that is not known, by its number.",
            .advice = "The recorder is newer than this extension. Update the extension.",
            .indexed = true);
DEFINE_STAT(ftrace_missing_event_id, STAT_INFO, "Ftrace events with a time but no content.");
DEFINE_STAT(ftrace_packet_before_tracing_start, STAT_INFO,
            "Ftrace events from before tracing started, which are dropped.");
DEFINE_STAT(compact_sched_has_parse_errors, STAT_ERROR,
            "Bundles whose compact scheduling events were malformed.",
            .advice = "The file is damaged, or its writer has a bug. Record it again.",
            .from_trace = true);

/* The id that the kernel's global or local clock goes by within its packet sequence. */
enum {
    SEQUENCE_CLOCK = 64
};

/* A CPU has a stream for each, since each is in time order by itself. */
enum queue {
    QUEUE_EVENTS,
    QUEUE_SWITCHES,
    QUEUE_WAKINGS,
    QUEUE_COUNT
};

struct bundle_reader {
    struct machine *machine;
    VEC(struct sorter_stream *) streams[QUEUE_COUNT]; /* by CPU */
    struct map sources;                               /* each CPU's latest */
    VEC(string_id) names;                             /* of the compact events being read */
    struct ftrace_kinds *kinds;
    struct ftrace_dispatcher *dispatcher;
    int64_t snapshot_ts; /* the ftrace clock's reading in the latest snapshot */
    bool keeps_early_events;
    int64_t data_start_ts; /* from when every CPU has data */

    bool delivering;
    int64_t drop_before;
    int64_t rows_only_before;
};

/* What a run of one CPU's bundles have in common: the context of their sinks. */
struct bundle_origin {
    struct bundle_reader *reader;
    struct kernel_symbols symbols; /* of their sequence, which is the context */
    uint32_t cpu;
    struct sorter_stream *streams[QUEUE_COUNT]; /* each set on first use */
    sorter_sink sinks[QUEUE_COUNT];
    sorter_sink retimed_sink;
    struct sched_cpu *sched; /* set on delivery */
    int64_t ucpu;            /* likewise */
};

/* The bundle being read. */
struct bundle {
    struct bundle_origin *source;
    struct machine *machine;
    struct clock_domain *clock;
};

/* What precedes an event's message in the sorter. */
struct queued_event {
    uint32_t number;
    uint32_t tid;
};

struct retimed_event {
    struct queued_event event;
    int64_t recorded_ts;
    size_t binding;
};

static void init(void *state, struct machine *machine) {
    struct bundle_reader *reader = state;
    reader->machine = machine;
    reader->kinds = ftrace_kinds_of(machine->importer);
    reader->dispatcher = ftrace_dispatcher_of(machine);
    reader->data_start_ts = NULL_INT;
    reader->snapshot_ts = NULL_INT;
}

static void destroy(void *state) {
    struct bundle_reader *reader = state;
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        VEC_FREE(&reader->streams[queue]);
    map_free(&reader->sources);
    VEC_FREE(&reader->names);
}

static const struct component bundle_reader_component = {
    .size = sizeof(struct bundle_reader), .init = init, .destroy = destroy};

static bool start_delivery(struct bundle_origin *source) {
    struct bundle_reader *reader = source->reader;
    if (!reader->delivering) {
        reader->delivering = true;
        struct value started =
            metadata_get(reader->machine, METADATA_OF_BOTH, BYTES("tracing_started_ns"));
        if (started.type == VALUE_INT && !reader->keeps_early_events)
            reader->drop_before = started.integer;
        reader->rows_only_before = max_int(reader->drop_before, reader->data_start_ts);
    }
    source->sched = sched_cpu_of(reader->machine, source->cpu);
    source->ucpu = machine_ucpu(reader->machine, source->cpu);
    return source->sched;
}

static ALWAYS_INLINE bool admits(struct bundle_origin *source, int64_t ts) {
    if (UNLIKELY(!source->sched) && !start_delivery(source))
        return false;
    if (LIKELY(ts >= source->reader->drop_before))
        return true;
    stats_count(source->reader->machine, &stat_ftrace_packet_before_tracing_start);
    return false;
}

static void deliver_switch(void *context, int64_t ts, struct bytes payload) {
    struct bundle_origin *source = context;
    struct compact_switch event;
    memcpy(&event, payload.data, sizeof event);
    if (admits(source, ts))
        sched_on_compact_switch(source->sched, ts, &event, ts < source->reader->rows_only_before);
}

static void deliver_waking(void *context, int64_t ts, struct bytes payload) {
    struct bundle_origin *source = context;
    struct compact_waking event;
    memcpy(&event, payload.data, sizeof event);
    if (admits(source, ts))
        sched_on_compact_waking(source->sched, ts, &event, ts < source->reader->rows_only_before);
}

static ALWAYS_INLINE struct ftrace_event event_from(const struct bundle_origin *source, int64_t ts,
                                                    struct queued_event head,
                                                    struct bytes message) {
    struct machine *machine = source->reader->machine;
    return (struct ftrace_event){
        .importer = machine->importer,
        .trace = machine->trace,
        .machine = machine,
        .ts = ts,
        .tid = head.tid,
        .utid = NO_ROW,
        .cpu = source->cpu,
        .kind = head.number < FTRACE_FIRST_DESCRIBED
                    ? ftrace_kind_by_number(source->reader->kinds, head.number)
                    : ftrace_described_kind(machine, head.number),
        .payload = message,
        .symbols = &source->symbols,
    };
}

static void deliver_event(void *context, int64_t ts, struct bytes payload) {
    struct bundle_origin *source = context;
    struct bundle_reader *reader = source->reader;
    if (!admits(source, ts))
        return;
    struct queued_event head;
    memcpy(&head, payload.data, sizeof head);
    struct ftrace_event event = event_from(source, ts, head, bytes_after(payload, sizeof head));
    if (!event.kind)
        return;
    bool row_only = ts < reader->rows_only_before;
    if (head.number == FTRACE_SCHED_SWITCH) {
        if (!row_only)
            sched_on_switch(&event);
        return;
    }
    event.utid = thread_get(event.machine, event.tid);
    trace_widen_bounds(event.trace, ts);
    ftrace_dispatch(reader->dispatcher, &event, source->ucpu, row_only);
}

static void deliver_retimed(void *context, int64_t ts, struct bytes payload) {
    struct bundle_origin *source = context;
    struct retimed_event head;
    memcpy(&head, payload.data, sizeof head);
    if (!admits(source, head.recorded_ts) || head.recorded_ts < source->reader->rows_only_before)
        return;
    struct ftrace_event event =
        event_from(source, ts, head.event, bytes_after(payload, sizeof head));
    struct wire_field fields[FTRACE_MAX_FIELDS + 1];
    ftrace_index_fields(&event, fields);
    event.utid = thread_get(event.machine, event.tid);
    event.handler = event.kind->bindings.items[head.binding].handler;
    event.data = event.kind->bindings.items[head.binding].data;
    event.handler->parse(&event);
}

/* Lower CPUs get their streams first, which is the order in which events at one time go. */
static struct sorter_stream *find_stream(struct bundle_reader *reader, enum queue queue,
                                         uint32_t cpu) {
    while (reader->streams[queue].count <= cpu)
        if (!VEC_PUSH(&reader->streams[queue],
                      sorter_add_stream(reader->machine->importer->sorter)))
            return NULL;
    return reader->streams[queue].items[cpu];
}

static ALWAYS_INLINE struct sorter_stream *stream_of(struct bundle_origin *source,
                                                     enum queue queue) {
    if (UNLIKELY(!source->streams[queue]))
        source->streams[queue] = find_stream(source->reader, queue, source->cpu);
    return source->streams[queue];
}

static ALWAYS_INLINE bool to_trace_time(const struct bundle *bundle, int64_t time, int64_t *ts) {
    if (LIKELY(clock_convert(bundle->clock, clock_advance(bundle->clock, time), ts)))
        return true;
    clock_count_failure(bundle->clock);
    return false;
}

static ALWAYS_INLINE void queue_event(struct bundle_origin *source, sorter_sink sink, int64_t ts,
                                      struct bytes head, struct bytes message) {
    char *room =
        sorter_reserve(stream_of(source, QUEUE_EVENTS), sink, ts, 0, head.size + message.size);
    if (room) {
        memcpy(room, head.data, head.size);
        memcpy(room + head.size, message.data, message.size);
    }
}

static void queue_retimed(struct bundle_origin *source, int64_t ts, struct queued_event head,
                          struct bytes message) {
    struct ftrace_event event = event_from(source, ts, head, message);
    struct wire_field fields[FTRACE_MAX_FIELDS + 1];
    ftrace_index_fields(&event, fields);
    for (size_t i = 0; i < event.kind->bindings.count; i++) {
        event.handler = event.kind->bindings.items[i].handler;
        event.data = event.kind->bindings.items[i].data;
        int64_t own_ts = event.handler->retime ? event.handler->retime(&event) : NULL_INT;
        struct retimed_event retimed = {head, ts, i};
        if (own_ts != NULL_INT)
            queue_event(source, source->retimed_sink, own_ts,
                        (struct bytes){(const char *)&retimed, sizeof retimed}, message);
    }
}

static void count_unknown_event(struct machine *machine, uint32_t number) {
    char digits[sizeof "4294967295"];
    (void)snprintf(digits, sizeof digits, "%u", number);
    stats_count_kind(machine, &stat_ftrace_event_skipped, bytes_of(digits));
}

/* The hypervisor's events belong to no thread of the kernel's. */
static bool needs_thread(const struct ftrace_kind *kind) {
    static const char prefixes[][sizeof "psci_mem_protect"] = {"hyp", "host_", "iommu_idmap",
                                                               "psci_mem_protect"};
    for (size_t i = 0; kind && i < ARRAY_COUNT(prefixes); i++)
        if (bytes_starts_with(kind->name, prefixes[i]))
            return false;
    return true;
}

/* varint_read for a message's length, which the recorder pads to four bytes. */
static ALWAYS_INLINE const char *read_length(const char *at, const char *end, uint64_t *length) {
    enum {
        PADDING = 0x00808080,
        ONE_BYTE = 0x7f
    };
    uint32_t padded = 0;
    if (LIKELY(end - at >= (ptrdiff_t)sizeof padded))
        memcpy(&padded, at, sizeof padded);
    *length = padded - PADDING;
    return LIKELY(*length <= ONE_BYTE) ? at + sizeof padded : varint_read(at, end, length);
}

/* An FtraceEvent. */
struct recorded_event {
    int64_t time; /* NULL_INT if it has none */
    struct queued_event head;
    bool has_tid;
    struct bytes message;
};

/* The recorder writes the time, the thread and the message, in that order and nothing else. */
static ALWAYS_INLINE bool split_usual_event(struct bytes bytes, struct recorded_event *event) {
    uint64_t time;
    uint64_t tid;
    if (!wire_take_varint(&bytes, FTRACE_TIMESTAMP, &time) ||
        !wire_take_varint(&bytes, FTRACE_PID, &tid))
        return false;
    const char *end = bytes_end(bytes);
    uint64_t tag;
    uint64_t size;
    const char *at = varint_read(bytes.data, end, &tag);
    if (!at || !(at = read_length(at, end, &size)))
        return false;
    *event = (struct recorded_event){
        (int64_t)time, {(uint32_t)(tag >> 3), (uint32_t)tid}, true, {at, (size_t)(end - at)}};
    return (tag & 7) == WIRE_BYTES && tag <= UINT32_MAX && size == event->message.size;
}

static struct recorded_event split_any_event(struct bytes bytes) {
    struct recorded_event event = {.time = NULL_INT};
    WIRE_FOR_EACH (field, bytes) {
        if (field.number == FTRACE_TIMESTAMP) {
            event.time = wire_int64(field);
        } else if (field.number == FTRACE_PID) {
            event.head.tid = wire_uint32(field);
            event.has_tid = true;
        } else if (field.type == WIRE_BYTES) {
            event.head.number = field.number;
            event.message = field.bytes;
        }
    }
    return event;
}

static ALWAYS_INLINE void read_event(const struct bundle *bundle, struct bytes bytes) {
    struct machine *machine = bundle->machine;
    struct bundle_origin *source = bundle->source;
    struct recorded_event event;
    if (UNLIKELY(!split_usual_event(bytes, &event)))
        event = split_any_event(bytes);
    struct queued_event head = event.head;
    const struct ftrace_kind *kind = ftrace_kind_by_number(source->reader->kinds, head.number);
    int64_t ts;
    if (UNLIKELY(event.time != NULL_INT && !event.message.data)) {
        stats_count(machine, &stat_ftrace_missing_event_id);
    } else if (UNLIKELY(event.time == NULL_INT || (!event.has_tid && needs_thread(kind)))) {
        stats_count(machine, &stat_ftrace_bundle_tokenizer_errors);
    } else if (UNLIKELY(!kind && head.number < FTRACE_FIRST_DESCRIBED)) {
        count_unknown_event(machine, head.number);
    } else if (to_trace_time(bundle, event.time, &ts)) {
        queue_event(source, source->sinks[QUEUE_EVENTS], ts,
                    (struct bytes){(const char *)&head, sizeof head}, event.message);
        if (UNLIKELY(kind && kind->retimed))
            queue_retimed(source, ts, head, event.message);
    }
}

/* Compact events are parallel arrays of varints. Takes the next number from each of a range, to
 * the same place in `values`. */
static ALWAYS_INLINE bool next_compact(struct wire_field *arrays, uint64_t *values, int first,
                                       int last) {
#pragma GCC unroll 8
    for (int i = first; i <= last; i++)
        if (!wire_next_packed(&arrays[i].bytes, &values[i]))
            return false;
    return true;
}

static ALWAYS_INLINE void queue_compact(const struct bundle *bundle, enum queue queue,
                                        uint64_t time, const void *event, size_t size) {
    int64_t ts;
    if (to_trace_time(bundle, (int64_t)time, &ts))
        sorter_push(stream_of(bundle->source, queue), bundle->source->sinks[queue], ts,
                    (struct bytes){event, size});
}

static bool read_switches(const struct bundle *bundle, struct wire_field *arrays) {
    const struct bundle_reader *reader = bundle->source->reader;
    uint64_t values[COMPACT_FIELD_LIMIT];
    for (uint64_t time = 0; arrays[COMPACT_SWITCH_TIMESTAMP].bytes.size &&
                            importer_running(bundle->machine->importer);) {
        if (!next_compact(arrays, values, COMPACT_SWITCH_TIMESTAMP, COMPACT_SWITCH_NEXT_PRIO) ||
            !next_compact(arrays, values, COMPACT_SWITCH_NEXT_COMM_INDEX,
                          COMPACT_SWITCH_NEXT_COMM_INDEX) ||
            values[COMPACT_SWITCH_NEXT_COMM_INDEX] >= reader->names.count)
            return false;
        struct compact_switch event = {
            .prev_state = (int32_t)values[COMPACT_SWITCH_PREV_STATE],
            .next_tid = (int32_t)values[COMPACT_SWITCH_NEXT_PID],
            .next_priority = (int32_t)values[COMPACT_SWITCH_NEXT_PRIO],
            .next_name = reader->names.items[values[COMPACT_SWITCH_NEXT_COMM_INDEX]],
        };
        time += values[COMPACT_SWITCH_TIMESTAMP];
        queue_compact(bundle, QUEUE_SWITCHES, time, &event, sizeof event);
    }
    return !arrays[COMPACT_SWITCH_NEXT_PID].bytes.size;
}

static bool read_wakings(const struct bundle *bundle, struct wire_field *arrays) {
    const struct bundle_reader *reader = bundle->source->reader;
    uint64_t values[COMPACT_FIELD_LIMIT];
    for (uint64_t time = 0; arrays[COMPACT_WAKING_TIMESTAMP].bytes.size &&
                            importer_running(bundle->machine->importer);) {
        if (!next_compact(arrays, values, COMPACT_WAKING_TIMESTAMP, COMPACT_WAKING_COMM_INDEX) ||
            values[COMPACT_WAKING_COMM_INDEX] >= reader->names.count)
            return false;
        /* Older recorders have no flags. */
        bool has_flags =
            next_compact(arrays, values, COMPACT_WAKING_COMMON_FLAGS, COMPACT_WAKING_COMMON_FLAGS);
        struct compact_waking event = {
            .tid = (int32_t)values[COMPACT_WAKING_PID],
            .name = reader->names.items[values[COMPACT_WAKING_COMM_INDEX]],
            .target_cpu = (uint16_t)values[COMPACT_WAKING_TARGET_CPU],
            .priority = (uint16_t)values[COMPACT_WAKING_PRIO],
            .common_flags = has_flags ? (uint16_t)values[COMPACT_WAKING_COMMON_FLAGS] : 0,
        };
        time += values[COMPACT_WAKING_TIMESTAMP];
        queue_compact(bundle, QUEUE_WAKINGS, time, &event, sizeof event);
    }
    return !arrays[COMPACT_WAKING_PID].bytes.size;
}

static void read_compact_sched(const struct bundle *bundle, struct bytes compact) {
    struct bundle_reader *reader = bundle->source->reader;
    struct wire_field arrays[COMPACT_FIELD_LIMIT] = {0};
    reader->names.count = 0;
    WIRE_FOR_EACH (field, compact) {
        if (field.number == COMPACT_INTERN_TABLE)
            VEC_PUSH(&reader->names, trace_intern(bundle->machine->trace, wire_text(field)));
        else if (field.number < COMPACT_FIELD_LIMIT)
            arrays[field.number] = field;
    }
    bool switches_sound = read_switches(bundle, arrays);
    if (!read_wakings(bundle, arrays) || !switches_sound)
        stats_count(bundle->machine, &stat_compact_sched_has_parse_errors);
}

/* Kernels without the boot clock trace by another, and their bundles tell how the two relate.
 * NULL for a clock that is not known. */
static struct clock_domain *read_clock(struct bundle_reader *reader,
                                       const struct wire_field *fields, uint32_t sequence) {
    const struct clock boot = {CLOCK_ID_BOOTTIME};
    struct clock clock = {CLOCK_ID_MONOTONIC_RAW};
    switch (fields[BUNDLE_FTRACE_CLOCK].value) {
    case FTRACE_CLOCK_BOOT:
        return clock_domain(reader->machine, boot);
    case FTRACE_CLOCK_MONO_RAW:
        break;
    case FTRACE_CLOCK_GLOBAL:
    case FTRACE_CLOCK_LOCAL:
        clock = (struct clock){SEQUENCE_CLOCK, sequence};
        break;
    default:
        stats_count(reader->machine, &stat_ftrace_unknown_clock);
        return NULL;
    }
    struct clock_reading readings[] = {
        {clock, wire_optional(fields[BUNDLE_FTRACE_TIMESTAMP])},
        {boot, wire_optional(fields[BUNDLE_BOOT_TIMESTAMP])},
    };
    if (readings[0].value != NULL_INT && readings[1].value != NULL_INT &&
        readings[0].value != reader->snapshot_ts) {
        reader->snapshot_ts = readings[0].value;
        clock_add_snapshot(reader->machine, readings, ARRAY_COUNT(readings));
    }
    return clock_domain(reader->machine, clock);
}

/* A CPU's first surviving bundle says where the one before it ended. */
static void note_data_start(const struct bundle *bundle, const struct wire_field *fields) {
    struct bundle_reader *reader = bundle->source->reader;
    struct wire_field end = fields[BUNDLE_PREVIOUS_BUNDLE_END_TIMESTAMP];
    if (!end.number)
        end = fields[BUNDLE_LAST_READ_EVENT_TIMESTAMP];
    int64_t ts;
    if (end.number && to_trace_time(bundle, wire_int64(end), &ts) && ts > reader->data_start_ts) {
        reader->data_start_ts = ts;
        metadata_set(bundle->machine, METADATA_OF_BOTH, BYTES("ftrace_latest_data_start_ns"),
                     value_int(ts));
    }
}

static string_id find_symbol(void *sequence, uint64_t id) {
    return sequence_string(sequence, INTERNED_KERNEL_SYMBOLS, id);
}

static struct bundle_origin *add_source(struct bundle_reader *reader, const struct packet *packet,
                                        uint32_t cpu) {
    struct sorter *sorter = packet->importer->sorter;
    struct bundle_origin *source = arena_alloc(&packet->importer->arena, sizeof *source);
    if (!source)
        return NULL;
    *source = (struct bundle_origin){
        .reader = reader, .symbols = {find_symbol, packet->state}, .cpu = cpu};
    source->sinks[QUEUE_EVENTS] = sorter_add_sink(sorter, deliver_event, source);
    source->sinks[QUEUE_SWITCHES] = sorter_add_sink(sorter, deliver_switch, source);
    source->sinks[QUEUE_WAKINGS] = sorter_add_sink(sorter, deliver_waking, source);
    source->retimed_sink = sorter_add_sink(sorter, deliver_retimed, source);
    map_put_pointer(&reader->sources, cpu, source);
    return source;
}

/* Takes the next field of a bundle if it is an event, faster than wire_next would. */
static ALWAYS_INLINE bool take_event(struct bytes *rest, struct bytes *event) {
    const char *end = bytes_end(*rest);
    const char *at = rest->data;
    uint64_t size;
    if (!rest->size || *at != (BUNDLE_EVENT << 3 | WIRE_BYTES) ||
        !(at = read_length(at + 1, end, &size)) || size > (size_t)(end - at))
        return false;
    *event = (struct bytes){at, size};
    *rest = (struct bytes){at + size, (size_t)(end - at) - size};
    return true;
}

/* Like wire_index, but it spends nothing on the events. */
static bool index_bundle(struct bytes rest, struct wire_field fields[BUNDLE_FIELD_LIMIT]) {
    memset(fields, 0, BUNDLE_FIELD_LIMIT * sizeof *fields);
    for (struct wire_field field;;) {
        for (struct bytes event; take_event(&rest, &event);)
            continue;
        if (!wire_next(&rest, &field))
            return !rest.size;
        if (field.number < BUNDLE_FIELD_LIMIT)
            fields[field.number] = field;
    }
}

static void read_events(const struct bundle *bundle, struct bytes rest) {
    struct importer *importer = bundle->machine->importer;
    while (importer_running(importer)) {
        struct wire_field field = {BUNDLE_EVENT};
        if (UNLIKELY(!take_event(&rest, &field.bytes)) && !wire_next(&rest, &field))
            return;
        if (field.number == BUNDLE_EVENT)
            read_event(bundle, field.bytes);
        else if (field.number == BUNDLE_GENERIC_EVENT_DESCRIPTORS)
            ftrace_describe_kind(bundle->machine, field.bytes);
    }
}

static void read_bundle(const struct packet *packet) {
    struct machine *machine = packet->machine;
    struct bundle_reader *reader = machine_component(machine, &bundle_reader_component);
    if (!reader || !reader->kinds || !reader->dispatcher)
        return;
    struct wire_field fields[BUNDLE_FIELD_LIMIT];
    bool is_whole = index_bundle(packet->payload, fields);
    bool has_cpu = fields[BUNDLE_CPU].number && fields[BUNDLE_CPU].value < CPUS_PER_MACHINE;
    if (!is_whole || !has_cpu)
        stats_count(machine, &stat_ftrace_bundle_tokenizer_errors);
    if (!has_cpu)
        return;
    uint32_t cpu = wire_uint32(fields[BUNDLE_CPU]);
    if (fields[BUNDLE_LOST_EVENTS].value)
        stats_set(machine, &stat_ftrace_cpu_has_data_loss, cpu, 1);

    struct bundle bundle = {map_get_pointer(&reader->sources, cpu), machine};
    bool is_first = !bundle.source;
    if (is_first || bundle.source->symbols.context != packet->state)
        bundle.source = add_source(reader, packet, cpu);
    bundle.clock = read_clock(reader, fields, packet->sequence_id);
    if (!bundle.source || !bundle.clock)
        return;
    if (is_first)
        note_data_start(&bundle, fields);
    if (fields[BUNDLE_COMPACT_SCHED].number)
        read_compact_sched(&bundle, fields[BUNDLE_COMPACT_SCHED].bytes);
    read_events(&bundle, packet->payload);
}

static void read_stats(const struct packet *packet) {
    struct bundle_reader *reader = machine_component(packet->machine, &bundle_reader_component);
    if (reader && wire_find(packet->payload, KERNEL_STATS_PRESERVE_FTRACE_BUFFER).value)
        reader->keeps_early_events = true;
}

DEFINE_PACKET_HANDLER(ftrace_events, .field = PACKET_FTRACE_EVENTS, .read = read_bundle);
DEFINE_PACKET_HANDLER(ftrace_buffer_kept, .field = PACKET_FTRACE_STATS, .read = read_stats);
