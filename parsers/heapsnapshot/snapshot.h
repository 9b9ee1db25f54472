/* V8's .heapsnapshot, between reading (snapshot_file.c) and naming (graph.c).
 *
 * The file lists nodes, then each node's edges, and only at its end the strings that both refer to.
 * So rows are added as the numbers go by, and a few bytes for each wait here for the strings. */
#ifndef PARSERS_HEAPSNAPSHOT_SNAPSHOT_H
#define PARSERS_HEAPSNAPSHOT_SNAPSHOT_H

#include "parsers/trackers/heap_dump.h"

enum {
    V8_MAX_TYPES = 255 /* of nodes, and of edges. This number itself is any unknown type. */
};

/* Whether a DOM node is in a document, numbered as in the file. */
enum v8_attachment {
    V8_ATTACHMENT_UNKNOWN,
    V8_ATTACHED,
    V8_DETACHED
};

struct v8_node {
    uint32_t name; /* a position in `strings` */
    uint32_t id, edge_count;
    uint8_t type, attachment;
};

struct __attribute__((packed)) v8_edge {
    uint32_t name; /* a position in `strings`, or for some types an index */
    uint8_t type;
};

struct v8_snapshot {
    struct importer *importer;
    struct heap_dump dump;
    row_id first_object, first_reference; /* the rows of the first node and the first edge */
    string_id node_types[V8_MAX_TYPES + 1], edge_types[V8_MAX_TYPES + 1];
    VEC(struct v8_node) nodes;
    VEC(struct v8_edge) edges;
    VEC(string_id) strings;
};

/* Gives the rows their owners, classes, names and roots. Returns how many things were referred to
 * that the file lacks, or are in it and belong to nothing. */
size_t v8_snapshot_finish(struct v8_snapshot *snapshot);

#endif
