-- Walks up a tree that is stored as parent links.

-- The given nodes and all their ancestors, once each: (id).
CREATE PERFETTO MACRO _tree_reachable_ancestors_or_self(
  -- The tree: id and parent_id.
  tree TableOrSubquery,
  -- Where to start: id.
  start_nodes TableOrSubquery
) RETURNS TableOrSubquery AS
(
  SELECT node_id AS id
  FROM graph_reachable_dfs(
    (SELECT _rows(node.id, node.parent_id) FROM $tree AS node),
    (SELECT _rows(origin.id) FROM $start_nodes AS origin)
  )
);
