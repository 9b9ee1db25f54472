#include "store/schema/machines.h"

DEFINE_TABLE(machine, MACHINE_COLUMNS, "The machines that the trace was recorded on.");
DEFINE_TABLE(cpu, CPU_COLUMNS, "The CPUs that the trace mentions.");
