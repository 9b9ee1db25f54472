/* The release. The Python and npm packages carry the same number. */
#ifndef EXT_VERSION_H
#define EXT_VERSION_H

#define PERFETTO_EXT_VERSION "0.1.0"

#endif
