#include "cli/system.h"

#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>
#include <wchar.h>

char **system_start(int count, char **words) {
    (void)setlocale(LC_CTYPE, "");
    return words + (count > 0);
}

int system_create(const char *path) {
    return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
}

int64_t system_read(int fd, void *to, size_t size) {
    return read(fd, to, size);
}

int64_t system_write(int fd, const char *from, size_t size) {
    return write(fd, from, min_size(size, INT32_MAX));
}

static void (*volatile on_interrupt)(void);

static void take_signal(int signal) {
    (void)signal;
    on_interrupt();
}

void system_catch_interrupts(void (*handler)(void)) {
    on_interrupt = handler;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = take_signal}, NULL);
}

bool system_has_input(void) {
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) > 0;
}

size_t system_width_of(uint32_t code) {
    int columns = wcwidth((wchar_t)code);
    return columns < 0 ? 1 : (size_t)columns;
}
