/* The text of a dump's java.lang.String objects. */
#ifndef PARSERS_HPROF_STRINGS_H
#define PARSERS_HPROF_STRINGS_H

#include "parsers/hprof/hprof.h"

/* Needs the rows of their fields. */
void hprof_write_strings(struct hprof *hprof);

#endif
