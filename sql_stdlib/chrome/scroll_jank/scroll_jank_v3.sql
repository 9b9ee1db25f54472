-- Finds late frames in scrolls from their times: a frame is janky if it came over a refresh and a
-- half after the one before, though input kept coming.

-- The scroll updates that were shown.
CREATE PERFETTO TABLE chrome_presented_gesture_scrolls(
  LIKE thread_slice(id, ts, dur),
  -- When the last input was made that was merged into it.
  last_presented_input_ts TIMESTAMP,
  LIKE chrome_gesture_scroll_updates(
    scroll_update_id, scroll_id, presentation_timestamp, event_type
  )
) AS
WITH
  runs AS (
    SELECT *, sum(is_presented) OVER (ORDER BY ts) AS run FROM chrome_gesture_scroll_updates
  ),
  ends AS (SELECT *, max(ts) OVER (PARTITION BY run) AS last_ts FROM runs)
SELECT id, ts, dur, last_ts, scroll_update_id, scroll_id, presentation_timestamp, event_type
FROM ends
WHERE is_presented;

-- How far the compositor moved the page for each scroll update.
CREATE PERFETTO VIEW chrome_scroll_updates_with_deltas(
  LIKE chrome_scroll_presented_deltas(scroll_update_id, delta_y)
) AS
SELECT scroll_update_id, delta_y FROM chrome_scroll_presented_deltas;

-- The scroll updates whose time of presentation is known.
CREATE PERFETTO VIEW chrome_full_frame_view(
  LIKE chrome_presented_gesture_scrolls(
    id, ts, last_presented_input_ts, scroll_id, scroll_update_id
  ),
  -- The EventLatency slice.
  event_latency_id LONG,
  LIKE chrome_presented_gesture_scrolls(dur, presentation_timestamp)
) AS
SELECT id, ts, last_presented_input_ts, scroll_id, scroll_update_id, id, dur, presentation_timestamp
FROM chrome_presented_gesture_scrolls
WHERE presentation_timestamp IS NOT NULL;

-- The same, with their distances.
CREATE PERFETTO VIEW chrome_full_frame_delta_view(
  LIKE chrome_full_frame_view(id, ts, scroll_id, scroll_update_id, last_presented_input_ts),
  LIKE chrome_scroll_input_deltas(delta_y),
  LIKE chrome_full_frame_view(event_latency_id, dur, presentation_timestamp)
) AS
SELECT
  id, ts, scroll_id, scroll_update_id, last_presented_input_ts, delta_y, event_latency_id, dur,
  presentation_timestamp
FROM chrome_full_frame_view
LEFT JOIN chrome_scroll_presented_deltas USING (scroll_update_id);

-- A row for each frame of a scroll. The update that waited longest stands for it.
CREATE PERFETTO TABLE chrome_merged_frame_view(
  LIKE thread_slice(id),
  -- When its last input was made.
  max_start_ts TIMESTAMP,
  -- When its first was.
  min_start_ts TIMESTAMP,
  LIKE chrome_full_frame_view(scroll_id, scroll_update_id),
  -- The ids of all its updates, with commas between.
  encapsulated_scroll_ids STRING,
  -- How far it moved the page, in pixels.
  total_delta DOUBLE,
  -- How far each update did, with commas between.
  segregated_delta_y STRING,
  LIKE chrome_full_frame_view(event_latency_id, dur, presentation_timestamp)
) AS
WITH updates AS (
  SELECT
    *, max(last_presented_input_ts) OVER frame AS last_ts, min(ts) OVER frame AS first_ts
  FROM chrome_full_frame_delta_view
  WINDOW frame AS (PARTITION BY presentation_timestamp)
)
SELECT
  id, last_ts, first_ts, scroll_id, scroll_update_id, group_concat(scroll_update_id), sum(delta_y),
  group_concat(delta_y), event_latency_id, max(dur), presentation_timestamp
FROM updates
GROUP BY presentation_timestamp;

-- Those frames, each with how long after the one before it came. A scroll's first has 0.
CREATE PERFETTO TABLE chrome_frame_info_with_delay(
  LIKE thread_slice(id),
  LIKE chrome_merged_frame_view(max_start_ts, min_start_ts),
  LIKE chrome_gesture_scroll_updates(scroll_id),
  LIKE chrome_event_latencies(scroll_update_id),
  LIKE chrome_merged_frame_view(encapsulated_scroll_ids, total_delta, segregated_delta_y),
  LIKE chrome_full_frame_view(event_latency_id),
  LIKE thread_slice(dur),
  LIKE chrome_event_latencies(presentation_timestamp),
  -- The time since the frame before was shown, in milliseconds.
  delay_since_last_frame DOUBLE,
  -- The time between that frame's last input and this one's first, in milliseconds.
  delay_since_last_input DOUBLE,
  -- The slice of the frame before; -1 if there is none.
  prev_event_latency_id LONG
) AS
SELECT
  *,
  ifnull(presentation_timestamp - lag(presentation_timestamp) OVER as_shown, 0) / 1e6,
  ifnull(min_start_ts - lag(max_start_ts) OVER as_made, 0) / 1e6,
  ifnull(lag(event_latency_id) OVER as_made, -1)
