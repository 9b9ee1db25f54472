/* Totals that Android's recorder polls and sends as differences: CPU time by uid, and the time
 * that kernel wakelocks were held.
 *
 * There are thousands of them and most stand still, so a counter gets a value only when it changes,
 * and one more at the poll before, which shows when the change began.
 */
#include "base/units.h"
#include "parsers/perfetto/android/device_lists.h"
#include "parsers/perfetto/packets/field_args.h"
#include "parsers/trackers/system_tracks.h"
#include "protos/perfetto/android/power.pb.h"
#include "protos/perfetto/packet.pb.h"
#include "store/schema/system.h"

/* App ids come in ranges of this size: the system's first, and two that count as one uid each. */
enum {
    APP_ID_RANGE = 10000,
    SHARED_RANGE = 5,
    ISOLATED_RANGE = 9
};
DEFINE_STAT(kernel_wakelock_reused_id, STAT_ERROR,
            "Kernel wakelocks described under an id that was taken.");
DEFINE_STAT(kernel_wakelock_unknown_id, STAT_ERROR,
            "Readings of a kernel wakelock that the trace never describes.");
DEFINE_STAT(kernel_wakelock_zero_value_reported, STAT_INFO,
            "Polls in which a wakelock's total fell to 0.", .from_trace = true);
DEFINE_STAT(kernel_wakelock_non_monotonic_value_reported, STAT_INFO,
            "Polls in which a wakelock's total fell.", .from_trace = true);
DEFINE_STAT(kernel_wakelock_implausibly_large_value_reported, STAT_INFO,
            "Polls in which a wakelock's total was too large to be true.", .from_trace = true);

static const struct track_kind wakelock_kind = {"android_kernel_wakelock",
                                                TRACK_OF_COUNTERS,
                                                {{"wakelock_name", true}, {"wakelock_type", true}},
                                                "{wakelock_name}",
                                                "ms"};
static const struct track_kind uid_kind = {"android_cpu_per_uid",
                                           TRACK_OF_COUNTERS,
                                           {{"uid"}, {"cluster"}},
                                           "CPU for UID {uid} CL{cluster}",
                                           "ms"};
static const struct track_kind uid_sum_kind = {"android_cpu_per_uid_totals",
                                               TRACK_OF_COUNTERS,
                                               {{"type", true}, {"cluster"}},
                                               "CPU for {type} CL{cluster}",
                                               "ms"};

struct total {
    row_id track;
    row_id summary; /* its row of _android_cpu_per_uid_track, plus 1 */
    double value;   /* as of the poll being read */
    double shown;   /* the counter's last value */
    int64_t shown_ts;
    bool ever_shown;
    struct total *next_touched;
    bool touched;
};

/* The totals of one source. */
struct totals {
    struct key_map all;                   /* from a track to a struct total, in the arena */
    struct total *touched, *last_touched; /* by the poll being read */
    int64_t previous_poll_ts;
    struct map uid_times; /* from a uid and a cluster to its time since boot */
};

static void destroy_totals(void *state) {
    struct totals *totals = state;
    key_map_free(&totals->all);
    map_free(&totals->uid_times);
}

static const struct component wakelock_totals = {sizeof(struct totals), .destroy = destroy_totals};
static const struct component uid_totals = {sizeof(struct totals), .destroy = destroy_totals};

/* What a writer has sent since it last cleared its state. */
struct sent {
    struct map sums;          /* by a wakelock's name, or by a uid and a cluster */
    struct key_map wakelocks; /* from an id to a struct track_spec, in the arena */
    uint32_t cluster_count;
};

static void destroy_sent(void *state) {
    struct sent *sent = state;
    map_free(&sent->sums);
    key_map_free(&sent->wakelocks);
}

static const struct component wakelocks_sent = {sizeof(struct sent), .destroy = destroy_sent};
static const struct component uids_sent = {sizeof(struct sent), .destroy = destroy_sent};

