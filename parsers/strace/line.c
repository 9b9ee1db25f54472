#include "parsers/strace/line.h"

#include "base/units.h"

enum {
    /* The kernel's largest pid has 7 digits, and a time since 1970 has more. */
    LONGEST_PID = 7,
};

static size_t count_digits(struct bytes text) {
    size_t size = 0;
    while (size < text.size && char_is_digit(text.data[size]))
        size++;
    return size;
}

static bool take_number(struct bytes *text, int64_t *number) {
    size_t size = count_digits(*text);
    bool is_number = bytes_to_int(bytes_first(*text, size), number);
    *text = bytes_after(*text, size);
    return is_number;
}

/* "SECONDS[.FRACTION]" or "HH:MM:SS[.FRACTION]". */
static bool parse_time(struct bytes text, int64_t *ns) {
    int64_t seconds = 0;
    do {
        int64_t part;
        if (!take_number(&text, &part))
            return false;
        seconds = saturating_add(saturating_mul(seconds, 60), part);
    } while (bytes_take_prefix(&text, ":"));
    if ((text.size && !bytes_take_prefix(&text, ".")) || count_digits(text) != text.size)
        return false;
    *ns = saturating_mul(seconds, NS_PER_SECOND);
    int64_t scale = NS_PER_SECOND / 10;
    for (size_t i = 0; i < text.size; i++, scale /= 10)
        *ns = saturating_add(*ns, (text.data[i] - '0') * scale);
    return true;
}

/* With -Y, the thread's name follows in angle brackets. */
static void take_tid(struct bytes *text, struct strace_line *line) {
    struct bytes rest = *text;
    bool is_bracketed = bytes_take_prefix(&rest, "[pid ");
    rest = bytes_trim(rest);
    int64_t tid;
    if (count_digits(rest) > LONGEST_PID || !take_number(&rest, &tid))
        return;
    if (bytes_starts_with(rest, "<"))
        bytes_take_until(&rest, '>');
    if (!bytes_take_prefix(&rest, is_bracketed ? "]" : " "))
        return;
    line->tid = tid;
    line->tid_is_bare = !is_bracketed;
    *text = rest;
}

static void take_time(struct bytes *text, struct strace_line *line) {
    struct bytes rest = *text;
    struct bytes word = bytes_take_word(&rest);
    if (parse_time(word, &line->ts)) {
        line->time_kind = bytes_contains(word, ":")          ? STRACE_TIME_OF_DAY
                          : count_digits(word) > LONGEST_PID ? STRACE_EPOCH
                                                             : STRACE_RELATIVE;
        *text = rest;
    }
    /* What -r adds to another time, -n's number and -i's address. */
    for (*text = bytes_trim(*text); bytes_starts_with(*text, "(+") || bytes_starts_with(*text, "[");
         *text = bytes_trim(*text))
        bytes_take_until(text, text->data[0] == '(' ? ')' : ']');
}

static bool take_suffix(struct bytes *text, const char *suffix) {
    bool found = bytes_ends_with(*text, suffix);
    text->size -= found ? strlen(suffix) : 0;
    return found;
}

/* "ARGS) = RESULT [<DURATION>]". A string in the args may hold anything, and the result no " = ".
 */
static bool parse_return(struct bytes text, struct strace_line *line) {
    size_t open = bytes_find_last_char(text, '<');
    if (open != NOT_FOUND && open && text.data[open - 1] == ' ' && bytes_ends_with(text, ">") &&
        parse_time(bytes_after(bytes_first(text, text.size - 1), open + 1), &line->dur))
        text.size = open;
    for (size_t at = text.size; at-- > 0;) {
        if (!bytes_starts_with(bytes_after(text, at), " = "))
            continue;
        line->args = bytes_trim(bytes_first(text, at));
        line->result = bytes_trim(bytes_after(text, at + strlen(" = ")));
        if (take_suffix(&line->args, ")"))
            return true;
    }
    return false;
}

static bool parse_call(struct bytes text, struct strace_line *line) {
    line->resumes = bytes_take_prefix(&text, "<... ");
    size_t size = 0;
    while (size < text.size && (char_is_letter(text.data[size]) || char_is_digit(text.data[size]) ||
                                text.data[size] == '_' || text.data[size] == '?'))
        size++;
    line->name = bytes_first(text, size);
    text = bytes_after(text, size);
    if (!size || !bytes_take_prefix(&text, line->resumes ? " resumed>" : "("))
        return false;
    line->is_unfinished =
        take_suffix(&text, "<unfinished ...>") || take_suffix(&text, "<detached ...>");
    line->args = bytes_trim(text);
    return line->is_unfinished || parse_return(text, line);
}

bool strace_parse_line(struct bytes text, struct strace_line *line) {
    *line = (struct strace_line){.tid = NULL_INT, .dur = NULL_INT};
    text = bytes_trim(text);
    take_tid(&text, line);
    take_time(&text, line);
    if (bytes_take_prefix(&text, "+++ ") && take_suffix(&text, " +++")) {
        line->event = STRACE_EXIT;
        line->name = text;
    } else if (bytes_take_prefix(&text, "--- ") && take_suffix(&text, " ---")) {
        size_t brace = bytes_find_char(text, '{');
        line->event = STRACE_SIGNAL;
        line->name = bytes_trim(bytes_first(text, brace));
        line->args = bytes_after(text, brace);
    } else {
        return parse_call(text, line);
    }
    return true;
}
