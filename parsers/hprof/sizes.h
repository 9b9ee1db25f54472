/* The sizes of HotSpot's objects. Its dumps give only the bytes of the values as the file spells
 * them: with no headers or padding, and with references as wide as ids. */
#ifndef PARSERS_HPROF_SIZES_H
#define PARSERS_HPROF_SIZES_H

#include "parsers/hprof/hprof.h"

/* Corrects self_size, unless the dump is of another runtime. Needs the rows of the fields. */
void hprof_write_hotspot_sizes(struct hprof *hprof);

#endif
