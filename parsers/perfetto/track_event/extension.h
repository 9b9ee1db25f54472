/* Code that acts on an extension field of the track events that make slices:
 *
 *     DEFINE_EVENT_EXTENSION(gpu_correlation, .field = TRACK_EVENT_GPU_CORRELATION, .on_slice =
 * correlate);
 *
 * The field still becomes args, if its type is known. */
#ifndef PARSERS_PERFETTO_TRACK_EVENT_EXTENSION_H
#define PARSERS_PERFETTO_TRACK_EVENT_EXTENSION_H

#include "parsers/load/importer.h"

struct event_extension {
    uint32_t field; /* in TrackEvent */
    /* Runs in time order, for a begin, an end or an instant. */
    void (*on_slice)(struct machine *machine, row_id slice, struct bytes message);
};

REGISTRY_DECLARE(event_extensions, struct event_extension);

#define DEFINE_EVENT_EXTENSION(id, ...)                          \
    const struct event_extension id##_extension = {__VA_ARGS__}; \
    REGISTRY_ADD(event_extensions, struct event_extension, id##_extension)

#endif
