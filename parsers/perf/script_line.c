#include "parsers/perf/script_line.h"

#include "base/calendar.h"
#include "base/units.h"

#define EVENT_MODIFIERS "ukhIGHpPSDWebRX"
#define SAMPLE_FLAGS "KUHGgMESp"

enum {
    SIXTY = 60,
    MAX_TASK_SIZE = 160, /* of the columns before the time */
    MAX_NAME_SIZE = 15,  /* the kernel's limit, which other tools that print this form exceed */
    /* With the space before it. Only these tell a lone period from a tid, and a frame from both. */
    PERIOD_WIDTH = 10,
    ADDRESS_WIDTH = 17,
    MAX_ADDRESS_DIGITS = 16,
};

static bool is_made_of(struct bytes word, const char *characters) {
    for (size_t i = 0; i < word.size; i++)
        if (!word.data[i] || !strchr(characters, word.data[i]))
            return false;
    return word.size;
}

static struct bytes trim_end(struct bytes text) {
    while (text.size && char_is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

static struct bytes take_last_word(struct bytes *text) {
    struct bytes rest = trim_end(*text);
    size_t start = rest.size;
    while (start && !char_is_space(rest.data[start - 1]))
        start--;
    *text = bytes_first(rest, start);
    return bytes_after(rest, start);
}

static bool parse_count(struct bytes word, int64_t *number) {
    int64_t value;
    if (!word.size || !char_is_digit(word.data[0]) || !bytes_to_int(word, &value))
        return false;
    *number = value;
    return true;
}

/* Seconds, with any number of decimals. */
static bool parse_seconds(struct bytes word, int64_t *ts) {
    int64_t seconds;
    if (!parse_count(bytes_take_until(&word, '.'), &seconds))
        return false;
    int64_t ns = 0;
    int64_t unit = NS_PER_SECOND;
    for (size_t i = 0; i < word.size; i++) {
        if (!char_is_digit(word.data[i]))
            return false;
        ns += (word.data[i] - '0') * (unit /= 10);
    }
    *ts = saturating_add(saturating_mul(seconds, NS_PER_SECOND), ns);
    return true;
}

static bool take_part(struct bytes *text, char separator, int *part) {
    int64_t number;
    if (!text->size || !parse_count(bytes_take_until(text, separator), &number) ||
        number > INT16_MAX)
        return false;
    *part = (int)number;
    return true;
}

/* Takes "2024-03-01 12:30:05.250000" off the end. It names no zone, and is read as UTC. */
static bool take_time_of_day(struct bytes *text, int64_t *ts) {
    struct bytes rest = *text;
    struct bytes clock = take_last_word(&rest);
    struct {
        int year, month, day, hour, minute;
    } parts;
    if (bytes_find_char(clock, ':') == NOT_FOUND)
        return false;
    struct bytes date = take_last_word(&rest);
    int64_t ns;
    if (!take_part(&date, '-', &parts.year) || !take_part(&date, '-', &parts.month) ||
        !take_part(&date, '-', &parts.day) || !take_part(&clock, ':', &parts.hour) ||
        !take_part(&clock, ':', &parts.minute) || !clock.size || !parse_seconds(clock, &ns))
        return false;
    int64_t seconds = date_start_seconds((struct date){parts.year, parts.month, parts.day}) +
                      ((int64_t)parts.hour * SIXTY + parts.minute) * SIXTY;
    *ts = saturating_add(saturating_mul(seconds, NS_PER_SECOND), ns);
    *text = rest;
    return true;
}

static bool take_cpu(struct bytes *text, struct script_heading *heading) {
    struct bytes rest = *text;
    struct bytes word = take_last_word(&rest);
    int64_t cpu;
    if (!bytes_ends_with(word, "]") || !bytes_take_prefix(&word, "[") ||
        !bytes_to_int(bytes_first(word, word.size - 1), &cpu))
        return false;
    heading->cpu = cpu < 0 ? NULL_INT : cpu;
    *text = rest;
    return true;
}

static bool take_ids(struct bytes *text, struct script_heading *heading) {
    struct bytes rest = *text;
    struct bytes word = take_last_word(&rest);
    size_t slash = bytes_find_char(word, '/');
    int64_t pid = NULL_INT;
    int64_t tid;
    if ((slash != NOT_FOUND && !bytes_to_int(bytes_first(word, slash), &pid)) ||
        !bytes_to_int(bytes_after(word, slash + 1), &tid))
        return false;
    heading->pid = pid;
    heading->tid = tid;
    *text = rest;
    return true;
}

/* The columns before the time. */
static void parse_task(struct bytes text, struct script_heading *heading) {
    int64_t time_of_day;
    if (take_time_of_day(&text, &time_of_day) && heading->ts == NULL_INT)
        heading->ts = time_of_day;
    struct bytes before = text;
    struct bytes flags = take_last_word(&before);
    if (is_made_of(flags, SAMPLE_FLAGS) && flags.size <= 2 && bytes_trim(before).size) {
        heading->flags = flags;
        text = before;
    }
    take_cpu(&text, heading);
    take_ids(&text, heading);
    heading->name = bytes_trim(text);
}

static bool is_event(struct bytes word) {
    return word.size > 1 && bytes_ends_with(word, ":") && !bytes_starts_with(word, "PERF_RECORD_");
}

/* The columns after it. A number with no event after it may as well be an address. */
static void parse_event(struct bytes text, struct script_heading *heading) {
    struct bytes rest = heading->rest = text;
    struct bytes word = bytes_take_word(&rest);
    int64_t period;
    if (parse_count(word, &period)) {
        struct bytes after = rest;
        word = bytes_take_word(&rest);
        if (!is_event(word) && (word.size ? script_find_padded_frame(after) == NOT_FOUND
                                          : text.size - after.size >= ADDRESS_WIDTH))
            return;
        heading->period = period;
        heading->rest = after;
    }
    if (is_event(word)) {
        heading->event = bytes_first(word, word.size - 1);
        heading->rest = rest;
    }
}

static void clear(struct script_heading *heading) {
    *heading = (struct script_heading){NULL_INT, NULL_INT, NULL_INT, NULL_INT, NULL_INT};
}

bool script_parse_timed_heading(struct bytes line, struct script_heading *heading) {
    clear(heading);
    for (size_t colon = 0; colon < min_size(line.size, MAX_TASK_SIZE); colon++) {
        if (line.data[colon] != ':' ||
            (colon + 1 < line.size && !char_is_space(line.data[colon + 1])))
            continue;
        struct bytes task = bytes_first(line, colon);
        struct bytes word = take_last_word(&task);
        if (!parse_seconds(word, &heading->ts))
            continue;
        parse_task(task, heading);
        /* Whole seconds could be the end of a name. */
        if (bytes_find_char(word, '.') != NOT_FOUND || heading->tid != NULL_INT) {
            parse_event(bytes_after(line, colon + 1), heading);
            return true;
        }
        clear(heading);
    }
    return false;
}

size_t script_find_padded_frame(struct bytes text) {
    size_t found = NOT_FOUND;
    struct bytes rest = text;
    for (size_t start = 0; rest.size; start = text.size - rest.size) {
        struct bytes word = bytes_take_word(&rest);
        if (text.size - rest.size - start >= ADDRESS_WIDTH && word.size <= MAX_ADDRESS_DIGITS &&
            is_made_of(word, "0123456789abcdef") &&
            (found == NOT_FOUND || bytes_trim(rest).size ||
             !bytes_ends_with(bytes_first(text, start), ")")))
            found = start;
    }
    return found;
}

/* A number is the period if it is padded as one, or if it comes after the thread's. */
static void take_period(struct bytes *task, struct script_heading *heading) {
    struct bytes before = *task;
    struct bytes word = take_last_word(&before);
    int64_t period;
    if (!parse_count(word, &period))
        return;
    struct script_heading others;
    clear(&others);
    parse_task(before, &others);
    if (trim_end(*task).size - trim_end(before).size >= PERIOD_WIDTH || others.tid != NULL_INT ||
        others.cpu != NULL_INT || others.ts != NULL_INT) {
        heading->period = period;
        *task = before;
    }
}

bool script_parse_untimed_heading(struct bytes line, struct script_heading *heading) {
    clear(heading);
    struct bytes task = bytes_first(line, script_find_padded_frame(line));
    heading->rest = bytes_after(line, task.size);
    for (struct bytes rest = task, word; (word = bytes_take_word(&rest)).size;) {
        if (is_event(word)) {
            heading->event = bytes_first(word, word.size - 1);
            heading->rest = bytes_after(line, task.size - rest.size);
            task.size = (size_t)(word.data - line.data);
            break;
        }
    }
    take_period(&task, heading);
    parse_task(task, heading);
    return heading->name.size <= MAX_NAME_SIZE && bytes_trim(line).size;
}

/* Removes the "(<binary>)" from the end of a frame. Both it and the symbol may hold parentheses. */
static struct bytes take_binary(struct bytes *frame) {
    size_t depth = 0;
    for (size_t at = bytes_ends_with(*frame, ")") ? frame->size : 0; at--;) {
        depth += frame->data[at] == ')';
        if (frame->data[at] != '(' || --depth)
            continue;
        if (at && !char_is_space(frame->data[at - 1]))
            break;
        struct bytes path = bytes_after(bytes_first(*frame, frame->size - 1), at + 1);
        *frame = bytes_trim(bytes_first(*frame, at));
        return path;
    }
    return NO_BYTES;
}

static struct bytes without_offset(struct bytes text) {
    size_t plus = bytes_find_last_char(text, '+');
    struct bytes offset = plus == NOT_FOUND ? NO_BYTES : bytes_after(text, plus + 1);
    uint64_t number;
    return bytes_starts_with(offset, "0x") && bytes_to_hex(offset, &number)
               ? bytes_first(text, plus)
               : text;
}

/* Registers, branches, instructions and page sizes follow a heading's frame. */
static struct bytes without_later_columns(struct bytes text) {
    static const char *const starts[] = {" ABI:", " ilen: ", " insn: ", " IPC: "};
    if (bytes_ends_with(text, ")"))
        return text;
    for (size_t i = 0; i < ARRAY_COUNT(starts); i++)
        text = bytes_first(text, bytes_find(text, starts[i]));
    size_t binary = min_size(bytes_find(text, " (/"), bytes_find(text, " (["));
    size_t close = bytes_find_last_char(text, ')');
    return trim_end(binary < close && close != NOT_FOUND ? bytes_first(text, close + 1) : text);
}

bool script_parse_frame(struct bytes line, struct script_frame *frame) {
    if (!bytes_to_hex(bytes_take_word(&line), &frame->address))
        return false;
    line = bytes_trim(without_later_columns(trim_end(line)));
    frame->binary = without_offset(take_binary(&line));
    frame->symbol = line.size ? without_offset(line) : NO_BYTES;
    return true;
}

struct bytes script_tracepoint_name(struct bytes event) {
    struct bytes group = bytes_take_until(&event, ':');
    struct bytes name = event.size ? bytes_take_until(&event, ':') : NO_BYTES;
    name = bytes_first(name, bytes_find_char(name, '/'));
    return name.size && !bytes_is(group, "mem") && bytes_find_char(group, '/') == NOT_FOUND &&
                   !is_made_of(name, EVENT_MODIFIERS)
               ? name
               : NO_BYTES;
}
