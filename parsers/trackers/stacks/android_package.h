/* Tells which Android app a file of code belongs to. */
#ifndef PARSERS_TRACKERS_STACKS_ANDROID_PACKAGE_H
#define PARSERS_TRACKERS_STACKS_ANDROID_PACKAGE_H

#include "base/bytes.h"

/* The package of an APK, or of dex or compiled code that came from one; absent if the path does not
 * tell. The result is a constant or a part of `path`. */
struct bytes android_package_of_path(struct bytes path);

#endif
