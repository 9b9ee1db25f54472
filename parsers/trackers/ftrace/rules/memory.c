/* Memory: each process's, the shared buffers of ION and dma-buf, reclaim, and the OOM killer. */
#include <math.h>

#include "parsers/load/stats.h"
#include "parsers/trackers/ftrace/dispatch.h"
#include "parsers/trackers/ftrace/rules/rule.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/system_tracks.h"

DEFINE_STAT(mm_unknown_type, STAT_ERROR, "Records of memory events of a type that is not known.");
DEFINE_STAT(rss_stat_negative_size, STAT_INFO,
            "Changes of resident memory to less than nothing, which were skipped.");
DEFINE_STAT(rss_stat_unknown_thread_for_mm_id, STAT_INFO,
            "Changes of resident memory made from outside a process that could not be identified.");

#define MM_EVENT_KIND(type, owner)                                                              \
    {                                                                                           \
        type, TRACK_OF_COUNTERS, {{owner}, {"mm_event_type", true}, {"mm_event_metric", true}}, \
            "mem.mm.{mm_event_type}.{mm_event_metric}"                                          \
    }

static const struct track_kind process_faults = MM_EVENT_KIND("mm_event", "upid");
static const struct track_kind thread_faults = MM_EVENT_KIND("mm_event_thread_fallback", "utid");
static const struct track_kind ion = {"ion", TRACK_OF_COUNTERS, {{"heap_name", true}}, "mem.ion"};
static const struct track_kind ion_change = {
    "ion_change", TRACK_OF_COUNTERS, {{"heap_name", true}, {"utid"}}, "mem.ion_change"};
static const struct track_kind ion_buffers = {"android_ion_allocations", .name = "mem.ion_buffer"};
static const struct track_kind dma_buffers = {"android_dma_allocations", .name = "mem.dma_buffer"};

/* Old recorders wrote the kernel's short without extending its sign. */
DEFINE_CONVERSION(short) {
    return datum_int((int16_t)field.value);
}

DEFINE_CONVERSION(mm_event_type) {
    static const char *const names[] = {"min_flt", "maj_flt", "read_io",   "compaction",
                                        "reclaim", "swp_flt", "kern_alloc"};
    if (field.value >= ARRAY_COUNT(names))
        stats_count(event->machine, &stat_mm_unknown_type);
    return datum_text(event, NAME_OR(names, field.value, NULL));
}

DEFINE_CONVERSION(ion_heap) {
    return datum_string(
        trace_intern(event->trace, field.number ? wire_text(field) : BYTES("unknown")));
}

static int64_t ion_growth(const struct ftrace_event *event) {
    int64_t size = ftrace_int(event, "len");
    return bytes_is(event->kind->name, "ion_heap_grow") ? size : saturating_sub(0, size);
}

DEFINE_CONVERSION(ion_growth) {
    return datum_int(ion_growth(event));
}

/* The event has the heap's size from before the change. */
DEFINE_CONVERSION(after_ion_growth) {
    return datum_int(saturating_add(wire_int64(field), ion_growth(event)));
}

DEFINE_CONVERSION(dsp_name) {
    static const char *const names[] = {"ASDP", "MDSP", "SDSP", "CDSP"};
    return field.value < ARRAY_COUNT(names) ? datum_text(event, names[field.value])
                                            : datum_uint(wire_uint32(field));
}

DEFINE_CONVERSION(percent_of_scanned) {
    uint64_t scanned = ftrace_uint(event, "delta_nr_scanned");
    if (!field.number || !scanned)
        return NO_DATUM;
    return datum_uint(
        (uint64_t)saturating_from_real(round((double)field.value * 100 / (double)scanned)));
}

