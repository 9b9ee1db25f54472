-- App launches, and the processes, threads and slices that take part in them.
--
-- How the activity manager marks a launch changed in Android 10 and again in Android 13.

-- Which of the three markings the trace has, as the API level that introduced it.
CREATE PERFETTO TABLE _startup_marking(api_level LONG) AS
SELECT
  CASE
    WHEN sdk >= 33 THEN 33
    WHEN sdk >= 29 THEN 29
    WHEN sdk < 29 THEN 1
    WHEN EXISTS (SELECT 1 FROM slice WHERE name GLOB 'launchingActivity#*:*') THEN 33
    WHEN EXISTS (SELECT 1 FROM slice WHERE name GLOB 'MetricsLogger:*') THEN 29
    ELSE 1
  END
FROM (SELECT _android_sdk_version() AS sdk);

-- Up to Android 9 a hot launch has no such slice: it runs from the resume to the next frame.
CREATE PERFETTO TABLE _startups_api_1(
  ts TIMESTAMP, ts_end TIMESTAMP, package STRING, startup_type STRING
) AS
SELECT ts, ts_end, package_name, NULL FROM _startup_events
UNION ALL
SELECT resume.ts, frame.ts + frame.dur, coalesce(process_name, thread_name, 'unknown'), 'hot'
FROM thread_slice AS resume, android_first_frame_after(resume.ts) AS frame
WHERE resume.name = 'activityResume'
  AND resume.is_main_thread
  AND NOT EXISTS (SELECT 1 FROM _startup_events WHERE ts <= resume.ts AND resume.ts <= ts_end);

-- From Android 10, a launch begins with its intent. It counts if, before the next intent, exactly
-- one package is launched and the launch is reported finished.
CREATE PERFETTO TABLE _startups_api_29(ts TIMESTAMP, ts_end TIMESTAMP, package STRING) AS
WITH
  intent AS (
    SELECT ts, lead(ts, 1, trace_end()) OVER (ORDER BY ts) AS next_ts
    FROM slice
    WHERE name = 'MetricsLogger:launchObserverNotifyIntentStarted'
  )
SELECT intent.ts, launch.ts_end, launch.package_name
FROM intent
JOIN _startup_events AS launch ON launch.ts BETWEEN intent.ts AND intent.next_ts
WHERE EXISTS (
  SELECT 1
  FROM slice
  WHERE name = 'MetricsLogger:launchObserverNotifyActivityLaunchFinished'
    AND ts BETWEEN intent.ts AND intent.next_ts
)
GROUP BY intent.ts, intent.next_ts
HAVING count(*) = 1 AND launch.ts_end BETWEEN intent.ts AND intent.next_ts;

-- From Android 13, a slice "launchingActivity#ID" is followed by an instant
-- "launchingActivity#ID:completed[-TYPE]:PACKAGE".
CREATE PERFETTO TABLE _startups_api_33(
  startup_id LONG, ts TIMESTAMP, ts_end TIMESTAMP, package STRING, startup_type STRING
) AS
WITH
  marker AS MATERIALIZED (
    SELECT
      ts,
      dur,
      CAST(str_split(name, '#', 1) AS INT) AS id,
      str_split(name, ':', 1) AS outcome,
      str_split(name, ':', 2) AS package
    FROM slice
    WHERE name GLOB 'launchingActivity#*'
  )
SELECT
  id,
  min(launch.ts),
  launch.ts + launch.dur,
  done.package,
  iif(
    done.outcome IN ('completed-cold', 'completed-warm', 'completed-hot'),
    str_split(done.outcome, '-', 1),
    NULL
  )
FROM marker AS launch
JOIN marker AS done USING (id)
WHERE launch.outcome IS NULL AND launch.dur > 0
  AND done.outcome GLOB 'completed*' AND done.outcome != 'completed-same-process'
  AND done.dur = 0 AND done.package IS NOT NULL
GROUP BY id;

