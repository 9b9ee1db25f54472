-- Why frames missed their deadlines.
--
-- A frame passes from the UI thread to the render thread to the GPU. Each moment from its vsync
-- until it was finished is put down to the thread that had it then, or to what that thread was
-- waiting for, by critical_path.

-- Each frame of an app that was late or dropped. Its layers count as one.
CREATE PERFETTO TABLE _missed_frames(
  id LONG, frame_id LONG, upid LONG, ts TIMESTAMP, dur DURATION, layer_name STRING,
  jank_type STRING, due_ts TIMESTAMP, overrun DURATION, is_app_late BOOL
) AS
WITH
  kind AS MATERIALIZED (
    SELECT jank_type, android_is_app_jank_type(jank_type) AS is_app_late
    FROM (SELECT DISTINCT jank_type FROM _frames_actual)
    WHERE android_is_missed_frame_type(jank_type)
  ),
  worst AS (
    SELECT *, row_number() OVER same AS place
    FROM kind
    CROSS JOIN _frames_actual USING (jank_type)
    WHERE is_app AND dur >= 0
    WINDOW same AS (PARTITION BY upid, frame_id ORDER BY is_app_late DESC, ts + dur DESC, id)
  )
SELECT
  own.id, own.frame_id, own.upid, own.ts, own.dur, layer_name, jank_type,
  min(own.ts, ifnull(due.ts, own.ts)), own.ts + own.dur - due.ts - due.dur, is_app_late
FROM worst AS own
LEFT JOIN _frames_expected AS due ON due.id = (
  SELECT id FROM _frames_expected WHERE frame_id = own.frame_id AND upid = own.upid
)
WHERE place = 1
ORDER BY own.id;

-- The stretches in which a frame that the app made late was with one thread. The last has no
-- thread: the frame was drawn, and the GPU had yet to finish it. Without doFrame slices, the main
-- thread has the frame throughout.
CREATE PERFETTO TABLE _missed_frame_stages(id LONG, utid LONG, ts TIMESTAMP, ts_end TIMESTAMP) AS
WITH
  frame AS (
    SELECT
      id, upid, frame_id, due_ts, ts + dur AS done_ts,
      coalesce(
        (
          SELECT ui_thread_utid
          FROM android_frames_choreographer_do_frame
          WHERE frame_id = own.frame_id AND upid = own.upid
        ),
        (SELECT id FROM thread WHERE upid = own.upid AND is_main_thread = 1)
      ) AS ui_utid
    FROM _missed_frames AS own
    WHERE is_app_late
  ),
  handed AS MATERIALIZED (
    SELECT
      frame.id, due_ts, done_ts, ui_utid, min(draw.utid) AS render_utid,
      max(due_ts, ifnull(min(draw.ts), done_ts)) AS drawing_ts,
      max(due_ts, min(done_ts, ifnull(max(draw.ts + nullif(drawn.dur, -1)), done_ts))) AS drawn_ts
    FROM frame
    LEFT JOIN _frame_draws AS draw
      ON draw.frame_id = frame.frame_id AND draw.upid = frame.upid AND draw.ts < done_ts
    LEFT JOIN slice AS drawn ON drawn.id = draw.id
    GROUP BY frame.id
  )
SELECT id, ui_utid, due_ts, drawing_ts FROM handed WHERE ui_utid IS NOT NULL
UNION ALL
SELECT id, render_utid, drawing_ts, drawn_ts FROM handed WHERE render_utid IS NOT NULL
UNION ALL
SELECT id, NULL, drawn_ts, done_ts FROM handed WHERE drawn_ts < done_ts;

-- The slices that tell what a thread is waiting for.
CREATE PERFETTO TABLE _jank_slice_kinds(pattern STRING, cause STRING) AS
VALUES
  ('binder transaction', 'binder'),
  ('monitor contention*', 'lock'),
  ('Lock contention*', 'lock'),
  ('Contending for pthread mutex', 'lock'),
  ('GC: Wait For*', 'gc'),
  ('*concurrent*GC', 'gc'),
  ('*mark sweep GC', 'gc'),
  ('dequeueBuffer*', 'compositor'),
  ('waitForBufferRelease*', 'compositor'),
  ('waiting for HWC release*', 'compositor'),
  ('waiting for GPU completion*', 'gpu'),
  ('Throttling EGL Production', 'gpu');

-- Those slices and all that are nested in them. The outermost gives the cause.
CREATE PERFETTO TABLE _jank_waits(id LONG, cause STRING, wait_id LONG) AS
WITH
  wait AS MATERIALIZED (
    SELECT id, cause FROM _jank_slice_kinds CROSS JOIN slice ON name GLOB pattern
  )
SELECT id, cause, min(wait_id)
FROM (
  SELECT id, cause, id AS wait_id FROM wait
  UNION ALL
  SELECT below.id, cause, wait.id FROM wait CROSS JOIN descendant_slice(wait.id) AS below
)
GROUP BY id;

