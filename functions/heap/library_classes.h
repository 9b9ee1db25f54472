/* Tells an app's own classes from those that every app has. */
#ifndef FUNCTIONS_HEAP_LIBRARY_CLASSES_H
#define FUNCTIONS_HEAP_LIBRARY_CLASSES_H

#include "base/bytes.h"

/* Whether a class is an array of primitives, or comes with Java, Android's collections or Kotlin's
 * coroutines: such a class holds what leaks, but is seldom to blame. */
bool heap_is_library_class(struct bytes name);

#endif
