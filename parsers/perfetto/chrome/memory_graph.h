/* The arithmetic of one of Chrome's memory snapshots.
 *
 * Nodes form trees by their paths. A node may also own one other, in any tree, which says that its
 * bytes are among that one's. A node's size is the greatest of what it reports, its children's sum
 * and its owners' sizes. Its effective size leaves out what is charged to others: owned bytes go to
 * the most important owners, and equals split what they have in common.
 */
#ifndef PARSERS_PERFETTO_CHROME_MEMORY_GRAPH_H
#define PARSERS_PERFETTO_CHROME_MEMORY_GRAPH_H

#include "base/key_map.h"
#include "store/trace.h"

enum {
    /* The rest of a deeper path is one name. This bounds every walk up a tree. */
    MEMORY_MAX_DEPTH = 64
};

/* In place of a pid, for the tree "global", which all processes write to. */
#define MEMORY_SHARED_PID INT64_MAX

struct memory_node {
    int64_t pid;
    string_id path;
    uint32_t depth;      /* 1 at the top */
    row_id parent;       /* an earlier node, or NO_ROW */
    row_id owned;        /* or NO_ROW */
    uint32_t importance; /* as an owner */
    bool is_overridable; /* another edge may replace `owned` */
    bool is_reported;    /* and not only implied by a longer path */
    bool is_strong;      /* some process vouches that it exists; once solved, that it stays */
    int64_t size, effective_size;
    struct args args;
};

/* A zeroed one is empty. */
struct memory_graph {
    VEC(struct memory_node) nodes;
    struct key_map by_path;
    struct buffer path; /* scratch */
    size_t cycles;      /* edges that were dropped because they closed one */
};

/* Finds or adds a node, and its ancestors. NO_ROW if the path is empty or memory runs out. */
row_id memory_graph_node(struct memory_graph *graph, struct trace *trace, int64_t pid,
                         struct bytes path);

/* Makes a process's "tracing" the owner of a part of its heap, which is where those bytes are. */
void memory_graph_charge_tracing(struct memory_graph *graph, struct trace *trace, int64_t pid);

/* Breaks cycles, decides which nodes stay, and sets their sizes. Bytes of a node that none of its
 * children reports become a child "<unspecified>". False if memory runs out. */
MUST_CHECK bool memory_graph_solve(struct memory_graph *graph, struct trace *trace);

/* Leaves it empty. */
void memory_graph_free(struct memory_graph *graph);

#endif