-- The launches, with a type only where the activity manager gave one. CROSS JOIN keeps the tables
-- of the other markings from being computed.
CREATE PERFETTO TABLE _startup_launches(
  startup_id LONG, ts TIMESTAMP, ts_end TIMESTAMP, package STRING, startup_type STRING
) AS
SELECT row_number() OVER (ORDER BY ts) - 1, launch.*
FROM _startup_marking CROSS JOIN _startups_api_1 AS launch
WHERE api_level = 1
UNION ALL
SELECT row_number() OVER (ORDER BY ts) - 1, launch.*, NULL
FROM _startup_marking CROSS JOIN _startups_api_29 AS launch
WHERE api_level = 29
UNION ALL
SELECT launch.*
FROM _startup_marking CROSS JOIN _startups_api_33 AS launch
WHERE api_level = 33;

CREATE PERFETTO TABLE _startup_steps(ts TIMESTAMP, upid LONG, name STRING) AS
SELECT ts, upid, name
FROM thread_slice
WHERE name IN ('bindApplication', 'activityStart', 'activityResume') AND is_main_thread
ORDER BY ts;

-- The processes of the launched package that resumed an activity during the launch, or failing
-- that those with no name. There is usually one, but none if the app's own slices were not
-- recorded.
CREATE PERFETTO TABLE android_startup_processes(
  -- The launch.
  startup_id LONG,
  -- The process.
  upid LONG,
  -- The system's id of the process.
  pid LONG,
  -- cold (a new process), warm (a new activity) or hot (a resumed activity).
  startup_type STRING
) AS
WITH
  -- is_app is NULL for a process of which the trace has neither the package nor the name.
  step AS (
    SELECT
      launch.startup_id, launch.startup_type, app.upid, app.pid, own.name,
      ifnull(app.package_name = launch.package, instr(app.process_name, launch.package) = 1)
        AS is_app
    FROM _startup_launches AS launch
    CROSS JOIN _startup_steps AS own ON own.ts >= launch.ts AND own.ts < launch.ts_end
    CROSS JOIN android_process_metadata AS app ON app.upid = own.upid
  ),
  resumed AS (
    SELECT
      startup_id,
      upid,
      pid,
      CASE
        WHEN startup_type IS NOT NULL THEN startup_type
        WHEN NOT max(name = 'activityStart') THEN 'hot'
        WHEN NOT max(name = 'bindApplication') THEN 'warm'
        ELSE 'cold'
      END AS startup_type,
      is_app,
      max(is_app) OVER (PARTITION BY startup_id) AS is_any_app
    FROM step
    WHERE is_app IS NOT 0
    GROUP BY startup_id, upid
    HAVING max(name = 'activityResume')
  )
SELECT startup_id, upid, pid, startup_type FROM resumed WHERE is_app IS is_any_app;

-- Every app launch, from the intent until the first frame was shown.
CREATE PERFETTO TABLE android_startups(
  -- The launch.
  startup_id LONG,
  -- When it began.
  ts TIMESTAMP,
  -- When it ended.
  ts_end TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- The package that was launched.
  package STRING,
  -- cold (a new process), warm (a new activity) or hot (a resumed activity).
  startup_type STRING
) AS
SELECT
  startup_id,
  ts,
  ts_end,
  ts_end - ts,
  package,
  ifnull(
    startup_type,
    (SELECT max(startup_type) FROM android_startup_processes WHERE startup_id = launch.startup_id)
  )
FROM _startup_launches AS launch
ORDER BY startup_id;

-- The threads of the processes in android_startup_processes.
CREATE PERFETTO VIEW android_startup_threads(
  -- The launch.
  startup_id LONG,
  -- When the launch began.
  ts TIMESTAMP,
  -- How long the launch took.
  dur DURATION,
  -- The process.
  upid LONG,
  -- The system's id of the process.
  pid LONG,
  -- The thread.
  utid LONG,
  -- The system's id of the thread.
  tid LONG,
  -- The name of the thread.
  thread_name STRING,
  -- 1 for the main thread of the process.
  is_main_thread BOOL
) AS
SELECT launch.startup_id, ts, dur, app.upid, pid, utid, tid, name, is_main_thread
FROM android_startups AS launch
JOIN android_startup_processes AS app ON app.startup_id = launch.startup_id
JOIN thread ON thread.upid = app.upid;

