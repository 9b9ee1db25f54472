/* The kernel prints "sys_read(fd: 3, count: 10)" and "sys_read -> 0x10", and trace-cmd and perf
 * print "sys_enter_read: fd: 0x00000003, count: 0x00000010" and "sys_exit_read: 0x10". Every
 * number is hex, with or without its 0x. */
#include "parsers/trackers/ftrace_lines/text_syscalls.h"

#include <inttypes.h>

#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_tracker.h"

#define ENTER "sys_enter_"
#define EXIT "sys_exit_"

/* Newer kernels follow a pointer with the text that it points to. */
static void append_arguments(struct buffer *text, struct bytes arguments) {
    while (arguments.size) {
        struct bytes value = bytes_take_until(&arguments, ',');
        struct bytes name = bytes_trim(bytes_take_until(&value, ':'));
        uint64_t number;
        /* Under options/verbose, a type precedes the name. */
        size_t space = bytes_find_last_char(name, ' ');
        name = bytes_after(name, space == NOT_FOUND ? 0 : space + 1);
        if (bytes_to_hex(bytes_take_word(&value), &number))
            buffer_printf(text, "%.*s=%" PRId64 " ", BYTES_FORMAT(name), (int64_t)number);
    }
}

bool text_syscall_rewrite(struct ftrace_line *line, struct buffer *text) {
    struct bytes call = line->event;
    struct bytes details = line->details;
    if (!bytes_starts_with(call, "sys_"))
        return false;
    bool enters = bytes_starts_with(details, "(") && bytes_ends_with(details, ")");
    /* Only the details tell sys_exit_group(...), a call, from the exit of one. */
    if (!(enters && bytes_take_prefix(&call, "sys_")) &&
        !(bytes_take_prefix(&details, "->") && bytes_take_prefix(&call, "sys_")) &&
        !(enters = bytes_take_prefix(&call, ENTER)) && !bytes_take_prefix(&call, EXIT))
        return false;
    if (bytes_take_prefix(&details, "("))
        details.size -= details.size > 0;
    text->size = 0;
    buffer_append_text(text, enters ? ENTER : EXIT);
    buffer_append(text, call);
    size_t name_size = text->size;
    uint64_t result;
    if (enters)
        append_arguments(text, details);
    else if (bytes_to_hex(bytes_trim(details), &result))
        buffer_printf(text, "ret=%" PRId64, (int64_t)result);
    line->event = bytes_first(buffer_bytes(text), name_size);
    line->details = bytes_after(buffer_bytes(text), name_size);
    return true;
}

void text_syscall_parse(const struct ftrace_event *event, struct bytes name, struct args *args) {
    bool enters = bytes_take_prefix(&name, ENTER);
    if (!enters)
        bytes_take_prefix(&name, EXIT);
    struct slice_event slice = {
        event->ts, track_of_thread(event->machine, event->utid),
        .name = trace_intern_printf(event->trace, "sys_%.*s", BYTES_FORMAT(name)), .args = args};
    if (!enters)
        slice_end(event->importer, &slice);
    else if (bytes_is(name, "rt_sigreturn") || bytes_is(name, "exit") ||
             bytes_is(name, "exit_group"))
        slice_complete(event->importer, &slice, 0); /* these never return */
    else
        slice_begin(event->importer, &slice);
}

void text_syscall_end_write(const struct ftrace_event *event) {
    slice_end(event->importer,
              &(struct slice_event){event->ts, track_of_thread(event->machine, event->utid),
                                    .name = trace_intern_text(event->trace, "sys_write")});
}
