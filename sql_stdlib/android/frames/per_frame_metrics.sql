-- The frame timings that Jetpack Macrobenchmark reports, in nanoseconds.

-- By how much each frame missed its deadline.
CREATE PERFETTO TABLE android_frames_overrun(
  -- The frame's vsync id.
  frame_id LONG,
  -- Its actual end less its expected end. It is negative for a frame that was on time.
  overrun LONG
) AS
WITH
  due AS (SELECT frame_id, min(id), ts + dur AS ts_end FROM _frames_expected GROUP BY frame_id),
  done AS (SELECT frame_id, min(id), ts + dur AS ts_end FROM _frames_actual GROUP BY frame_id)
SELECT frame_id, done.ts_end - due.ts_end FROM done JOIN due USING (frame_id);

-- How long the UI thread worked on each frame.
CREATE PERFETTO TABLE android_frames_ui_time(
  -- The frame's vsync id.
  frame_id LONG,
  -- The duration of its Choreographer#doFrame slice.
  ui_time LONG
) AS
SELECT ui.frame_id, slice.dur
FROM android_frames_choreographer_do_frame AS ui
JOIN slice ON slice.id = ui.id;

-- Where several processes drew at one vsync, the first of them.
CREATE PERFETTO TABLE _frames_once(
  frame_id LONG, upid LONG, do_frame_id LONG, vsync_delay DURATION
) AS
WITH
  first AS (
    SELECT *, row_number() OVER (PARTITION BY frame_id ORDER BY upid) AS place FROM android_frames
  )
SELECT
  frame_id,
  upid,
  do_frame_id,
  (SELECT ts FROM slice WHERE id = actual_frame_timeline_id)
    - (SELECT ts FROM slice WHERE id = expected_frame_timeline_id)
FROM first
WHERE place = 1;

-- How late the app began each frame.
CREATE PERFETTO TABLE android_app_vsync_delay_per_frame(
  -- The frame's vsync id.
  frame_id LONG,
  -- The time from the vsync until the app began the frame.
  app_vsync_delay LONG
) AS
SELECT frame_id, vsync_delay FROM _frames_once WHERE vsync_delay IS NOT NULL;

-- How long the app took over each frame, on both of its threads.
CREATE PERFETTO TABLE android_cpu_time_per_frame(
  -- The frame's vsync id.
  frame_id LONG,
  -- The time from the vsync until the app began the frame.
  app_vsync_delay LONG,
  -- The duration of its Choreographer#doFrame slice.
  do_frame_dur DURATION,
  -- The total duration of its DrawFrame slices.
  draw_frame_dur DURATION,
  -- The sum of the three.
  cpu_time LONG
) AS
SELECT frame.frame_id, vsync_delay, ui.dur, sum(drawn.dur), vsync_delay + ui.dur + sum(drawn.dur)
FROM _frames_once AS frame
JOIN slice AS ui ON ui.id = frame.do_frame_id
JOIN android_frames_draw_frame AS draw ON draw.frame_id = frame.frame_id
JOIN slice AS drawn ON drawn.id = draw.id
WHERE vsync_delay IS NOT NULL
GROUP BY frame.frame_id;

-- The timings of each frame, and how bad they are. The four flags are 1 or NULL.
CREATE PERFETTO TABLE android_frame_stats(
  -- The frame's vsync id.
  frame_id LONG,
  -- Its actual end less its expected end. It is negative for a frame that was on time.
  overrun LONG,
  -- As in android_cpu_time_per_frame; where that lacks the frame, ui_time and 5 ms more.
  cpu_time LONG,
  -- The duration of its Choreographer#doFrame slice.
  ui_time LONG,
  -- It missed its deadline.
  was_jank BOOL,
  -- cpu_time is over 20 ms.
  was_slow_frame BOOL,
  -- cpu_time is over 50 ms.
  was_big_jank BOOL,
  -- cpu_time is over 200 ms.
  was_huge_jank BOOL
) AS
WITH
  timing AS (
    SELECT frame_id, overrun, ifnull(cpu_time, ui_time + 5000000) AS cpu_time, ui_time
    FROM android_frames_ui_time
    JOIN android_frames_overrun USING (frame_id)
    LEFT JOIN android_cpu_time_per_frame USING (frame_id)
  )
SELECT
  *,
  nullif(overrun > 0, 0),
  nullif(cpu_time > 20e6, 0),
  nullif(cpu_time > 50e6, 0),
  nullif(cpu_time > 200e6, 0)
FROM timing;
