/* The events of the Windows kernel (ETW) that Chrome records: scheduling and memory here, and
 * requests to files and disks in etw_io.c. */
#include "parsers/load/machines.h"
#include "parsers/perfetto/windows/etw_io.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/sched_tracker.h"
#include "parsers/trackers/system_tracks.h"
#include "protos/perfetto/packet.pb.h"

DEFINE_STAT(etw_event_errors, STAT_ERROR, "Windows kernel events that lacked a time or a CPU.");
DEFINE_STAT(
    etw_mismatched_switches, STAT_ERROR,
    "Context switches away from a thread that was not the one last switched in.",
    .advice = "Windows lost events, so some rows of sched have no end. Record fewer kinds.");

/* It stands for every thread whose id the recorder leaves out. */
#define ANONYMOUS_TID UINT32_MAX

static const struct track_kind pages_kind = {"etw_meminfo",
                                             TRACK_OF_COUNTERS,
                                             {{"counter_type", true}},
                                             "{counter_type} Page Count",
                                             "pages"};

struct etw {
    struct map running;   /* from a ucpu to a utid, in the high half, and its row of sched */
    struct buffer queued; /* scratch */
};

static void destroy(void *state) {
    struct etw *etw = state;
    map_free(&etw->running);
    buffer_free(&etw->queued);
}

static const struct component component = {sizeof(struct etw), .destroy = destroy};

static row_id thread_of(struct machine *machine, struct wire_field tid) {
    if (tid.number)
        return thread_get(machine, wire_uint32(tid));
    row_id utid = thread_get(machine, ANONYMOUS_TID);
    thread_set_name(machine, utid, trace_intern_text(machine->trace, "Anonymized Process"),
                    THREAD_NAME_KERNEL_EVENT);
    return utid;
}

static void explain_wait(struct sched_tracker *sched, struct trace *trace, row_id utid,
                         uint64_t reason) {
    bool for_io = reason == WAIT_REASON_PAGEIN ||
                  (reason >= WAIT_REASON_WREXECUTIVE && reason <= WAIT_REASON_WRRUNDOWN);
    thread_state_explain(sched, utid, for_io, etw_name(trace, WAIT_REASON_VALUE_FULL_NAME, reason));
}

static void parse_switch(struct etw *etw, struct sched_tracker *sched,
                         const struct etw_event *event) {
    const struct packet *packet = event->packet;
    struct machine *machine = packet->machine;
    int64_t ucpu = event->cpu == NULL_INT ? NULL_INT : machine_ucpu(machine, event->cpu);
    if (ucpu == NULL_INT) {
        stats_count(machine, &stat_etw_event_errors);
        return;
    }
    struct wire_field fields[SWITCH_FIELD_LIMIT];
    wire_index(event->message, fields, ARRAY_COUNT(fields));
    row_id next = thread_of(machine, fields[SWITCH_NEW_THREAD_ID]);
    row_id previous = thread_of(machine, fields[SWITCH_OLD_THREAD_ID]);
    uint64_t state = fields[SWITCH_OLD_THREAD_STATE].number
                         ? fields[SWITCH_OLD_THREAD_STATE].value
                         : (uint64_t)wire_sint64(fields[SWITCH_OLD_THREAD_STATE_INT]);
    string_id state_name = etw_name(packet->trace, STATE_VALUE_FULL_NAME, state);
    if (!state_name)
        stats_count(machine, &stat_task_state_invalid);
    const struct map_entry *running = map_find(&etw->running, (uint64_t)ucpu);
    if (running && (uint64_t)running->number >> 32 == previous)
        sched_end(sched, (row_id)running->number, packet->ts, state_name);
    else if (running)
        stats_count(machine, &stat_etw_mismatched_switches);
    row_id row =
        sched_begin(sched, packet->ts, ucpu, next, wire_sint64(fields[SWITCH_NEW_THREAD_PRIORITY]));
    map_put(&etw->running, (uint64_t)ucpu, (int64_t)((uint64_t)next << 32 | row));
    thread_state_switch(sched, packet->ts, ucpu, previous, state_name, next);
    if (state == STATE_WAITING)
        explain_wait(sched, packet->trace, previous,
                     fields[SWITCH_OLD_THREAD_WAIT_REASON].value |
                         fields[SWITCH_OLD_THREAD_WAIT_REASON_INT].value);
}

