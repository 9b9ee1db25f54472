/* Reads FtraceEventBundle packets: a stretch of one CPU's kernel buffer each.
 *
 * While the file is read, each event's message is stored as an arg set, and its id is queued with
 * the number and the thread. When it is delivered, it may turn out to be too early. What the kernel
 * had buffered before tracing started is dropped. Until every CPU's data has begun (ring buffers
 * overwrite each CPU's past at a different rate), events become rows of ftrace_event and nothing
 * else: states and slices built from some of the CPUs would be wrong.
 */
#include <stdio.h>

#include "parsers/load/machines.h"
#include "parsers/load/metadata.h"
#include "parsers/load/sorter.h"
#include "parsers/perfetto/ftrace/bundle_digest.h"
#include "parsers/perfetto/ftrace/generic_events.h"
#include "parsers/perfetto/packets/packet.h"
#include "parsers/trackers/ftrace/dispatch.h"
#include "parsers/trackers/process_tracker.h"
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
DEFINE_STAT(ftrace_page_unreadable, STAT_DATA_LOSS,
            "Pages of the kernel's buffer that the recorder could not read to their end.",
            .advice = "Events are missing. The kernel or the recorder has a fault: update them.",
            .from_trace = true);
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

struct bundle_reader {
    struct machine *machine;
    VEC(struct sorter_stream *) streams[FORM_COUNT]; /* by CPU */
    struct map origins;                              /* each CPU's latest */
    VEC(string_id) names;                            /* of the compact events being read */
    struct ftrace_kinds *kinds;
    struct ftrace_dispatcher *dispatcher;
    int64_t snapshot_ts; /* the ftrace clock's reading in the latest snapshot */
    bool keeps_early_events;
    int64_t last_ts;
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
    struct sorter_stream *streams[FORM_COUNT]; /* each set on first use */
    sorter_sink sinks[FORM_COUNT];
    sorter_sink whole_sink, retimed_sink, gap_sink;
    struct sched_cpu *sched; /* set on delivery */
    int64_t ucpu;            /* likewise */
};

/* The bundle being read. */
struct bundle {
    struct bundle_origin *origin;
    struct machine *machine;
    struct clock_domain *clock;
    struct clock_shift shift;
    struct bytes bytes;
    int64_t started_ts; /* events before this may be dropped, so their args are not stored yet */
};

struct stored_event {
    row_id arg_set;
    uint32_t tid;
    uint16_t number;
};

#define STORED_EVENT_SIZE (offsetof(struct stored_event, number) + sizeof(uint16_t))
_Static_assert(FTRACE_FIELD_LIMIT <= UINT16_MAX, "the number of a known kind must fit");

/* What precedes the message of an event that waits in the sorter whole. */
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
    for (int form = 0; form < FORM_COUNT; form++)
        VEC_FREE(&reader->streams[form]);
    map_free(&reader->origins);
    VEC_FREE(&reader->names);
}

/* The next switch on a CPU may come from another file, and much later. */
static void end_turns(void *state) {
    struct bundle_reader *reader = state;
    for (uint32_t cpu = 0;
         reader->machine->importer->is_merging && cpu < reader->streams[FORM_SWITCH].count; cpu++) {
        struct bundle_origin *origin = map_get_pointer(&reader->origins, cpu);
        if (origin)
            sorter_push(reader->streams[FORM_SWITCH].items[cpu], origin->gap_sink, reader->last_ts,
                        NO_BYTES);
    }
}

static const struct component bundle_reader_component = {.size = sizeof(struct bundle_reader),
                                                         .init = init,
                                                         .at[PHASE_FILE_READ] = end_turns,
                                                         .destroy = destroy};

/* 0 if the file has not said, so far. */
static int64_t tracing_started_ts(struct machine *machine) {
    struct value started = metadata_get(machine, METADATA_OF_BOTH, BYTES("tracing_started_ns"));
    return started.type == VALUE_INT ? started.integer : 0;
}

static bool start_delivery(struct bundle_origin *origin) {
    struct bundle_reader *reader = origin->reader;
    if (!reader->delivering) {
        reader->delivering = true;
        reader->drop_before = reader->keeps_early_events ? 0 : tracing_started_ts(reader->machine);
        reader->rows_only_before = max_int(reader->drop_before, reader->data_start_ts);
    }
    origin->sched = sched_cpu_of(reader->machine, origin->cpu);
    origin->ucpu = machine_ucpu(reader->machine, origin->cpu);
    return origin->sched;
}

