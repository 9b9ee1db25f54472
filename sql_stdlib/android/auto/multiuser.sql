-- How long Android Automotive takes to switch away from its first driver, user 10.

-- The milestones after the last switch: each app launch, and the stopping of user 10.
CREATE PERFETTO TABLE android_auto_multiuser_timing(
  -- The user that was started.
  event_start_user_id STRING,
  -- When the switch began.
  event_start_time LONG,
  -- When the milestone was reached.
  event_end_time LONG,
  -- The package that was launched, or the slice that stopped user 10.
  event_end_name STRING,
  -- The slice that began the switch.
  event_start_name STRING,
  -- Nanoseconds from the one to the other.
  duration LONG
) AS
WITH
  switch AS (
    SELECT max(ts) AS began, name, _text_between!(name, '-', '-') AS new_user
    FROM slice
    WHERE name GLOB 'UserController.startUser*' AND new_user IS NOT '10'
  ),
  milestone(reached, what) AS (
    SELECT ts + dur, name FROM slice WHERE name GLOB 'finishUserStopped-10*'
    UNION
    SELECT ts_end, package FROM android_startups
  )
SELECT new_user, began, reached, what, switch.name, reached - began
FROM switch, milestone
WHERE reached > began
ORDER BY reached;

-- The same, with what user 10 still used until each milestone.
CREATE PERFETTO TABLE android_auto_multiuser_timing_with_previous_user_resource_usage(
  LIKE android_auto_multiuser_timing,
  -- 10, or NULL if none of its threads ran.
  user_id LONG,
  -- Its CPU time, in nanoseconds.
  total_cpu_time LONG,
  -- The sum of the rises in its processes' resident memory.
  total_memory_usage_kb LONG
) AS
WITH
  old_app AS MATERIALIZED (SELECT upid FROM process WHERE android_user_id = 10),
  rise AS MATERIALIZED (
    SELECT ts, lag(ts) OVER readings AS since, value - lag(value) OVER readings AS bytes
    FROM process_counter_track AS track
    JOIN counter ON counter.track_id = track.id
    WHERE track.name = 'mem.rss' AND track.upid IN old_app
    WINDOW readings AS (PARTITION BY track.id ORDER BY ts)
  ),
  usage AS MATERIALIZED (
    SELECT
      *,
      (
        SELECT sum(dur)
        FROM sched
        WHERE utid IN (SELECT utid FROM thread WHERE upid IN old_app)
          AND ts BETWEEN event_start_time AND event_end_time
      ) AS cpu_time
    FROM android_auto_multiuser_timing
  )
SELECT
  event_start_user_id, event_start_time, event_end_time, event_end_name, event_start_name, duration,
  iif(cpu_time IS NULL, NULL, 10),
  cpu_time,
  (
    SELECT CAST(sum(bytes) / 1000 AS INT)
    FROM rise
    WHERE bytes > 0 AND since >= event_start_time AND ts <= event_end_time
  )
FROM usage;