-- Each frame that the app made late, from its vsync until it was finished, in consecutive pieces
-- with the cause of each.
CREATE PERFETTO TABLE android_jank_breakdown(
  -- The frame's slice in actual_frame_timeline_slice.
  id LONG,
  -- When the piece begins.
  ts TIMESTAMP,
  -- How long it lasts.
  dur DURATION,
  -- As in android_jank_causes.
  cause STRING,
  -- The thread that the time is put down to.
  utid LONG,
  -- The slice of the wait; or that thread's innermost slice; or that of the frame's own thread.
  slice_id LONG
) AS
SELECT
  stage.id,
  path.ts,
  path.dur,
  CASE
    WHEN depth = 0 AND state IN ('R', 'R+') THEN 'runnable'
    WHEN wait.cause IS NOT NULL THEN wait.cause
    WHEN state IN ('R', 'R+') THEN 'runnable'
    WHEN state = 'Running' THEN 'running'
    WHEN io_wait THEN 'io'
    WHEN state GLOB 'D*' THEN 'kernel'
    WHEN state IS NOT NULL THEN 'sleeping'
    WHEN slice_id IS NOT NULL THEN 'running'
    ELSE 'unknown'
  END,
  iif(wait.id = root_slice_id, stage.utid, path.utid),
  coalesce(wait.wait_id, slice_id, root_slice_id)
FROM _missed_frame_stages AS stage
CROSS JOIN critical_path(stage.utid, stage.ts, max(0, stage.ts_end - stage.ts)) AS path
LEFT JOIN _jank_waits AS wait
  ON wait.id = ifnull((SELECT id FROM _jank_waits WHERE id = root_slice_id), slice_id)
UNION ALL
SELECT id, ts, ts_end - ts, 'gpu', NULL, NULL FROM _missed_frame_stages WHERE utid IS NULL
ORDER BY 1, 2;

-- The cause with the most time in each frame.
CREATE PERFETTO TABLE _jank_main_causes(id LONG, cause STRING, dur DURATION, utid LONG) AS
WITH
  by_thread AS (
    SELECT id, cause, utid, sum(dur) AS own, sum(sum(dur)) OVER (PARTITION BY id, cause) AS dur
    FROM android_jank_breakdown
    WHERE cause != 'unknown'
    GROUP BY id, cause, utid
  ),
  ranked AS (
    SELECT *, row_number() OVER (PARTITION BY id ORDER BY dur DESC, cause, own DESC) AS place
    FROM by_thread
  )
SELECT id, cause, dur, utid FROM ranked WHERE place = 1;

-- The slice name that best stands for that time: the deepest that has at least four fifths as much
-- of it as any other, children included. The longest slice of that name is given.
CREATE PERFETTO TABLE _jank_main_slices(id LONG, slice_id LONG, dur DURATION) AS
WITH
  piece AS MATERIALIZED (
    SELECT id, slice_id, sum(part.dur) AS dur
    FROM _jank_main_causes
    CROSS JOIN android_jank_breakdown AS part USING (id, cause)
    WHERE slice_id IS NOT NULL
    GROUP BY id, slice_id
  ),
  by_slice AS (
    SELECT id, slice_id, sum(dur) AS dur
    FROM (
      SELECT * FROM piece
      UNION ALL
      SELECT piece.id, above.id, piece.dur
      FROM piece
      CROSS JOIN ancestor_slice(piece.slice_id) AS above
    )
    GROUP BY id, slice_id
  ),
  by_name AS (
    SELECT own.id, own.slice_id, max(own.dur), sum(own.dur) AS total, depth
    FROM by_slice AS own
    CROSS JOIN slice ON slice.id = own.slice_id
    GROUP BY own.id, depth, name
  ),
  compared AS (SELECT *, max(total) OVER (PARTITION BY id) AS most FROM by_name),
  ranked AS (
    SELECT *, row_number() OVER (PARTITION BY id ORDER BY depth DESC, total DESC) AS place
    FROM compared
    WHERE 5 * total >= 4 * most
  )
SELECT id, slice_id, total FROM ranked WHERE place = 1;

-- Each frame of an app that was late or dropped, with the main cause of that jank.
CREATE PERFETTO TABLE android_jank_causes(
  -- The frame's slice in actual_frame_timeline_slice.
  id LONG,
  -- The frame's vsync id.
  frame_id LONG,
  -- When the app began it.
  ts TIMESTAMP,
  -- How long the app took over it.
  dur DURATION,
  -- The process.
  upid LONG,
  -- The system's id of the process.
  pid LONG,
  -- The name of the process.
  process_name STRING,
  -- The layer. Of several, the one that was finished last.
  layer_name STRING,
  -- SurfaceFlinger's verdict.
  jank_type STRING,
  -- Its actual end less its expected end. It is negative if the app was on time.
  overrun DURATION,
  -- running, runnable (waiting for a CPU), binder, lock, gc, io, kernel (blocked for another
  -- reason), sleeping, gpu, compositor, or unknown.
  cause STRING,
  -- The time of that cause, from the vsync until the frame was finished.
  cause_dur DURATION,
  -- The slice that most of that time was spent in.
  slice_name STRING,
  -- The part of cause_dur in slices of that name.
  slice_dur DURATION,
  -- The longest of those slices.
  slice_id LONG,
  -- The thread that most of that time is put down to.
  utid LONG,
  -- Its name.
  thread_name STRING
) AS
SELECT
  frame.id, frame_id, frame.ts, frame.dur, frame.upid, app.pid, app.name, layer_name, jank_type,
  overrun, ifnull(main.cause, iif(is_app_late, 'unknown', 'compositor')), main.dur, slice.name,
  blamed.dur, slice.id, thread.id, thread.name
FROM _missed_frames AS frame
LEFT JOIN process AS app ON app.id = frame.upid
LEFT JOIN _jank_main_causes AS main ON main.id = frame.id
LEFT JOIN _jank_main_slices AS blamed ON blamed.id = frame.id
LEFT JOIN slice ON slice.id = blamed.slice_id
LEFT JOIN thread ON thread.id = main.utid;
