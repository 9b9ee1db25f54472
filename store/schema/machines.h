/* The machines that a trace was recorded on, and their CPUs. */
#ifndef STORE_SCHEMA_MACHINES_H
#define STORE_SCHEMA_MACHINES_H

#include "store/trace.h"

/* A ucpu is machine_id * CPUS_PER_MACHINE + cpu. */
enum {
    CPUS_PER_MACHINE = 4096
};

#define MACHINE_COLUMNS(COLUMN)                                             \
    COLUMN(id, ID, "The machine. The one that started the recording is 0.") \
    COLUMN(raw_id, INT, "Its id in the trace's packets.")                   \
    COLUMN(name, TEXT, "Its name, if the recording gave it one.")           \
    COLUMN(sysname, TEXT, "The operating system, as uname gives it.")       \
    COLUMN(release, TEXT, "The kernel's release.")                          \
    COLUMN(version, TEXT, "The kernel's build.")                            \
    COLUMN(arch, TEXT, "The processor architecture.")                       \
    COLUMN(num_cpus, INT, "How many CPUs it has.")                          \
    COLUMN(android_build_fingerprint, TEXT, "The Android build.")           \
    COLUMN(android_device_manufacturer, TEXT, "Who made the device.")       \
    COLUMN(android_sdk_version, INT, "The Android API level.")              \
    COLUMN(system_ram_bytes, INT, "Its memory, in bytes.")                  \
    COLUMN(system_ram_gb, INT, "Its memory, to the nearest gigabyte.")      \
    COLUMN(label_index, INT, "A small number to show it by: 0 for the host.")
DECLARE_TABLE(machine, MACHINE_COLUMNS);

#define CPU_COLUMNS(COLUMN)                                                 \
    COLUMN(id, INT, "The same as ucpu.")                                    \
    COLUMN(ucpu, INT, "The CPU, unique across machines.", .alias_of = "id") \
    COLUMN(cpu, INT, "Its number on its machine.")                          \
    COLUMN(cluster_id, INT, "The group of like cores that it belongs to.")  \
    COLUMN(processor, TEXT, "Its model.")                                   \
    COLUMN(machine_id, INT, "Its machine.")                                 \
    COLUMN(capacity, INT, "The scheduler's measure of its speed.")          \
    COLUMN(arg_set_id, ARG_SET, "Its args.")
DECLARE_TABLE(cpu, CPU_COLUMNS);

#endif