static ALWAYS_INLINE bool admits(struct bundle_origin *origin, int64_t ts) {
    if (UNLIKELY(!origin->sched) && !start_delivery(origin))
        return false;
    if (LIKELY(ts >= origin->reader->drop_before))
        return true;
    stats_count(origin->reader->machine, &stat_ftrace_packet_before_tracing_start);
    return false;
}

static void deliver_switch(void *context, int64_t ts, struct bytes payload) {
    struct bundle_origin *origin = context;
    struct compact_switch event;
    memcpy(&event, payload.data, sizeof event);
    if (admits(origin, ts))
        sched_on_compact_switch(origin->sched, ts, &event, ts < origin->reader->rows_only_before);
}

static void deliver_gap(void *context, int64_t ts, struct bytes unused) {
    (void)unused;
    struct bundle_origin *origin = context;
    if (origin->sched)
        sched_on_gap(origin->sched, ts);
}

static void deliver_waking(void *context, int64_t ts, struct bytes payload) {
    struct bundle_origin *origin = context;
    struct compact_waking event;
    memcpy(&event, payload.data, sizeof event);
    if (admits(origin, ts))
        sched_on_compact_waking(origin->sched, ts, &event, ts < origin->reader->rows_only_before);
}

static ALWAYS_INLINE struct ftrace_event event_from(const struct bundle_origin *origin, int64_t ts,
                                                    struct queued_event head,
                                                    struct bytes message) {
    struct machine *machine = origin->reader->machine;
    return (struct ftrace_event){
        .importer = machine->importer,
        .trace = machine->trace,
        .machine = machine,
        .ts = ts,
        .tid = head.tid,
        .utid = NO_ROW,
        .cpu = origin->cpu,
        .kind = head.number < FTRACE_FIRST_DESCRIBED
                    ? ftrace_kind_by_number(origin->reader->kinds, head.number)
                    : ftrace_described_kind(machine, head.number),
        .payload = message,
        .symbols = &origin->symbols,
    };
}

static void deliver_stored(void *context, int64_t ts, struct bytes payload) {
    struct bundle_origin *origin = context;
    struct bundle_reader *reader = origin->reader;
    if (!admits(origin, ts))
        return;
    struct stored_event stored;
    memcpy(&stored, payload.data, STORED_EVENT_SIZE);
    struct ftrace_event event =
        event_from(origin, ts, (struct queued_event){stored.number, stored.tid}, NO_BYTES);
    event.utid = thread_get(event.machine, event.tid);
    trace_widen_bounds(event.trace, ts);
    ftrace_dispatch_stored(reader->dispatcher, &event, origin->ucpu, stored.arg_set,
                           ts < reader->rows_only_before);
}

static void deliver_whole(void *context, int64_t ts, struct bytes payload) {
    struct bundle_origin *origin = context;
    struct bundle_reader *reader = origin->reader;
    if (!admits(origin, ts))
        return;
    struct queued_event head;
    memcpy(&head, payload.data, sizeof head);
    struct ftrace_event event = event_from(origin, ts, head, bytes_after(payload, sizeof head));
    if (!event.kind)
        return;
    bool row_only = ts < reader->rows_only_before;
    if (head.number == FTRACE_SCHED_SWITCH) {
        sched_on_switch(&event, row_only);
        return;
    }
    event.utid = thread_get(event.machine, event.tid);
    trace_widen_bounds(event.trace, ts);
    ftrace_dispatch(reader->dispatcher, &event, origin->ucpu, row_only);
}

static void deliver_retimed(void *context, int64_t ts, struct bytes payload) {
    struct bundle_origin *origin = context;
    struct retimed_event head;
    memcpy(&head, payload.data, sizeof head);
    if (!admits(origin, head.recorded_ts) || head.recorded_ts < origin->reader->rows_only_before)
        return;
    struct ftrace_event event =
        event_from(origin, ts, head.event, bytes_after(payload, sizeof head));
    struct wire_field fields[FTRACE_MAX_FIELDS + 1];
    ftrace_index_fields(&event, fields);
    event.utid = thread_get(event.machine, event.tid);
    event.handler = event.kind->bindings.items[head.binding].handler;
    event.data = event.kind->bindings.items[head.binding].data;
    event.handler->parse(&event);
}

