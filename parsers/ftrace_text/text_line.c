/* A task's name may hold anything, so a line is read outward from its "[cpu]". */
#include "parsers/ftrace_text/text_line.h"

#include "base/units.h"
#include "store/schema/machines.h"

enum {
    /* The task and its ids take far less, even behind the name of one of trace-cmd's buffers. */
    LONGEST_PREFIX = 256,
    /* Interrupts off, reschedule, interrupt context and preemption depth. Newer kernels add more.
     */
    BASIC_FLAGS = 4,
    SECOND_DECIMALS = 9,
    /* The latency format cuts a name at this length. */
    LATENCY_NAME_SIZE = 8,
};

static bool ends_in(struct bytes text, char c) {
    return text.size && text.data[text.size - 1] == c;
}

static void drop_trailing(struct bytes *text, char c) {
    while (ends_in(*text, c))
        text->size--;
}

static bool take_last(struct bytes *text, char c) {
    bool found = ends_in(*text, c);
    text->size -= found;
    return found;
}

static bool take_last_number(struct bytes *text, uint32_t *number) {
    size_t start = text->size;
    while (start && char_is_digit(text->data[start - 1]))
        start--;
    int64_t value;
    if (!bytes_to_int(bytes_after(*text, start), &value) || value >= UINT32_MAX)
        return false;
    text->size = start;
    *number = (uint32_t)value;
    return true;
}

bool ftrace_parse_task(struct bytes text, struct ftrace_line *line) {
    uint32_t pid = FTRACE_NO_PID;
    uint32_t tid;
    drop_trailing(&text, ' ');
    if (take_last(&text, ')')) {
        if (!take_last_number(&text, &pid))
            drop_trailing(&text, '-');
        drop_trailing(&text, ' ');
        if (!take_last(&text, '('))
            return false;
        drop_trailing(&text, ' ');
    }
    if (!take_last_number(&text, &tid) || !take_last(&text, '-'))
        return false;
    line->pid = pid;
    line->tid = tid;
    line->task = bytes_trim(text);
    if (bytes_is(line->task, "<...>"))
        line->task = NO_BYTES;
    return true;
}

bool ftrace_parse_decimal(struct bytes text, int decimals, int64_t *number) {
    int64_t sum = 0;
    bool in_fraction = false;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '.' && i && !in_fraction) {
            in_fraction = true;
        } else if (!char_is_digit(text.data[i])) {
            return false;
        } else if (!in_fraction || decimals) {
            sum = saturating_add(saturating_mul(sum, 10), text.data[i] - '0');
            decimals -= in_fraction;
        }
    }
    while (decimals--)
        sum = saturating_mul(sum, 10);
    if (text.size)
        *number = sum;
    return text.size;
}

/* "do_close <-sys_close", or the first name alone. A module's name may follow either. */
static bool is_function_call(struct bytes text) {
    struct bytes name = bytes_take_word(&text);
    for (size_t i = 0; i < name.size && name.data[i] != '('; i++)
        if (!char_is_letter(name.data[i]) && !char_is_digit(name.data[i]) &&
            !strchr("_.+/", name.data[i]))
            return false;
    return name.size && (!text.size || bytes_contains(text, " <-"));
}

bool ftrace_parse_body(struct bytes text, struct ftrace_line *line) {
    text = bytes_trim(text);
    size_t size = 0;
    while (size < text.size && text.data[size] != ':' && text.data[size] != ' ' &&
           text.data[size] != '(')
        size++;
    struct bytes rest = bytes_after(text, size);
    line->event = bytes_first(text, size);
    bool is_syscall = bytes_starts_with(text, "sys_") &&
                      (bytes_starts_with(rest, " -> ") ||
                       (bytes_starts_with(rest, "(") && bytes_ends_with(rest, ")")));
    if (is_syscall || (size && bytes_take_prefix(&rest, ":"))) {
        line->details = bytes_trim(rest);
    } else if (bytes_starts_with(text, "<") && bytes_contains(text, "stack trace")) {
        line->event =
            bytes_starts_with(text, "<user") ? BYTES("user_stack") : BYTES("kernel_stack");
        line->details = BYTES("");
    } else if (is_function_call(text)) {
        line->event = BYTES("function");
        line->details = text;
    } else {
        return false;
    }
    return true;
}