static int64_t add_to_sum(struct sent *sent, uint64_t key, uint64_t more) {
    int64_t sum = saturating_add(map_get(&sent->sums, key, 0), (int64_t)more);
    map_put(&sent->sums, key, sum);
    return sum;
}

/* The total of that track, for the poll being read to change. NULL if memory runs out. */
static struct total *touch(struct totals *totals, const struct packet *packet,
                           const struct track_spec *spec) {
    row_id track = track_get(packet->machine, spec);
    struct total *total = keyed_state(packet->importer, &totals->all, KEY(track), sizeof *total);
    if (!total || total->touched)
        return total;
    total->track = track;
    total->touched = true;
    total->next_touched = NULL;
    *(totals->touched ? &totals->last_touched->next_touched : &totals->touched) = total;
    totals->last_touched = total;
    return total;
}

struct counter_value {
    double value;
    uint64_t track;
};

static void end_poll(struct totals *totals, const struct packet *packet) {
    for (struct total *total = totals->touched; total; total = total->next_touched) {
        total->touched = false;
        if (total->ever_shown && total->value == total->shown)
            continue;
        struct counter_value before = {total->shown, total->track};
        struct counter_value after = {total->value, total->track};
        if (total->ever_shown && total->shown_ts != totals->previous_poll_ts)
            packet_enqueue(packet, totals->previous_poll_ts, BYTES_OF_STRUCT(before));
        packet_enqueue(packet, packet->ts, BYTES_OF_STRUCT(after));
        total->ever_shown = true;
        total->shown = total->value;
        total->shown_ts = packet->ts;
    }
    totals->touched = NULL;
    totals->previous_poll_ts = packet->ts;
}

static void parse_value(const struct packet *packet) {
    struct counter_value counter;
    memcpy(&counter, packet->payload.data, sizeof counter);
    counter_push(packet->importer, packet->ts, (row_id)counter.track, counter.value);
}

static void describe_wakelock(struct sent *sent, const struct packet *packet,
                              struct bytes message) {
    static const char *const types[] = {NULL, "kernel", "native"};
    struct track_spec *spec =
        keyed_state(packet->importer, &sent->wakelocks,
                    KEY(wire_find(message, WAKELOCK_WAKELOCK_ID).value), sizeof *spec);
    if (spec && spec->kind)
        stats_count(packet->machine, &stat_kernel_wakelock_reused_id);
    else if (spec)
        *spec = (struct track_spec){
            &wakelock_kind,
            {trace_intern(packet->trace, wire_text(wire_find(message, WAKELOCK_WAKELOCK_NAME))),
             trace_intern_text(
                 packet->trace,
                 NAME_OR(types, wire_find(message, WAKELOCK_WAKELOCK_TYPE).value, "unknown"))}};
}

static void read_wakelocks(const struct packet *packet) {
    static const struct stat_def *const faults[] = {
        /* by bit */
        &stat_kernel_wakelock_zero_value_reported,
        &stat_kernel_wakelock_non_monotonic_value_reported,
        &stat_kernel_wakelock_implausibly_large_value_reported};
    struct totals *totals = source_component(packet->machine, &wakelock_totals);
    struct sent *sent = sequence_component(packet->state, &wakelocks_sent);
    if (!totals || !sent)
        return;
    WIRE_FOR_EACH (field, packet->payload) {
        if (field.number == WAKELOCKS_WAKELOCK)
            describe_wakelock(sent, packet, field.bytes);
        for (size_t bit = 0; field.number == WAKELOCKS_ERROR_FLAGS && bit < ARRAY_COUNT(faults);
             bit++)
            stats_add(packet->machine, faults[bit], NULL_INT, (int64_t)(field.value >> bit & 1));
    }
    struct wire_numbers ids = {packet->payload, WAKELOCKS_WAKELOCK_ID};
    struct wire_numbers times = {packet->payload, WAKELOCKS_TIME_HELD_MILLIS};
    for (uint64_t id, ms; wire_next_number(&ids, &id) && wire_next_number(&times, &ms);) {
        const struct track_spec *spec = key_map_get_pointer(&sent->wakelocks, KEY(id));
        struct total *total = spec ? touch(totals, packet, spec) : NULL;
        if (total)
            total->value = (double)add_to_sum(sent, (uint64_t)spec->dimensions[0], ms) * NS_PER_MS;
        else
            stats_count(packet->machine, &stat_kernel_wakelock_unknown_id);
    }
    end_poll(totals, packet);
}

