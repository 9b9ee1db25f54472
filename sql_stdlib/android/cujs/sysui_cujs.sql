-- Critical user journeys of both kinds: those watched for jank, and those timed from end to end,
-- whose slices are named L<NAME>.

-- Each journey of android_jank_cuj that drew frames, from when the first was due to begin until the
-- last doFrame ended.
CREATE PERFETTO TABLE android_sysui_jank_cujs(LIKE android_jank_cuj) AS
WITH
  drawn AS (
    SELECT
      cuj_id,
      min((SELECT ts FROM slice WHERE id = expected_id)) AS since,
      max((SELECT ts + dur FROM slice WHERE id = do_frame_id)) AS until
    FROM _cuj_layer_frames
    GROUP BY cuj_id
  )
SELECT
  cuj_id, upid, process_name, cuj_slice_name, cuj_name, slice_id, since, until, until - since,
  state, ui_thread, layer_id, begin_vsync, end_vsync
FROM drawn
JOIN android_jank_cuj USING (cuj_id)
ORDER BY since, cuj_id;

-- Each journey that is timed from end to end.
CREATE PERFETTO TABLE android_sysui_latency_cujs(
  LIKE android_jank_cuj(
    cuj_id, upid, process_name, cuj_slice_name, cuj_name, slice_id, ts, ts_end, dur
  ),
  -- completed, canceled or timeout.
  state STRING
) AS
SELECT
  row_number() OVER (ORDER BY ts, id), upid, process_name, name, substr(name, 3, length(name) - 3),
  id, ts, ts + dur, dur,
  (
    SELECT ifnull(replace(min(mark.name), 'cancel', 'canceled'), 'completed')
    FROM track
    CROSS JOIN slice AS mark ON mark.track_id = track.id
    WHERE track.name = span.name AND mark.name IN ('cancel', 'timeout') AND mark.dur = 0
      AND mark.ts BETWEEN span.ts AND span.ts + span.dur
  )
FROM process_slice AS span
WHERE name GLOB 'L<*>' AND dur > 0;

-- The journeys of both tables, numbered anew.
CREATE PERFETTO TABLE android_jank_latency_cujs(
  -- The journey.
  cuj_id LONG,
  -- The same as cuj_id.
  id LONG,
  LIKE android_jank_cuj(upid, process_name, cuj_slice_name, cuj_name, slice_id, ts, ts_end, dur),
  -- completed, canceled, timeout, or NULL if the platform did not mark its end.
  state STRING,
  -- The thread that drew it. For a latency journey, the main thread.
  ui_thread LONG,
  LIKE android_jank_cuj(layer_id, begin_vsync, end_vsync),
  -- jank or latency.
  cuj_type STRING
) AS
SELECT
  row_number() OVER in_order, row_number() OVER in_order, upid, process_name, cuj_slice_name,
  cuj_name, slice_id, ts, ts_end, dur, state, ui_thread, layer_id, begin_vsync, end_vsync, kind
FROM (
  SELECT 'jank' AS kind, * FROM android_sysui_jank_cujs
  UNION ALL
  SELECT
    'latency', *, (SELECT id FROM thread WHERE upid = own.upid AND is_main_thread), NULL, NULL, NULL
  FROM android_sysui_latency_cujs AS own
)
WINDOW in_order AS (ORDER BY kind, cuj_id);
