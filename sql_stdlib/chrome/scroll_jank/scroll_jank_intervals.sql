-- When the screen stood still during scrolls, and each scroll's totals.

-- The EventLatency slice of each janky frame.
CREATE PERFETTO TABLE chrome_janky_event_latencies_v3(
  LIKE thread_slice(id, ts, dur, track_id, name),
  LIKE chrome_janky_frames(cause_of_jank, sub_cause_of_jank),
  -- How many whole refreshes late it was.
  delayed_frame_count LONG,
  -- When it should have been shown.
  frame_jank_ts TIMESTAMP,
  -- How much later it was.
  frame_jank_dur LONG
) AS
WITH janky AS (
  SELECT *, (delay_since_last_frame - vsync_interval) * 1e6 AS late_by FROM chrome_janky_frames
)
SELECT
  id, ts, dur, track_id, name, cause_of_jank, sub_cause_of_jank,
  CAST(delay_since_last_frame / vsync_interval - 1 AS INTEGER),
  CAST(ts + dur - late_by AS INTEGER), CAST(late_by AS INTEGER)
FROM janky
JOIN chrome_event_latencies ON id = event_latency_id;

-- The time by which each janky frame was late.
CREATE PERFETTO TABLE chrome_janky_frame_presentation_intervals(
  -- The interval, counted from 1 in time order.
  id LONG,
  -- When the frame should have been shown.
  ts TIMESTAMP,
  -- How much later it was.
  dur DURATION,
  LIKE chrome_janky_event_latencies_v3(delayed_frame_count),
  LIKE chrome_janky_frames(cause_of_jank, sub_cause_of_jank),
  LIKE chrome_full_frame_view(event_latency_id)
) AS
SELECT
  row_number() OVER (ORDER BY frame_jank_ts), frame_jank_ts, frame_jank_dur, delayed_frame_count,
  cause_of_jank, sub_cause_of_jank, id
FROM chrome_janky_event_latencies_v3;

-- Those intervals, merged where they touch.
CREATE PERFETTO TABLE chrome_scroll_jank_intervals_v3(
  -- The interval, counted from 1 in time order.
  id LONG,
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION
) AS
WITH
  starts AS (
    SELECT ts, dur, ifnull(ts > 1 + max(ts + dur) OVER earlier, 1) AS is_new
    FROM chrome_janky_frame_presentation_intervals
    WINDOW earlier AS (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
  ),
  runs AS (SELECT ts, dur, sum(is_new) OVER (ORDER BY ts) AS run FROM starts)
SELECT run, min(ts), max(ts + dur) - min(ts) FROM runs GROUP BY run;

-- A row for each scroll that showed a frame.
CREATE PERFETTO TABLE chrome_scroll_stats(
  LIKE chrome_gesture_scroll_updates(scroll_id),
  -- How many frames it should have shown.
  frame_count LONG,
  -- How many refreshes it missed; NULL for none.
  missed_vsyncs LONG,
  -- How many frames it showed.
  presented_frame_count LONG,
  -- How many of those were janky.
  janky_frame_count LONG,
  -- Their share, from 0 to 100.
  janky_frame_percent DOUBLE
) AS
WITH missed AS (
  SELECT scroll_id, CAST(sum(delay_since_last_frame / vsync_interval - 1) AS INTEGER) AS refreshes
  FROM chrome_janky_frames
  GROUP BY scroll_id
)
SELECT
  scroll_id, num_frames + ifnull(refreshes, 0), refreshes, num_frames, ifnull(num_janky_frames, 0),
  round(ifnull(scroll_jank_percentage, 0), 2)
FROM chrome_frames_per_scroll
LEFT JOIN missed USING (scroll_id);
