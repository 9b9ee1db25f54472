-- The parts of perfetto_metric('android_frame_timeline_metric'), and the tables that RUN_METRIC
-- leaves for it. A frame is a vsync id of a process, on however many layers.

-- The slices of the actual timeline, once for each kind of jank that they had.
CREATE PERFETTO TABLE splitted_jank_type_timeline(
  LIKE actual_frame_timeline_slice(upid),
  -- The frame's vsync id.
  vsync STRING,
  LIKE actual_frame_timeline_slice(present_type),
  -- One kind of jank, or None.
  jank_type STRING
) AS
WITH RECURSIVE
  part(whole, n) AS (
    SELECT DISTINCT jank_type, 0 FROM actual_frame_timeline_slice
    UNION ALL
    SELECT whole, n + 1 FROM part WHERE str_split(whole, ', ', n + 1) IS NOT NULL
  )
SELECT upid, name, present_type, str_split(whole, ', ', n)
FROM part
CROSS JOIN actual_frame_timeline_slice ON jank_type = whole;

CREATE PERFETTO MACRO _frames_presented(how Expr) RETURNS Expr AS
count(DISTINCT vsync) FILTER (WHERE present_type = $how);

CREATE PERFETTO TABLE _jank_type_counts(upid LONG, LIKE android_frame_timeline_metric_jank_types) AS
SELECT
  upid, jank_type, count(DISTINCT vsync)
  _for_each!(
    ('Unspecified Present', 'On-time Present', 'Late Present', 'Early Present', 'Dropped Frame',
      'Unknown Present'),
    (, _frames_presented!({item}))
  )
FROM splitted_jank_type_timeline
GROUP BY upid, jank_type;

-- For each kind of jank, how many vsyncs had it in some process, and how they were shown.
CREATE PERFETTO TABLE android_frame_timeline_metric_jank_types(
  -- The kind of jank, or None.
  type STRING,
  -- How many had it.
  total_count LONG,
  -- How many of those do not say how they were shown.
  present_unspecified_count LONG,
  -- How many were shown on time.
  present_on_time_count LONG,
  -- How many were shown late.
  present_late_count LONG,
  -- How many were shown early.
  present_early_count LONG,
  -- How many were never shown.
  present_dropped_count LONG,
  -- How many SurfaceFlinger could not tell of.
  present_unknown_count LONG
) AS
SELECT
  jank_type, count(DISTINCT vsync)
  _for_each!(
    ('Unspecified Present', 'On-time Present', 'Late Present', 'Early Present', 'Dropped Frame',
      'Unknown Present'),
    (, _frames_presented!({item}))
  )
FROM splitted_jank_type_timeline
GROUP BY jank_type;

-- The frames of each process, SurfaceFlinger included. Durations leave out dropped frames.
CREATE PERFETTO TABLE android_frame_timeline_metric_per_process(
  -- The process.
  upid LONG,
  -- Its name.
  process_name STRING,
  -- How many frames it had.
  total_frames LONG,
  -- How many the app made late.
  missed_app_frames LONG,
  -- How many SurfaceFlinger or the display made late.
  missed_sf_frames LONG,
  -- How many were late or dropped.
  missed_frames LONG,
  -- How many were dropped.
  dropped_frames LONG,
  -- The median duration.
  frame_dur_p50 DURATION,
  -- The 90th percentile.
  frame_dur_p90 DURATION,
  -- The 95th percentile.
  frame_dur_p95 DURATION,
  -- The 99th percentile.
  frame_dur_p99 DURATION,
  -- The median, in milliseconds.
  frame_dur_ms_p50 DOUBLE,
  -- The 90th percentile, in milliseconds.
  frame_dur_ms_p90 DOUBLE,
  -- The 95th percentile, in milliseconds.
  frame_dur_ms_p95 DOUBLE,
  -- The 99th percentile, in milliseconds.
  frame_dur_ms_p99 DOUBLE,
  -- The mean duration.
  frame_dur_avg DURATION,
  -- The longest.
  frame_dur_max DURATION,
  -- missed_frames, each weighted by its jank_score.
  weighted_missed_frames DOUBLE,
  -- missed_app_frames, likewise.
  weighted_missed_app_frames DOUBLE,
  -- missed_sf_frames, likewise.
  weighted_missed_sf_frames DOUBLE
) AS
WITH
  frame AS (
    SELECT
      upid,
      max(android_is_app_jank_type(jank_type)) AS by_app,
      max(android_is_sf_jank_type(jank_type)) AS by_sf,
      max(instr(jank_type, 'Dropped Frame') > 0) AS dropped,
      max(abs(jank_score)) AS score
    FROM actual_frame_timeline_slice
    GROUP BY upid, name
  ),
  counts AS (
    SELECT
      upid, count(*) AS frames,
      count(*) FILTER (WHERE by_app) AS by_app,
      count(*) FILTER (WHERE by_sf) AS by_sf,
      count(*) FILTER (WHERE by_app OR by_sf OR dropped) AS missed,
      count(*) FILTER (WHERE dropped) AS dropped,
      total(score * (by_app OR by_sf OR dropped)) AS weight,
      total(score * by_app) AS app_weight,
      total(score * by_sf) AS sf_weight
    FROM frame
    GROUP BY upid
  )
SELECT
  counts.upid, (SELECT name FROM process WHERE id = counts.upid), frames, by_app, by_sf, missed,
  dropped
  _for_each!((50, 90, 95, 99), (, CAST(percentile(dur, {item}) AS INT)))
  _for_each!((50, 90, 95, 99), (, percentile(dur, {item}) / 1e6)),
  CAST(avg(dur) AS INT), max(dur), weight, app_weight, sf_weight
FROM counts
LEFT JOIN _frames_actual AS shown
  ON shown.upid = counts.upid AND dur >= 0 AND NOT instr(jank_type, 'Dropped Frame')
GROUP BY counts.upid;

-- The same, with each process's package and kinds of jank.
CREATE PERFETTO TABLE android_frame_timeline_metric_process(
  LIKE android_frame_timeline_metric_per_process,
  -- JSON: its package and user.
  process STRING,
  -- JSON: its part of android_frame_timeline_metric_jank_types.
  jank_types STRING
) AS
SELECT
  *,
  _process_message!(own.upid),
  (
    SELECT json_group_array(json_object(
      'type', type
      _for_each!(
        (total_count, present_unspecified_count, present_on_time_count, present_late_count,
          present_early_count, present_dropped_count, present_unknown_count),
        (, _text!({item}), {item})
      )
    ))
    FROM _jank_type_counts
    WHERE upid = own.upid
  )
FROM android_frame_timeline_metric_per_process AS own;

-- One row: the totals of all processes.
CREATE PERFETTO TABLE android_frame_timeline_metric(
  -- How many frames they had.
  total_frames LONG,
  -- How many the apps made late.
  missed_app_frames LONG,
  -- How many were dropped.
  dropped_frames LONG
) AS
SELECT sum(total_frames), sum(missed_app_frames), sum(dropped_frames)
FROM android_frame_timeline_metric_per_process;
