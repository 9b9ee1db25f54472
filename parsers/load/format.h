/* A file format. Adding one is a file with a DEFINE_FORMAT in it:
 *
 *     DEFINE_FORMAT(folded, .name = "folded stacks", .sniff = sniff, .read = read);
 */
#ifndef PARSERS_LOAD_FORMAT_H
#define PARSERS_LOAD_FORMAT_H

#include "parsers/input/input.h"
#include "parsers/load/clock_tracker.h"

/* The surest format wins, so that a loose test may overlap a strict one. */
enum format_match {
    MATCH_NONE,
    MATCH_POSSIBLE,  /* it would parse, but so would other things */
    MATCH_LIKELY,    /* the general shape: JSON, protobuf packets, lines like ftrace's */
    MATCH_SPECIFIC,  /* a particular dialect of such a shape */
    MATCH_CERTAIN,   /* a magic number */
    MATCH_CONTAINER, /* that of an archive, in whose head other formats' may show */
};

/* How much of the stream `sniff` sees, unless the stream is shorter. */
enum {
    FORMAT_HEAD_SIZE = 64 << 10
};

struct format {
    const char *name;      /* as messages name it */
    const char *type;      /* its trace_type in the metadata table: the id given to DEFINE_FORMAT */
    uint32_t clock;        /* the CLOCK_ID of its timestamps; 0 if the file says, or has none */
    const char *main_file; /* if its tool can record into a folder, the file there to start at */
    bool reads_on_pool;    /* so the file need not be read ahead for it */
    bool holds_no_events;  /* it holds other files, or tells of them */
    bool claims_machine;   /* `read` calls source_claim_machine; others are on the host */
    /* Optional. The name of the machine that it was recorded on, if its head tells it apart. */
    void (*name_machine)(struct bytes head, struct buffer *name);
    /* The stream has been decompressed. A byte order mark is gone, and UTF-16 is now UTF-8. */
    enum format_match (*sniff)(struct bytes head);
    /* Reads the whole stream into the sorter or the trackers. A bad event is counted and skipped,
     * and a stream that stops mid-event counts stat_trace_truncated. Setting importer->error
     * fails the load: that is for a file from which nothing can be read. */
    void (*read)(struct importer *importer, struct input *input);
};

REGISTRY_DECLARE(formats, struct format);

#define DEFINE_FORMAT(id, ...)                                    \
    const struct format format_##id = {.type = #id, __VA_ARGS__}; \
    REGISTRY_ADD(formats, struct format, format_##id)

/* Unwraps and reads importer->source, which may be of any format. */
void format_read_file(struct importer *importer, struct input *input);

#endif
