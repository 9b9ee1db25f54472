/* The counts that the recorder keeps of its own buffers and of the kernel's, as stats. They are
 * where a trace tells of the data that it lost. */
#include "base/units.h"
#include "parsers/perfetto/packets/field_args.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/system/recorder.pb.h"

#define ENLARGE_BUFFER \
    "Raise the buffer's size_kb, record fewer events, or stream with write_into_file."
#define ENLARGE_KERNEL_BUFFER \
    "Raise buffer_size_kb or lower drain_period_ms in ftrace_config, or record fewer events."
#define ALLOW_FLUSH \
    "Raise flush_timeout_ms, and keep the traced processes running until the recording ends."

/* Each list is of STAT(field, name, severity, description, options...). */
/* clang-format off */
#define SERVICE_STATS(STAT)                                                                        \
    STAT(SERVICE_PRODUCERS_CONNECTED, traced_producers_connected, INFO,                            \
         "Processes that were connected to the recorder.")                                         \
    STAT(SERVICE_PRODUCERS_SEEN, traced_producers_seen, INFO,                                      \
         "Processes that had ever connected to it.")                                               \
    STAT(SERVICE_DATA_SOURCES_REGISTERED, traced_data_sources_registered, INFO,                    \
         "Data sources that were on offer.")                                                       \
    STAT(SERVICE_DATA_SOURCES_SEEN, traced_data_sources_seen, INFO,                                \
         "Data sources that had ever been on offer.")                                              \
    STAT(SERVICE_TRACING_SESSIONS, traced_tracing_sessions, INFO,                                  \
         "Recordings that were under way.")                                                        \
    STAT(SERVICE_TOTAL_BUFFERS, traced_total_buffers, INFO,                                        \
         "The buffers of all those recordings.")                                                   \
    STAT(SERVICE_CHUNKS_DISCARDED, traced_chunks_discarded, INFO,                                  \
         "Chunks that were sent to no buffer that exists.")                                        \
    STAT(SERVICE_PATCHES_DISCARDED, traced_patches_discarded, INFO,                                \
         "Corrections that were sent to no such buffer.")                                          \
    STAT(SERVICE_INVALID_PACKETS, traced_invalid_packets, DATA_LOSS,                               \
         "Packets that the recorder dropped because they were malformed, or forged a field.",      \
         .advice = "Update the Perfetto SDK of the traced programs.")                              \
    STAT(SERVICE_FLUSHES_REQUESTED, traced_flushes_requested, INFO,                                \
         "Times that writers were asked for their data.")                                          \
    STAT(SERVICE_FLUSHES_SUCCEEDED, traced_flushes_succeeded, INFO,                                \
         "Times that all of them answered.")                                                       \
    STAT(SERVICE_FLUSHES_FAILED, traced_flushes_failed, DATA_LOSS,                                 \
         "Times that a writer did not hand over its latest events.", .advice = ALLOW_FLUSH)

#define FILTER_STATS(STAT)                                                                         \
    STAT(FIELD_FILTER_INPUT_PACKETS, filter_input_packets, INFO,                                   \
         "Packets that the recorder's field filter was given.")                                    \
    STAT(FIELD_FILTER_INPUT_BYTES, filter_input_bytes, INFO,                                       \
         "Bytes that the field filter was given.")                                                 \
    STAT(FIELD_FILTER_OUTPUT_BYTES, filter_output_bytes, INFO,                                     \
         "Bytes that the field filter let through.")                                               \
    STAT(FIELD_FILTER_ERRORS, filter_errors, ERROR,                                                \
         "Packets that the field filter could not decode, and dropped.",                           \
         .advice = "Record without trace_filter.")                                                 \
    STAT(FIELD_FILTER_TIME_TAKEN_NS, filter_time_taken_ns, INFO,                                   \
         "The time that the field filter took.")

