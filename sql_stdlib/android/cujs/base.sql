-- Critical user journeys (CUJs): the animations of the system's own apps that the platform watches
-- for jank. Each is an async slice named J<NAME>.

-- The frame tracker's marks. They are named J<NAME>#MARK, or lie on a track named J<NAME>.
CREATE PERFETTO TABLE _cuj_marks(journey STRING, ts TIMESTAMP, mark STRING, utid LONG) AS
SELECT
  iif(slice.name GLOB 'FT#*', track.name, regexp_extract(slice.name, '^(J<.*?>)#')),
  slice.ts,
  regexp_extract(slice.name, '^(?:J<.*?>#)?(.*)'),
  (SELECT utid FROM thread_track WHERE id = track.id)
FROM slice
CROSS JOIN track ON track.id = slice.track_id
WHERE slice.name GLOB 'FT#*' OR slice.name GLOB 'J<*>#FT#*' OR slice.name GLOB 'J<*>#UIThread';

CREATE PERFETTO MACRO _cuj_mark_number(label Expr) RETURNS Expr AS
max(CAST(str_split(mark, $label || '#', 1) AS INT));

-- Every journey, the canceled ones too.
CREATE PERFETTO TABLE _cujs(
  cuj_id LONG, upid LONG, process_name STRING, slice_name STRING, name STRING, slice_id LONG,
  ts TIMESTAMP, ts_end TIMESTAMP, dur DURATION, state STRING, ui_thread LONG, layer_id LONG,
  begin_vsync LONG, end_vsync LONG
) AS
SELECT
  row_number() OVER (ORDER BY span.ts, span.id),
  upid, process_name, name, substr(name, 3, length(name) - 3), span.id, span.ts, span.ts + dur, dur,
  CASE
    WHEN max(mark GLOB 'FT#cancel*') THEN 'canceled'
    WHEN max(mark GLOB 'FT#end*') THEN 'completed'
  END,
  max(m.utid) FILTER (WHERE mark = 'UIThread'),
  _cuj_mark_number!('layerId'),
  _cuj_mark_number!('beginVsync'),
  _cuj_mark_number!('endVsync')
FROM process_slice AS span
LEFT JOIN _cuj_marks AS m ON journey = name AND m.ts >= span.ts AND m.ts < span.ts + dur
WHERE name GLOB 'J<*>' AND dur > 0
  AND (process_name IS NULL OR process_name REGEXP '^com\.(android\.|google\.android)')
GROUP BY span.id;

-- Each journey that was not canceled. One with no marks counts if it lasted more than 4 ms.
CREATE PERFETTO TABLE android_jank_cuj(
  -- The journey.
  cuj_id LONG,
  -- The process.
  upid LONG,
  -- The name of the process.
  process_name STRING,
  -- The name of its slice, such as J<SHADE_EXPAND>.
  cuj_slice_name STRING,
  -- What is between the angle brackets.
  cuj_name STRING,
  -- Its slice.
  slice_id LONG,
  -- When it began.
  ts TIMESTAMP,
  -- When it ended.
  ts_end TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- completed, or NULL if the platform did not mark its end.
  state STRING,
  -- The thread that drew it, if the platform marked one.
  ui_thread LONG,
  -- The layer that it was drawn on.
  layer_id LONG,
  -- The vsync id of its first frame.
  begin_vsync LONG,
  -- The vsync id of its last frame.
  end_vsync LONG
) AS
SELECT * FROM _cujs WHERE ifnull(state = 'completed', dur > 4000000);

-- The frames that a journey's UI thread drew between its marks, once for each layer.
CREATE PERFETTO TABLE _cuj_layer_frames(
  cuj_id LONG, frame_id LONG, do_frame_id LONG, expected_id LONG, layer_id LONG, layer_name STRING
) AS
SELECT
  cuj_id, f.frame_id, f.do_frame_id, f.expected_frame_timeline_id, f.layer_id, f.layer_name
FROM _cujs AS cuj
CROSS JOIN android_frames_layers AS f
  ON f.ui_thread_utid = cuj.ui_thread AND f.frame_id BETWEEN begin_vsync AND end_vsync
WHERE f.layer_id IS NOT NULL
  AND (f.ts BETWEEN cuj.ts AND cuj.ts_end OR f.ts_end BETWEEN cuj.ts AND cuj.ts_end);

-- The layer of each journey: the one that it marked, or else the only one that its frames are on.
CREATE PERFETTO TABLE android_jank_cuj_layer_name(
  -- The journey.
  cuj_id LONG,
  -- The layer.
  layer_name STRING
) AS
WITH
  frame AS (
    SELECT cuj_id, max(f.layer_name) AS name, count(DISTINCT f.layer_name) AS layers,
      cuj.layer_id IS NOT NULL AS is_marked
    FROM _cuj_layer_frames AS f
    JOIN _cujs AS cuj USING (cuj_id)
    WHERE f.layer_id = ifnull(cuj.layer_id, f.layer_id)
    GROUP BY cuj_id, frame_id
  )
SELECT cuj_id, max(name) FROM frame GROUP BY cuj_id HAVING is_marked OR max(layers) = 1;