DEFINE_PACKET_HANDLER(kernel_wakelocks, .field = PACKET_KERNEL_WAKELOCK_DATA,
                      .read = read_wakelocks, .parse = parse_value);

static void summarize_uid(struct trace *trace, struct total *total, const struct track_spec *spec,
                          int64_t growth) {
    struct _android_cpu_per_uid_track_table *table = _android_cpu_per_uid_track_table(trace);
    if (!total->summary)
        total->summary = table_add_row(&table->base) + 1;
    row_id row = total->summary - 1;
    column_set_row(&table->track_id, row, total->track);
    column_set_int(&table->uid, row, spec->dimensions[0]);
    column_set_int(&table->cluster, row, spec->dimensions[1]);
    column_set_int(&table->total_cpu_millis, row,
                   saturating_add(max_int(column_int(&table->total_cpu_millis, row), 0), growth));
}

/* A uid's own counter is its time since boot. Those of groups start from 0. */
static void count_uid_time(struct totals *totals, const struct packet *packet, uint32_t uid,
                           uint32_t cluster, int64_t since_boot) {
    uint64_t key = (uint64_t)uid << 32 | cluster;
    int64_t growth =
        max_int(saturating_sub(since_boot, map_get(&totals->uid_times, key, since_boot)), 0);
    map_put(&totals->uid_times, key, since_boot);

    uint32_t range = uid % ANDROID_UIDS_PER_USER / APP_ID_RANGE;
    bool grouped = range == SHARED_RANGE || range == ISOLATED_RANGE;
    struct track_spec own_spec = {&uid_kind, {grouped ? uid - uid % APP_ID_RANGE : uid, cluster}};
    struct track_spec sum_spec = {
        &uid_sum_kind, {trace_intern_text(packet->trace, range ? "Apps" : "System"), cluster}};
    struct total *sum = touch(totals, packet, &sum_spec);
    struct total *own = touch(totals, packet, &own_spec);
    if (!own || !sum)
        return;
    own->value = grouped ? own->value + (double)growth : (double)since_boot;
    sum->value += (double)growth;
    summarize_uid(packet->trace, own, &own_spec, growth);
}

/* The times are those of each uid in turn, one for each cluster. */
static void read_uid_times(const struct packet *packet) {
    struct totals *totals = source_component(packet->machine, &uid_totals);
    struct sent *sent = sequence_component(packet->state, &uids_sent);
    if (!totals || !sent)
        return;
    struct wire_field cluster_count = wire_find(packet->payload, UID_TIMES_CLUSTER_COUNT);
    if (cluster_count.number)
        sent->cluster_count = wire_uint32(cluster_count);
    struct wire_numbers uids = {packet->payload, UID_TIMES_UID};
    struct wire_numbers times = {packet->payload, UID_TIMES_TOTAL_TIME_MS};
    for (uint64_t uid, ms; wire_next_number(&uids, &uid);)
        for (uint32_t cluster = 0;
             cluster < max_size(sent->cluster_count, 1) && wire_next_number(&times, &ms); cluster++)
            count_uid_time(totals, packet, (uint32_t)uid, cluster,
                           add_to_sum(sent, uid << 32 | cluster, ms));
    end_poll(totals, packet);
}

DEFINE_PACKET_HANDLER(cpu_per_uid, .field = PACKET_CPU_PER_UID_DATA, .read = read_uid_times,
                      .parse = parse_value);