/* Lower CPUs get their streams first, which is the order in which events at one time go. */
static struct sorter_stream *find_stream(struct bundle_reader *reader, enum event_form form,
                                         uint32_t cpu) {
    while (reader->streams[form].count <= cpu)
        if (!VEC_PUSH(&reader->streams[form], sorter_add_stream(reader->machine->importer->sorter)))
            return NULL;
    return reader->streams[form].items[cpu];
}

static ALWAYS_INLINE struct sorter_stream *stream_of(struct bundle_origin *origin,
                                                     enum event_form form) {
    if (UNLIKELY(!origin->streams[form]))
        origin->streams[form] = find_stream(origin->reader, form, origin->cpu);
    return origin->streams[form];
}

static bool convert_time(struct bundle *bundle, int64_t time, int64_t *ts) {
    bool is_known = clock_convert(bundle->clock, clock_advance(bundle->clock, time), ts);
    if (!is_known)
        clock_count_failure(bundle->clock);
    bundle->shift = clock_known_shift(bundle->clock);
    return is_known;
}

static ALWAYS_INLINE bool to_trace_time(struct bundle *bundle, int64_t time, int64_t *ts) {
    struct bundle_reader *reader = bundle->origin->reader;
    if (LIKELY(time >= bundle->shift.first && time <= bundle->shift.last))
        *ts = saturating_add(time, bundle->shift.offset);
    else if (!convert_time(bundle, time, ts))
        return false;
    reader->last_ts = max_int(reader->last_ts, *ts);
    return true;
}

static ALWAYS_INLINE void queue_event(struct bundle_origin *origin, sorter_sink sink, int64_t ts,
                                      struct bytes head, struct bytes message) {
    char *room =
        sorter_reserve(stream_of(origin, FORM_MESSAGE), sink, ts, 0, head.size + message.size);
    if (room) {
        memcpy(room, head.data, head.size);
        memcpy(room + head.size, message.data, message.size);
    }
}

