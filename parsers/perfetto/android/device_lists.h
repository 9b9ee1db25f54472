/* What other packets need to know of an Android device's packages. */
#ifndef PARSERS_PERFETTO_ANDROID_DEVICE_LISTS_H
#define PARSERS_PERFETTO_ANDROID_DEVICE_LISTS_H

#include "parsers/load/importer.h"

/* An Android uid is user * ANDROID_UIDS_PER_USER + app id. */
enum {
    ANDROID_UIDS_PER_USER = 100000
};

/* The first package listed with that uid's app id, or NULL_STRING. */
string_id android_package_of_uid(struct machine *machine, uint32_t uid);

#endif
