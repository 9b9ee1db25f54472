-- Slices together with those above or below them.

-- The main columns of some slices.
CREATE PERFETTO MACRO _slices_with_ids(
  -- A column of their ids.
  ids TableOrSubquery
) RETURNS TableOrSubquery AS (
  SELECT
    id, ts, dur, track_id, category, name, depth, parent_id, arg_set_id, thread_ts, thread_dur
  FROM slice
  WHERE id IN $ids
);

-- A slice, then those that enclose it.
CREATE PERFETTO FUNCTION _slice_ancestor_and_self(slice_id LONG) RETURNS TABLE(
  id LONG, ts TIMESTAMP, dur DURATION, track_id LONG, category STRING, name STRING, depth LONG,
  parent_id LONG, arg_set_id ARGSETID, thread_ts TIMESTAMP, thread_dur DURATION
) AS
SELECT * FROM _slices_with_ids!((SELECT $slice_id))
UNION ALL
SELECT * FROM _slices_with_ids!((SELECT id FROM ancestor_slice($slice_id)));

-- A slice, then those nested in it.
CREATE PERFETTO FUNCTION _slice_descendant_and_self(slice_id LONG) RETURNS TABLE(
  id LONG, ts TIMESTAMP, dur DURATION, track_id LONG, category STRING, name STRING, depth LONG,
  parent_id LONG, arg_set_id ARGSETID, thread_ts TIMESTAMP, thread_dur DURATION
) AS
SELECT * FROM _slices_with_ids!((SELECT $slice_id UNION SELECT id FROM descendant_slice($slice_id)));

-- The slices in which a column is not NULL, each hung from the nearest of them that encloses it, or
-- else from its outermost slice. The columns are id, parent_id, depth and that column. Below the
-- top level, depth is that of the new parent.
CREATE PERFETTO MACRO _slice_remove_nulls_and_reparent(
  -- Slices, with id, parent_id, depth and the column.
  slice_table TableOrSubquery,
  -- The column.
  column_name ColumnName
) RETURNS TableOrSubquery AS (
  WITH _kept AS MATERIALIZED (
    SELECT id, depth, $column_name AS label FROM $slice_table WHERE $column_name IS NOT NULL
  )
  SELECT _kept.id, adopter.id AS parent_id, ifnull(adopter.depth, 0) AS depth, label AS $column_name
  FROM _kept
  LEFT JOIN slice AS adopter ON adopter.id = (
    SELECT above.id
    FROM ancestor_slice(_kept.id) AS above
    WHERE above.depth = 0 OR +above.id IN (SELECT id FROM _kept)
    ORDER BY above.depth DESC
  )
  ORDER BY _kept.depth > 0, _kept.id
);
