-- How important the activity manager held each process to be. The higher its OOM score, the sooner
-- a process is killed for memory.

-- The broad class of an OOM score: system, foreground, bfgs (bound foreground service),
-- foreground_service, job, background or cached.
CREATE PERFETTO FUNCTION android_oom_adj_score_to_bucket_name(
  -- The score.
  oom_score LONG
) RETURNS STRING AS
SELECT
  CASE
    WHEN $oom_score < 0 THEN 'system'
    WHEN $oom_score < 100 THEN 'foreground'
    WHEN $oom_score < 200 THEN 'bfgs'
    WHEN $oom_score = 200 THEN 'foreground_service'
    WHEN $oom_score < 250 THEN 'job'
    WHEN $oom_score < 900 THEN 'background'
    WHEN $oom_score >= 900 THEN 'cached'
  END;

CREATE PERFETTO TABLE _oom_levels(lowest LONG, highest LONG, name STRING) AS
VALUES
  (-1000, -1000, 'native'),
  (-900, -900, 'system'),
  (-800, -800, 'persistent_proc'),
  (-700, -700, 'persistent_service'),
  (-600, -600, 'logcat'),
  (0, 0, 'foreground_app'),
  (50, 50, 'perceptible_foreground_app'),
  (100, 199, 'visible_app'),
  (200, 224, 'perceptible_app'),
  (225, 249, 'perceptible_medium_app'),
  (250, 299, 'perceptible_low_app'),
  (300, 399, 'backup'),
  (400, 499, 'heavy_weight_app'),
  (500, 599, 'service'),
  (600, 699, 'home_app'),
  (700, 799, 'previous_app'),
  (800, 899, 'service_b'),
  (900, 949, 'cached_app'),
  (950, 0x7fffffffffffffff, 'cached_app_lmk_first');

-- The level that the activity manager means by an OOM score, such as visible_app or home_app.
CREATE PERFETTO FUNCTION android_oom_adj_score_to_detailed_bucket_name(
  -- The score.
  value LONG,
  -- The app id of the process, which tells unknown_app from unknown_native.
  android_appid LONG
) RETURNS STRING AS
SELECT coalesce(
  (SELECT name FROM _oom_levels WHERE $value BETWEEN lowest AND highest),
  'unknown' || CASE $android_appid < 10000 WHEN 1 THEN '_native' WHEN 0 THEN '_app' ELSE '' END
);

-- The stretches with one score.
CREATE PERFETTO TABLE _oom_scores(upid LONG, ts TIMESTAMP, dur DURATION, score LONG) AS
SELECT track.upid, stretch.ts, stretch.dur, CAST(stretch.value AS INT)
FROM _counter_stretches!(name = 'oom_score_adj') AS stretch
JOIN process_counter_track AS track ON track.id = stretch.track_id
ORDER BY track.upid, stretch.ts;

CREATE PERFETTO MACRO _oom_score_at(upid Expr, ts Expr) RETURNS Expr AS (
  SELECT _s.score
  FROM _oom_scores AS _s
  WHERE _s.upid = $upid AND _s.ts <= $ts
  ORDER BY _s.ts DESC
  LIMIT 1
);

-- The runs of the activity manager's OOM adjuster.
CREATE PERFETTO TABLE _oom_updates(ts TIMESTAMP, id LONG, thread_name STRING) AS
SELECT ts, id, thread_name
FROM thread_slice
WHERE name GLOB 'updateOomAdj_*' AND _may_be_system_server!(process_name)
ORDER BY ts, id;

-- Each stretch in which a process had one OOM score, and the last run of the adjuster before it.
CREATE PERFETTO TABLE android_oom_adj_intervals(
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- The score, from -1000 to 1000.
  score LONG,
  -- Its class: see android_oom_adj_score_to_bucket_name.
  bucket STRING,
  -- The process.
  upid LONG,
  -- The name of the process.
  process_name STRING,
  -- The slice of the adjuster's run.
  oom_adj_id LONG,
  -- When that run began.
  oom_adj_ts TIMESTAMP,
  -- How long it took.
  oom_adj_dur DURATION,
  -- The track of its slice.
  oom_adj_track_id LONG,
  -- The thread of system_server that ran it.
  oom_adj_thread_name STRING,
  -- Why it ran, such as activityChange or bindService.
  oom_adj_reason STRING,
  -- The name of the slice that it ran in.
  oom_adj_trigger STRING
) AS
SELECT
  s.ts,
  s.dur,
  s.score,
  android_oom_adj_score_to_bucket_name(s.score),
  s.upid,
  (SELECT name FROM process WHERE id = s.upid),
  run.id,
  run.ts,
  run.dur,
  run.track_id,
  (SELECT thread_name FROM _oom_updates WHERE id = run.id),
  str_split(run.name, '_', 1),
  (SELECT name FROM slice WHERE id = run.parent_id AND dur != -1)
FROM _oom_scores AS s
LEFT JOIN slice AS run
  ON run.id = (SELECT id FROM _oom_updates WHERE ts < s.ts ORDER BY ts DESC LIMIT 1);
