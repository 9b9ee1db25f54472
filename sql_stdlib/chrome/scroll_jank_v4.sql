-- Chrome's own verdict on each frame of a scroll, by version 4 of its measure of jank. From the
-- category input.scrolling.

-- Chrome writes nanoseconds, even in the fields whose names end in _us.
CREATE PERFETTO MACRO _chrome_v4_arg(key Expr) RETURNS Expr AS
extract_arg(arg_set_id, 'scroll_jank_v4.' || $key);

-- The slices that mark a frame's moments. They carry its result_id, or in older versions lie within
-- its slice.
CREATE PERFETTO TABLE _chrome_v4_moments(
  id LONG, first_input_ts TIMESTAMP, last_input_ts TIMESTAMP, extrapolated_ts TIMESTAMP,
  original_begin_ts TIMESTAMP, begin_ts TIMESTAMP, presentation_ts TIMESTAMP
) AS
WITH
  frames AS MATERIALIZED (
    SELECT id, _chrome_v4_arg!('result_id') AS result_id FROM slice WHERE name = 'ScrollJankV4'
  ),
  kinds(name, kind) AS (
    VALUES
      ('Real scroll update input generation', 'input'),
      ('Extrapolated first synthetic scroll update input generation', 'extrapolated'),
      ('First synthetic scroll update original begin frame', 'original'),
      ('Begin frame', 'begin'), ('Presentation', 'shown'), ('Extrapolated presentation', 'shown')
  ),
  marks AS MATERIALIZED (
    SELECT id, ts, dur, kind, _chrome_v4_arg!('result_id') AS result_id
    FROM kinds
    CROSS JOIN slice USING (name)
  ),
  owned AS (
    SELECT frames.id, ts, dur, kind FROM marks JOIN frames USING (result_id)
    UNION ALL
    SELECT frame.id, marks.ts, marks.dur, kind
    FROM marks
    CROSS JOIN ancestor_slice(marks.id) AS frame
    WHERE marks.result_id IS NULL AND frame.name = 'ScrollJankV4'
  )
SELECT
  id, min(ts) FILTER (WHERE kind = 'input'), max(ts + dur) FILTER (WHERE kind = 'input'),
  min(ts) FILTER (WHERE kind = 'extrapolated'), min(ts) FILTER (WHERE kind = 'original'),
  min(ts) FILTER (WHERE kind = 'begin'), min(ts) FILTER (WHERE kind = 'shown')
FROM owned
GROUP BY id;

-- A row for each frame of a scroll. A real update comes from the user, and a synthetic one from
-- Chrome's prediction.
CREATE PERFETTO TABLE chrome_scroll_jank_v4_results(
  -- Its ScrollJankV4 slice.
  id LONG,
  LIKE thread_slice(name, ts, dur),
  -- Chrome's id for the verdict.
  result_id LONG,
  -- 1 if it missed a refresh.
  is_janky BOOL,
  -- How many refreshes after the frame before it came; NULL for a scroll's first.
  vsyncs_since_previous_frame LONG,
  -- How quickly earlier frames brought input to the screen.
  running_delivery_cutoff DURATION,
  -- The same, as this frame was held to it.
  adjusted_delivery_cutoff DURATION,
  -- How quickly this frame did.
  current_delivery_cutoff DURATION,
  -- Its first real update, as in chrome_inputs.
  real_first_event_latency_id LONG,
  -- When that was made.
  real_first_input_generation_ts TIMESTAMP,
  -- When its last real update was made.
  real_last_input_generation_ts TIMESTAMP,
  -- How far its real updates asked to scroll, in pixels.
  real_abs_total_raw_delta_pixels DOUBLE,
  -- The same with its sign, if recorded.
  real_total_raw_delta_pixels DOUBLE,
  -- The furthest of those that are part of a fling.
  real_max_abs_inertial_raw_delta_pixels DOUBLE,
  -- Its first synthetic update.
  synthetic_first_event_latency_id LONG,
  -- When that would have been made.
  synthetic_first_extrapolated_input_generation_ts TIMESTAMP,
  -- When the frame began that it was predicted for.
  synthetic_first_original_begin_frame_ts TIMESTAMP,
  -- REAL, or which kind of SYNTHETIC its first update is.
  first_scroll_update_type STRING,
  -- That update.
  first_event_latency_id LONG,
  -- DAMAGING if it changed the screen; else which kind of NON_DAMAGING.
  damage_type STRING,
  -- The time between the display's refreshes.
  vsync_interval DURATION,
  -- When it began.
  begin_frame_ts TIMESTAMP,
  -- When it was on the screen, or would have been.
  presentation_ts TIMESTAMP
) AS
WITH frames AS (
  SELECT
    id, name, ts, dur, arg_set_id,
    _chrome_v4_arg!('updates.real.first_event_latency_id') AS real_id,
    _chrome_v4_arg!('updates.real.total_raw_delta_pixels') AS pixels,
    _chrome_v4_arg!('updates.synthetic.first_event_latency_id') AS synthetic_id,
    _chrome_v4_arg!('updates.first_scroll_update_type') AS first_type
  FROM slice
  WHERE name = 'ScrollJankV4'
)
SELECT
  id, name, ts, dur, _chrome_v4_arg!('result_id'), _chrome_v4_arg!('is_janky'),
  _chrome_v4_arg!('vsyncs_since_previous_frame'),
  _chrome_v4_arg!('running_delivery_cutoff_us'),
  _chrome_v4_arg!('adjusted_delivery_cutoff_us'),
  _chrome_v4_arg!('current_delivery_cutoff_us'),
  real_id, first_input_ts, last_input_ts,
  ifnull(_chrome_v4_arg!('updates.real.abs_total_raw_delta_pixels'), abs(pixels)), pixels,
  _chrome_v4_arg!('updates.real.max_abs_inertial_raw_delta_pixels'),
  synthetic_id, extrapolated_ts, original_begin_ts, first_type,
  iif(first_type GLOB 'SYNTHETIC*', synthetic_id, ifnull(real_id, synthetic_id)),
  _chrome_v4_arg!('damage_type'), _chrome_v4_arg!('vsync_interval_us'),
  begin_ts, presentation_ts
FROM frames
LEFT JOIN _chrome_v4_moments USING (id)
ORDER BY ts;

-- Why each janky frame counts as janky. A frame may have several reasons.
CREATE PERFETTO TABLE chrome_scroll_jank_v4_reasons(
  LIKE chrome_scroll_jank_v4_results(id),
  -- The rule that it broke, such as MISSED_VSYNC_DURING_FAST_SCROLL.
  jank_reason STRING,
  -- How many refreshes it missed by that rule.
  missed_vsyncs LONG
) AS
WITH RECURSIVE reasons(id, arg_set_id, next, reason, missed) AS (
  SELECT id, arg_set_id, 0, NULL, NULL FROM slice WHERE name = 'ScrollJankV4'
  UNION ALL
  SELECT
    id, arg_set_id, next + 1,
    _chrome_v4_arg!(printf('missed_vsyncs_per_jank_reason[%d].jank_reason', next)),
    _chrome_v4_arg!(printf('missed_vsyncs_per_jank_reason[%d].missed_vsyncs', next))
  FROM reasons
  WHERE next = 0 OR ifnull(reason, missed) IS NOT NULL
)
SELECT id, reason, missed FROM reasons WHERE ifnull(reason, missed) IS NOT NULL ORDER BY id, next;
