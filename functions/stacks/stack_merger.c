#include "functions/stacks/stack_merger.h"

static row_id add_call(struct stack_merger *merger, row_id parent, const struct stack_call *call) {
    struct flame_node node = {
        .parent = parent,
        .key = merger->merging == MERGE_FUNCTIONS ? call->function : call->function_in_binary,
        .name = call->label,
        .place = call->place,
        .origin = (row_id)(call - merger->calls->all.items),
        .in_kernel = call->in_kernel,
    };
    if (merger->merging == MERGE_NAMES) {
        node.name = call->lasting_name;
        if (merger->names)
            node.name =
                string_pool_intern(merger->names, stack_calls_text(merger->calls, node.name));
        node.key = node.name;
        node.place = NULL_STRING;
    }
    return flame_tree_add(merger->tree, node);
}

row_id stack_merge(struct stack_merger *merger, row_id callsite) {
    row_id node = NO_ROW;
    merger->path.count = 0;
    while (callsite != NO_ROW && (node = row_map_get(&merger->nodes, callsite)) == NO_ROW) {
        if (!VEC_PUSH(&merger->path, callsite))
            return NO_ROW;
        callsite = stack_calls_parent(merger->calls, callsite);
    }
    if (node == NO_ROW && merger->path.count)
        node = merger->root;
    while (merger->path.count) {
        callsite = merger->path.items[--merger->path.count];
        struct call_span span = stack_calls_at(merger->calls, callsite);
        for (size_t i = span.count; i--;)
            if ((node = add_call(merger, node, &span.items[i])) == NO_ROW)
                return NO_ROW;
        row_map_remember(&merger->nodes, callsite, node);
        if (merger->tree->nodes.items[node].example == NO_ROW)
            merger->tree->nodes.items[node].example = callsite;
    }
    return node;
}

void stack_merger_free(struct stack_merger *merger) {
    row_map_free(&merger->nodes);
    VEC_FREE(&merger->path);
}
