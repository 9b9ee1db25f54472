-- The frames that apps drew: their slices on the UI and render threads, and in the frame timeline.

-- Slices whose name ends with a vsync id, as they do from Android 12.
CREATE PERFETTO FUNCTION _frame_slices(pattern STRING)
RETURNS TABLE(id LONG, frame_id LONG, utid LONG, upid LONG, ts TIMESTAMP) AS
SELECT id, CAST(str_split(name, ' ', 1) AS INT) AS vsync, utid, upid, ts
FROM thread_slice
WHERE name GLOB $pattern AND vsync NOT IN (-1, 0)
ORDER BY id;

-- The UI thread's part of each frame.
CREATE PERFETTO TABLE android_frames_choreographer_do_frame(
  -- The Choreographer#doFrame slice.
  id LONG,
  -- The frame's vsync id.
  frame_id LONG,
  -- The thread that ran Choreographer#doFrame.
  ui_thread_utid LONG,
  -- The process.
  upid LONG,
  -- When it began.
  ts TIMESTAMP
) AS
SELECT * FROM _frame_slices('Choreographer#doFrame*');

CREATE PERFETTO TABLE _frame_draws(id LONG, frame_id LONG, utid LONG, upid LONG, ts TIMESTAMP) AS
SELECT * FROM _frame_slices('DrawFrame*');

-- The render thread's part of each frame. A frame that draws several windows has several.
CREATE PERFETTO TABLE android_frames_draw_frame(
  -- The DrawFrame slice.
  id LONG,
  -- The frame's vsync id.
  frame_id LONG,
  -- The thread that ran DrawFrame.
  render_thread_utid LONG,
  -- The process.
  upid LONG
) AS
SELECT id, frame_id, utid, upid FROM _frame_draws;

-- The slices of the frame timeline are named after their vsync id.
CREATE PERFETTO TABLE _frames_expected(
  id LONG, frame_id LONG, upid LONG, ts TIMESTAMP, dur DURATION
) AS
SELECT id, CAST(name AS INT), upid, ts, dur FROM expected_frame_timeline_slice ORDER BY id;

CREATE PERFETTO TABLE _frames_actual(
  id LONG, frame_id LONG, upid LONG, ts TIMESTAMP, dur DURATION, layer_name STRING,
  jank_type STRING, is_app BOOL
) AS
SELECT id, CAST(name AS INT), upid, ts, dur, layer_name, jank_type, surface_frame_token IS NOT NULL
FROM actual_frame_timeline_slice
ORDER BY id;

-- Each doFrame with each of its DrawFrames, by their vsync ids. A process with no doFrame slices,
-- because they were not recorded or because it draws without views, has its frames of the timeline.
CREATE PERFETTO TABLE _frames_by_vsync(
  frame_id LONG, ts TIMESTAMP, dur DURATION, do_frame_id LONG, draw_frame_id LONG,
  render_thread_utid LONG, ui_thread_utid LONG, upid LONG
) AS
WITH
  -- Where a thread has an id more than once, a DrawFrame belongs to the last doFrame before it.
  ui AS (
    SELECT
      *,
      iif(lag(id) OVER same IS NULL, trace_start(), ts) AS since,
      lead(ts, 1, trace_end() + 1) OVER same AS until
    FROM android_frames_choreographer_do_frame
    WINDOW same AS (PARTITION BY ui_thread_utid, frame_id ORDER BY ts)
  )
SELECT
  frame_id, ui.ts, (SELECT ts + dur FROM slice WHERE id = draw.id) - ui.ts, ui.id, draw.id,
  draw.utid, ui_thread_utid, upid
FROM ui
CROSS JOIN _frame_draws AS draw USING (upid, frame_id)
WHERE draw.ts >= since AND draw.ts < until
UNION ALL
SELECT DISTINCT frame_id, NULL, NULL, NULL, NULL, NULL, NULL, upid
FROM _frames_actual
WHERE is_app
  AND upid NOT IN (SELECT upid FROM android_frames_choreographer_do_frame WHERE upid IS NOT NULL);

-- The same in an older trace, where a DrawFrame belongs to the process's last doFrame.
CREATE PERFETTO TABLE _frames_by_order(
  frame_id LONG, ts TIMESTAMP, dur DURATION, do_frame_id LONG, draw_frame_id LONG,
  render_thread_utid LONG, ui_thread_utid LONG, upid LONG
) AS
WITH
  draw AS MATERIALIZED (
    SELECT id, ts, dur, utid, upid FROM thread_slice WHERE name = 'DrawFrame'
  ),
  ui AS MATERIALIZED (
    SELECT id, ts, utid, upid FROM thread_slice
    WHERE name = 'Choreographer#doFrame' AND is_main_thread
  ),
  -- The number of doFrames so far tells which one a slice follows.
  turn AS (
    SELECT *, sum(is_ui) OVER (PARTITION BY upid ORDER BY ts) AS number
    FROM (
      SELECT 1 AS is_ui, id, ts, NULL AS ts_end, utid, upid FROM ui
      UNION ALL
      SELECT 0, id, ts, ts + dur, utid, upid FROM draw
    )
  ),
  paired AS (
    SELECT *, max(iif(is_ui, id, NULL)) OVER frame AS ui_id, max(ts_end) OVER frame AS until
    FROM turn
    WINDOW frame AS (PARTITION BY upid, number)
  )
