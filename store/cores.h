/* The extension's own threads. */
#ifndef STORE_CORES_H
#define STORE_CORES_H

#include <pthread.h>

#include "store/base.h"

/* The thread blocks every signal: the host's signals must go to the host's threads. */
MUST_CHECK bool cores_start_thread(pthread_t *thread, void *(*run)(void *context), void *context);

/* How many cores this thread may run on; at least 1. */
size_t cores_available(void);

#endif
