#include "parsers/android/log_line.h"

enum {
    LOWEST_PRIORITY = 2, /* Android's number for V */
    /* Logcat cuts a line's head at 128 bytes, and Android Studio's columns take less than this. */
    LONGEST_HEAD = 512,
};

int64_t log_priority(char letter) {
    /* Android Studio says Assert for Fatal. */
    size_t level = bytes_find_char(BYTES("VDIWEFS"), (char)(letter == 'A' ? 'F' : letter));
    return level == NOT_FOUND ? 0 : LOWEST_PRIORITY + (int64_t)level;
}

struct bytes log_line_uncolored(struct bytes text) {
    if (bytes_starts_with(text, "\33[") && bytes_find_char(text, 'm') != NOT_FOUND)
        bytes_take_until(&text, 'm');
    text.size -= bytes_ends_with(text, "\33[0m") ? strlen("\33[0m") : 0;
    return text;
}

static struct bytes skip_spaces(struct bytes text) {
    while (text.size && text.data[0] == ' ')
        text = bytes_after(text, 1);
    return text;
}

/* Takes a priority's letter, if `after` follows it. */
static bool take_priority(struct bytes *text, const char *after, struct log_line *line) {
    struct bytes rest = bytes_after(*text, 1);
    if (!text->size || !(log_priority(text->data[0]) || text->data[0] == '?') ||
        !bytes_take_prefix(&rest, after))
        return false;
    line->priority = log_priority(text->data[0]);
    *text = rest;
    return true;
}

/* Takes the last part of "[UID:][PID:]ID". Old versions print a tid in hex. */
static bool take_last_id(struct bytes *ids, int64_t *id) {
    size_t colon = bytes_find_last_char(*ids, ':');
    struct bytes part = bytes_trim(bytes_after(*ids, colon == NOT_FOUND ? 0 : colon + 1));
    *ids = bytes_first(*ids, colon == NOT_FOUND ? 0 : colon);
    uint64_t bits;
    if (!bytes_starts_with(part, "0x") || !bytes_to_hex(part, &bits))
        return bytes_to_int(part, id) && *id >= 0;
    *id = (uint32_t)bits;
    return true;
}

/* Where `separator` is, or is but for its last space, which an editor trims off an empty message.
 */
static size_t find_end_of_head(struct bytes text, const char *separator) {
    size_t at = bytes_find(bytes_first(text, LONGEST_HEAD), separator);
    struct bytes trimmed = {separator, strlen(separator) - 1};
    if (at == NOT_FOUND && text.size >= trimmed.size &&
        bytes_equal(bytes_after(text, text.size - trimmed.size), trimmed))
        return text.size - trimmed.size;
    return at;
}

/* "Tag: text" */
static bool parse_tag_and_text(struct bytes text, struct log_line *line) {
    size_t colon = find_end_of_head(text, ": ");
    line->tag = colon == NOT_FOUND ? BYTES("") : bytes_trim(bytes_first(text, colon));
    line->text = colon == NOT_FOUND ? text : bytes_after(text, colon + strlen(": "));
    return colon != NOT_FOUND;
}

/* What follows "I/": "Tag([UID:] PID): text" or "Tag: text". */
static bool parse_brief(struct bytes text, struct log_line *line) {
    size_t close = find_end_of_head(text, "): ");
    size_t open =
        close == NOT_FOUND ? NOT_FOUND : bytes_find_last_char(bytes_first(text, close), '(');
    struct bytes ids = bytes_after(bytes_first(text, close), open + 1);
    int64_t pid;
    if (open == NOT_FOUND || bytes_contains(bytes_first(text, open), ": ") ||
        !take_last_id(&ids, &pid))
        return parse_tag_and_text(text, line);
    line->pid = pid;
    line->tag = bytes_trim(bytes_first(text, open));
    line->text = bytes_after(text, close + strlen("): "));
    return true;
}

/* What follows "I(": "[UID:] PID: TID) text" or "[UID:] PID) text  (Tag)". */
static bool parse_thread_or_process(struct bytes text, struct log_line *line) {
    size_t close = find_end_of_head(text, ") ");
    struct bytes ids = bytes_first(text, close);
    if (close == NOT_FOUND || !take_last_id(&ids, &line->pid))
        return false;
    line->text = bytes_after(text, close + strlen(") "));
    size_t open = line->text.size;
    while (open && !bytes_starts_with(bytes_after(line->text, open - 1), "  ("))
        open--;
    bool has_three_ids = bytes_find_char(ids, ':') != NOT_FOUND;
    if (open && bytes_ends_with(line->text, ")") && !has_three_ids) {
        line->tag = bytes_after(line->text, open - 1 + strlen("  ("));
        line->tag.size--;
        line->text.size = open - 1;
        return true;
    }
    line->tid = line->pid;
    return take_last_id(&ids, &line->pid);
}

