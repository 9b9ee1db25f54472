/* Block devices, UFS, file systems and the I2C bus. */
#include <inttypes.h>

#include "parsers/trackers/ftrace/rules/rule.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/slice_tracker.h"

#define IOSTAT_TRACK(type)                                               \
    COUNTER_TRACK(type, {{"linux_device", true}, {"counter_key", true}}, \
                  type ".[{linux_device}].{counter_key}")

static const struct track_kind block_device = {"block_io", .dimensions = {{"block_device"}}};
static const struct track_kind ufs_tag = {"ufs_command_tag", .dimensions = {{"ufs_tag"}}};
static const struct track_kind file_reads = {"android_fs", .name = "android_fs"};
static const struct track_kind checkpoints = {"f2fs_write_checkpoint", .dimensions = {{"upid"}}};

DEFINE_CONVERSION(major_minor) {
    return datum_string(trace_intern_printf(event->trace, "%d:%d", (uint8_t)(field.value >> 8),
                                            (uint8_t)field.value));
}

DEFINE_CONVERSION(three_digits) {
    return datum_string(trace_intern_printf(event->trace, "%03" PRIu32, wire_uint32(field)));
}

/* From the kernel's order (off, on, turning off, turning on) to one that rises. */
DEFINE_CONVERSION(gating_level) {
    static const int levels[] = {0, 3, 1, 2};
    return datum_int(field.value < ARRAY_COUNT(levels) ? levels[field.value] : 0);
}

/* The doorbell has a bit for each command in flight. Hosts with several queues leave it 0. */
DEFINE_CONVERSION(commands_in_flight) {
    enum {
        COMPLETED = 1
    };
    return datum_int(field.value ? __builtin_popcountll(field.value)
                                 : ftrace_uint(event, "str_t") != COMPLETED);
}

DEFINE_CONVERSION(scsi_command) {
    static const struct {
        uint8_t opcode;
        char name[23];
    } commands[] = {
        {0x00, "TEST UNIT READY"},
        {0x03, "REQUEST SENSE"},
        {0x04, "FORMAT UNIT"},
        {0x08, "READ (6)"},
        {0x0a, "WRITE (6)"},
        {0x12, "INQUIRY"},
        {0x1b, "START STOP UNIT"},
        {0x1d, "SEND DIAGNOSTIC"},
        {0x25, "READ CAPACITY (10)"},
        {0x28, "READ (10)"},
        {0x2a, "WRITE (10)"},
        {0x2f, "VERIFY"},
        {0x34, "PRE-FETCH (10)"},
        {0x35, "SYNCHRONIZE CACHE (10)"},
        {0x3b, "WRITE BUFFER"},
        {0x3c, "READ BUFFER"},
        {0x42, "UNMAP"},
        {0x55, "MODE SELECT (10)"},
        {0x5a, "MODE SENSE (10)"},
        {0x88, "READ (16)"},
        {0x8a, "WRITE (16)"},
        {0x90, "PRE-FETCH (16)"},
        {0x91, "SYNCHRONIZE CACHE (16)"},
        {0x9e, "READ CAPACITY (16)"},
        {0xa0, "REPORT LUNS"},
        {0xa2, "SECURITY PROTOCOL IN"},
        {0xb5, "SECURITY PROTOCOL OUT"},
    };
    const char *name = "UNDEFINED";
    for (size_t i = 0; i < ARRAY_COUNT(commands); i++)
        if (commands[i].opcode == field.value)
            name = commands[i].name;
    uint64_t group = ftrace_uint(event, "group_id");
    return group ? datum_string(
                       trace_intern_printf(event->trace, "%s (GID=%#" PRIx64 ")", name, group))
                 : datum_text(event, name);
}

