#include "ext/load/progress.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/os.h"

enum {
    FIRST_DELAY_NS = 1000 * 1000 * 1000,
    INTERVAL_NS = 200 * 1000 * 1000,
    LONGEST_LINE = 80,
    BYTES_PER_MB = 1000 * 1000
};

/* Spaces erase the line before, since a Windows console may not know the code for that. */
static void replace_line(struct progress *progress, const char *line, const char *ending) {
    (void)fprintf(stderr, "\r%-*s%s", progress->width, line, ending);
    (void)fflush(stderr);
    progress->width = (int)strlen(line);
}

struct progress progress_start(const struct session *session) {
    return (struct progress){.wanted =
                                 !session->settings.hides_progress && os_is_terminal(OS_STDERR),
                             .next_ns = os_coarse_monotonic_ns() + FIRST_DELAY_NS};
}

void progress_show(struct progress *progress, const char *format, ...) {
    if (!progress->wanted || os_coarse_monotonic_ns() < progress->next_ns)
        return;
    char line[LONGEST_LINE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    replace_line(progress, line, "");
    progress->next_ns = os_coarse_monotonic_ns() + INTERVAL_NS;
}

void progress_end(struct progress *progress) {
    if (progress->width)
        replace_line(progress, "", "\r");
}

static bool show_and_poll(void *context) {
    struct load_progress *progress = context;
    uint64_t read = progress->meter.read;
    if (!progress->size)
        progress_show(&progress->line, "Loading: %" PRIu64 " MB", read / BYTES_PER_MB);
    else if (read < progress->size)
        progress_show(&progress->line, "Loading: %" PRIu64 " of %" PRIu64 " MB",
                      read / BYTES_PER_MB, progress->size / BYTES_PER_MB);
    else
        progress_show(&progress->line, "Loading: building the tables");
    return progress->interrupt.requested(progress->interrupt.context);
}

void load_progress_start(struct load_progress *progress, const struct session *session,
                         struct load_request *request) {
    uint64_t size =
        request->path ? (uint64_t)file_version_of(request->path).size : request->blob.size;
    *progress =
        (struct load_progress){progress_start(session), session->host.interrupt, .size = size};
    request->interrupt = (struct interrupt){show_and_poll, progress};
    request->meter = &progress->meter;
}
