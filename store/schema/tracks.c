#include "store/schema/tracks.h"

DEFINE_TABLE(track, TRACK_COLUMNS, "Timelines of slices, counter values or states.");
