/* What a manifest says of the files that are loaded with it. Its text lasts as long as the load. */
#ifndef PARSERS_LOAD_MERGE_PLAN_H
#define PARSERS_LOAD_MERGE_PLAN_H

#include "base/buffer.h"
#include "base/key_map.h"
#include "base/map.h"

struct planned_file {
    struct machine *machine; /* of what names no other */
    /* From an id in the file's packets to a machine. With none, ids are taken as they are. */
    struct map machines;
    bool is_one_machine;  /* whatever its packets say */
    bool is_clockless;    /* its times are on a clock of its own, whatever its format says */
    uint32_t clock_scope; /* see struct source */
};

/* A zeroed one plans nothing. */
struct merge_plan {
    bool exists;
    struct key_map files; /* from a name to a struct planned_file */
    struct key_map machine_names;
    /* A manifest that came after a trace. The load then starts again, with it first. */
    struct buffer late_manifest;
    bool expects_manifest; /* this is that second start, and the manifest has not come by again */
};

#endif
