-- The frame timings that Jetpack Macrobenchmark reports, in nanoseconds.

-- Processes that draw at one vsync share its id, so timings are taken for each process by itself.
CREATE PERFETTO TABLE _frame_overruns(frame_id LONG, upid LONG, overrun LONG) AS
SELECT
  frame_id,
  upid,
  ts_end - (
    SELECT ts + dur FROM _frames_expected WHERE frame_id = done.frame_id AND upid IS done.upid
  )
FROM (
  SELECT frame_id, upid, min(id), ts + dur AS ts_end FROM _frames_actual WHERE is_app GROUP BY 1, 2
) AS done;

-- By how much each frame missed its deadline. Of processes that share a vsync, the latest counts.
CREATE PERFETTO TABLE android_frames_overrun(
  -- The frame's vsync id.
  frame_id LONG,
  -- Its actual end less its expected end. It is negative for a frame that was on time.
  overrun LONG
) AS
WITH
  due AS (SELECT frame_id, min(id), ts + dur AS ts_end FROM _frames_expected GROUP BY frame_id),
  done AS (SELECT frame_id, min(id), ts + dur AS ts_end FROM _frames_actual GROUP BY frame_id)
-- The display's frames belong to no app.
SELECT
  frame_id,
  ifnull(
    (SELECT max(overrun) FROM _frame_overruns WHERE frame_id = done.frame_id),
    done.ts_end - due.ts_end
  )
FROM done
JOIN due USING (frame_id);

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

CREATE PERFETTO TABLE _frame_work(
  frame_id LONG, upid LONG, vsync_delay DURATION, ui_dur DURATION, draw_dur DURATION
) AS
SELECT
  frame_id,
  upid,
  (SELECT ts FROM slice WHERE id = actual_frame_timeline_id)
    - (SELECT ts FROM slice WHERE id = expected_frame_timeline_id),
  (SELECT dur FROM slice WHERE id = do_frame_id),
  (
    SELECT sum(dur)
    FROM android_frames_draw_frame AS draw
    CROSS JOIN slice USING (id)
    WHERE draw.frame_id = frame.frame_id AND draw.upid = frame.upid
  )
FROM android_frames AS frame;

-- How late the app began each frame. Of processes that share a vsync, the latest counts.
CREATE PERFETTO TABLE android_app_vsync_delay_per_frame(
  -- The frame's vsync id.
  frame_id LONG,
  -- The time from the vsync until the app began the frame.
  app_vsync_delay LONG
) AS
SELECT frame_id, max(vsync_delay) FROM _frame_work WHERE vsync_delay IS NOT NULL GROUP BY frame_id;

-- How long the app took over each frame, on both of its threads. Of processes that share a vsync,
-- the slowest counts.
CREATE PERFETTO TABLE android_cpu_time_per_frame(
  LIKE android_app_vsync_delay_per_frame,
  -- The duration of its Choreographer#doFrame slice.
  do_frame_dur DURATION,
  -- The total duration of its DrawFrame slices.
  draw_frame_dur DURATION,
  -- The sum of the three.
  cpu_time LONG
) AS
SELECT frame_id, vsync_delay, ui_dur, draw_dur, max(vsync_delay + ui_dur + draw_dur)
FROM _frame_work
WHERE vsync_delay + ui_dur + draw_dur IS NOT NULL
GROUP BY frame_id;

-- The timings of each frame of each process, and how bad its jank is. The four flags are 1 or NULL.
-- A frame known only from the frame timeline has its overrun, but no cpu_time or ui_time.
CREATE PERFETTO TABLE android_frame_stats(
  LIKE android_frames_overrun,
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
  begun AS (
    SELECT frame_id, upid, dur AS ui_time
    FROM android_frames_choreographer_do_frame
    CROSS JOIN slice USING (id)
    UNION ALL
    SELECT frame_id, upid, NULL FROM android_frames WHERE do_frame_id IS NULL
  ),
  timing AS (
    SELECT
      frame_id,
      ifnull(own.overrun, vsync.overrun) AS overrun,
      ifnull(vsync_delay + ui_dur + draw_dur, ui_time + 5000000) AS cpu_time,
      ui_time
    FROM begun
    CROSS JOIN android_frames_overrun AS vsync USING (frame_id)
    LEFT JOIN _frame_overruns AS own USING (frame_id, upid)
    LEFT JOIN _frame_work USING (frame_id, upid)
    WHERE EXISTS (
      SELECT 1 FROM _frames_expected WHERE frame_id = begun.frame_id AND upid = begun.upid
    )
  )
SELECT
  *,
  nullif(overrun > 0, 0),
  nullif(cpu_time > 20e6, 0),
  nullif(cpu_time > 50e6, 0),
  nullif(cpu_time > 200e6, 0)
FROM timing;
