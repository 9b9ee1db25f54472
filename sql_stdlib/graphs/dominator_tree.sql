-- Dominators: the nodes that every path from a root to some node has to go through.

-- Each node that the root reaches, with its immediate dominator: (node_id, dominator_node_id).
-- For several roots, add one node with an edge to each of them.
CREATE PERFETTO MACRO graph_dominator_tree(
  -- The edges: source_node_id and dest_node_id.
  graph_table TableOrSubquery,
  -- The node that every path starts at.
  root_node_id Expr
) RETURNS TableOrSubquery AS
(
  SELECT node_id, dominator_node_id
  FROM graph_dominator_tree(
    (SELECT _rows(edge.source_node_id, edge.dest_node_id) FROM $graph_table AS edge),
    $root_node_id
  )
);