/* clang-format off */
static const struct ftrace_rule rules[] = {
    {"block_io_start", RULE_BEGIN, &block_device, {"{dev}"}, .name = "block_io", .args = "sector"},
    {"block_io_done", RULE_END, &block_device, {"{dev}"}, .name = "block_io", .args = "sector"},

    {"ufshcd_clk_gating", RULE_COUNTER,
     COUNTER_TRACK("ufs_clkgating", .name = "io.ufs.clkgating (OFF:0/REQ_OFF/REQ_ON/ON:3)"),
     .value = "{state:gating_level}"},
    {"ufshcd_command", RULE_COUNTER,
     COUNTER_TRACK("ufs_command_count", .name = "io.ufs.command.count"),
     .value = "{doorbell:commands_in_flight}"},
    {"ufshcd_command", RULE_BEGIN, &ufs_tag, {"{tag}"}, .when = "{str_t} == 0",
     .track_name = "io.ufs.command.tag[{tag:three_digits}]", .name = "{opcode:scsi_command}"},
    {"ufshcd_command", RULE_END, &ufs_tag, {"{tag}"}, .when = "{str_t} != 0",
     .track_name = "io.ufs.command.tag[{tag:three_digits}]"},

    {"f2fs_iostat", RULE_COUNTERS, IOSTAT_TRACK("f2fs_iostat"), {"{dev:major_minor}"},
     .args = "write_app_total={app_wio}, write_app_direct={app_dio},"
             "write_app_buffered={app_bio}, write_app_mapped={app_mio},"
             "write_fs_data={fs_dio}, write_fs_node={fs_nio}, write_fs_meta={fs_mio},"
             "write_gc_data={fs_gc_dio}, write_gc_node={fs_gc_nio},"
             "write_cp_data={fs_cp_dio}, write_cp_node={fs_cp_nio}, write_cp_meta={fs_cp_mio},"
             "read_app_total={app_rio}, read_app_direct={app_drio},"
             "read_app_buffered={app_brio}, read_app_mapped={app_mrio},"
             "read_fs_data={fs_drio}, read_fs_gdata={fs_gdrio}, read_fs_cdata={fs_cdrio},"
             "read_fs_node={fs_nrio}, read_fs_meta={fs_mrio}, other_fs_discard={fs_discard}"},
#define LATENCIES(key, prefix) \
    key "_peak={" prefix "_peak}," key "_avg={" prefix "_avg}," key "_cnt={" prefix "_cnt}"
    {"f2fs_iostat_latency", RULE_COUNTERS, IOSTAT_TRACK("f2fs_iostat_latency"),
     {"{dev:major_minor}"},
     .args = LATENCIES("read_data", "d_rd") ","
             LATENCIES("read_node", "n_rd") ","
             LATENCIES("read_meta", "m_rd") ","
             LATENCIES("write_sync_data", "d_wr_s") ","
             LATENCIES("write_sync_node", "n_wr_s") ","
             LATENCIES("write_sync_meta", "m_wr_s") ","
             LATENCIES("write_async_data", "d_wr_as") ","
             LATENCIES("write_async_node", "n_wr_as") ","
             LATENCIES("write_async_meta", "m_wr_as")},
};
/* clang-format on */

DEFINE_FTRACE_RULES(storage, rules);

/* A read may end on any thread, and is known by its place in its file. This is its reader's tid
 * plus 1, or 0 if it is not under way. */
static int64_t *reader_of(const struct ftrace_event *event) {
    return FTRACE_REMEMBERED(event, &file_reads, ftrace_uint(event, "ino"),
                             ftrace_uint(event, "offset"));
}

DEFINE_CONVERSION(reader) {
    const int64_t *reader = reader_of(event);
    return datum_int(reader ? *reader - 1 : -1);
}

static void parse_file_read(const struct ftrace_event *event) {
    static const struct ftrace_rule begun = {
        .action = RULE_BEGIN,
        &file_reads,
        .cookie = "{:tid}",
        .name = "android_fs_data_read",
        .args = "file_path={pathbuf}, offset_start={offset}, bytes_read_start={bytes}"};
    static const struct ftrace_rule ended = {.action = RULE_END,
                                             &file_reads,
                                             .cookie = "{:reader}",
                                             .when = "{:reader} >= 0",
                                             .args = "offset_end={offset}, bytes_read_end={bytes}"};
    bool begins = bytes_ends_with(event->kind->name, "start");
    ftrace_apply_rule(event, begins ? &begun : &ended);
    int64_t *reader = reader_of(event);
    if (reader && !(begins && *reader))
        *reader = begins ? event->tid + 1 : 0;
}

