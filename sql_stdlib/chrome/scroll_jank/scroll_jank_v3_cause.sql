-- Compares the stages of a late frame with those of the frame before.

-- The child of one slice that grew the most, against the child of the same name in another.
CREATE PERFETTO FUNCTION chrome_get_v3_jank_cause_id(
  -- The slice that was slow.
  janky_slice_id LONG,
  -- The one to compare it with.
  prev_slice_id LONG
) RETURNS LONG AS
SELECT stage.id
FROM slice AS stage
LEFT JOIN slice AS earlier ON earlier.parent_id = $prev_slice_id AND earlier.name = stage.name
WHERE stage.parent_id = $janky_slice_id
ORDER BY stage.dur - ifnull(earlier.dur, 0) DESC, stage.id
LIMIT 1;