/* clang-format off */
static const struct ftrace_rule rules[] = {
    {"oom_score_adj_update", RULE_COUNTER, &thread_oom_score_kind, {"{pid:thread}"},
     .value = "{oom_score_adj:short}", .process_track = &oom_score_kind},
    {"mark_victim", RULE_INSTANT, .on = {"{pid:thread}"}, .name = "mem.oom_kill"},
    {"mm_event_record", RULE_COUNTERS, &thread_faults, {"{:utid}", "{type:mm_event_type}"},
     .args = "count, max_lat, avg_lat", .process_track = &process_faults},
    {"dmabuf_rss_stat", RULE_COUNTER, &thread_memory_kind, {"{:utid}", "dmabuf_rss"},
     .value = "{rss}", .process_track = &process_memory_kind},

    {"ion_heap_grow ion_heap_shrink", RULE_COUNTER, &ion, {"{heap_name:ion_heap}"},
     .track_name = "mem.ion.{heap_name:ion_heap}", .value = "{total_allocated:after_ion_growth}"},
    {"ion_heap_grow ion_heap_shrink", RULE_COUNTER, &ion_change, {"{heap_name:ion_heap}"},
     .track_name = "mem.ion_change.{heap_name:ion_heap}", .value = "{:ion_growth}"},
    {"ion_stat", RULE_COUNTER, &ion, {"{:null_text}"}, .value = "{total_allocated}"},
    {"ion_stat", RULE_COUNTER, &ion_change, {"{:null_text}"}, .value = "{len}"},
    {"ion_stat", RULE_BEGIN, &ion_buffers, .cookie = "{buffer_id}", .name = "{len:kb} kB",
     .when = "{len} > 0"},
    {"ion_stat", RULE_END, &ion_buffers, .cookie = "{buffer_id}", .when = "{len} <= 0"},

    {"dma_heap_stat", RULE_COUNTER, COUNTER_TRACK("android_dma_heap", .name = "mem.dma_heap"),
     .value = "{total_allocated}"},
    {"dma_heap_stat", RULE_COUNTER,
     COUNTER_TRACK("android_dma_heap_change", {{"utid"}}, "mem.dma_heap_change"),
     .value = "{len}", .args = "inode"},
    {"dma_heap_stat", RULE_BEGIN, &dma_buffers, .cookie = "{inode}", .name = "{len:kb} kB",
     .when = "{len} > 0"},
    {"dma_heap_stat", RULE_END, &dma_buffers, .cookie = "{inode}", .when = "{len} <= 0"},

    {"fastrpc_dma_stat", RULE_COUNTER, COUNTER_TRACK("fastrpc", {{"cid"}}), {"{cid}"},
     .track_name = "mem.fastrpc[{cid:dsp_name}]", .value = "{total_allocated}"},
    {"fastrpc_dma_stat", RULE_COUNTER, COUNTER_TRACK("fastrpc_change", {{"cid"}, {"utid"}}),
     {"{cid}"}, .track_name = "mem.fastrpc_change[{cid:dsp_name}]", .value = "{len}"},

    {"mm_vmscan_direct_reclaim_begin", RULE_BEGIN, .name = "mm_vmscan_direct_reclaim",
     .args = "direct_reclaim_order={order}, direct_reclaim_may_writepage={may_writepage},"
             "direct_reclaim_gfp_flags={gfp_flags}"},
    {"mm_vmscan_direct_reclaim_end", RULE_END,
     .args = "direct_reclaim_nr_reclaimed={nr_reclaimed}"},
    {"mm_vmscan_memcg_reclaim_begin", RULE_BEGIN, .name = "mm_vmscan_memcg_reclaim",
     .args = "memcg_reclaim_order={order}, memcg_reclaim_may_writepage={may_writepage},"
             "memcg_reclaim_gfp_flags={gfp_flags}"},
    {"mm_vmscan_memcg_reclaim_end", RULE_END, .args = "memcg_reclaim_nr_reclaimed={nr_reclaimed}"},
    {"mm_shrink_slab_start", RULE_BEGIN, .name = "mm_vmscan_shrink_slab",
     .args = "shrink_name={shrink}, total_scan, priority"},
    {"mm_shrink_slab_end", RULE_END, .args = "freed={retval}"},
    {"pixel_mm_kswapd_wake", RULE_BEGIN, .name = "kswapd_efficiency"},
    {"pixel_mm_kswapd_done", RULE_END, .name = "kswapd_efficiency",
     .args = "pages scanned={delta_nr_scanned:if_present},"
             "pages reclaimed={delta_nr_reclaimed:if_present},"
             "efficiency %={delta_nr_reclaimed:percent_of_scanned},"
             "pages allocated={delta_nr_allocated:if_present}"},
};
/* clang-format on */

DEFINE_FTRACE_RULES(memory, rules);

/* Resident memory. It is the commonest of these events, and may be about another process. */

enum {
    RSS_MEMBERS = 6
};

struct resident_memory {
    string_id keys[RSS_MEMBERS];
    struct map owners; /* from the id of an address space to a utid that has run in it */
};

static void init_resident(void *state, struct machine *machine) {
    static const char *const keys[RSS_MEMBERS] = {"rss.file",  "rss.anon",      "swap",
                                                  "rss.shmem", "unreclaimable", "unknown"};
    for (size_t i = 0; i < RSS_MEMBERS; i++)
        ((struct resident_memory *)state)->keys[i] = trace_intern_text(machine->trace, keys[i]);
}

static void destroy_resident(void *state) {
    map_free(&((struct resident_memory *)state)->owners);
}

static const struct component resident_component = {
    sizeof(struct resident_memory), .init = init_resident, .destroy = destroy_resident};