DEFINE_FTRACE_HANDLER(file_read, .events = "android_fs_dataread_start android_fs_dataread_end",
                      .parse = parse_file_read);

DEFINE_CONVERSION(process) {
    return datum_uint(process_get(event->machine, event->tid));
}

static void parse_checkpoint(const struct ftrace_event *event) {
    enum {
        STARTED = 0,
        FINISHED = 2
    };
    static const char *const reasons[] = {"Umount",  "Fastboot", "Sync",  "Recovery",
                                          "Discard", "Trimmed",  "Pause", "Resize"}; /* by bit */
    static const struct ftrace_rule started = {.action = RULE_REPLACE,
                                               &checkpoints,
                                               {"{:process}"},
                                               .track_name = "f2fs_ckpt {:tid}",
                                               .name = "F2fs Write Checkpoint",
                                               .args = "dev, reason_int={reason}"};
    static const struct ftrace_rule finished = {
        .action = RULE_END, &checkpoints, {"{:process}"}, .track_name = "f2fs_ckpt {:tid}"};
    struct trace *trace = event->trace;
    uint64_t phase = ftrace_uint(event, "phase");
    if (phase == FINISHED)
        ftrace_apply_rule(event, &finished);
    row_id slice = phase == STARTED ? ftrace_apply_rule(event, &started) : NO_ROW;
    if (slice == NO_ROW)
        return;
    struct args args = {0};
    string_id key = trace_intern_text(trace, "reason_str");
    uint64_t bits = ftrace_uint(event, "reason");
    if (!bits)
        args_add_string(&args, key, trace_intern_text(trace, "Unknown"));
    for (size_t bit = 0, count = 0; bit < ARRAY_COUNT(reasons); bit++)
        if (bits >> bit & 1)
            args_add(&args,
                     (struct arg_key){trace_intern_printf(trace, "reason_str[%zu]", count++), key},
                     ARG_STRING, trace_intern_text(trace, reasons[bit]));
    slice_add_args(event->importer,
                   &(struct slice_event){
                       event->ts, column_row(&slice_table(trace)->track_id, slice), .args = &args});
    args_free(&args);
}

DEFINE_FTRACE_HANDLER(checkpoint, .events = "f2fs_write_checkpoint", .parse = parse_checkpoint);

/* A transfer is one slice, from its first message to the result that counts them all. What a
 * multiplexer sends on other adapters meanwhile is part of it. */
static void parse_i2c(const struct ftrace_event *event) {
    static const struct ftrace_rule begun = {.action = RULE_BEGIN, .name = "i2c-{adapter_nr}"};
    static const struct ftrace_rule ended = {.action = RULE_END, .name = "i2c-{adapter_nr}"};
    /* The adapter, above the number of messages so far; 0 between transfers. */
    int64_t *transfer = FTRACE_REMEMBERED(event, &begun, event->utid);
    if (!transfer)
        return;
    int64_t adapter = (int64_t)(uint16_t)ftrace_int(event, "adapter_nr") << 32;
    int64_t sent = (uint16_t)ftrace_int(event, "msg_nr") + 1;
    if (bytes_is(event->kind->name, "i2c_result")) {
        if (!*transfer || *transfer != (adapter | (uint16_t)ftrace_int(event, "nr_msgs")))
            return;
        *transfer = 0;
        ftrace_apply_rule(event, &ended);
    } else if (*transfer) {
        *transfer += max_int(sent - (uint32_t)*transfer, 0);
    } else {
        *transfer = adapter | sent;
        ftrace_apply_rule(event, &begun);
    }
}

DEFINE_FTRACE_HANDLER(i2c, .events = "i2c_read i2c_write i2c_result", .parse = parse_i2c);
