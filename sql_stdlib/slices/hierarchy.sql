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