#define BUFFER_STATS(STAT)                                                                         \
    STAT(TRACE_BUFFER_BYTES_WRITTEN, traced_buf_bytes_written, INFO,                               \
         "Bytes written to the buffer.")                                                           \
    STAT(TRACE_BUFFER_CHUNKS_WRITTEN, traced_buf_chunks_written, INFO,                             \
         "Chunks written to the buffer.")                                                          \
    STAT(TRACE_BUFFER_CHUNKS_OVERWRITTEN, traced_buf_chunks_overwritten, INFO,                     \
         "Chunks overwritten before they were saved.")                                             \
    STAT(TRACE_BUFFER_WRITE_WRAP_COUNT, traced_buf_write_wrap_count, INFO,                         \
         "Times that the buffer wrapped around.")                                                  \
    STAT(TRACE_BUFFER_PATCHES_SUCCEEDED, traced_buf_patches_succeeded, INFO,                       \
         "Corrections made to chunks in the buffer.")                                              \
    STAT(TRACE_BUFFER_PATCHES_FAILED, traced_buf_patches_failed, DATA_LOSS,                        \
         "Packets lost because their start was overwritten while they were being written.",        \
         .advice = ENLARGE_BUFFER)                                                                 \
    STAT(TRACE_BUFFER_READAHEADS_SUCCEEDED, traced_buf_readaheads_succeeded, INFO,                 \
         "Packets joined from several chunks.")                                                    \
    STAT(TRACE_BUFFER_READAHEADS_FAILED, traced_buf_readaheads_failed, INFO,                       \
         "Times that a packet's next chunk was not there.")                                        \
    STAT(TRACE_BUFFER_ABI_VIOLATIONS, traced_buf_abi_violations, DATA_LOSS,                        \
         "Malformed chunks that the recorder dropped.",                                            \
         .advice = "A traced process corrupted its shared memory: update its Perfetto SDK.")       \
    STAT(TRACE_BUFFER_CHUNKS_REWRITTEN, traced_buf_chunks_rewritten, INFO,                         \
         "Chunks that were written a second time.")                                                \
    STAT(TRACE_BUFFER_CHUNKS_COMMITTED_OUT_OF_ORDER, traced_buf_chunks_committed_out_of_order,     \
         INFO, "Chunks that arrived out of order.")                                                \
    STAT(TRACE_BUFFER_BUFFER_SIZE, traced_buf_buffer_size, INFO, "The buffer's size in bytes.")    \
    STAT(TRACE_BUFFER_BYTES_OVERWRITTEN, traced_buf_bytes_overwritten, INFO,                       \
         "Bytes of the oldest events, overwritten because the buffer was full.",                   \
         .advice = ENLARGE_BUFFER)                                                                 \
    STAT(TRACE_BUFFER_BYTES_READ, traced_buf_bytes_read, INFO, "Bytes read from the buffer.")      \
    STAT(TRACE_BUFFER_PADDING_BYTES_WRITTEN, traced_buf_padding_bytes_written, INFO,               \
         "Bytes of padding put in the buffer.")                                                    \
    STAT(TRACE_BUFFER_PADDING_BYTES_CLEARED, traced_buf_padding_bytes_cleared, INFO,               \
         "Bytes of padding that were reused.")                                                     \
    STAT(TRACE_BUFFER_CHUNKS_READ, traced_buf_chunks_read, INFO, "Chunks read from the buffer.")   \
    STAT(TRACE_BUFFER_CHUNKS_DISCARDED, traced_buf_chunks_discarded, INFO,                         \
         "Chunks of the newest events, dropped because the buffer was full.",                      \
         .advice = ENLARGE_BUFFER)                                                                 \
    STAT(TRACE_BUFFER_TRACE_WRITER_PACKET_LOSS, traced_buf_trace_writer_packet_loss, DATA_LOSS,    \
         "Times that a process wrote events faster than the recorder took them, and lost some.",   \
         .advice = "Raise shm_size_kb for that producer, or record fewer events.")                 \
    STAT(TRACE_BUFFER_CHUNKS_RELOCATED, traced_buf_chunks_relocated, INFO,                         \
         "Chunks that were moved within the buffer.")

/* The kernel's counts are read when recording starts and when it ends. Each list is of
 * STAT(field, name, what is counted, the severity of its change, advice). */
#define KERNEL_BUFFER_STATS(STAT)                                                                  \
    STAT(KERNEL_BUFFER_ENTRIES, ftrace_cpu_entries, "Events waiting in the CPU's kernel buffer",   \
         INFO, NULL)                                                                               \
    STAT(KERNEL_BUFFER_OVERRUN, ftrace_cpu_overrun,                                                \
         "Kernel events overwritten before they were read", INFO, ENLARGE_KERNEL_BUFFER)           \
    STAT(KERNEL_BUFFER_COMMIT_OVERRUN, ftrace_cpu_commit_overrun,                                  \
         "Kernel events lost to a storm of interrupts", ERROR, ENLARGE_KERNEL_BUFFER)              \
    STAT(KERNEL_BUFFER_BYTES_READ, ftrace_cpu_bytes, "Bytes in the CPU's kernel buffer", INFO,     \
         NULL)                                                                                     \
    STAT(KERNEL_BUFFER_DROPPED_EVENTS, ftrace_cpu_dropped_events,                                  \
         "Kernel events dropped by a full buffer", ERROR, ENLARGE_KERNEL_BUFFER)                   \
    STAT(KERNEL_BUFFER_READ_EVENTS, ftrace_cpu_read_events,                                        \
         "Events read from the CPU's kernel buffer", INFO, NULL)

