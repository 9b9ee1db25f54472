#include "store/schema/system.h"

DEFINE_TABLE(logs, LOGS_COLUMNS, "Messages from logcat and from the systemd journal.",
             .timed = true);
DEFINE_TABLE(filedescriptor, FILEDESCRIPTOR_COLUMNS, "The files that processes held open.");
DEFINE_TABLE(cpu_available_frequencies, CPU_FREQUENCIES_COLUMNS,
             "The frequencies that each CPU can run at.");
DEFINE_TABLE(_interrupt_mapping, INTERRUPT_MAPPING_COLUMNS, "The names of hardware interrupts.");
DEFINE_TABLE(package_list, PACKAGE_LIST_COLUMNS, "The Android packages that were installed.");
DEFINE_TABLE(_android_user_list, USER_LIST_COLUMNS, "The users of an Android device.");
DEFINE_TABLE(android_game_intervention_list, GAME_INTERVENTION_COLUMNS,
             "How Android tunes each installed game.");
DEFINE_TABLE(_android_aflags, AFLAGS_COLUMNS, "Readings of Android's feature flags.");
DEFINE_TABLE(_android_cpu_per_uid_track, CPU_PER_UID_COLUMNS, "The counters of CPU time by uid.");
DEFINE_TABLE(_android_network_packets, NETWORK_PACKETS_COLUMNS,
             "Network packets, alone or in batches.");
