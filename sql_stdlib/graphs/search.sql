-- Searches of a directed graph. Node ids are any integers.

-- The nodes that can be reached from some others, depth first: (node_id, parent_node_id), where the
-- parent is the node that the search came from.
CREATE PERFETTO MACRO graph_reachable_dfs(
  -- The edges: source_node_id and dest_node_id.
  graph_table TableOrSubquery,
  -- Where to start: node_id.
  start_nodes TableOrSubquery
) RETURNS TableOrSubquery AS
(
  SELECT node_id, parent_node_id
  FROM graph_reachable_dfs(
    (SELECT _rows(edge.source_node_id, edge.dest_node_id) FROM $graph_table AS edge),
    (SELECT _rows(origin.node_id) FROM $start_nodes AS origin)
  )
);

-- The nodes that can be reached from some others, breadth first: (node_id, parent_node_id).
-- Following the parents gives a shortest path.
CREATE PERFETTO MACRO graph_reachable_bfs(
  -- The edges: source_node_id and dest_node_id.
  graph_table TableOrSubquery,
  -- Where to start: node_id.
  start_nodes TableOrSubquery
) RETURNS TableOrSubquery AS
(
  SELECT node_id, parent_node_id
  FROM graph_reachable_bfs(
    (SELECT _rows(edge.source_node_id, edge.dest_node_id) FROM $graph_table AS edge),
    (SELECT _rows(origin.node_id) FROM $start_nodes AS origin)
  )
);

-- Each node with the one after it under the same parent: (node_id, next_node_id).
CREATE PERFETTO MACRO graph_next_sibling(
  -- The nodes: node_id, node_parent_id, and a sort_key that orders siblings.
  graph_table TableOrSubquery
) RETURNS TableOrSubquery AS
(
  SELECT node_id, lead(node_id) OVER siblings AS next_node_id
  FROM $graph_table
  WINDOW siblings AS (PARTITION BY node_parent_id ORDER BY sort_key)
);

-- A depth-first search from each root, which ends once the edges taken weigh more than that root's
-- target: (root_node_id, node_id, parent_node_id).
CREATE PERFETTO MACRO graph_reachable_weight_bounded_dfs(
  -- The edges: source_node_id, dest_node_id and edge_weight.
  graph_table TableOrSubquery,
  -- The roots: root_node_id and root_target_weight.
  root_table TableOrSubquery,
  -- Whether to include the node that takes the total past the target.
  is_target_weight_floor Expr
) RETURNS TableOrSubquery AS
(
  SELECT root_node_id, node_id, parent_node_id
  FROM _graph_bounded_dfs(
    (
      SELECT _rows(edge.source_node_id, edge.dest_node_id, edge.edge_weight)
      FROM $graph_table AS edge
    ),
    (SELECT _rows(root.root_node_id, root.root_target_weight) FROM $root_table AS root),
    $is_target_weight_floor
  )
);