#define KPROBE_STATS(STAT)                                                                         \
    STAT(KPROBES_HITS, ftrace_kprobe_hits, "Kprobes that fired", INFO, NULL)                       \
    STAT(KPROBES_MISSES, ftrace_kprobe_misses, "Kprobes that the kernel missed", DATA_LOSS,        \
         "Probe fewer functions, or ones that are called less often.")
/* clang-format on */

#define DEFINE_SINGLE(field, name, level, ...) \
    DEFINE_STAT(name, STAT_##level, __VA_ARGS__, .from_trace = true);
#define DEFINE_INDEXED(field, name, level, ...) \
    DEFINE_SINGLE(field, name, level, __VA_ARGS__, .indexed = true)
#define DEFINE_ENDS(DEFINE, name, what)                             \
    DEFINE(0, name##_begin, INFO, what ", when recording started.") \
    DEFINE(0, name##_end, INFO, what ", when recording ended.")
#define DEFINE_PHASES(DEFINE, name, what, level, remedy) \
    DEFINE_ENDS(DEFINE, name, what)                      \
    DEFINE(0, name##_delta, level, what ", during the recording.", .advice = (remedy))
#define DEFINE_PER_CPU(field, ...) DEFINE_PHASES(DEFINE_INDEXED, __VA_ARGS__)
#define DEFINE_PER_KERNEL(field, ...) DEFINE_PHASES(DEFINE_SINGLE, __VA_ARGS__)

SERVICE_STATS(DEFINE_SINGLE)
FILTER_STATS(DEFINE_SINGLE)
BUFFER_STATS(DEFINE_INDEXED)
KERNEL_BUFFER_STATS(DEFINE_PER_CPU)
KPROBE_STATS(DEFINE_PER_KERNEL)
DEFINE_ENDS(DEFINE_INDEXED, ftrace_cpu_oldest_event_ts, "The time of the buffer's oldest event")
DEFINE_ENDS(DEFINE_INDEXED, ftrace_cpu_now_ts, "The time by the kernel's trace clock")

DEFINE_STAT(traced_buf_bytes_filtered_out, STAT_INFO,
            "Bytes of the buffer that the field filter removed.", .from_trace = true,
            .indexed = true);
DEFINE_STAT(traced_final_flush_succeeded, STAT_INFO,
            "Recordings whose writers all handed over their last events.", .from_trace = true);
DEFINE_STAT(traced_final_flush_failed, STAT_DATA_LOSS,
            "Recordings that ended before a writer handed over its last events.",
            .from_trace = true, .advice = ALLOW_FLUSH);
DEFINE_STAT(
    ftrace_setup_errors, STAT_NOTICE,
    "Kernel events or atrace categories that were asked for and could not be recorded.",
    .from_trace = true,
    .advice = "Check their names against this device: the args of _trace_import_logs list them.");
DEFINE_STAT(ftrace_abi_errors_skipped_zero_data_length, STAT_INFO,
            "Empty records in the kernel's buffer, which the recorder skipped.");
DEFINE_STAT(ftrace_parse_errors, STAT_DATA_LOSS,
            "Kinds of fault that made the recorder drop pages of the kernel's buffer.",
            .from_trace = true,
            .advice = "The recorder does not understand this kernel: record with a newer one.");

/* A list of these ends with a zeroed one. */
struct field_stat {
    uint32_t number;
    const struct stat_def *stat; /* for the kernel's counts, the one at the start */
    const struct stat_def *end, *change;
};

#define LIST_PLAIN(field, name, ...) {field, &stat_##name},
#define LIST_PHASED(field, name, ...) \
    {field, &stat_##name##_begin, &stat_##name##_end, &stat_##name##_delta},

static const struct field_stat service_stats[] = {SERVICE_STATS(LIST_PLAIN){0}};
static const struct field_stat filter_stats[] = {FILTER_STATS(LIST_PLAIN){0}};
static const struct field_stat buffer_stats[] = {BUFFER_STATS(LIST_PLAIN){0}};
static const struct field_stat kprobe_stats[] = {KPROBE_STATS(LIST_PHASED){0}};
static const struct field_stat kernel_buffer_stats[] = {
    {KERNEL_BUFFER_OLDEST_EVENT_TS, &stat_ftrace_cpu_oldest_event_ts_begin,
     &stat_ftrace_cpu_oldest_event_ts_end},
    {KERNEL_BUFFER_NOW_TS, &stat_ftrace_cpu_now_ts_begin, &stat_ftrace_cpu_now_ts_end},
    KERNEL_BUFFER_STATS(LIST_PHASED){0},
};

static void set_stats(struct machine *machine, const struct field_stat *list, struct bytes message,
                      int64_t index, bool at_end) {
    for (const struct field_stat *entry = list; entry->stat; entry++) {
        struct wire_field field = wire_find(message, entry->number);
        /* The only reals are times in seconds. */
        int64_t value = field.type == WIRE_FIXED64
                            ? saturating_from_real(wire_real(field) * NS_PER_SECOND)
                            : wire_int64(field);
        stats_set(machine, at_end ? entry->end : entry->stat, index, value);
        int64_t start = at_end && entry->change ? stats_get(machine, entry->stat, index) : NULL_INT;
        if (start != NULL_INT)
            stats_set(machine, entry->change, index, saturating_sub(value, start));
    }
}

static void read_service_stats(const struct packet *packet) {
    struct machine *machine = packet->machine;
    set_stats(machine, service_stats, packet->payload, NULL_INT, false);
    int64_t buffer = 0;
    WIRE_FOR_EACH (field, packet->payload) {
        if (field.number == SERVICE_BUFFER_STATS && importer_running(packet->importer)) {
            set_stats(machine, buffer_stats, field.bytes, buffer++, false);
        } else if (field.number == SERVICE_FILTER_STATS) {
            set_stats(machine, filter_stats, field.bytes, NULL_INT, false);
            struct wire_numbers removed = {field.bytes, FIELD_FILTER_BYTES_DISCARDED_PER_BUFFER};
            uint64_t bytes;
            for (int64_t index = 0; wire_next_number(&removed, &bytes); index++)
                stats_set(machine, &stat_traced_buf_bytes_filtered_out, index, (int64_t)bytes);
        } else if (field.number == SERVICE_FINAL_FLUSH_OUTCOME && field.value == FLUSH_SUCCEEDED) {
            stats_count(machine, &stat_traced_final_flush_succeeded);
        } else if (field.number == SERVICE_FINAL_FLUSH_OUTCOME && field.value == FLUSH_FAILED) {
            stats_count(machine, &stat_traced_final_flush_failed);
        }
    }
}

DEFINE_PACKET_HANDLER(trace_stats, .field = PACKET_TRACE_STATS, .read = read_service_stats);

/* The recorder repeats its complaints in every flush. */
static void destroy_complaints(void *complaints) {
    map_free(complaints);
}

static const struct component complaints_component = {sizeof(struct map),
                                                      .destroy = destroy_complaints};

static void log_setup_errors(const struct packet *packet) {
    static const char *const faults[] = {
        [KERNEL_STATS_ATRACE_ERRORS] = "Atrace failures",
        [KERNEL_STATS_UNKNOWN_FTRACE_EVENTS] = "Ftrace event unknown",
        [KERNEL_STATS_FAILED_FTRACE_EVENTS] = "Ftrace event failed",
        [KERNEL_STATS_EXCLUSIVE_FEATURE_ERROR] = "Ftrace exclusive feature error"};
    struct map *seen = source_component(packet->machine, &complaints_component);
    struct args args = {0};
    WIRE_FOR_EACH (field, packet->payload) {
        const char *fault = NAME_OR(faults, field.number, NULL);
        if (!seen || !fault || !field.bytes.size)
            continue;
        string_id message =
            trace_intern_printf(packet->trace, "%s: %.*s", fault, BYTES_FORMAT(field.bytes));
        if (map_find(seen, message))
            continue;
        map_put(seen, message, 0);
        args_add_string(&args, trace_intern_text(packet->trace, "message"), message);
        stats_log(packet->machine, &stat_ftrace_setup_errors, NULL_INT, &args);
    }
    args_free(&args);
}

static void read_ftrace_stats(const struct packet *packet) {
    struct machine *machine = packet->machine;
    uint64_t phase = wire_find(packet->payload, KERNEL_STATS_PHASE).value;
    if (phase != PHASE_START && phase != PHASE_END)
        return;
    WIRE_FOR_EACH (cpu, packet->payload)
        if (cpu.number == KERNEL_STATS_CPU_STATS && importer_running(packet->importer))
            set_stats(machine, kernel_buffer_stats, cpu.bytes,
                      wire_uint32(wire_find(cpu.bytes, KERNEL_BUFFER_CPU)), phase == PHASE_END);
    set_stats(machine, kprobe_stats, wire_find(packet->payload, KERNEL_STATS_KPROBE_STATS).bytes,
              NULL_INT, phase == PHASE_END);
    if (phase == PHASE_START)
        log_setup_errors(packet);
    uint64_t status;
    for (struct wire_numbers faults = {packet->payload, KERNEL_STATS_FTRACE_PARSE_ERRORS};
         wire_next_number(&faults, &status);)
        stats_count(machine, status == STATUS_EMPTY_RECORD
                                 ? &stat_ftrace_abi_errors_skipped_zero_data_length
                                 : &stat_ftrace_parse_errors);
}

DEFINE_PACKET_HANDLER(ftrace_stats, .field = PACKET_FTRACE_STATS, .read = read_ftrace_stats);
