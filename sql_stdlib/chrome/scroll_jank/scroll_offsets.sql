-- How far each scroll moved: as the user asked, and as it was shown. From the category
-- input.scrolling.

-- The distance of each scroll update, as it came from the system.
CREATE PERFETTO TABLE chrome_scroll_input_deltas(
  LIKE chrome_event_latencies(scroll_update_id),
  -- How far it scrolls across, in pixels.
  delta_x DOUBLE,
  -- How far it scrolls up or down, in pixels.
  delta_y DOUBLE
) AS
SELECT
  extract_arg(arg_set_id, 'scroll_deltas.trace_id'),
  extract_arg(arg_set_id, 'scroll_deltas.original_delta_x'),
  extract_arg(arg_set_id, 'scroll_deltas.original_delta_y')
FROM slice
WHERE name = 'TranslateAndScaleWebInputEvent';

-- Those distances, added up along each scroll.
CREATE PERFETTO TABLE chrome_scroll_input_offsets(
  LIKE chrome_gesture_scroll_updates(scroll_update_id, scroll_id),
  -- When the input was made.
  ts TIMESTAMP,
  LIKE chrome_scroll_input_deltas(delta_y),
  -- The distance since the scroll began.
  relative_offset_y DOUBLE
) AS
SELECT
  scroll_update_id, scroll_id, ts, delta_y,
  sum(delta_y) OVER (PARTITION BY scroll_id ORDER BY ts ROWS UNBOUNDED PRECEDING)
FROM chrome_scroll_input_deltas
JOIN chrome_gesture_scroll_updates USING (scroll_update_id);

-- The distance of each scroll update as the compositor applied it, after prediction.
CREATE PERFETTO TABLE chrome_scroll_presented_deltas(
  LIKE chrome_scroll_input_deltas,
  -- Where that left the page, across.
  offset_x LONG,
  -- Where that left it, from the top.
  offset_y LONG
) AS
SELECT
  extract_arg(arg_set_id, 'scroll_deltas.trace_id'),
  extract_arg(arg_set_id, 'scroll_deltas.provided_to_compositor_delta_x'),
  extract_arg(arg_set_id, 'scroll_deltas.provided_to_compositor_delta_y'),
  extract_arg(arg_set_id, 'scroll_deltas.visual_offset_x'),
  extract_arg(arg_set_id, 'scroll_deltas.visual_offset_y')
FROM slice
WHERE name = 'InputHandlerProxy::HandleGestureScrollUpdate_Result';

-- Those distances by frame, added up along each scroll. A scroll's updates that have no time of
-- presentation share one row.
CREATE PERFETTO TABLE chrome_presented_scroll_offsets(
  -- The frame's first input.
  scroll_update_id LONG,
  LIKE chrome_gesture_scroll_updates(scroll_id),
  -- When the frame was on the screen.
  ts TIMESTAMP,
  -- How far it moved the page, in pixels.
  delta_y DOUBLE,
  LIKE chrome_scroll_input_offsets(relative_offset_y)
) AS
WITH frames AS (
  SELECT
    scroll_update_id, scroll_id, presentation_timestamp AS shown, sum(delta_y) AS delta_y, min(ts)
  FROM chrome_scroll_presented_deltas
  JOIN chrome_gesture_scroll_updates USING (scroll_update_id)
  GROUP BY scroll_id, presentation_timestamp
)
SELECT
  scroll_update_id, scroll_id, shown, delta_y,
  sum(delta_y) OVER (PARTITION BY scroll_id ORDER BY shown)
FROM frames;