static void parse_ready(struct sched_tracker *sched, const struct etw_event *event) {
    struct machine *machine = event->packet->machine;
    row_id utid = thread_of(machine, wire_find(event->message, READY_T_THREAD_ID));
    thread_state_wake(
        sched, &(struct wakeup){event->packet->ts, utid, thread_of(machine, event->tid), NULL_INT});
}

static void record_pages(const struct packet *packet, string_id name, uint64_t count) {
    counter_record(packet->machine, packet->ts, &(struct track_spec){&pages_kind, {name}},
                   (double)count);
}

static void record_priorities(const struct etw_event *event, uint32_t field, const char *name) {
    struct wire_numbers counts = {event->message, field};
    uint64_t count;
    for (unsigned priority = 0; wire_next_number(&counts, &count); priority++)
        record_pages(event->packet,
                     trace_intern_printf(event->packet->trace, "%s Pri-%u", name, priority), count);
}

static void parse_pages(const struct etw_event *event) {
    static const struct {
        uint32_t field;
        char name[sizeof "ModifiedPageFile"];
    } lists[] = {
        {PAGES_ZERO_PAGE_COUNT, "Zero"},
        {PAGES_FREE_PAGE_COUNT, "Free"},
        {PAGES_MODIFIED_PAGE_COUNT, "Modified"},
        {PAGES_MODIFIED_NO_WRITE_PAGE_COUNT, "ModifiedNoWrite"},
        {PAGES_BAD_PAGE_COUNT, "Bad"},
        {PAGES_MODIFIED_PAGE_COUNT_PAGE_FILE, "ModifiedPageFile"},
        {PAGES_PAGED_POOL_PAGE_COUNT, "PagedPool"},
        {PAGES_NON_PAGED_POOL_PAGE_COUNT, "NonPagedPool"},
        {PAGES_MDL_PAGE_COUNT, "Mdl"},
        {PAGES_COMMIT_PAGE_COUNT, "Commit"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(lists); i++)
        record_pages(event->packet, trace_intern_text(event->packet->trace, lists[i].name),
                     wire_find(event->message, lists[i].field).value);
    record_priorities(event, PAGES_STANDBY_PAGE_COUNTS, "Standby");
    record_priorities(event, PAGES_REPURPOSED_PAGE_COUNTS, "Repurposed");
}

/* An event waits in the sorter behind its bundle's CPU. Its time is the recorder's trace time. */
static void read_bundle(const struct packet *packet) {
    struct etw *etw = machine_component(packet->machine, &component);
    int64_t cpu = wire_optional(wire_find(packet->payload, ETW_BUNDLE_CPU));
    WIRE_FOR_EACH (event, packet->payload) {
        if (!etw || event.number != ETW_BUNDLE_EVENT)
            continue;
        struct wire_field time = wire_find(event.bytes, ETW_TIMESTAMP);
        etw->queued.size = 0;
        buffer_append(&etw->queued, (struct bytes){(const char *)&cpu, sizeof cpu});
        buffer_append(&etw->queued, event.bytes);
        if (time.number)
            packet_enqueue(packet, wire_int64(time), buffer_bytes(&etw->queued));
        else
            stats_count(packet->machine, &stat_etw_event_errors);
    }
}

static void parse_event(const struct packet *packet) {
    struct etw *etw = machine_component(packet->machine, &component);
    struct sched_tracker *sched = sched_tracker_of(packet->machine);
    struct etw_event event = {packet};
    if (!etw || !sched || packet->payload.size < sizeof event.cpu)
        return;
    memcpy(&event.cpu, packet->payload.data, sizeof event.cpu);
    WIRE_FOR_EACH (field, bytes_after(packet->payload, sizeof event.cpu)) {
        if (field.number == ETW_CPU) {
            event.cpu = wire_uint32(field);
        } else if (field.number == ETW_THREAD_ID) {
            event.tid = field;
        } else if (field.type == WIRE_BYTES) {
            event.kind = field.number;
            event.message = field.bytes;
        }
    }
    if (event.kind == ETW_C_SWITCH)
        parse_switch(etw, sched, &event);
    else if (event.kind == ETW_READY_THREAD)
        parse_ready(sched, &event);
    else if (event.kind == ETW_MEM_INFO)
        parse_pages(&event);
    else if (!etw_parse_io(&event))
        packet_count_unread(packet, "etw_events");
}

DEFINE_PACKET_HANDLER(etw_events, .field = PACKET_ETW_EVENTS, .read = read_bundle,
                      .parse = parse_event);
