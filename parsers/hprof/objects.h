/* The second pass over one dump: decodes each object now that every class and object is known. */
#ifndef PARSERS_HPROF_OBJECTS_H
#define PARSERS_HPROF_OBJECTS_H

#include "parsers/hprof/hprof.h"

void hprof_write_objects(struct hprof *hprof);

#endif
