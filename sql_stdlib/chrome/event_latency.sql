-- The time from each input event to the frame that showed its effect, from the categories input and
-- input.scrolling.

-- A row for each EventLatency slice. The slices within it are its stages.
CREATE PERFETTO TABLE chrome_event_latencies(
  LIKE thread_slice(id, name, ts, dur),
  -- The input, as in chrome_inputs.
  scroll_update_id LONG,
  -- The surface frame that it was submitted in.
  surface_frame_trace_id LONG,
  -- The display frame that showed it.
  display_trace_id LONG,
  -- 1 if it led to a frame on the screen.
  is_presented BOOL,
  -- Its kind, such as GESTURE_SCROLL_UPDATE.
  event_type STRING,
  LIKE thread_slice(track_id),
  -- The time between the display's refreshes, in milliseconds.
  vsync_interval_ms DOUBLE,
  -- 1 if Chrome judged its frame to be late.
  is_janky_scrolled_frame BOOL,
  -- When the GPU had a buffer to draw the frame into.
  buffer_available_timestamp LONG,
  -- When it had finished drawing.
  buffer_ready_timestamp LONG,
  -- When the system's compositor took the buffer.
  latch_timestamp LONG,
  -- When the swap of buffers ended.
  swap_end_timestamp LONG,
  -- When the frame was on the screen.
  presentation_timestamp LONG
) AS
SELECT
  e.id, e.name, e.ts, e.dur,
  extract_arg(e.arg_set_id, 'event_latency.event_latency_id'),
  extract_arg(e.arg_set_id, 'event_latency.surface_frame_trace_id'),
  extract_arg(e.arg_set_id, 'event_latency.display_trace_id'),
  count(*) FILTER (WHERE s.name GLOB 'Submit*ToPresentationCompositorFrame') > 0,
  extract_arg(e.arg_set_id, 'event_latency.event_type'),
  e.track_id,
  extract_arg(e.arg_set_id, 'event_latency.vsync_interval_ms'),
  ifnull(extract_arg(e.arg_set_id, 'event_latency.is_janky_scrolled_frame'), 0),
  min(s.ts) FILTER (WHERE s.name = 'BufferAvailableToBufferReady'),
  min(s.ts) FILTER (WHERE s.name = 'BufferReadyToLatch'),
  min(s.ts) FILTER (WHERE s.name IN ('LatchToSwapEnd', 'LatchToPresentation')),
  min(s.ts) FILTER (WHERE s.name = 'SwapEndToPresentationCompositorFrame'),
  coalesce(
    min(s.ts + nullif(s.dur, -1)) FILTER (WHERE s.name = 'SwapEndToPresentationCompositorFrame'),
    min(s.ts + nullif(s.dur, -1)) FILTER (WHERE s.name GLOB '*ToPresentation'),
    min(s.ts + nullif(s.dur, -1)) FILTER (WHERE s.name = 'LatchToSwapEnd')
  )
FROM slice AS e
LEFT JOIN descendant_slice(e.id) AS s
WHERE e.name = 'EventLatency'
GROUP BY e.id;

-- The event latencies that scroll, and those that pinch if they were shown.
CREATE PERFETTO TABLE chrome_gesture_scroll_updates(
  LIKE chrome_event_latencies(
    id, name, ts, dur, scroll_update_id, is_presented, event_type, track_id, vsync_interval_ms
  ),
  -- 1 if Chrome judged its frame to be late.
  is_janky BOOL,
  LIKE chrome_event_latencies(
    buffer_available_timestamp, buffer_ready_timestamp, latch_timestamp, swap_end_timestamp,
    presentation_timestamp
  ),
  -- The scroll, counted from 1.
  scroll_id LONG
) AS
SELECT
  id, name, ts, dur, scroll_update_id, is_presented, event_type, track_id, vsync_interval_ms,
  is_janky_scrolled_frame, buffer_available_timestamp, buffer_ready_timestamp, latch_timestamp,
  swap_end_timestamp, presentation_timestamp,
  -- The trace may begin in the middle of a scroll.
  sum(event_type = 'FIRST_GESTURE_SCROLL_UPDATE') OVER so_far
    + (first_value(event_type) OVER so_far != 'FIRST_GESTURE_SCROLL_UPDATE')
FROM chrome_event_latencies
WHERE event_type IN (
    'FIRST_GESTURE_SCROLL_UPDATE', 'GESTURE_SCROLL_UPDATE', 'INERTIAL_GESTURE_SCROLL_UPDATE'
  )
  OR (is_presented AND event_type GLOB '*GESTURE_PINCH_UPDATE')
WINDOW so_far AS (ORDER BY ts, id);
