/* Unwraps a stream (compression, then a byte order mark) and hands it to the format that is surest
 * of it. */
#include "parsers/load/format.h"

#include "base/text_decoder.h"
#include "parsers/load/file_facts.h"
#include "parsers/load/machines.h"
#include "parsers/load/stats.h"
#include "store/schema/about.h"

struct utf16_source {
    struct input *wide;
    enum text_encoding encoding;
    struct text_decoder decoder;
    struct buffer text;
};

static size_t read_utf16(struct input *input, char *to, size_t size) {
    enum {
        LONGEST_CHARACTER = 4,
        FIRST_OF_PAIR = 0xd8 >> 2 /* in a unit's top six bits */
    };
    struct utf16_source *source = input->source;
    struct bytes window = input_fill(source->wide, LONGEST_CHARACTER);
    struct bytes units = {window.data, min_size(window.size, size / 3 * 2) & ~(size_t)1};
    if (units.size &&
        (uint8_t)units.data[units.size - 1 - (source->encoding == TEXT_UTF16_BIG)] >> 2 ==
            FIRST_OF_PAIR &&
        (units.size > 2 || window.size < LONGEST_CHARACTER))
        units.size -= 2;
    source->text.size = 0;
    if (!text_decode(&source->decoder, source->encoding, units, &source->text))
        error_set(input->error, "it is UTF-16, which this system cannot convert; save it as UTF-8");
    input_consume(source->wide, units.size);
    if (source->text.size)
        memcpy(to, source->text.data, source->text.size);
    else
        input->end = units.size ? INPUT_FAILED : window.size ? INPUT_CUT : source->wide->end;
    return source->text.size;
}

/* Recursive: IMPORTER_MAX_NESTING bounds it. */
static void unwrap(struct importer *importer, struct input *input);

static void read_inner(struct importer *importer, struct input *input) {
    if (!importer_enter(importer))
        return;
    unwrap(importer, input);
    importer->nesting--;
}

/* Reads an input that wraps another, and counts how it ended. */
static void read_unwrapped(struct importer *importer, struct input *input, const char *wrapping) {
    if (input_fill(input, 1).size)
        read_inner(importer, input);
    else if (input->end == INPUT_ENDED)
        error_set(importer->error, "it is empty inside its %s", wrapping);
    else
        error_set(importer->error, "its %s is %s before any data", wrapping,
                  input->end == INPUT_CUT ? "cut short" : "corrupt");
    if (input->end == INPUT_CUT)
        stats_set(importer->host, &stat_trace_truncated, NULL_INT, 1);
    else if (input->end == INPUT_CORRUPT)
        stats_count(importer->host, &stat_trace_corrupt);
}

/* PowerShell's `>` saves a tool's output as UTF-16. */
static void read_as_utf16(struct importer *importer, struct input *wide) {
    struct utf16_source source = {wide, bytes_starts_with(wide->window, "\xff") ? TEXT_UTF16_LITTLE
                                                                                : TEXT_UTF16_BIG};
    input_consume(wide, 2);
    struct input narrow = {
        .error = importer->error, .stays_on_thread = true, .read = read_utf16, .source = &source};
    read_unwrapped(importer, &narrow, "UTF-16 text");
    input_close(&narrow);
    text_decoder_free(&source.decoder);
    buffer_free(&source.text);
}

static void read_compressed(struct importer *importer, struct input *input,
                            enum compression compression) {
    struct input plain;
    if (importer->nesting ? input_open_compressed(&plain, input, compression, importer->meter)
                          : input_open_compressed_ahead(&plain, input, compression, importer->meter,
                                                        importer->pool))
        read_unwrapped(importer, &plain, "compression");
    input_close(&plain);
}

/* Of those that are surer than `best_match`. */
static const struct format *surest_format(struct bytes head, enum format_match best_match) {
    const struct format *best = NULL;
    REGISTRY_FOR_EACH (formats, entry) {
        enum format_match match = (*entry)->sniff(head);
        if (match > best_match) {
            best = *entry;
            best_match = match;
        }
    }
    return best;
}