FROM chrome_merged_frame_view
WINDOW
  as_shown AS (PARTITION BY scroll_id ORDER BY presentation_timestamp),
  as_made AS (PARTITION BY scroll_id ORDER BY min_start_ts);

-- One row: the display's refresh interval.
CREATE PERFETTO TABLE chrome_vsyncs(
  -- The shortest that Chrome reported, or else the shortest time between frames, in milliseconds.
  vsync_interval DOUBLE
) AS
SELECT ifnull(
  min(latency.vsync_interval_ms) FILTER (WHERE latency.vsync_interval_ms > 0),
  min(delay_since_last_frame) FILTER (WHERE delay_since_last_frame > 0)
)
FROM chrome_frame_info_with_delay AS frame
JOIN chrome_event_latencies AS latency ON latency.id = frame.event_latency_id;

-- The janky frames.
CREATE PERFETTO TABLE chrome_janky_frames_no_cause(
  LIKE chrome_frame_info_with_delay(delay_since_last_frame),
  LIKE chrome_full_frame_view(event_latency_id),
  LIKE chrome_vsyncs,
  -- The model of the device.
  hardware_class STRING,
  LIKE chrome_gesture_scroll_updates(scroll_id),
  LIKE chrome_frame_info_with_delay(prev_event_latency_id)
) AS
SELECT
  delay_since_last_frame, event_latency_id, vsync_interval, chrome_hardware_class(), scroll_id,
  prev_event_latency_id
FROM chrome_vsyncs
CROSS JOIN chrome_frame_info_with_delay
WHERE delay_since_last_frame > 1.5 * vsync_interval
  AND delay_since_last_input < 1.5 * vsync_interval;

-- The janky frames, each with the slice of the stage that grew the most.
CREATE PERFETTO TABLE chrome_janky_frames_no_subcause(
  LIKE chrome_frame_info_with_delay(delay_since_last_frame),
  LIKE chrome_full_frame_view(event_latency_id),
  LIKE chrome_vsyncs(vsync_interval),
  LIKE chrome_janky_frames_no_cause(hardware_class),
  LIKE chrome_gesture_scroll_updates(scroll_id),
  LIKE chrome_frame_info_with_delay(prev_event_latency_id),
  -- That slice.
  cause_id LONG
) AS
SELECT *, chrome_get_v3_jank_cause_id(event_latency_id, prev_event_latency_id)
FROM chrome_janky_frames_no_cause;

-- The janky frames, and their causes.
CREATE PERFETTO TABLE chrome_janky_frames(
  -- The stage that grew the most since the frame before.
  cause_of_jank STRING,
  -- The part of that stage that did, if it has parts.
  sub_cause_of_jank STRING,
  LIKE chrome_frame_info_with_delay(delay_since_last_frame),
  LIKE chrome_full_frame_view(event_latency_id),
  LIKE chrome_vsyncs(vsync_interval),
  LIKE chrome_janky_frames_no_cause(hardware_class),
  LIKE chrome_gesture_scroll_updates(scroll_id)
) AS
SELECT
  stage.name, part.name, delay_since_last_frame, event_latency_id, vsync_interval, hardware_class,
  scroll_id
FROM chrome_janky_frames_no_subcause
LEFT JOIN slice AS stage ON stage.id = cause_id
LEFT JOIN slice AS part ON part.id = chrome_get_v3_jank_cause_id(
  stage.id, (SELECT id FROM slice WHERE parent_id = prev_event_latency_id AND name = stage.name)
);

-- The times at which frames of scrolls were shown.
CREATE PERFETTO TABLE chrome_unique_frame_presentation_ts(
  LIKE chrome_event_latencies(presentation_timestamp)
) AS
SELECT DISTINCT presentation_timestamp FROM chrome_full_frame_view;

-- One row: how janky the trace's scrolls were.
CREATE PERFETTO TABLE chrome_janky_frames_percentage(
  -- The share of their frames that were janky, from 0 to 100.
  delayed_frame_percentage DOUBLE
) AS
SELECT 1.0 * (SELECT count(*) FROM chrome_janky_frames) / count(*) * 100
FROM chrome_unique_frame_presentation_ts;

-- How janky each scroll was.
CREATE PERFETTO TABLE chrome_frames_per_scroll(
  LIKE chrome_gesture_scroll_updates(scroll_id),
  -- How many frames it showed.
  num_frames LONG,
  -- How many were janky; NULL for none.
  num_janky_frames LONG,
  -- Their share, from 0 to 100; NULL for none.
  scroll_jank_percentage DOUBLE
) AS
SELECT
  frame.scroll_id, count(*), nullif(count(janky.scroll_id), 0),
  100.0 * nullif(count(janky.scroll_id), 0) / count(*)
FROM chrome_frame_info_with_delay AS frame
LEFT JOIN chrome_janky_frames AS janky USING (event_latency_id)
GROUP BY frame.scroll_id;
