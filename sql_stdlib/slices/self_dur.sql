-- The time that a slice does not spend in its children.

-- Each slice's duration, less its children's.
CREATE PERFETTO TABLE slice_self_dur(
  -- The slice.
  id LONG,
  -- What is left of its duration.
  self_dur DURATION
) AS
SELECT id, dur - ifnull((SELECT sum(child.dur) FROM slice AS child WHERE child.parent_id = s.id), 0)
FROM slice AS s;
