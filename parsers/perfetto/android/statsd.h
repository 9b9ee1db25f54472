/* The types of statsd's atoms, in the text form of parsers/perfetto/track_event/types.h. */
#ifndef PARSERS_PERFETTO_ANDROID_STATSD_H
#define PARSERS_PERFETTO_ANDROID_STATSD_H

extern const char statsd_atom_types[];

#endif
