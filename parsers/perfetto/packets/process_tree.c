/* ProcessTree packets: what the recorder read in /proc about the processes and threads it met. */
#include "parsers/load/stats.h"
#include "parsers/perfetto/packets/packet.h"
#include "parsers/trackers/process_tracker.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/system/processes.pb.h"

DEFINE_STAT(namespaced_thread_missing_process, STAT_ERROR,
            "Threads in a pid namespace whose process was not known to be in one.",
            .advice = "Their track events may be put on the wrong thread. The packet about the "
                      "process was lost: give linux.process_stats a buffer of its own.");

/* The parent of every kernel thread. */
enum {
    KTHREADD_PID = 2
};

struct tree {
    struct machine *machine;
    int64_t ts;
    struct map kernel_threads; /* the pids of those in this packet */
    struct buffer cmdline;
};

/* /proc shows "kworker/0:1-events": the worker, and then what it happens to be doing. */
static struct bytes without_current_work(struct bytes name) {
    if (!bytes_starts_with(name, "kworker/"))
        return name;
    return bytes_first(name, min_size(bytes_find_char(name, '-'), bytes_find_char(name, '+')));
}

/* A task has an id in each pid namespace that it is nested in. It knows itself by the last. */
static void read_namespace(const struct tree *tree, struct bytes task, uint32_t field, int64_t pid,
                           int64_t tid) {
    int64_t innermost = NULL_INT;
    uint64_t id;
    for (struct wire_numbers ids = {task, field}; wire_next_number(&ids, &id);)
        innermost = (uint32_t)id;
    if (innermost != NULL_INT && !thread_set_namespace(tree->machine, pid, tid, innermost))
        stats_log(tree->machine, &stat_namespaced_thread_missing_process, tree->ts,
                  &(struct args){0});
}

/* Joins the arguments in tree->cmdline, and returns the length of the program's name in it. */
static size_t join_cmdline(struct tree *tree, struct bytes process) {
    size_t count = 0;
    size_t first_size = 0;
    tree->cmdline.size = 0;
    WIRE_FOR_EACH (field, process) {
        if (field.number != TREE_PROCESS_CMDLINE)
            continue;
        if (count++)
            buffer_append_char(&tree->cmdline, ' ');
        else
            first_size = field.bytes.size;
        buffer_append(&tree->cmdline, field.bytes);
    }
    /* A process that rewrites its command line, as Chrome does, makes it all one argument. */
    return count == 1 ? bytes_find_char(buffer_bytes(&tree->cmdline), ' ') : first_size;
}

static void read_start(struct machine *machine, row_id upid, int64_t since_boot) {
    struct column *start_ts = &process_table(machine->trace)->start_ts;
    int64_t ts;
    if (column_int(start_ts, upid) == NULL_INT &&
        clock_to_trace_time(machine, (struct clock){CLOCK_ID_BOOTTIME}, since_boot, &ts))
        column_set_int(start_ts, upid, ts);
}

static void parse_process(struct tree *tree, struct bytes process) {
    struct machine *machine = tree->machine;
    struct trace *trace = machine->trace;
    struct wire_field fields[TREE_PROCESS_FIELD_LIMIT];
    wire_index(process, fields, TREE_PROCESS_FIELD_LIMIT);
    /* Without a command line, the process was gone by the time that it was looked up. */
    if (!fields[TREE_PROCESS_CMDLINE].number)
        return;
    uint32_t pid = wire_uint32(fields[TREE_PROCESS_PID]);
    uint32_t parent_pid = wire_uint32(fields[TREE_PROCESS_PPID]);
    size_t name_size = join_cmdline(tree, process);
    struct bytes cmdline = buffer_bytes(&tree->cmdline);
    if (parent_pid == KTHREADD_PID) {
        map_put(&tree->kernel_threads, pid, true);
        cmdline = without_current_work(cmdline);
    }

    row_id parent_upid = process_get(machine, parent_pid);
    row_id upid = process_get(machine, pid);
    process_set_parent(machine, upid, parent_upid);
    process_set_name(machine, upid, trace_intern(trace, bytes_first(cmdline, name_size)),
                     PROCESS_NAME_SYSTEM);
    column_set_text(&process_table(trace)->cmdline, upid, cmdline);
    if (fields[TREE_PROCESS_CMDLINE_IS_COMM].value)
        thread_set_name(machine, thread_get(machine, pid), trace_intern(trace, cmdline),
                        THREAD_NAME_PROCESS_TREE);
    if (fields[TREE_PROCESS_UID].number)
        process_set_uid(machine, upid, wire_uint32(fields[TREE_PROCESS_UID]));
    if (fields[TREE_PROCESS_PROCESS_START_FROM_BOOT].number)
        read_start(machine, upid, wire_int64(fields[TREE_PROCESS_PROCESS_START_FROM_BOOT]));
    if (fields[TREE_PROCESS_NSPID].number)
        read_namespace(tree, process, TREE_PROCESS_NSPID, pid, pid);
    struct args *args = fields[TREE_PROCESS_IS_KTHREAD].number ? process_args(machine, upid) : NULL;
    if (args)
        args_add_bool(args, trace_intern_text(trace, "is_kthread"),
                      fields[TREE_PROCESS_IS_KTHREAD].value);
}

static void parse_thread(const struct tree *tree, struct bytes thread) {
    struct machine *machine = tree->machine;
    struct wire_field fields[TREE_THREAD_FIELD_LIMIT];
    wire_index(thread, fields, TREE_THREAD_FIELD_LIMIT);
    uint32_t tid = wire_uint32(fields[TREE_THREAD_TID]);
    uint32_t pid = wire_uint32(fields[TREE_THREAD_TGID]);
    row_id utid = thread_get_in_process(machine, tid, pid);
    struct bytes name = fields[TREE_THREAD_NAME].bytes;
    if (tid == pid && map_find(&tree->kernel_threads, pid))
        name = without_current_work(name);
    thread_set_name(machine, utid, trace_intern(machine->trace, name), THREAD_NAME_PROCESS_TREE);
    if (fields[TREE_THREAD_NSTID].number)
        read_namespace(tree, thread, TREE_THREAD_NSTID, pid, tid);
}

static void parse_process_tree(const struct packet *packet) {
    struct tree tree = {packet->machine, packet->ts};
    WIRE_FOR_EACH (field, packet->payload)
        if (field.number == PROCESS_TREE_PROCESSES && importer_running(packet->importer))
            parse_process(&tree, field.bytes);
    WIRE_FOR_EACH (field, packet->payload)
        if (field.number == PROCESS_TREE_THREADS && importer_running(packet->importer))
            parse_thread(&tree, field.bytes);
    map_free(&tree.kernel_threads);
    buffer_free(&tree.cmdline);
}

DEFINE_PACKET_HANDLER(process_tree, .field = PACKET_PROCESS_TREE, .parse = parse_process_tree);