static void queue_retimed(struct bundle_origin *origin, int64_t ts, struct queued_event head,
                          struct bytes message) {
    struct ftrace_event event = event_from(origin, ts, head, message);
    struct wire_field fields[FTRACE_MAX_FIELDS + 1];
    ftrace_index_fields(&event, fields);
    for (size_t i = 0; i < event.kind->bindings.count; i++) {
        event.handler = event.kind->bindings.items[i].handler;
        event.data = event.kind->bindings.items[i].data;
        int64_t own_ts = event.handler->retime ? event.handler->retime(&event) : NULL_INT;
        struct retimed_event retimed = {head, ts, i};
        if (own_ts != NULL_INT)
            queue_event(origin, origin->retimed_sink, own_ts,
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

static void queue_whole(struct bundle_origin *origin, const struct ftrace_kind *kind, int64_t ts,
                        struct queued_event head, struct bytes message) {
    queue_event(origin, origin->whole_sink, ts, (struct bytes){(const char *)&head, sizeof head},
                message);
    if (kind && kind->retimed)
        queue_retimed(origin, ts, head, message);
}

static ALWAYS_INLINE void read_message(struct bundle *bundle, const struct recorded_event *event) {
    struct machine *machine = bundle->machine;
    struct bundle_origin *origin = bundle->origin;
    const struct recorded_message *recorded = &event->message;
    const struct ftrace_kind *kind = ftrace_kind_by_number(origin->reader->kinds, recorded->number);
    struct bytes message = {bundle->bytes.data + recorded->offset, recorded->size};
    int64_t ts;
    if (UNLIKELY(event->time != NULL_INT && !recorded->offset)) {
        stats_count(machine, &stat_ftrace_missing_event_id);
    } else if (UNLIKELY(event->time == NULL_INT || (!recorded->has_tid && needs_thread(kind)))) {
        stats_count(machine, &stat_ftrace_bundle_tokenizer_errors);
    } else if (UNLIKELY(!kind && recorded->number < FTRACE_FIRST_DESCRIBED)) {
        count_unknown_event(machine, recorded->number);
    } else if (UNLIKELY(!to_trace_time(bundle, event->time, &ts))) {
        return;
    } else if (UNLIKELY(!kind || kind->retimed || kind->number == FTRACE_SCHED_SWITCH ||
                        !ftrace_kind_stands_alone(kind) || ts < bundle->started_ts)) {
        queue_whole(origin, kind, ts, (struct queued_event){recorded->number, recorded->tid},
                    message);
    } else {
        struct stored_event stored = {
            ftrace_store_message(origin->reader->dispatcher, kind, message, recorded->hash),
            recorded->tid, (uint16_t)recorded->number};
        sorter_push(stream_of(origin, FORM_MESSAGE), origin->sinks[FORM_MESSAGE], ts,
                    (struct bytes){(const char *)&stored, STORED_EVENT_SIZE});
    }
}

static ALWAYS_INLINE void read_compact(struct bundle *bundle, enum event_form form,
                                       struct recorded_event event) {
    string_id *name =
        form == FORM_SWITCH ? &event.compact_switch.next_name : &event.compact_waking.name;
    *name = bundle->origin->reader->names.items[*name];
    int64_t ts;
    if (to_trace_time(bundle, event.time, &ts))
        sorter_push(stream_of(bundle->origin, form), bundle->origin->sinks[form], ts,
                    (struct bytes){(const char *)&event.compact_switch,
                                   form == FORM_SWITCH ? sizeof event.compact_switch
                                                       : sizeof event.compact_waking});
}

/* The bundle was read on another core, and what it repeats was stored long ago. So each event asks
 * for the memory of later ones. */
static void read_messages(struct bundle *bundle, const struct recorded_event *events,
                          size_t count) {
    enum {
        NEAR = 6,
        FAR = 2 * NEAR
    };
    struct ftrace_dispatcher *dispatcher = bundle->origin->reader->dispatcher;
    struct importer *importer = bundle->machine->importer;
    for (size_t i = 0; i < count && importer_running(importer); i++) {
        if (LIKELY(i + FAR < count)) {
            const struct recorded_message *far = &events[i + FAR].message;
            const struct recorded_message *near = &events[i + NEAR].message;
            __builtin_prefetch(bundle->bytes.data + far->offset);
            ftrace_prefetch_place(dispatcher, far->number, far->hash);
            ftrace_prefetch_bytes(dispatcher, near->number, near->hash);
        }
        read_message(bundle, &events[i]);
    }
}

static void read_events(struct bundle *bundle, const struct bundle_digest *digest) {
    struct bundle_reader *reader = bundle->origin->reader;
    struct importer *importer = bundle->machine->importer;
    const struct recorded_event *switches = digest->events + digest->counts[FORM_MESSAGE];
    const struct recorded_event *wakings = switches + digest->counts[FORM_SWITCH];
    reader->names.count = 0;
    WIRE_FOR_EACH (field, digest->fields[BUNDLE_COMPACT_SCHED].bytes)
        if (field.number == COMPACT_INTERN_TABLE &&
            !VEC_PUSH(&reader->names, trace_intern(importer->trace, wire_text(field))))
            return;
    for (size_t i = 0; i < digest->counts[FORM_SWITCH] && importer_running(importer); i++)
        read_compact(bundle, FORM_SWITCH, switches[i]);
    for (size_t i = 0; i < digest->counts[FORM_WAKING] && importer_running(importer); i++)
        read_compact(bundle, FORM_WAKING, wakings[i]);
    read_messages(bundle, digest->events, digest->counts[FORM_MESSAGE]);
    if (!digest->compact_is_sound)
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

/* When the CPU's previous bundle ended. False if the bundle does not say. */
static bool previous_end(struct bundle *bundle, const struct wire_field *fields, int64_t *ts) {
    struct wire_field end = fields[BUNDLE_PREVIOUS_BUNDLE_END_TIMESTAMP];
    if (!end.number)
        end = fields[BUNDLE_LAST_READ_EVENT_TIMESTAMP];
    return end.number && to_trace_time(bundle, wire_int64(end), ts);
}

static void queue_gap(struct bundle *bundle, const struct wire_field *fields) {
    int64_t ts;
    if (previous_end(bundle, fields, &ts))
        sorter_push(stream_of(bundle->origin, FORM_SWITCH), bundle->origin->gap_sink, ts, NO_BYTES);
}

static void read_rare_fields(const struct bundle *bundle) {
    WIRE_FOR_EACH (field, bundle->bytes) {
        if (field.number == BUNDLE_GENERIC_EVENT_DESCRIPTORS)
            ftrace_describe_kind(bundle->machine, field.bytes);
        else if (field.number == BUNDLE_ERROR &&
                 wire_find(field.bytes, PAGE_ERROR_STATUS).value != PAGE_STATUS_EMPTY_RECORD)
            stats_count(bundle->machine, &stat_ftrace_page_unreadable);
    }
}

/* For a CPU's first surviving bundle. */
static void note_data_start(struct bundle *bundle, const struct wire_field *fields) {
    struct bundle_reader *reader = bundle->origin->reader;
    int64_t ts;
    if (previous_end(bundle, fields, &ts) && ts > reader->data_start_ts) {
        reader->data_start_ts = ts;
        metadata_set(bundle->machine, METADATA_OF_BOTH, BYTES("ftrace_latest_data_start_ns"),
                     value_int(ts));
    }
}

static string_id find_symbol(void *sequence, uint64_t id) {
    return sequence_string(sequence, INTERNED_KERNEL_SYMBOLS, id);
}

static struct bundle_origin *add_origin(struct bundle_reader *reader, const struct packet *packet,
                                        uint32_t cpu) {
    struct sorter *sorter = packet->importer->sorter;
    struct bundle_origin *origin = arena_alloc(&packet->importer->arena, sizeof *origin);
    if (!origin)
        return NULL;
    *origin = (struct bundle_origin){
        .reader = reader, .symbols = {find_symbol, packet->state}, .cpu = cpu};
    origin->sinks[FORM_MESSAGE] = sorter_add_sink(sorter, deliver_stored, origin);
    origin->whole_sink = sorter_add_sink(sorter, deliver_whole, origin);
    origin->sinks[FORM_SWITCH] = sorter_add_sink(sorter, deliver_switch, origin);
    origin->sinks[FORM_WAKING] = sorter_add_sink(sorter, deliver_waking, origin);
    origin->gap_sink = sorter_add_sink(sorter, deliver_gap, origin);
    origin->retimed_sink = sorter_add_sink(sorter, deliver_retimed, origin);
    map_put_pointer(&reader->origins, cpu, origin);
    return origin;
}

static void read_bundle(const struct packet *packet) {
    struct machine *machine = packet->machine;
    struct bundle_reader *reader = source_component(machine, &bundle_reader_component);
    if (!reader || !reader->kinds || !reader->dispatcher || !packet->digest.size)
        return;
    const struct bundle_digest *digest = (const struct bundle_digest *)packet->digest.data;
    const struct wire_field *fields = digest->fields;
    bool has_cpu = fields[BUNDLE_CPU].number && fields[BUNDLE_CPU].value < CPUS_PER_MACHINE;
    if (!digest->is_whole || !has_cpu)
        stats_count(machine, &stat_ftrace_bundle_tokenizer_errors);
    if (!has_cpu)
        return;
    uint32_t cpu = wire_uint32(fields[BUNDLE_CPU]);
    if (fields[BUNDLE_LOST_EVENTS].value)
        stats_set(machine, &stat_ftrace_cpu_has_data_loss, cpu, 1);

    struct bundle bundle = {map_get_pointer(&reader->origins, cpu), machine,
                            .bytes = packet->payload, .started_ts = tracing_started_ts(machine)};
    bool is_first = !bundle.origin;
    if (is_first || bundle.origin->symbols.context != packet->state)
        bundle.origin = add_origin(reader, packet, cpu);
    bundle.clock = read_clock(reader, fields, packet->sequence_id);
    if (!bundle.origin || !bundle.clock)
        return;
    bundle.shift = clock_known_shift(bundle.clock);
    if (is_first)
        note_data_start(&bundle, fields);
    else if (fields[BUNDLE_LOST_EVENTS].value)
        queue_gap(&bundle, fields);
    if (fields[BUNDLE_GENERIC_EVENT_DESCRIPTORS].number || fields[BUNDLE_ERROR].number)
        read_rare_fields(&bundle);
    read_events(&bundle, digest);
}

static void read_stats(const struct packet *packet) {
    struct bundle_reader *reader = source_component(packet->machine, &bundle_reader_component);
    if (reader && wire_find(packet->payload, KERNEL_STATS_PRESERVE_FTRACE_BUFFER).value)
        reader->keeps_early_events = true;
}

DEFINE_PACKET_HANDLER(ftrace_events, .field = PACKET_FTRACE_EVENTS, .digest = digest_bundle,
                      .read = read_bundle);
DEFINE_PACKET_HANDLER(ftrace_buffer_kept, .field = PACKET_FTRACE_STATS, .read = read_stats);
