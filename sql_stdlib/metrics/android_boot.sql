-- The parts of perfetto_metric('android_boot'), each a table named after its field.
--
-- Post-boot means after the first slice that mentions the USER_UNLOCKED broadcast, or the whole
-- trace if there is none.

CREATE PERFETTO TABLE _boot_end(ts TIMESTAMP) AS
SELECT ifnull(min(ts), trace_start() - 1)
FROM slice
WHERE name GLOB '*android.intent.action.USER_UNLOCKED*';

CREATE PERFETTO FUNCTION _boot_thread_time(process_name STRING)
RETURNS TABLE(total_dur DURATION, blocked_dur DURATION) AS
SELECT sum(state.dur), sum(state.dur * (state.state IS 'D'))
FROM android_process_metadata AS app
JOIN thread ON thread.upid = app.upid
JOIN thread_state AS state ON state.utid = thread.id
WHERE app.process_name = $process_name
HAVING count(*) > 0;

-- The time of the threads of system_server. There is no row if the trace has none of their states.
CREATE PERFETTO TABLE android_boot_system_server_durations(
  -- The time in any state, summed over the threads.
  total_dur DURATION,
  -- The part of it that they were blocked in the kernel.
  uninterruptible_sleep_dur DURATION
) AS
SELECT * FROM _boot_thread_time('system_server');

-- The time of the threads of System UI.
CREATE PERFETTO TABLE android_boot_systemui_durations(LIKE android_boot_system_server_durations) AS
SELECT * FROM _boot_thread_time('com.android.systemui');

-- The time of the threads of the Pixel launcher.
CREATE PERFETTO TABLE android_boot_launcher_durations(LIKE android_boot_system_server_durations) AS
SELECT * FROM _boot_thread_time('com.google.android.apps.nexuslauncher');

-- The time of the threads of Google Play services.
CREATE PERFETTO TABLE android_boot_gms_durations(LIKE android_boot_system_server_durations) AS
SELECT * FROM _boot_thread_time('com.google.android.gms.persistent');

-- The launcher's first start, if the trace has it.
CREATE PERFETTO TABLE android_boot_launcher_breakdown(
  -- The duration of its LauncherColdStartup slice.
  cold_start_dur DURATION
) AS
SELECT dur FROM slice WHERE name = 'LauncherColdStartup' ORDER BY ts LIMIT 1;

-- The app processes that were started. There is no row if none was.
CREATE PERFETTO TABLE android_boot_full_trace_process_start_aggregation(
  -- The sum of total_dur in android_app_process_starts.
  total_start_sum DURATION,
  -- The number of starts.
  num_of_processes LONG,
  -- The mean duration of a start.
  average_start_time DOUBLE
) AS
SELECT sum(total_dur), count(*), avg(total_dur) FROM android_app_process_starts HAVING count(*) > 0;

-- The app processes that were started after boot.
CREATE PERFETTO TABLE android_boot_post_boot_process_start_aggregation(
  LIKE android_boot_full_trace_process_start_aggregation
) AS
SELECT sum(total_dur), count(*), avg(total_dur)
FROM android_app_process_starts
WHERE proc_start_ts > (SELECT ts FROM _boot_end);

CREATE PERFETTO MACRO _boot_gc_summary(condition Expr) RETURNS TableOrSubquery AS (
  SELECT
    count(*),
    count(DISTINCT upid),
    count(DISTINCT utid),
    avg(gc_dur),
    avg(gc_running_dur),
    count(*) FILTER (WHERE gc_type = 'full'),
    count(*) FILTER (WHERE gc_type = 'collector_transition'),
    count(*) FILTER (WHERE gc_type = 'young'),
    count(*) FILTER (WHERE gc_type = 'native_alloc'),
    count(*) FILTER (WHERE gc_type = 'explicit'),
    count(*) FILTER (WHERE gc_type = 'alloc'),
    sum(reclaimed_mb) / (sum(gc_running_dur) / 1e6)
  FROM android_garbage_collection_events
  WHERE $condition
);

