#include "parsers/trackers/instant_tracks.h"

static row_id get_chrome_track(struct machine *machine, struct track_spec spec) {
    row_id track = track_find(machine, &spec);
    if (track != NO_ROW)
        return track;
    struct args source = {0};
    args_add_string(&source, trace_intern_text(machine->trace, "source"),
                    trace_intern_text(machine->trace, "chrome"));
    spec.source = &source;
    track = track_get(machine, &spec);
    args_free(&source);
    return track;
}

row_id track_of_global_instants(struct machine *machine) {
    static const struct track_kind kind = {.type = "legacy_chrome_global_instants"};
    return get_chrome_track(machine, (struct track_spec){&kind});
}

row_id track_of_process_instants(struct machine *machine, row_id upid) {
    static const struct track_kind kind = {.type = "chrome_process_instant",
                                           .dimensions = {{"upid"}}};
    return get_chrome_track(machine, (struct track_spec){&kind, {upid}});
}
