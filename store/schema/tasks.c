#include "store/schema/tasks.h"

DEFINE_TABLE(process, PROCESS_COLUMNS, "Every process that the trace mentions.");
DEFINE_TABLE(thread, THREAD_COLUMNS, "Every thread that the trace mentions.");
