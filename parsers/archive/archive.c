/* Zip and tar archives, and whatever xz or bzip2 has packed. Each member is read as it streams by,
 * as a source of its own. Nothing is written, and a member's name is never used as a path. */
#include "base/units.h"
#include "parsers/archive/libarchive.h"
#include "parsers/load/format.h"
#include "parsers/load/sources.h"
#include "parsers/load/stats.h"

enum {
    TAR_MAGIC_OFFSET = 257
};

struct unpacker {
    struct importer *importer;
    struct input *packed;
    size_t lent; /* bytes of its window that libarchive has */
    struct libarchive library;
    struct archive *archive;
    bool is_bug_report;
};

static la_ssize_t lend_window(struct archive *archive, void *context, const void **bytes) {
    (void)archive;
    struct unpacker *unpacker = context;
    input_consume(unpacker->packed, unpacker->lent);
    struct bytes window = bytes_first(input_fill(unpacker->packed, 1), INPUT_READ_SIZE);
    *bytes = window.data;
    unpacker->lent = window.size;
    return importer_poll(unpacker->importer) ? (la_ssize_t)window.size : ARCHIVE_FATAL;
}

static bool ran_out(const struct unpacker *unpacker) {
    return unpacker->packed->end != INPUT_OPEN && unpacker->packed->window.size <= unpacker->lent;
}

static const char *complaint(const struct unpacker *unpacker) {
    const char *text = unpacker->library.error_string(unpacker->archive);
    return text ? text : "it is damaged";
}

static size_t read_member(struct input *member, char *to, size_t size) {
    struct unpacker *unpacker = member->source;
    la_ssize_t count = unpacker->library.read_data(unpacker->archive, to, size);
    if (count > 0) {
        input_count_unpacked(member, (size_t)count);
        return (size_t)count;
    }
    if (member->error->code)
        member->end = INPUT_FAILED;
    else if (!count)
        member->end = INPUT_ENDED;
    else
        member->end = ran_out(unpacker) ? INPUT_CUT : INPUT_CORRUPT;
    return 0;
}

/* What archivers add, such as __MACOSX/._trace. */
static bool is_hidden(struct bytes name) {
    for (struct bytes rest = name; rest.data;) {
        struct bytes part = bytes_take_until(&rest, '/');
        if (bytes_starts_with(part, ".") && !bytes_is(part, ".") && !bytes_is(part, ".."))
            return true;
    }
    return false;
}

/* A bug report holds hundreds of the device's files, some of which look like traces. */
static bool is_aside_in_bug_report(struct unpacker *unpacker, struct bytes name) {
    bool is_at_top = bytes_find_char(name, '/') == NOT_FOUND;
    unpacker->is_bug_report |=
        bytes_is(name, "main_entry.txt") || (is_at_top && bytes_starts_with(name, "bugreport-"));
    return unpacker->is_bug_report && !is_at_top &&
           !bytes_starts_with(name, "FS/data/misc/logd/logcat") &&
           !bytes_starts_with(name, "FS/data/misc/perfetto-traces/");
}

static void take_member(struct unpacker *unpacker, struct archive_entry *entry) {
    struct importer *importer = unpacker->importer;
    const struct libarchive *library = &unpacker->library;
    const char *path = library->entry_pathname_utf8(entry);
    path = path ? path : library->entry_pathname(entry);
    struct bytes name = arena_copy(&importer->arena, bytes_of(path ? path : ""));
    bytes_take_prefix(&name, "./");
    struct input member = {.error = importer->error,
                           .meter = importer->meter,
                           .stays_on_thread = true,
                           .read = read_member,
                           .source = unpacker};
    if (is_hidden(name))
        source_skip(importer, name, "it is a hidden file");
    else if (is_aside_in_bug_report(unpacker, name))
        source_skip(importer, name, "it is one of the bug report's other files");
    else if (!input_fill(&member, 1).size && member.end == INPUT_CORRUPT)
        source_skip(importer, name, complaint(unpacker));
    else
        source_read(
            importer,
            &(struct source_request){
                name, NULL, saturating_mul(library->entry_mtime(entry), NS_PER_SECOND), true},
            &member);
    /* Read here and not by libarchive, what is left counts toward the limit on unpacking. */
    while (importer_poll(importer) && input_skip(&member, INPUT_READ_SIZE))
        continue;
    if (member.end == INPUT_CORRUPT)
        stats_count(importer->host, &stat_trace_corrupt);
    input_close(&member);
}

static void take_members(struct unpacker *unpacker) {
    struct importer *importer = unpacker->importer;
    int status = ARCHIVE_OK;
    for (struct archive_entry *entry;
         importer_poll(importer) &&
         (status = unpacker->library.read_next_header(unpacker->archive, &entry)) != ARCHIVE_EOF &&
         status != ARCHIVE_FATAL;)
        if (status >= ARCHIVE_WARN && unpacker->library.entry_filetype(entry) == AE_IFREG)
            take_member(unpacker, entry);
        else if (status < ARCHIVE_WARN)
            source_skip(importer, BYTES(""), complaint(unpacker));
    if (status == ARCHIVE_FATAL && !importer->trace_count)
        error_set(importer->error, "%s", complaint(unpacker));
    else if (status == ARCHIVE_FATAL)
        stats_count(importer->host,
                    ran_out(unpacker) ? &stat_trace_truncated : &stat_trace_corrupt);
    sources_require_trace(importer, "archive");
}

static void read_archive(struct importer *importer, struct input *input) {
    struct unpacker unpacker = {importer, input};
    const struct libarchive *library = &unpacker.library;
    if (!libarchive_open(&unpacker.library, importer->error) || !importer_enter(importer))
        return;
    struct archive *archive = unpacker.archive = library->read_new();
    if (archive) {
        library->read_support_filter_bzip2(archive);
        library->read_support_filter_xz(archive);
        library->read_support_format_tar(archive);
        library->read_support_format_zip_streamable(archive);
        library->read_support_format_raw(archive);
        if (library->read_open(archive, &unpacker, NULL, lend_window, NULL) == ARCHIVE_OK)
            take_members(&unpacker);
        else
            error_set(importer->error, "%s", complaint(&unpacker));
        library->read_free(archive);
    } else {
        error_set_memory(importer->error);
    }
    input_consume(input, unpacker.lent);
    importer->nesting--;
}

static enum format_match sniff(struct bytes head) {
    bool is_bzip2 =
        bytes_starts_with(head, "BZh") && bytes_starts_with(bytes_after(head, 4), "1AY&SY");
    return is_bzip2 || bytes_starts_with(head, "PK\3\4") || bytes_starts_with(head, "PK\5\6") ||
                   bytes_starts_with(head, "\3757zXZ") ||
                   bytes_starts_with(bytes_after(head, TAR_MAGIC_OFFSET), "ustar")
               ? MATCH_CONTAINER
               : MATCH_NONE;
}

DEFINE_FORMAT(archive, .name = "archive", .holds_no_events = true, .sniff = sniff,
              .read = read_archive);
