/* What the command needs of the system beyond base/. All text is UTF-8, and no line end is changed.
 */
#ifndef CLI_SYSTEM_H
#define CLI_SYSTEM_H

#include "base/base.h"

/* Prepares the streams, and gives the words of the command line after the program's name, which
 * last as long as the process; or NULL. */
MUST_CHECK char **system_start(int count, char **words);

/* Like open, read and write, they give -1 and set errno. Ctrl-C is EINTR. */
int system_create(const char *path);
int64_t system_read(int fd, void *to, size_t size);
int64_t system_write(int fd, const char *from, size_t size);

/* From now on Ctrl-C calls this, at any moment, and does not end the process. */
void system_catch_interrupts(void (*handler)(void));

/* Whether more has been typed or pasted than was read. */
bool system_has_input(void);

/* The columns that a character takes on a terminal. */
size_t system_width_of(uint32_t code);

#endif
