#include "parsers/firefox/profile.h"
#include "parsers/trackers/process_tracker.h"

static struct bytes unquoted(struct bytes text) {
    return bytes_take_prefix(&text, "\"") ? bytes_first(text, bytes_find_char(text, '"')) : text;
}

/* A number, or a string that holds one. samply adds ".1" to an id that is used again. Importers
 * write any text, which gets a negative number of its own. */
static int64_t task_id(struct firefox_reader *reader, struct bytes text) {
    int64_t id;
    text = unquoted(text);
    if (bytes_to_int(bytes_first(text, bytes_find_char(text, '.')), &id))
        return id;
    return text.size ? -(int64_t)key_map_number(&reader->task_ids, text) : 0;
}

struct firefox_process *firefox_process_of(struct firefox_reader *reader, struct bytes pid) {
    struct bytes key = pid.data ? unquoted(pid) : BYTES("");
    struct firefox_process *process = key_map_get_pointer(&reader->processes, key);
    if (process)
        return process;
    process = arena_alloc(&reader->importer->arena, sizeof *process);
    if (!process || !key_map_put_pointer(&reader->processes, key, process))
        return NULL;
    *process =
        (struct firefox_process){task_id(reader, pid), bytes_contains(key, "."), .upid = NO_ROW};
    return process;
}

struct firefox_thread *firefox_add_thread(struct firefox_reader *reader,
                                          const struct firefox_parts *parts) {
    struct firefox_process *process = firefox_process_of(reader, parts->pid);
    struct firefox_thread *thread = arena_alloc(&reader->importer->arena, sizeof *thread);
    if (!process || !thread)
        return NULL;
    string_id process_name = firefox_intern(reader, parts->process_name);
    if (trace_text(reader->importer->trace, process_name).size)
        process->name = process_name; /* after an exec, the later name */
    *thread = (struct firefox_thread){process, task_id(reader, parts->tid),
                                      firefox_intern(reader, parts->name), NO_ROW};
    return thread;
}

row_id firefox_upid(struct machine *host, struct firefox_process *process) {
    if (process->upid != NO_ROW)
        return process->upid;
    process->upid =
        process->pid_is_reused
            ? process_start(host, &(struct process_start){NULL_INT, process->pid, NO_ROW})
            : process_get(host, process->pid);
    if (process->name)
        process_set_name(host, process->upid, process->name, PROCESS_NAME_OTHER);
    return process->upid;
}

row_id firefox_utid(struct machine *host, struct firefox_thread *thread) {
    if (thread->utid != NO_ROW)
        return thread->utid;
    if (thread->process->pid_is_reused)
        firefox_upid(host, thread->process);
    thread->utid = thread_get_in_process(host, thread->tid, thread->process->pid);
    firefox_upid(host, thread->process);
    thread_set_name(host, thread->utid, thread->name, THREAD_NAME_OTHER);
    return thread->utid;
}
