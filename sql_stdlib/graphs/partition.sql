-- Splits a tree by a key.

-- One forest for each group: (id, parent_id, group_key), where the parent is now the nearest
-- ancestor with the same key, or NULL if there is none.
CREATE PERFETTO MACRO tree_structural_partition_by_group(
  -- The tree: id, parent_id and an integer group_key.
  tree_table TableOrSubquery
) RETURNS TableOrSubquery AS
(
  SELECT id, parent_id, group_key
  FROM _tree_partition(
    (SELECT _rows(node.id, node.parent_id, node.group_key) FROM $tree_table AS node)
  )
);