-- The garbage collections in the trace.
CREATE PERFETTO TABLE android_boot_full_trace_gc_aggregation(
  -- The number of collections.
  total_gc_count LONG,
  -- The number of processes that collected.
  num_of_processes_with_gc LONG,
  -- The number of threads that collected.
  num_of_threads_with_gc LONG,
  -- The mean duration of a collection.
  avg_gc_duration DOUBLE,
  -- The mean time that one was on a CPU.
  avg_running_gc_duration DOUBLE,
  -- Collections of the whole heap in the background.
  full_gc_count LONG,
  -- Collections as an app moved to or from the foreground.
  collector_transition_gc_count LONG,
  -- Collections of the young generation.
  young_gc_count LONG,
  -- Collections that native allocations caused.
  native_alloc_gc_count LONG,
  -- Collections that the app asked for.
  explicit_gc_count LONG,
  -- Collections that an allocation had to wait for.
  alloc_gc_count LONG,
  -- Megabytes reclaimed for each millisecond on a CPU.
  mb_per_ms_of_gc DOUBLE
) AS
SELECT * FROM _boot_gc_summary!(TRUE);

-- The garbage collections after boot.
CREATE PERFETTO TABLE android_boot_post_boot_gc_aggregation(
  LIKE android_boot_full_trace_gc_aggregation
) AS
SELECT * FROM _boot_gc_summary!(gc_ts > (SELECT ts FROM _boot_end));

-- The changes of OOM score after boot, by the detailed names of the levels.
CREATE PERFETTO TABLE _boot_oom_changes(
  process_name STRING, old_level STRING, level STRING, dur DURATION, reason STRING, run_id LONG,
  run_dur DURATION
) AS
WITH
  stretch AS (
    SELECT
      s.*, android_oom_adj_score_to_detailed_bucket_name(s.score, process.android_appid) AS level
    FROM android_oom_adj_intervals AS s
    JOIN process ON process.id = s.upid
  ),
  change AS (
    SELECT *, lag(level) OVER (PARTITION BY upid ORDER BY ts) AS old_level FROM stretch
  )
SELECT process_name, old_level, level, dur, oom_adj_reason, oom_adj_id, oom_adj_dur
FROM change
WHERE ts > (SELECT ts FROM _boot_end);

-- How often processes moved between OOM levels after boot.
CREATE PERFETTO TABLE android_boot_post_boot_oom_adjuster_transition_counts_global(
  -- What the rows are split by: nothing (NULL), the process or the adjuster's reason.
  name STRING,
  -- The level before; NULL for the first score of a process.
  src_bucket STRING,
  -- The level after.
  dest_bucket STRING,
  -- The number of such moves.
  count LONG
) AS
SELECT NULL, old_level, level, count(*) FROM _boot_oom_changes GROUP BY 3, 2;

-- How often each process moved between OOM levels after boot.
CREATE PERFETTO TABLE android_boot_post_boot_oom_adjuster_transition_counts_by_process(
  LIKE android_boot_post_boot_oom_adjuster_transition_counts_global
) AS
SELECT process_name, old_level, level, count(*) FROM _boot_oom_changes GROUP BY 1, 3, 2;

-- How often processes moved between OOM levels after boot, by why the adjuster ran.
CREATE PERFETTO TABLE android_boot_post_boot_oom_adjuster_transition_counts_by_oom_adj_reason(
  LIKE android_boot_post_boot_oom_adjuster_transition_counts_global
) AS
SELECT reason, old_level, level, count(*) FROM _boot_oom_changes GROUP BY 3, 2, 1;

-- How long processes stayed at the OOM levels that they reached after boot.
CREATE PERFETTO TABLE android_boot_post_boot_oom_adj_bucket_duration_agg_global(
  -- What the rows are split by: nothing (NULL) or the process.
  name STRING,
  -- The level.
  bucket STRING,
  -- The time at that level.
  total_dur DURATION
) AS
SELECT NULL, level, sum(dur) FROM _boot_oom_changes GROUP BY 2;

-- How long each named process stayed at the OOM levels that it reached after boot.
CREATE PERFETTO TABLE android_boot_post_boot_oom_adj_bucket_duration_agg_by_process(
  LIKE android_boot_post_boot_oom_adj_bucket_duration_agg_global
) AS
SELECT process_name, level, sum(dur)
FROM _boot_oom_changes
WHERE process_name IS NOT NULL
GROUP BY 1, 2;

-- How long the runs of the OOM adjuster took that changed a score after boot.
CREATE PERFETTO TABLE android_boot_post_boot_oom_adj_duration_agg(
  -- The shortest run.
  min_oom_adj_dur DURATION,
  -- The longest run.
  max_oom_adj_dur DURATION,
  -- The mean, in which a run counts once for each score that it changed.
  avg_oom_adj_dur DOUBLE,
  -- The number of runs.
  oom_adj_event_count LONG,
  -- Why the adjuster ran.
  oom_adj_reason STRING
) AS
SELECT min(run_dur), max(run_dur), avg(run_dur), count(DISTINCT run_id), reason
FROM _boot_oom_changes
GROUP BY reason;
