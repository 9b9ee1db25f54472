-- Frames that scrolled much further, or much less far, than both of their neighbours.

-- A row for each frame of a scroll but its first and its last.
CREATE PERFETTO TABLE chrome_predictor_error(
  LIKE chrome_presented_scroll_offsets(scroll_id, scroll_update_id),
  -- When the frame was on the screen.
  present_ts TIMESTAMP,
  LIKE chrome_presented_scroll_offsets(delta_y, relative_offset_y),
  -- How far the frame before moved the page.
  prev_delta DOUBLE,
  -- How far the next one did.
  next_delta DOUBLE,
  -- By how much the ratio to the nearer neighbour exceeds the threshold; else 0.
  predictor_jank DOUBLE,
  -- The ratio that is allowed: 1.4 if all three move 7 pixels at most, else 1.2.
  delta_threshold DOUBLE
) AS
WITH
  neighbours AS (
    SELECT
      *, lag(ifnull(delta_y, 0.0)) OVER along AS earlier,
      lead(ifnull(delta_y, 0.0)) OVER along AS later
    FROM chrome_presented_scroll_offsets
    WINDOW along AS (PARTITION BY scroll_id ORDER BY ts)
  ),
  ratios AS (
    SELECT
      *, iif(max(abs(earlier), abs(delta_y), abs(later)) <= 7, 1.4, 1.2) AS threshold,
      abs(delta_y) / max(abs(earlier), abs(later)) AS jump,
      min(abs(earlier), abs(later)) / abs(delta_y) AS stall
    FROM neighbours
    WHERE earlier + delta_y + later IS NOT NULL
  )
SELECT
  scroll_id, scroll_update_id, ts, delta_y, relative_offset_y, earlier, later,
  max(ifnull(jump, 0) - threshold, ifnull(stall, 0) - threshold, 0.0), threshold
FROM ratios;