-- The slices that those threads began during the launch.
CREATE PERFETTO VIEW android_thread_slices_for_all_startups(
  -- When the launch began.
  startup_ts TIMESTAMP,
  -- When the launch ended.
  startup_ts_end TIMESTAMP,
  LIKE android_startup_threads(startup_id, utid, tid, thread_name, is_main_thread),
  -- The slice's args.
  arg_set_id ARGSETID,
  -- The slice.
  slice_id LONG,
  -- The name of the slice.
  slice_name STRING,
  -- When the slice began.
  slice_ts TIMESTAMP,
  -- How long the slice lasted.
  slice_dur DURATION
) AS
SELECT
  t.ts, t.ts + t.dur, t.startup_id, t.utid, t.tid, t.thread_name, t.is_main_thread,
  s.arg_set_id, s.id, s.name, s.ts, s.dur
FROM android_startup_threads AS t
JOIN thread_track AS track ON track.utid = t.utid
JOIN slice AS s ON s.track_id = track.id AND s.ts >= t.ts AND s.ts <= t.ts + t.dur;

-- The classes that the app loaded during each launch. Their slices are named like "Lfoo/Bar;".
CREATE PERFETTO VIEW android_class_loading_for_startup(
  LIKE android_thread_slices_for_all_startups(
    slice_id, startup_id, slice_name, slice_ts, slice_dur, thread_name, tid, arg_set_id
  )
) AS
SELECT s.slice_id, s.startup_id, s.slice_name, s.slice_ts, s.slice_dur, thread_name, tid, arg_set_id
FROM android_thread_slices_for_all_startups AS s
WHERE s.slice_name GLOB 'L*;';

-- The app's slices with some name during one launch.
CREATE PERFETTO FUNCTION android_slices_for_startup_and_slice_name(
  -- The launch.
  startup_id LONG,
  -- A GLOB pattern for the names of the slices.
  slice_name STRING
) RETURNS TABLE(
  LIKE android_thread_slices_for_all_startups(
    slice_id, slice_name, slice_ts, slice_dur, thread_name, tid, arg_set_id
  )
) AS
SELECT s.slice_id, s.slice_name, s.slice_ts, s.slice_dur, s.thread_name, s.tid, s.arg_set_id
FROM android_thread_slices_for_all_startups AS s
WHERE s.slice_name GLOB $slice_name AND s.startup_id = $startup_id;

-- The app's slow binder calls during one launch.
CREATE PERFETTO FUNCTION android_binder_transaction_slices_for_startup(
  -- The launch.
  startup_id LONG,
  -- Only calls that took more nanoseconds than this.
  threshold DOUBLE
) RETURNS TABLE(
  -- The slice of the call.
  id LONG,
  -- How long the slice lasted.
  slice_dur DURATION,
  -- The name of the thread.
  thread_name STRING,
  -- The name of the process that was called.
  process STRING,
  -- The slice's args.
  arg_set_id ARGSETID,
  -- 1 if the main thread made the call.
  is_main_thread BOOL
) AS
SELECT s.slice_id, s.slice_dur, s.thread_name, server.name, s.arg_set_id, s.is_main_thread
FROM android_thread_slices_for_all_startups AS s
CROSS JOIN process AS server
WHERE s.slice_name = 'binder transaction'
  AND s.startup_id = $startup_id
  AND s.slice_dur > $threshold
  AND server.pid = extract_arg(s.arg_set_id, 'destination process');

-- The total duration of the app's slices with some name during one launch.
CREATE PERFETTO FUNCTION android_sum_dur_for_startup_and_slice(
  -- The launch.
  startup_id LONG,
  -- A GLOB pattern for the names of the slices.
  slice_name STRING
) RETURNS LONG AS
SELECT sum(slice_dur) FROM android_slices_for_startup_and_slice_name($startup_id, $slice_name);

-- The total duration of the main thread's slices with some name during one launch.
CREATE PERFETTO FUNCTION android_sum_dur_on_main_thread_for_startup_and_slice(
  -- The launch.
  startup_id LONG,
  -- A GLOB pattern for the names of the slices.
  slice_name STRING
) RETURNS LONG AS
SELECT sum(s.slice_dur)
FROM android_thread_slices_for_all_startups AS s
WHERE s.is_main_thread AND s.slice_name GLOB $slice_name AND s.startup_id = $startup_id;
