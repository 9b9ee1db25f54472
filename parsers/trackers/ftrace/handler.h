/* How code asks to be given ftrace events of some kinds. event.h has an example. */
#ifndef PARSERS_TRACKERS_FTRACE_HANDLER_H
#define PARSERS_TRACKERS_FTRACE_HANDLER_H

#include "base/base.h"
#include "base/registry.h"

struct ftrace_event;

struct ftrace_handler {
    /* The events' names, with spaces between. One that ends in * is a prefix. */
    const char *events;
    /* Runs in time order, after the event's row has been added to ftrace_event. */
    void (*parse)(const struct ftrace_event *event);
    const void *data; /* passed on in the event */

    /* For very frequent events. When the event has `fields`, `parse` puts what it needs of them in
     * event->memo. An equal message may later come with that memo, and no `fields`. */
    bool keeps_memo;

    /* Optional, for an event that reports on some other moment. It runs in file order, while the
     * file is read, and returns the time at which `parse` should run, or NULL_INT for never. */
    int64_t (*retime)(const struct ftrace_event *event);

    /* In place of `events` and `data`, an array of structs that each begin with a
     * `const char *events`. Each row that names the event is passed as `data` in turn. */
    const void *rows;
    size_t row_size, row_count;
};

REGISTRY_DECLARE(ftrace_handlers, struct ftrace_handler);

/* Several handlers may take the same event. */
#define DEFINE_FTRACE_HANDLER(id, ...)                               \
    const struct ftrace_handler id##_ftrace_handler = {__VA_ARGS__}; \
    REGISTRY_ADD(ftrace_handlers, struct ftrace_handler, id##_ftrace_handler)

/* DEFINE_FTRACE_HANDLER(counters, FTRACE_ROWS(counter_events), .parse = parse_counter); */
#define FTRACE_ROWS(array) \
    .rows = (array), .row_size = sizeof((array)[0]), .row_count = ARRAY_COUNT(array)

#endif