SELECT
  row_number() OVER (ORDER BY ui_id, paired.id), start.ts, until - start.ts, ui_id, paired.id,
  paired.utid, start.utid, paired.upid
FROM paired
CROSS JOIN thread_slice AS start ON start.id = ui_id
WHERE NOT is_ui AND NOT EXISTS (SELECT 1 FROM _frames_actual);

-- Each frame, once for each layer that it was drawn on and each of its DrawFrame slices.
CREATE PERFETTO TABLE android_frames_layers(
  -- The frame's vsync id. Before Android 12 there is none, and frames are numbered from 1.
  frame_id LONG,
  -- When it began, by the frame timeline if that has it, and otherwise by its slices.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- When it ended.
  ts_end TIMESTAMP,
  -- Its Choreographer#doFrame slice; NULL for a frame known only from the frame timeline.
  do_frame_id LONG,
  -- Its DrawFrame slice.
  draw_frame_id LONG,
  -- Its slice in actual_frame_timeline_slice.
  actual_frame_timeline_id LONG,
  -- Its slice in expected_frame_timeline_slice.
  expected_frame_timeline_id LONG,
  -- The thread that ran DrawFrame.
  render_thread_utid LONG,
  -- The thread that ran Choreographer#doFrame.
  ui_thread_utid LONG,
  -- The number at the end of the layer's name.
  layer_id LONG,
  -- The layer.
  layer_name STRING,
  -- The process.
  upid LONG,
  -- The name of the process.
  process_name STRING
) AS
WITH
  frame AS (
    SELECT
      own.frame_id,
      ifnull(actual.ts, own.ts) AS ts,
      ifnull(actual.dur, own.dur) AS dur,
      own.do_frame_id,
      own.draw_frame_id,
      actual.id AS actual_id,
      expected.id AS expected_id,
      own.render_thread_utid,
      own.ui_thread_utid,
      actual.layer_name,
      own.upid
    FROM _frames_by_vsync AS own
    LEFT JOIN _frames_expected AS expected USING (frame_id, upid)
    LEFT JOIN _frames_actual AS actual USING (frame_id, upid)
    UNION ALL
    SELECT
      frame_id, ts, dur, do_frame_id, draw_frame_id, NULL, NULL, render_thread_utid,
      ui_thread_utid, NULL, upid
    FROM _frames_by_order
  )
SELECT
  frame_id, ts, dur, ts + dur, do_frame_id, draw_frame_id, actual_id, expected_id,
  render_thread_utid, ui_thread_utid, CAST(str_split(layer_name, '#', 1) AS INT), layer_name, upid,
  (SELECT name FROM process WHERE id = frame.upid)
FROM frame
ORDER BY frame_id, ts, dur, do_frame_id, draw_frame_id, actual_id, expected_id;

-- Each frame of each process. Where it has several slices of a kind, the first is given.
CREATE PERFETTO TABLE android_frames(
  -- The frame's vsync id. Before Android 12 there is none, and frames are numbered from 1.
  frame_id LONG,
  -- When it began, by the frame timeline if that has it, and otherwise by its slices.
  ts TIMESTAMP,
  -- How long it took on its slowest layer.
  dur DURATION,
  LIKE android_frames_layers(
    do_frame_id, draw_frame_id, actual_frame_timeline_id, expected_frame_timeline_id,
    render_thread_utid, ui_thread_utid
  ),
  -- How many slices it has in the actual timeline.
  actual_frame_timeline_count LONG,
  -- 1, since its layers share one deadline; 0 if the timeline lacks it.
  expected_frame_timeline_count LONG,
  -- How many DrawFrame slices it has.
  draw_frame_count LONG,
  -- The process.
  upid LONG,
  -- The name of the process.
  process_name STRING
) AS
SELECT
  frame_id,
  min(ts),
  max(dur),
  min(do_frame_id),
  min(draw_frame_id),
  min(actual_frame_timeline_id),
  min(expected_frame_timeline_id),
  min(render_thread_utid),
  min(ui_thread_utid),
  count(DISTINCT actual_frame_timeline_id),
  count(expected_frame_timeline_id) > 0,
  count(DISTINCT draw_frame_id),
  upid,
  process_name
FROM android_frames_layers
GROUP BY frame_id, upid;

-- The first frame, of any process, that began after some time.
CREATE PERFETTO FUNCTION android_first_frame_after(
  -- The time.
  ts TIMESTAMP
) RETURNS TABLE(
  LIKE android_frames(frame_id, ts, dur),
  -- Its Choreographer#doFrame slice.
  do_frame_id LONG,
  LIKE android_frames_layers(
    draw_frame_id, actual_frame_timeline_id, expected_frame_timeline_id, render_thread_utid,
    ui_thread_utid
  )
) AS
SELECT
  f.frame_id, f.ts, f.dur, f.do_frame_id, f.draw_frame_id, f.actual_frame_timeline_id,
  f.expected_frame_timeline_id, f.render_thread_utid, f.ui_thread_utid
FROM android_frames AS f
WHERE f.ts > $ts
ORDER BY f.ts
LIMIT 1;
