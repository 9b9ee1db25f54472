/* Chrome's own account of its memory, known as memory-infra. */
#ifndef STORE_SCHEMA_MEMORY_SNAPSHOTS_H
#define STORE_SCHEMA_MEMORY_SNAPSHOTS_H

#include "store/trace.h"

#define MEMORY_SNAPSHOT_COLUMNS(COLUMN)                    \
    COLUMN(id, ID, "The snapshot.")                        \
    COLUMN(timestamp, INT, "When it was taken.")           \
    COLUMN(track_id, INT, "The track of global instants.") \
    COLUMN(detail_level, TEXT, "'background', 'light' or 'detailed'.")
DECLARE_TABLE(memory_snapshot, MEMORY_SNAPSHOT_COLUMNS);

#define PROCESS_MEMORY_SNAPSHOT_COLUMNS(COLUMN)             \
    COLUMN(id, ID, "The part.")                             \
    COLUMN(snapshot_id, INT, "Its row of memory_snapshot.") \
    COLUMN(upid, INT, "The process. That of pid 0 stands for what processes share.")
DECLARE_TABLE(process_memory_snapshot, PROCESS_MEMORY_SNAPSHOT_COLUMNS);

#define MEMORY_SNAPSHOT_NODE_COLUMNS(COLUMN)                                                    \
    COLUMN(id, ID, "The node.")                                                                 \
    COLUMN(process_snapshot_id, INT, "Its row of process_memory_snapshot.")                     \
    COLUMN(parent_node_id, INT, "The node that it is a part of; NULL at the top.")              \
    COLUMN(path, TEXT, "Its name, such as 'v8/main/heap'.")                                     \
    COLUMN(size, INT, "Its bytes, with those of its children. Other nodes may count them too.") \
    COLUMN(effective_size, INT, "Its share of them, where each byte is counted once.")          \
    COLUMN(arg_set_id, ARG_SET, "What else it reports, as `<name>.value` and `<name>.unit`.")
DECLARE_TABLE(memory_snapshot_node, MEMORY_SNAPSHOT_NODE_COLUMNS);

#define MEMORY_SNAPSHOT_EDGE_COLUMNS(COLUMN)                      \
    COLUMN(id, ID, "The edge.")                                   \
    COLUMN(source_node_id, INT, "The owner.")                     \
    COLUMN(target_node_id, INT, "The node whose memory it uses.") \
    COLUMN(importance, INT, "Of several owners, the highest is charged first.")
DECLARE_TABLE(memory_snapshot_edge, MEMORY_SNAPSHOT_EDGE_COLUMNS);

#endif
