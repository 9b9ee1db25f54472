/* Where results and messages go: the process's own streams, or a server's client. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "base/buffer.h"

/* What a server sends is frames: one of these, a size of four bytes, and that many bytes. */
enum frame_kind {
    FRAME_RESULTS = 'o',
    FRAME_MESSAGES = 'e',
    FRAME_SUCCEEDED = '0',
    FRAME_FAILED = '1',
};

enum {
    FRAME_HEAD_SIZE = 5
};

struct output {
    int fd;
    bool is_framed;
    bool is_terminal; /* the results end at one, so their control characters are spelled out */
    bool is_broken;   /* a write has failed, and nothing more is written */
    struct buffer pending;
};

struct output output_to_stdout(void);

/* Writes `pending` if it has grown large. False once the output is broken. */
bool output_drain(struct output *output);
bool output_flush(struct output *output);

/* A line for stderr, after the results so far. Control characters are spelled out. */
void output_message(struct output *output, const char *format, ...) PRINTF_LIKE(2, 3);

/* Appends `text` with escapes such as \x1b for all that a terminal might act on, and for what is
 * not UTF-8. Line feeds stay if `keeps_lines`. */
void append_harmless(struct buffer *to, struct bytes text, bool keeps_lines);

/* The columns that harmless text takes on a terminal. */
size_t width_on_terminal(struct bytes text);

/* These go on after a signal. Reading is false at an early end, too. */
bool write_all(int fd, struct bytes bytes);
bool read_exactly(int fd, void *to, size_t size);

/* Appends all that is left. False sets errno. */
bool read_to_end(int fd, struct buffer *to);

bool send_frame(int fd, uint8_t kind, struct bytes bytes);
/* Replaces what `bytes` held. */
bool receive_frame(int fd, uint8_t *kind, struct buffer *bytes);

#endif
