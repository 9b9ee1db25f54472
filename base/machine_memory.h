#ifndef BASE_MACHINE_MEMORY_H
#define BASE_MACHINE_MEMORY_H

#include <stddef.h>

/* The bytes that this process could have before it is killed: the machine's, or its control
 * group's if that is less. */
size_t machine_memory(void);

#endif