/* Old kernels do not say whose memory changed, and it is taken to be the running thread's. */
static row_id owner_of_memory(struct resident_memory *resident, const struct ftrace_event *event) {
    struct wire_field space = ftrace_field(event, "mm_id");
    struct wire_field is_own = ftrace_field(event, "curr");
    if (!(space.number && is_own.number) && bytes_is(event->kind->name, "rss_stat"))
        return event->utid;
    if (is_own.value) {
        map_put(&resident->owners, space.value, event->utid);
        return event->utid;
    }
    /* The kernel reuses the id once the process is gone. */
    row_id owner = map_get_row(&resident->owners, space.value);
    return owner != NO_ROW && thread_is_alive(event->machine, owner) ? owner : NO_ROW;
}

static void parse_resident(const struct ftrace_event *event) {
    struct resident_memory *resident = machine_component(event->machine, &resident_component);
    int64_t size = ftrace_int(event, "size");
    if (!resident)
        return;
    row_id owner = size < 0 ? NO_ROW : owner_of_memory(resident, event);
    if (owner == NO_ROW) {
        stats_count(event->machine, size < 0 ? &stat_rss_stat_negative_size
                                             : &stat_rss_stat_unknown_thread_for_mm_id);
        return;
    }
    string_id key = resident->keys[min_size(ftrace_uint(event, "member"), RSS_MEMBERS - 1)];
    counter_push_for_process(event->machine, event->ts,
                             &(struct track_spec){&thread_memory_kind, {owner, key}},
                             &process_memory_kind, (double)size);
}

DEFINE_FTRACE_HANDLER(resident, .events = "rss_stat rss_stat_throttled", .parse = parse_resident);

/* The contiguous memory allocator. Which event ends an allocation depends on the kernel. */

#define KERNEL(major, minor) ((major)*1000 + (minor))

static const char *const migration_fields[] = {"nr_migrated", "nr_reclaimed", "nr_mapped"};

/* 0 if it is not known. */
static int64_t kernel_version(struct machine *machine) {
    struct bytes release = ftrace_system_fact(machine, "system_release");
    int64_t major;
    int64_t minor;
    bool known = bytes_is(ftrace_system_fact(machine, "system_name"), "Linux") &&
                 bytes_to_int(bytes_first(bytes_take_until(&release, '.'), 3), &major) &&
                 bytes_to_int(bytes_first(bytes_take_until(&release, '.'), 3), &minor);
    return known ? KERNEL(major, minor) : 0;
}

/* An event without these fields forgets the counts. */
static void remember_migration(const struct ftrace_event *event) {
    for (size_t i = 0; i < ARRAY_COUNT(migration_fields); i++) {
        int64_t *count = FTRACE_REMEMBERED(event, &migration_fields[i], event->utid);
        if (count)
            *count = ftrace_int(event, migration_fields[i]);
    }
}

static struct datum recall_migration(const struct ftrace_event *event, size_t which) {
    const int64_t *count = FTRACE_REMEMBERED(event, &migration_fields[which], event->utid);
    return count ? datum_uint((uint64_t)*count) : NO_DATUM;
}

DEFINE_CONVERSION(cma_migrated) {
    return recall_migration(event, 0);
}
DEFINE_CONVERSION(cma_reclaimed) {
    return recall_migration(event, 1);
}
DEFINE_CONVERSION(cma_mapped) {
    return recall_migration(event, 2);
}
DEFINE_CONVERSION(kernel) {
    return datum_int(kernel_version(event->machine));
}
DEFINE_CONVERSION(has_cma_info) {
    int64_t version = kernel_version(event->machine);
    return datum_int(version >= KERNEL(5, 10) && version < KERNEL(6, 1));
}

#define CMA_ARGS "cma_name={name}, cma_pfn={pfn}, cma_req_pages={count},"

/* clang-format off */
static const struct ftrace_rule cma_rules[] = {
    {"cma_alloc_start", RULE_BEGIN, .name = "mm_cma_alloc", .when = "{:kernel} >= 5010"},
    {"cma_alloc_info", RULE_END, .when = "{:has_cma_info} == 1",
     .args = CMA_ARGS "cma_nr_migrated={nr_migrated}, cma_nr_reclaimed={nr_reclaimed},"
             "cma_nr_mapped={nr_mapped}, cma_nr_isolate_fail={err_iso},"
             "cma_nr_migrate_fail={err_mig}, cma_nr_test_fail={err_test}"},
    {"cma_alloc_finish", RULE_END, .when = "{:kernel} >= 6001",
     .args = CMA_ARGS "cma_nr_migrated={:cma_migrated}, cma_nr_reclaimed={:cma_reclaimed},"
             "cma_nr_mapped={:cma_mapped}"},
};
/* clang-format on */

DEFINE_FTRACE_RULES(cma, cma_rules);
DEFINE_FTRACE_HANDLER(migration, .events = "cma_alloc_start mm_alloc_contig_migrate_range_info",
                      .parse = remember_migration);
