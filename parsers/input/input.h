/* A stream of bytes, read through a sliding window: a file, memory, or another input
 * decompressed. It never holds more than the reader asks to see at once. Files are read, not
 * mapped, so that one cut short under us is an early end and not a SIGBUS.
 *
 * An input belongs to one thread. Views of the window last until the next call that fills it.
 */
#ifndef PARSERS_INPUT_INPUT_H
#define PARSERS_INPUT_INPUT_H

#include <stdatomic.h>

#include "base/buffer.h"
#include "base/pool.h"

/* Small enough for the bytes to be still in cache when they are parsed. */
enum {
    INPUT_READ_SIZE = 128 << 10
};

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_ZLIB,
    COMPRESSION_ZSTD
};

enum input_end {
    INPUT_OPEN, /* there may be more */
    INPUT_ENDED,
    INPUT_CUT,     /* a compressed stream stopped early */
    INPUT_CORRUPT, /* a compressed stream went bad; what came before stands */
    INPUT_FAILED,  /* `error` was set: reading failed, or memory ran out */
};

/* How far one load has got. Any thread may read it. */
struct input_meter {
    _Atomic uint64_t read;     /* bytes of the file or blob */
    _Atomic uint64_t unpacked; /* bytes that decompression has given, at every level */
    atomic_bool is_past_limit; /* on the load as a whole, so skipping one file is no cure */
};

struct input {
    struct bytes window; /* read and not yet consumed */
    uint64_t offset;     /* of the window's first byte, after decompression */
    enum input_end end;  /* what lies beyond the window */
    struct error *error;
    struct input_meter *meter; /* may be NULL */
    /* No job may read it, since that would poll the load's interrupt or set another input's error.
     */
    bool stays_on_thread;
    struct buffer storage;
    /* The source: puts up to `size` bytes at `to`, returns how many, and sets `end` at the end. */
    size_t (*read)(struct input *input, char *to, size_t size);
    void (*close)(void *source);
    void *source;
};

/* `error` must outlive the input. Each may be closed even if opening failed. */
void input_open_memory(struct input *input, struct bytes bytes, struct error *error);
MUST_CHECK bool input_open_file(struct input *input, const char *path, struct interrupt interrupt,
                                struct error *error);
/* Borrows `compressed`. Members or frames that follow each other read as one stream. */
MUST_CHECK bool input_open_compressed(struct input *input, struct input *compressed,
                                      enum compression compression, struct input_meter *meter);
/* The same, with the work on the pool. `compressed` must be a file or memory. */
MUST_CHECK bool input_open_compressed_ahead(struct input *input, struct input *compressed,
                                            enum compression compression, struct input_meter *meter,
                                            struct pool *pool);
/* Has the pool read the rest of a regular file. It does nothing to any other input. */
void input_read_ahead(struct input *input, struct pool *pool);
void input_close(struct input *input);

/* For a source that unpacks. It fails the input once the load has unpacked far more than any real
 * trace of its size would. */
void input_count_unpacked(struct input *input, size_t size);

/* What the first bytes of a stream say about it. */
enum compression compression_of(struct bytes head);

void input_read_more(struct input *input, size_t wanted);

/* The window, holding at least `wanted` bytes unless the stream ends first. SIZE_MAX reads all.
 * Memory grows with what really arrives, so `wanted` may come from the file. */
static inline struct bytes input_fill(struct input *input, size_t wanted) {
    if (UNLIKELY(input->window.size < wanted))
        input_read_more(input, wanted);
    return input->window;
}

/* Drops bytes from the front of the window. */
static inline void input_consume(struct input *input, size_t count) {
    count = min_size(count, input->window.size);
    input->window = bytes_after(input->window, count);
    input->offset += count;
}

/* Moves the next `count` bytes to the end of a buffer, with no copy by way of the window. False if
 * the stream ends first. */
bool input_append_to(struct input *input, struct buffer *to, size_t count);

/* Drops `count` bytes, in the window or not. False if the stream ends first. */
bool input_skip(struct input *input, uint64_t count);

/* Consumes the next line and gives it without its LF or CRLF. False at the end. */
MUST_CHECK bool input_read_line(struct input *input, struct bytes *line);

#endif
