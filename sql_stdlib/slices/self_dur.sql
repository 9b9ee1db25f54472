-- The time that a slice does not spend in its children.

-- Each slice's duration, less its children's.
CREATE PERFETTO TABLE slice_self_dur(
  -- The slice.
  id LONG,
  -- What is left of its duration; like dur, -1 for a slice that never ended.
  self_dur DURATION
) AS
SELECT
  id,
  iif(dur = -1, -1, dur - ifnull((SELECT sum(max(dur, 0)) FROM slice WHERE parent_id = s.id), 0))
FROM slice AS s;