static void refuse(struct importer *importer, struct bytes head) {
    enum {
        SHOWN = 24
    };
    static const struct {
        const char *magic, *message;
    } others[] = {
        {"SQLite format 3",
         "it is a SQLite database, not a trace; use ATTACH without vfs=perfetto"},
        {"version https://git-lfs", "it is a Git LFS pointer; run git lfs pull to get the trace"},
        {"go 1.",
         "it is a Go execution trace; make a profile of it with go tool trace -pprof=sched"},
        {"NVIDIA Tegra Profiler",
         "it is an nsys report; run nsys export --type sqlite, and ATTACH that"},
        {"\027\010Dtracing", "it is a trace.dat; load the output of trace-cmd report -t"},
        {"7z\274\257", "it is a 7z archive; unpack it, or use zip or tar"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(others); i++)
        if (bytes_starts_with(head, others[i].magic))
            error_set(importer->error, "%s", others[i].message);
    if (!bytes_trim(head).size)
        error_set(importer->error, "it is empty");
    char shown[SHOWN + 1] = {0};
    for (size_t i = 0; i < min_size(head.size, SHOWN); i++)
        shown[i] = (char)(head.data[i] >= ' ' && head.data[i] <= '~' ? head.data[i] : '.');
    error_set(importer->error, "it is not a trace in a known format (it starts with \"%s\")",
              shown);
}

/* Such text would read as one long line. JSON has no lines. */
static bool lines_end_in_bare_returns(struct bytes head) {
    head = bytes_trim(head);
    return bytes_find_char(head, '\n') == NOT_FOUND && bytes_find_char(head, '\r') != NOT_FOUND &&
           bytes_find_char(head, '\0') == NOT_FOUND && !strchr("[{", head.data[0]);
}

static void start_source(struct importer *importer, const struct format *format,
                         struct bytes head) {
    struct source *source = importer->source;
    source->format = format;
    column_set_text(&trace_file_table(importer->trace)->trace_type, source->id,
                    bytes_of(format->type));
    if (format->holds_no_events)
        return;
    importer->trace_count++;
    source->holds_events = true;
    source->clock = format->clock && source->plan && source->plan->is_clockless
                        ? CLOCK_ID_TRACE_FILE
                        : format->clock;
    struct buffer name = {0};
    if (importer->is_merging && !source->plan && format->name_machine)
        format->name_machine(head, &name);
    if (name.size)
        source_claim_machine(importer, importer_named_machine(importer, buffer_bytes(&name)));
    else if (!source->plan && !format->claims_machine)
        source_claim_machine(importer, importer_machine(importer, 0));
    buffer_free(&name);
}

static void read_plain(struct importer *importer, struct input *input) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (bytes_starts_with(input->window, byte_order_mark))
        input_consume(input, strlen(byte_order_mark));
    struct bytes head = bytes_first(input_fill(input, FORMAT_HEAD_SIZE), FORMAT_HEAD_SIZE);
    if (lines_end_in_bare_returns(head)) {
        error_set(importer->error, "its lines end in CR alone; save it with LF or CRLF");
        return;
    }
    /* Among other files, a loose likeness is more often chance. */
    struct source *source = importer->source;
    enum format_match too_weak = source->is_optional ? MATCH_POSSIBLE : MATCH_NONE;
    const struct format *format = head.size ? surest_format(head, too_weak) : NULL;
    if (!format) {
        refuse(importer, head);
        return;
    }
    start_source(importer, format, head);
    if (format->clock)
        clock_set_trace_clock(importer->host, source->clock);
    if (!importer->nesting && !format->reads_on_pool)
        input_read_ahead(input, importer->pool);
    format->read(importer, input);
    file_facts_note_format(importer, format->type, input->offset);
    if (importer->error->code == ERROR_INVALID)
        error_prefix(importer->error, "reading it as %s, near byte %llu: ", format->name,
                     (unsigned long long)input->offset);
}

static void unwrap(struct importer *importer, struct input *input) {
    struct bytes head = input_fill(input, FORMAT_HEAD_SIZE);
    enum compression compression = compression_of(head);
    if (compression)
        read_compressed(importer, input, compression);
    else if (bytes_starts_with(head, "\xff\xfe") || bytes_starts_with(head, "\xfe\xff"))
        read_as_utf16(importer, input);
    else if (!importer->error->code)
        read_plain(importer, input);
}

void format_read_file(struct importer *importer, struct input *input) {
    struct bytes head = input_fill(input, FORMAT_HEAD_SIZE);
    file_facts_start(importer, head);
    unwrap(importer, input);
}
