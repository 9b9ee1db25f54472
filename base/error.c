#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/mem.h"
#include "base/utf8.h"

/* A message may quote a file, or be cut in the middle of a character. Hosts take it as UTF-8. */
static void mend(char *message) {
    for (struct bytes rest = bytes_of(message);
         (rest = bytes_after(rest, utf8_valid_size(rest))).size;)
        message[rest.data - message] = '?';
}

bool error_set(struct error *error, const char *format, ...) {
    if (error->code)
        return false;
    error->code = ERROR_INVALID;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    mend(error->message);
    return false;
}

static bool set_coded(struct error *error, enum error_code code, const char *message) {
    if (!error->code) {
        error_set(error, "%s", message);
        error->code = code;
    }
    return false;
}

bool error_set_errno(struct error *error, int number) {
    return error_set(error, "%s", strerror(number));
}

bool error_set_memory(struct error *error) {
    if (mem_failure_cause())
        return set_coded(error, ERROR_MEMORY, mem_failure_cause());
    return set_coded(
        error, ERROR_MEMORY,
        mem_limit_was_reached()
            ? "out of memory: DETACH a trace, or raise perfetto_setting('memory_limit')"
            : "out of memory");
}

bool error_set_interrupted(struct error *error) {
    return set_coded(error, ERROR_INTERRUPTED, "interrupted");
}

bool error_prefix(struct error *error, const char *format, ...) {
    if (!error->code)
        return false;
    char prefix[ERROR_MESSAGE_SIZE / 2];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    size_t size = strlen(prefix);
    size_t kept = min_size(strlen(error->message), sizeof error->message - size - 1);
    memmove(error->message + size, error->message, kept);
    memcpy(error->message, prefix, size);
    error->message[size + kept] = '\0';
    mend(error->message);
    return false;
}

bool error_check_memory(struct error *error, unsigned failures_before) {
    if (mem_failures() != failures_before && error->code != ERROR_MEMORY) {
        error->code = ERROR_NONE;
        error_set_memory(error);
    }
    return !error->code;
}

bool interrupt_poll(const struct interrupt *interrupt, struct error *error) {
    mem_relieve();
    if (interrupt->requested && interrupt->requested(interrupt->context))
        return error_set_interrupted(error);
    return true;
}
