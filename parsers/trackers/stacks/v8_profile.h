/* V8's CPU profiles, as a trace carries them: a Profile event with the start time, and then
 * ProfileChunk events with new stack nodes and samples. Call these in file order, while the file is
 * read. They queue their own samples. */
#ifndef PARSERS_TRACKERS_STACKS_V8_PROFILE_H
#define PARSERS_TRACKERS_STACKS_V8_PROFILE_H

#include "parsers/load/importer.h"

struct v8_event {
    int64_t pid, tid;
    uint64_t id;       /* shared by the events of one profile in a process */
    struct bytes data; /* the JSON of the event's `data` argument */
    uint32_t clock_id; /* of the times in it; 0 if they are trace time */
};

void v8_profile_data(struct machine *machine, const struct v8_event *event);

/* The same for a JSON trace's event, given all its args. A whole profile in `data.cpuProfile`, as
 * in a CpuProfile event, will do too. `ts` is the start of a profile that states none. */
void v8_profile_event(struct importer *importer, int64_t pid, int64_t tid, uint64_t id, int64_t ts,
                      struct bytes args);

enum v8_file_kind {
    V8_CPU_PROFILE,
    V8_HEAP_PROFILE
};

/* A whole profile. What has no times becomes an aggregate profile. False if it has no samples. */
bool v8_profile_file(struct machine *machine, const struct v8_event *file, enum v8_file_kind kind);

#endif