/* What follows the time: "[UID:] PID: TID I/Tag ]". */
static bool parse_long(struct bytes text, struct log_line *line) {
    size_t slash = bytes_find_char(text, '/');
    if (slash == NOT_FOUND || !slash || !bytes_ends_with(text, "]"))
        return false;
    struct bytes ids = bytes_first(text, slash - 1);
    text = bytes_after(bytes_first(text, text.size - 1), slash - 1);
    if (!take_priority(&text, "/", line))
        return false;
    line->tag = bytes_trim(text);
    line->sequel = LOG_SEQUEL_BARE;
    return take_last_id(&ids, &line->tid) && take_last_id(&ids, &line->pid);
}

static bool parse_threadtime(struct bytes text, struct log_line *line) {
    struct bytes pid = bytes_take_word(&text);
    struct bytes tid = bytes_take_word(&text);
    text = skip_spaces(text);
    if (!take_priority(&text, " ", line)) { /* the first of those was a uid */
        pid = tid;
        tid = bytes_take_word(&text);
        text = skip_spaces(text);
        if (!take_priority(&text, " ", line))
            return false;
    }
    if (!bytes_to_int(pid, &line->pid) || !bytes_to_int(tid, &line->tid))
        return false;
    parse_tag_and_text(text, line);
    return true;
}

/* "[Tag] [package]  I  text". Its user chooses the columns. */
static bool parse_studio_columns(struct bytes text, struct log_line *line) {
    for (size_t at = 0; at < min_size(text.size, LONGEST_HEAD); at++) {
        struct bytes rest = bytes_after(text, at);
        if (!bytes_take_prefix(&rest, "  ") ||
            !(take_priority(&rest, "  ", line) ||
              (rest.size == 1 && take_priority(&rest, "", line))))
            continue;
        struct bytes names = bytes_trim(bytes_first(text, at));
        size_t space = bytes_find_last_char(names, ' ');
        line->tag = bytes_trim(bytes_first(names, space));
        line->package = space == NOT_FOUND ? NO_BYTES : bytes_after(names, space + 1);
        line->text = rest;
        return true;
    }
    return false;
}

/* What follows the time: "[PID[-TID]]" and columns, or "PID-TID/package I/Tag: text". */
static bool parse_studio(struct bytes text, struct log_line *line) {
    struct bytes rest = text;
    struct bytes package = bytes_take_word(&rest);
    struct bytes tid = bytes_take_until(&package, '/');
    line->sequel = LOG_SEQUEL_INDENTED;
    line->pid = line->tid = NULL_INT;
    if (!bytes_to_int(bytes_take_until(&tid, '-'), &line->pid))
        return parse_studio_columns(text, line);
    if (tid.data && !bytes_to_int(tid, &line->tid))
        return false;
    if (!package.data)
        return parse_studio_columns(rest, line);
    line->package = package;
    rest = skip_spaces(rest);
    return take_priority(&rest, "/", line) && parse_tag_and_text(rest, line);
}

static bool take_time(struct bytes *text, struct log_line *line) {
    *text = skip_spaces(*text);
    if (local_time_take(text, &line->time))
        line->time_kind = LOG_TIME_LOCAL;
    else if ((line->time.ns = local_time_take_seconds(text)) != NULL_INT)
        line->time_kind = LOG_TIME_SECONDS;
    line->zone_ns = local_time_take_zone(text);
    return line->time_kind != LOG_TIME_NONE && bytes_starts_with(*text, " ");
}

bool log_line_parse(struct bytes text, struct log_line *line) {
    *line = (struct log_line){.zone_ns = NULL_INT, .pid = NULL_INT, .tid = NULL_INT};
    if (take_priority(&text, "/", line))
        return parse_brief(text, line);
    if (take_priority(&text, "(", line))
        return parse_thread_or_process(text, line);
    bool is_long = bytes_take_prefix(&text, "[ ");
    if (!take_time(&text, line))
        return false;
    if (is_long)
        return parse_long(bytes_trim(text), line);
    struct bytes rest = bytes_after(text, 1);
    if (take_priority(&rest, "/", line))
        return parse_brief(rest, line);
    return parse_threadtime(text, line) || parse_studio(text, line);
}
