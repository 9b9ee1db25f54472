-- Flows from many slices at once.

-- The slices that chains of flows lead to from each of some slices, those themselves included:
-- (root_node_id, node_id, parent_node_id). A slice that no flow leaves gives no rows.
CREATE PERFETTO MACRO _slice_following_flow(
  -- Rows with the id of a slice.
  source_table TableOrSubquery
) RETURNS TableOrSubquery AS (
  SELECT root_node_id, node_id, parent_node_id
  FROM _graph_bounded_dfs(
    (SELECT _rows(slice_out, slice_in, 0) FROM flow),
    (SELECT _rows(slice_out, 1) FROM flow WHERE slice_out IN (SELECT id FROM $source_table)),
    1
  )
);
