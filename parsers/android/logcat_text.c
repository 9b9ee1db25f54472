/* What logcat prints, or what is copied from Android Studio. Each line of text is a message. */
#include "parsers/android/logcat.h"
#include "parsers/load/format.h"

#define BUFFER_NOTICE "--------- beginning of "

enum {
    SNIFFED_LINES = 16 /* room for adb's notices and the names of the buffers */
};

struct log_reader {
    struct importer *importer;
    bool is_raw;          /* -v raw, which prints the text alone */
    struct log_line head; /* of the message that the next line may go on with */
    struct buffer names;  /* which that points into */
    size_t indent;        /* of such a line */
};

static bool is_notice(struct bytes line) {
    return bytes_starts_with(line, BUFFER_NOTICE) ||
           bytes_starts_with(line, "--------- switch to ") ||
           bytes_contains(line, "---------------------------- PROCESS ");
}

static void keep_head(struct log_reader *reader, const struct log_line *line, struct bytes text) {
    enum {
        OLD_STUDIO_INDENT = 4
    };
    reader->head = *line;
    if (line->sequel == LOG_SEQUEL_NONE)
        return;
    reader->names.size = 0;
    buffer_append(&reader->names, line->tag);
    reader->head.tag = buffer_bytes(&reader->names);
    reader->head.package = NO_BYTES;
    size_t column = line->text.data ? (size_t)(line->text.data - text.data) : 0;
    reader->indent = bytes_ends_with(bytes_first(text, column), ": ") ? OLD_STUDIO_INDENT : column;
}

/* False if the line belongs to no message. */
static bool read_sequel(struct log_reader *reader, struct bytes text) {
    size_t indent = 0;
    while (indent < min_size(text.size, reader->indent) && text.data[indent] == ' ')
        indent++;
    if (reader->head.sequel != LOG_SEQUEL_BARE &&
        (reader->head.sequel != LOG_SEQUEL_INDENTED || !indent))
        return false;
    reader->head.text = bytes_after(text, indent);
    logcat_add(reader->importer, &reader->head);
    return true;
}

static void read_line(struct log_reader *reader, struct bytes text) {
    struct log_line line;
    text = log_line_uncolored(text);
    if (!bytes_trim(text).size)
        return;
    if (reader->is_raw || !log_line_parse(text, &line) ||
        /* Under a head of its own, text is text whatever it looks like. */
        (reader->head.sequel == LOG_SEQUEL_BARE && line.sequel != LOG_SEQUEL_BARE)) {
        if (!is_notice(text) && !read_sequel(reader, text))
            stats_count(reader->importer->host, &stat_android_log_format_invalid);
        return;
    }
    keep_head(reader, &line, text);
    if (line.sequel != LOG_SEQUEL_BARE)
        logcat_add(reader->importer, &line);
}

/* A layout with no time is short enough for other text to resemble it, so it takes most lines. */
static enum format_match match_layout(struct bytes head) {
    int lines = 0;
    int timeless = 0;
    for (int i = 0; i < SNIFFED_LINES && head.data;) {
        struct log_line line;
        struct bytes text = bytes_take_until(&head, '\n');
        text.size -= bytes_ends_with(text, "\r");
        if (!bytes_trim(text).size || is_notice(text))
            continue;
        i++;
        bool is_message = log_line_parse(log_line_uncolored(text), &line);
        if (is_message && line.time_kind != LOG_TIME_NONE)
            return MATCH_SPECIFIC;
        timeless += is_message;
        lines += timeless > 0;
    }
    return 2 * timeless > lines ? MATCH_SPECIFIC : MATCH_NONE;
}

static enum format_match sniff(struct bytes head) {
    enum format_match match = match_layout(head);
    return !match && bytes_starts_with(bytes_trim(head), BUFFER_NOTICE) ? MATCH_SPECIFIC : match;
}

static void read_logcat(struct importer *importer, struct input *input) {
    struct log_reader reader = {importer,
                                !match_layout(bytes_first(input->window, FORMAT_HEAD_SIZE))};
    if (reader.is_raw)
        reader.head =
            (struct log_line){.sequel = LOG_SEQUEL_BARE, .pid = NULL_INT, .priority = NULL_INT};
    for (struct bytes line; importer_running(importer) && input_read_line(input, &line);)
        read_line(&reader, line);
    buffer_free(&reader.names);
}

DEFINE_FORMAT(logcat, .name = "logcat text", .clock = CLOCK_ID_REALTIME, .sniff = sniff,
              .read = read_logcat);
