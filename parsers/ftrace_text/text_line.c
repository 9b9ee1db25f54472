/* A task's name may hold anything, so a line is read outward from its "[cpu]". */
#include "parsers/ftrace_text/text_line.h"

#include "store/schema/machines.h"

enum {
    /* The task and its ids take far less, even behind the name of one of trace-cmd's buffers. */
    LONGEST_PREFIX = 256,
    /* Interrupts off, reschedule, interrupt context and preemption depth. Newer kernels add more.
     */
    BASIC_FLAGS = 4,
    /* A whole number of this many digits is exact in a double. */
    EXACT_DIGITS = 15,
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

/* "task-tid", then perhaps "(pid)" or "(-----)". */
static bool parse_task(struct bytes text, struct ftrace_line *line) {
    drop_trailing(&text, ' ');
    line->pid = FTRACE_NO_PID;
    if (take_last(&text, ')')) {
        if (!take_last_number(&text, &line->pid))
            drop_trailing(&text, '-');
        drop_trailing(&text, ' ');
        if (!take_last(&text, '('))
            return false;
        drop_trailing(&text, ' ');
    }
    if (!take_last_number(&text, &line->tid) || !take_last(&text, '-'))
        return false;
    line->task = bytes_trim(text);
    if (bytes_is(line->task, "<...>"))
        line->task = NO_BYTES;
    return true;
}

/* Perfetto multiplies a double by 1e9 and truncates, which can lose a nanosecond. So does this,
 * so that the two agree. */
static bool parse_seconds(struct bytes text, int64_t *ts) {
    uint64_t digits = 0;
    double divisor = 1;
    size_t point = NOT_FOUND;
    for (size_t i = 0; i < text.size; i++) {
        if (char_is_digit(text.data[i])) {
            digits = digits * 10 + (uint64_t)(text.data[i] - '0');
            divisor *= point == NOT_FOUND ? 1 : 10;
        } else if (text.data[i] == '.' && point == NOT_FOUND) {
            point = i;
        } else {
            return false;
        }
    }
    double seconds = (double)digits / divisor;
    if (point == NOT_FOUND || !point ||
        (text.size - 1 > EXACT_DIGITS && !bytes_to_real(text, &seconds)))
        return false;
    *ts = saturating_from_real(seconds * 1e9);
    return true;
}

/* "flags seconds: event: details". Some tools leave no space after the flags. */
static bool parse_event(struct bytes rest, struct ftrace_line *line) {
    struct bytes time = bytes_take_word(&rest);
    if (!ends_in(time, ':')) {
        time = bytes_take_word(&rest);
    } else if (!char_is_digit(time.data[0])) {
        time = bytes_after(time, BASIC_FLAGS);
        while (time.size && !char_is_digit(time.data[0]))
            time = bytes_after(time, 1);
    }
    if (!take_last(&time, ':') || !parse_seconds(time, &line->ts))
        return false;
    rest = bytes_trim(rest);
    size_t size = 0;
    while (size < rest.size && rest.data[size] != ':' && rest.data[size] != ' ')
        size++;
    line->event = bytes_first(rest, size);
    rest = bytes_after(rest, size);
    if (!size || !bytes_take_prefix(&rest, ":"))
        return false;
    line->details = bytes_trim(rest);
    return true;
}

bool ftrace_parse_line(struct bytes text, struct ftrace_line *line) {
    struct bytes prefix = bytes_first(text, LONGEST_PREFIX);
    for (size_t at = 0, gap; (gap = bytes_find_char(bytes_after(prefix, at), '[')) != NOT_FOUND;) {
        at += gap + 1;
        size_t end = at;
        uint32_t cpu = 0;
        for (; end < text.size && char_is_digit(text.data[end]) && cpu < CPUS_PER_MACHINE; end++)
            cpu = cpu * 10 + (uint32_t)(text.data[end] - '0');
        struct bytes rest = bytes_after(text, end);
        line->cpu = cpu;
        if (end > at && cpu < CPUS_PER_MACHINE && bytes_take_prefix(&rest, "]") &&
            parse_task(bytes_first(text, at - 1), line) && parse_event(rest, line))
            return true;
    }
    return false;
}
