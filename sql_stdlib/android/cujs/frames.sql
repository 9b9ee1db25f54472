-- The frames of critical user journeys, and how many of them were late.

CREATE PERFETTO TABLE _do_frame_spans(LIKE android_frames_choreographer_do_frame, dur DURATION) AS
SELECT ui.*, dur FROM android_frames_choreographer_do_frame AS ui CROSS JOIN slice USING (id);

-- The doFrame slices of each journey: those of its UI thread, or else of the main thread.
CREATE PERFETTO TABLE _cuj_do_frames(
  cuj_id LONG, upid LONG, vsync LONG, ts TIMESTAMP, ts_end TIMESTAMP
) AS
SELECT cuj_id, cuj.upid, frame_id, ui.ts, ui.ts_end
FROM android_jank_cuj AS cuj
CROSS JOIN _do_frame_spans AS ui
  ON ui.upid = cuj.upid AND ui.ts <= cuj.ts_end AND ui.ts_end >= cuj.ts
WHERE frame_id BETWEEN max(1, ifnull(begin_vsync, 1)) AND ifnull(end_vsync, frame_id)
  AND ifnull(
    ui_thread_utid = ui_thread, (SELECT is_main_thread FROM thread WHERE id = ui_thread_utid)
  );

-- From when a journey's first frame was due to begin until its last doFrame ended.
CREATE PERFETTO TABLE _cuj_extents(cuj_id LONG, ts TIMESTAMP, dur DURATION) AS
WITH
  work AS (
    SELECT
      *,
      lag(ts_end, 1, -1) OVER (PARTITION BY cuj_id ORDER BY vsync) AS free_since,
      -- The timeline is believed only where it agrees with the slice, give or take a millisecond.
      (
        SELECT min(due.ts)
        FROM _frames_expected AS due
        JOIN _frames_actual AS done USING (frame_id, upid)
        WHERE frame_id = ui.vsync AND upid = ui.upid AND due.dur > 0
        HAVING ui.ts BETWEEN min(done.ts) - 1000000 AND max(done.ts + done.dur)
      ) AS due_ts
    FROM _cuj_do_frames AS ui
  ),
  frame AS (SELECT cuj_id, ifnull(max(due_ts, free_since), ts) AS ts, ts_end FROM work)
SELECT cuj_id, min(ts), max(ts_end) - min(ts) FROM frame GROUP BY cuj_id;

CREATE PERFETTO TABLE _cuj_frame_counts(
  cuj_id LONG, frames LONG, late_by_app LONG, late_by_sf LONG
) AS
WITH
  span AS MATERIALIZED (
    SELECT
      cuj_id, ifnull(begin_vsync, min(vsync)) AS first, ifnull(end_vsync, max(vsync)) AS last,
      (SELECT layer_name FROM android_jank_cuj_layer_name WHERE cuj_id = cuj.cuj_id) AS layer
    FROM android_jank_cuj AS cuj
    JOIN _cuj_do_frames USING (cuj_id)
    GROUP BY cuj_id
  )
SELECT
  cuj_id,
  count(DISTINCT frame_id),
  count(DISTINCT frame_id) FILTER (WHERE android_is_app_jank_type(jank_type)),
  count(DISTINCT frame_id) FILTER (WHERE android_is_sf_jank_type(jank_type))
FROM span
CROSS JOIN _frames_actual ON frame_id BETWEEN first AND last
WHERE dur > 0 AND (layer IS NULL OR layer_name = layer)
GROUP BY cuj_id;

-- Every journey, the canceled ones too, with its late frames.
CREATE PERFETTO TABLE android_jank_cuj_slice_summary(
  -- The journey.
  cuj_id LONG,
  -- The name of its slice, such as J<SHADE_EXPAND>.
  name STRING,
  -- The name of the process.
  process_name STRING,
  -- completed, canceled, or NULL if the platform did not mark its end.
  state STRING,
  -- The number of its frames.
  total_frames LONG,
  -- Those that the app made late.
  missed_app_frames LONG,
  -- Those that SurfaceFlinger made late.
  missed_sf_frames LONG,
  -- The layer that it was drawn on.
  layer_name STRING,
  -- When its first frame was due to begin, or else when its slice began.
  ts TIMESTAMP,
  -- The time until its last doFrame ended, or else the duration of its slice.
  dur DURATION,
  -- The track of its slice.
  track_id LONG,
  -- Its slice.
  slice_id LONG
) AS
SELECT
  cuj_id, slice_name, process_name, state, frames, late_by_app, late_by_sf, layer_name,
  ifnull(drawn.ts, cuj.ts), ifnull(drawn.dur, cuj.dur),
  (SELECT track_id FROM slice WHERE id = cuj.slice_id), slice_id
FROM _cujs AS cuj
LEFT JOIN _cuj_extents AS drawn USING (cuj_id)
LEFT JOIN _cuj_frame_counts USING (cuj_id)
LEFT JOIN android_jank_cuj_layer_name USING (cuj_id);
