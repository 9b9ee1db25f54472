-- How long launches took to draw their first frame, and their first complete one.

-- The time to initial display (TTID) and to full display (TTFD) of each launch. Both end when the
-- render thread has drawn the frame.
CREATE PERFETTO TABLE android_startup_time_to_display(
  -- The launch.
  startup_id LONG,
  -- Nanoseconds from the start of the launch to the app's first frame.
  time_to_initial_display LONG,
  -- The same for the frame after the app called reportFullyDrawn, if it did.
  time_to_full_display LONG,
  -- The first frame, in android_frames.
  ttid_frame_id LONG,
  -- The fully drawn frame.
  ttfd_frame_id LONG,
  -- The process that drew the first frame.
  upid LONG
) AS
WITH
  -- Without the app's lifecycle slices, a process with the package's name will do.
  app AS MATERIALIZED (
    SELECT launch.startup_id, launch.ts, ifnull(known.upid, namesake.upid) AS upid
    FROM android_startups AS launch
    LEFT JOIN android_startup_processes AS known ON known.startup_id = launch.startup_id
    LEFT JOIN process AS namesake ON known.upid IS NULL AND namesake.name = launch.package
  ),
  initial AS (
    SELECT startup_id, app.upid, frame_id, draw_frame_id, min(frame.ts)
    FROM app
    JOIN android_frames AS frame ON frame.upid = app.upid AND frame.ts >= app.ts
    GROUP BY startup_id
  ),
  report AS (
    SELECT startup_id, slice.utid, min(slice.ts) AS ts
    FROM app
    JOIN thread_slice AS slice ON slice.upid = app.upid AND slice.ts >= app.ts
    WHERE slice.is_main_thread AND slice.name GLOB 'reportFullyDrawn*'
    GROUP BY startup_id
  ),
  complete AS (
    SELECT startup_id, frame_id, draw_frame_id, min(frame.ts)
    FROM report
    JOIN android_frames AS frame ON frame.ui_thread_utid = report.utid
    WHERE frame.ts + frame.dur > report.ts
    GROUP BY startup_id
  )
SELECT
  startup_id,
  (SELECT ts + dur FROM slice WHERE id = initial.draw_frame_id) - launch.ts,
  (SELECT ts + dur FROM slice WHERE id = complete.draw_frame_id) - launch.ts,
  initial.frame_id,
  complete.frame_id,
  initial.upid
FROM android_startups AS launch
LEFT JOIN initial USING (startup_id)
LEFT JOIN complete USING (startup_id);