/* "SECONDS.FRACTION:", a count such as "5500000000:", or the latency format's "731us+:". */
static enum ftrace_line_kind take_time(struct bytes *rest, int64_t *ts) {
    size_t colon = bytes_find_char(bytes_first(*rest, LONGEST_PREFIX), ':');
    if (colon == NOT_FOUND)
        return FTRACE_NO_LINE;
    struct bytes time = bytes_trim(bytes_first(*rest, colon));
    *rest = bytes_after(*rest, colon + 1);
    time.size -= time.size && strchr("+!#*@$", time.data[time.size - 1]);
    bool in_microseconds = take_last(&time, 's') && take_last(&time, 'u');
    bool in_seconds = bytes_find_char(time, '.') != NOT_FOUND;
    if (!ftrace_parse_decimal(time, in_seconds ? SECOND_DECIMALS : 0, ts))
        return FTRACE_NO_LINE;
    *ts = saturating_mul(*ts, in_microseconds ? NS_PER_US : 1);
    return in_microseconds || in_seconds ? FTRACE_TIMED_LINE : FTRACE_COUNTED_LINE;
}

/* "flags time: event: details". Some tools leave no space after the flags. */
static enum ftrace_line_kind parse_event(struct bytes rest, struct ftrace_line *line) {
    struct bytes after = rest;
    struct bytes first = bytes_take_word(&after);
    if (first.size && !ends_in(first, ':') && !bytes_ends_with(first, "us")) {
        rest = after;
    } else if (first.size && !char_is_digit(first.data[0])) {
        rest = bytes_after(rest, (size_t)(first.data - rest.data) + BASIC_FLAGS);
        while (rest.size && !char_is_digit(rest.data[0]))
            rest = bytes_after(rest, 1);
    }
    enum ftrace_line_kind kind = take_time(&rest, &line->ts);
    return kind && ftrace_parse_body(rest, line) ? kind : FTRACE_NO_LINE;
}

/* Takes digits off the front of `text`. */
static bool take_cpu(struct bytes *text, uint32_t *cpu) {
    size_t size = 0;
    for (*cpu = 0; size < text->size && char_is_digit(text->data[size]) && *cpu < CPUS_PER_MACHINE;
         size++)
        *cpu = *cpu * 10 + (uint32_t)(text->data[size] - '0');
    *text = bytes_after(*text, size);
    return size && *cpu < CPUS_PER_MACHINE;
}

/* There the CPU has no brackets, and the flags follow it at once. */
static enum ftrace_line_kind parse_latency_line(struct bytes text, struct ftrace_line *line) {
    for (size_t at = 1; at < min_size(text.size, LONGEST_PREFIX); at++) {
        struct bytes rest = bytes_after(text, at);
        if (text.data[at - 1] != ' ' || !take_cpu(&rest, &line->cpu) || rest.size < BASIC_FLAGS ||
            rest.data[0] == ' ' || !ftrace_parse_task(bytes_first(text, at), line))
            continue;
        line->task_is_cut = line->task.size == LATENCY_NAME_SIZE;
        enum ftrace_line_kind kind = parse_event(rest, line);
        if (kind)
            return kind;
    }
    return FTRACE_NO_LINE;
}

enum ftrace_line_kind ftrace_parse_line(struct bytes text, struct ftrace_line *line) {
    struct bytes prefix = bytes_first(text, LONGEST_PREFIX);
    enum ftrace_line_kind kind = FTRACE_NO_LINE;
    line->task_is_cut = false;
    for (size_t at = 0, gap;
         !kind && (gap = bytes_find_char(bytes_after(prefix, at), '[')) != NOT_FOUND;) {
        at += gap + 1;
        struct bytes rest = bytes_after(text, at);
        if (take_cpu(&rest, &line->cpu) && bytes_take_prefix(&rest, "]") &&
            ftrace_parse_task(bytes_first(text, at - 1), line))
            kind = parse_event(rest, line);
    }
    return kind ? kind : parse_latency_line(text, line);
}
