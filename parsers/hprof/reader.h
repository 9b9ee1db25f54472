/* The first pass over an .hprof file: its state, and the reading of the items of a heap record. */
#ifndef PARSERS_HPROF_READER_H
#define PARSERS_HPROF_READER_H

#include "parsers/hprof/hprof.h"
#include "parsers/input/input.h"

enum {
    SERIAL_SIZE = 4 /* of the number of a class, thread, frame or stack trace */
};

struct reader {
    struct hprof_file file;
    struct hprof hprof; /* the dump being read, which begins with its first heap record */
    bool in_dump;
    bool dump_ended;  /* another heap record begins another dump */
    int64_t start_ms; /* the header's time */
    int64_t next_ms;  /* the earliest that the next dump can have, since its time names it */
    size_t objects_written;
    struct importer *importer;
    struct input *input;
    bool cut; /* the file ended early; every read from then on gives 0 or nothing */
    string_id heap_type;
    row_id array_count;
    struct map byte_arrays; /* the hashes of those met so far */
};

/* Consumes `size` bytes, which last until the next read. */
static inline struct bytes take(struct reader *reader, uint64_t size) {
    if (!reader->cut && input_fill(reader->input, size).size < size)
        reader->cut = true;
    if (reader->cut)
        return NO_BYTES;
    struct bytes taken = bytes_first(reader->input->window, size);
    input_consume(reader->input, size);
    return taken;
}

static inline uint64_t take_number(struct reader *reader, size_t size) {
    struct bytes taken = take(reader, size);
    return hprof_number(taken.data, taken.size);
}

static inline uint64_t take_id(struct reader *reader) {
    return take_number(reader, reader->hprof.id_size);
}

/* The class's place, added if it is new. NO_ROW if memory runs out. */
row_id hprof_class_place(struct hprof *hprof, uint64_t id);

/* Reads a class, an object or a root. False if it makes no sense, or the file ends in it. */
MUST_CHECK bool hprof_read_item(struct reader *reader);

#endif
