-- How long launches took to draw their first frame, and their first complete one.

-- The apps' calls of reportFullyDrawn.
CREATE PERFETTO TABLE _fully_drawn_reports(id LONG, ts TIMESTAMP, utid LONG, upid LONG) AS
SELECT id, ts, utid, upid
FROM thread_slice
WHERE is_main_thread AND name GLOB 'reportFullyDrawn*'
ORDER BY ts;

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
  first AS MATERIALIZED (
    SELECT
      startup_id,
      upid,
      (SELECT rowid FROM android_frames WHERE upid = app.upid AND ts >= app.ts ORDER BY ts)
        AS frame,
      (SELECT id FROM _fully_drawn_reports WHERE upid = app.upid AND ts >= app.ts ORDER BY ts)
        AS report_id
    FROM app
  ),
  initial AS (
    SELECT startup_id, first.upid, frame_id, draw_frame_id, min(drawn.ts)
    FROM first
    CROSS JOIN android_frames AS drawn ON drawn.rowid = first.frame
    GROUP BY startup_id
  ),
  -- The frame during which the app reported, or else the next.
  complete AS (
    SELECT startup_id, frame_id, draw_frame_id, min(drawn.ts)
    FROM first
    CROSS JOIN _fully_drawn_reports AS report ON report.id = report_id
    CROSS JOIN android_frames AS drawn ON drawn.rowid = ifnull(
      (
        SELECT rowid
        FROM android_frames
        WHERE ui_thread_utid = report.utid AND ts <= report.ts AND ts_end > report.ts
        ORDER BY ts
      ),
      (
        SELECT rowid
        FROM android_frames
        WHERE ui_thread_utid = report.utid AND ts > report.ts
        ORDER BY ts
      )
    )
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
