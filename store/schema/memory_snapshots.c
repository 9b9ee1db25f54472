#include "store/schema/memory_snapshots.h"

DEFINE_TABLE(memory_snapshot, MEMORY_SNAPSHOT_COLUMNS,
             "Each time that Chrome's processes reported their memory.");
DEFINE_TABLE(process_memory_snapshot, PROCESS_MEMORY_SNAPSHOT_COLUMNS,
             "Each process's part of a memory snapshot.");
DEFINE_TABLE(memory_snapshot_node, MEMORY_SNAPSHOT_NODE_COLUMNS,
             "The allocators and users of memory in a snapshot, as a tree for each process.");
DEFINE_TABLE(memory_snapshot_edge, MEMORY_SNAPSHOT_EDGE_COLUMNS,
             "Which nodes of a memory snapshot report the same bytes. They form no cycle.");
