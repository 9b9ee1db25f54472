/* What a Linux or Android system tells of itself, besides slices and counters. */
#ifndef STORE_SCHEMA_SYSTEM_H
#define STORE_SCHEMA_SYSTEM_H

#include "store/trace.h"

#define LOGS_COLUMNS(COLUMN)                                                                 \
    COLUMN(id, ID, "The message.")                                                           \
    COLUMN(ts, INT, "When it was logged.")                                                   \
    COLUMN(utid, INT, "The thread that logged it.")                                          \
    COLUMN(prio, INT, "Its priority: logcat's rises with urgency, and the journal's falls.") \
    COLUMN(log_source, TEXT, "android_logcat or systemd_journald.")                          \
    COLUMN(tag, TEXT, "The component that it came from.")                                    \
    COLUMN(msg, TEXT, "Its text.")                                                           \
    COLUMN(arg_set_id, ARG_SET, "The journal's other fields.")
DECLARE_TABLE(logs, LOGS_COLUMNS);

#define FILEDESCRIPTOR_COLUMNS(COLUMN)                         \
    COLUMN(id, ID, "The sighting.")                            \
    COLUMN(ufd, INT, "Always 0.")                              \
    COLUMN(fd, INT, "The descriptor's number in its process.") \
    COLUMN(ts, INT, "When it was seen.")                       \
    COLUMN(upid, INT, "The process that held it.")             \
    COLUMN(path, TEXT, "What it was open on.")
DECLARE_TABLE(filedescriptor, FILEDESCRIPTOR_COLUMNS);

#define CPU_FREQUENCIES_COLUMNS(COLUMN)                       \
    COLUMN(id, ID, "The entry.")                              \
    COLUMN(cpu, INT, "The same as ucpu.", .alias_of = "ucpu") \
    COLUMN(freq, INT, "A frequency, in kHz.")                 \
    COLUMN(ucpu, INT, "The CPU that can run at it.")
DECLARE_TABLE(cpu_available_frequencies, CPU_FREQUENCIES_COLUMNS);

#define INTERRUPT_MAPPING_COLUMNS(COLUMN)               \
    COLUMN(id, ID, "The entry.")                        \
    COLUMN(irq_id, INT, "The interrupt's number.")      \
    COLUMN(name, TEXT, "Its name in /proc/interrupts.") \
    COLUMN(machine_id, INT, "Its machine.")
DECLARE_TABLE(_interrupt_mapping, INTERRUPT_MAPPING_COLUMNS);

#define PACKAGE_LIST_COLUMNS(COLUMN)                                      \
    COLUMN(id, ID, "The package.")                                        \
    COLUMN(package_name, TEXT, "Its name.")                               \
    COLUMN(uid, INT, "The uid that it runs as.")                          \
    COLUMN(debuggable, INT, "1 if it is a debuggable build.")             \
    COLUMN(profileable_from_shell, INT, "1 if the shell may profile it.") \
    COLUMN(version_code, INT, "Its version, as a number.")
DECLARE_TABLE(package_list, PACKAGE_LIST_COLUMNS);

#define USER_LIST_COLUMNS(COLUMN)           \
    COLUMN(id, ID, "The entry.")            \
    COLUMN(type, TEXT, "The kind of user.") \
    COLUMN(android_user_id, INT, "The user.")
DECLARE_TABLE(_android_user_list, USER_LIST_COLUMNS);

#define GAME_MODE_COLUMNS(COLUMN, mode, words)                                            \
    COLUMN(mode##_mode_supported, INT, "1 if it has a " words " mode.")                   \
    COLUMN(mode##_mode_downscale, REAL, "The scale of its resolution in " words " mode.") \
    COLUMN(mode##_mode_use_angle, INT, "1 if it draws through ANGLE in " words " mode.")  \
    COLUMN(mode##_mode_fps, REAL, "The cap on its frame rate in " words " mode.")
#define GAME_INTERVENTION_COLUMNS(COLUMN)                                              \
    COLUMN(id, ID, "The game.")                                                        \
    COLUMN(package_name, TEXT, "Its package.")                                         \
    COLUMN(uid, INT, "The uid that it runs as.")                                       \
    COLUMN(current_mode, INT, "Its mode: 1 is standard, 2 performance and 3 battery.") \
    GAME_MODE_COLUMNS(COLUMN, standard, "standard")                                    \
    GAME_MODE_COLUMNS(COLUMN, perf, "performance")                                     \
    GAME_MODE_COLUMNS(COLUMN, battery, "battery")
DECLARE_TABLE(android_game_intervention_list, GAME_INTERVENTION_COLUMNS);

#define AFLAGS_COLUMNS(COLUMN)                                                \
    COLUMN(id, ID, "The reading.")                                            \
    COLUMN(ts, INT, "When it was taken.")                                     \
    COLUMN(package, TEXT, "The package that declares the flag.")              \
    COLUMN(name, TEXT, "The flag.")                                           \
    COLUMN(flag_namespace, TEXT, "Its namespace.")                            \
    COLUMN(container, TEXT, "The partition or module that ships it.")         \
    COLUMN(value, TEXT, "Its value.")                                         \
    COLUMN(staged_value, TEXT, "The value that it will have after a reboot.") \
    COLUMN(permission, TEXT, "read-only or read-write.")                      \
    COLUMN(value_picked_from, TEXT, "default, server or local.")              \
    COLUMN(storage_backend, TEXT, "none, aconfigd or device_config.")         \
    COLUMN(type, TEXT, "boolean or integer.")
DECLARE_TABLE(_android_aflags, AFLAGS_COLUMNS);

#define CPU_PER_UID_COLUMNS(COLUMN)                        \
    COLUMN(track_id, INT, "The counter.")                  \
    COLUMN(uid, INT, "The uid whose CPU time it counts.")  \
    COLUMN(cluster, INT, "The cluster that it counts on.") \
    COLUMN(total_cpu_millis, INT, "How much it grew during the trace.")
DECLARE_TABLE(_android_cpu_per_uid_track, CPU_PER_UID_COLUMNS);

#define NETWORK_PACKETS_COLUMNS(COLUMN)                       \
    COLUMN(id, INT, "The slice that stands for the packets.") \
    COLUMN(iface, TEXT, "Their interface.")                   \
    COLUMN(direction, TEXT, "Received or Transmitted.")       \
    COLUMN(packet_transport, TEXT, "Their protocol.")         \
    COLUMN(packet_length, INT, "Their bytes.")                \
    COLUMN(packet_count, INT, "How many they are.")           \
    COLUMN(socket_tag, INT, "Their socket's tag.")            \
    COLUMN(socket_tag_str, TEXT, "The same in hex.")          \
    COLUMN(socket_uid, INT, "Their socket's owner.")          \
    COLUMN(local_port, INT, "The port on the device.")        \
    COLUMN(remote_port, INT, "The port on its peer.")         \
    COLUMN(packet_icmp_type, INT, "Their ICMP type.")         \
    COLUMN(packet_icmp_code, INT, "Their ICMP code.")         \
    COLUMN(packet_tcp_flags, INT, "Their TCP flags.")         \
    COLUMN(packet_tcp_flags_str, TEXT, "The same as letters.")
DECLARE_TABLE(_android_network_packets, NETWORK_PACKETS_COLUMNS);

#endif
