-- Why a launch was slow: the rules of the startup metric, and the evidence for each.

-- A rule applies when its evidence, measured in `unit`, is over the threshold. `shown` is how many
-- pieces of evidence the metric gives.
CREATE PERFETTO TABLE _slow_start_rules(
  id LONG, reason_id STRING, severity STRING, unit STRING, threshold LONG, shown LONG, reason STRING
) AS
VALUES
  (1, 'NO_BASELINE_OR_CLOUD_PROFILES', 'ERROR', 'TRUE_OR_FALSE', 0, 1,
    'No baseline or cloud profiles'),
  (2, 'RUN_FROM_APK', 'ERROR', 'TRUE_OR_FALSE', 0, 1, 'Optimized artifacts missing, run from apk'),
  (3, 'UNLOCK_RUNNING', 'ERROR', 'TRUE_OR_FALSE', 0, 1, 'Unlock running during launch'),
  (4, 'APP_IN_DEBUGGABLE_MODE', 'ERROR', 'TRUE_OR_FALSE', 0, 1, 'App in debuggable mode'),
  (5, 'GC_ACTIVITY', 'ERROR', 'TRUE_OR_FALSE', 0, 1, 'GC Activity'),
  (6, 'DEX2OAT_RUNNING', 'WARNING', 'TRUE_OR_FALSE', 0, 1, 'dex2oat running during launch'),
  (7, 'INSTALLD_RUNNING', 'ERROR', 'TRUE_OR_FALSE', 0, 1, 'installd running during launch'),
  (8, 'MAIN_THREAD_TIME_SPENT_IN_RUNNABLE', 'WARNING', 'PERCENTAGE', 15, 3,
    'Main Thread - Time spent in Runnable state'),
  (9, 'MAIN_THREAD_TIME_SPENT_IN_INTERRUPTIBLE_SLEEP', 'WARNING', 'NS', 2900000000, 3,
    'Main Thread - Time spent in interruptible sleep state'),
  (10, 'MAIN_THREAD_TIME_SPENT_IN_BLOCKING_IO', 'WARNING', 'NS', 450000000, 3,
    'Main Thread - Time spent in Blocking I/O'),
  (11, 'MAIN_THREAD_TIME_SPENT_IN_OPEN_DEX_FILES_FROM_OAT', 'WARNING', 'PERCENTAGE', 20, 3,
    'Main Thread - Time spent in OpenDexFilesFromOat*'),
  (12, 'TIME_SPENT_IN_BIND_APPLICATION', 'WARNING', 'NS', 1250000000, 3,
    'Time spent in bindApplication'),
  (13, 'TIME_SPENT_IN_VIEW_INFLATION', 'WARNING', 'NS', 450000000, 3,
    'Time spent in view inflation'),
  (14, 'TIME_SPENT_IN_RESOURCES_MANAGER_GET_RESOURCES', 'WARNING', 'NS', 130000000, 3,
    'Time spent in ResourcesManager#getResources'),
  (15, 'TIME_SPENT_VERIFYING_CLASSES', 'WARNING', 'PERCENTAGE', 15, 3,
    'Time spent verifying classes'),
  (16, 'POTENTIAL_CPU_CONTENTION_WITH_ANOTHER_PROCESS', 'WARNING', 'NS', 100000000, 3,
    'Potential CPU contention with another process'),
  (17, 'JIT_ACTIVITY', 'WARNING', 'NS', 100000000, 3, 'JIT Activity'),
  (18, 'MAIN_THREAD_LOCK_CONTENTION', 'WARNING', 'PERCENTAGE', 20, 3,
    'Main Thread - Lock contention'),
  (19, 'MAIN_THREAD_MONITOR_CONTENTION', 'WARNING', 'PERCENTAGE', 15, 3,
    'Main Thread - Monitor contention'),
  (20, 'JIT_COMPILED_METHODS', 'WARNING', 'COUNT', 65, 3, 'JIT compiled methods'),
  (21, 'BROADCAST_DISPATCHED_COUNT', 'WARNING', 'COUNT', 15, 3, 'Broadcast dispatched count'),
  (22, 'BROADCAST_RECEIVED_COUNT', 'WARNING', 'COUNT', 50, 3, 'Broadcast received count'),
  (23, 'STARTUP_RUNNING_CONCURRENT', 'ERROR', 'TRUE_OR_FALSE', 0, 1,
    'Startup running concurrent to launch'),
  (24, 'MAIN_THREAD_BINDER_TRANSCATIONS_BLOCKED', 'WARNING', 'TRUE_OR_FALSE', 0, 3,
    'Main Thread - Binder transactions blocked');

-- The slices of the app that count toward each rule.
CREATE PERFETTO TABLE _slow_start_slices(rule LONG, LIKE _launch_slices) AS
WITH
  named(rule, pattern, main_only) AS (
    VALUES
      (11, 'OpenDexFilesFromOat*', 1),
      (12, 'bindApplication', 0),
      (13, 'inflate', 0),
      (14, 'ResourcesManager#getResources', 0),
      (15, 'VerifyClass*', 0),
      (18, 'Lock contention on*', 1),
      (19, 'Lock contention on a monitor*', 1)
  ),
  compilation AS (
    SELECT
      CASE
        WHEN instr(compiled, 'run-from-apk') AND is_main THEN 2
        WHEN reason IN ('install', 'install-dm') AND compiled != 'speed-profile'
          AND location GLOB '*odex' AND instr(location, package) THEN 1
      END AS rule,
      startup_id, id, name, own.ts, own.dur, utid, tid, thread_name, is_main
    FROM _launch_compilations AS own
    CROSS JOIN android_startups USING (startup_id)
  )
SELECT rule, own.* FROM named CROSS JOIN _launch_slices AS own
WHERE name GLOB pattern AND (is_main OR NOT main_only)
UNION ALL
SELECT * FROM compilation WHERE rule IS NOT NULL
UNION ALL
SELECT 5, * FROM _launch_slices WHERE _is_gc_slice!(name)
UNION ALL
SELECT 20, * FROM _launch_slices
WHERE name GLOB 'JIT compiling*' AND thread_name = 'Jit thread pool'
UNION ALL
SELECT 24, * FROM _launch_slices AS own
WHERE name = 'binder transaction' AND is_main AND EXISTS (
  SELECT 1 FROM android_binder_txns WHERE binder_txn_id = own.id AND server_dur > 20e6
);

-- All the evidence. A piece is a slice, a thread state (with no slice_id), or a remark.
CREATE PERFETTO TABLE _slow_start_evidence(
  startup_id LONG, rule LONG, ts TIMESTAMP, dur DURATION, slice_id LONG, name STRING, tid LONG,
  pid LONG, remark STRING
) AS
WITH
  state_rule(rule) AS (VALUES (8), (9), (10), (16), (17))
SELECT
  startup_id, rule, ts, dur, id, name, tid,
  (SELECT pid FROM _thread_track_owners WHERE utid = own.utid), NULL
FROM _slow_start_slices AS own
UNION ALL
SELECT
  startup_id, CASE kind WHEN 'unlock' THEN 3 WHEN 'dispatched' THEN 21 ELSE 22 END, ts, dur, id,
  name, tid, pid, NULL
FROM _launch_system_slices
UNION ALL
SELECT startup_id, rule, ts, dur, NULL, thread_name, tid, pid, NULL
FROM launch_threads_by_thread_state AS own
CROSS JOIN state_rule
WHERE (is_main_thread OR thread_name = 'Jit thread pool')
  AND CASE rule
    WHEN 8 THEN is_main_thread AND state IN ('R', 'R+')
    WHEN 9 THEN is_main_thread AND state = 'S'
    WHEN 10 THEN is_main_thread AND state GLOB 'D*' AND io_wait
    WHEN 16 THEN is_main_thread AND state IN ('R', 'R+')
      AND EXISTS (SELECT 1 FROM _launch_rivals WHERE startup_id = own.startup_id)
    WHEN 17 THEN thread_name = 'Jit thread pool' AND state = 'Running'
  END
UNION ALL
SELECT startup_id, 4, NULL, NULL, NULL, NULL, NULL, NULL, NULL
FROM android_startups
WHERE EXISTS (SELECT 1 FROM android_process_metadata WHERE process_name = package AND debuggable)
UNION ALL
SELECT
  startup_id, iif(name GLOB '*installd', 7, 6), NULL, dur, NULL, NULL, NULL, NULL,
  'Process: ' || name
FROM _launch_rivals
WHERE name GLOB '*installd' OR _is_dex2oat!(name)
UNION ALL
SELECT startup_id, 23, NULL, NULL, NULL, NULL, NULL, NULL, 'Package: ' || package
FROM _launch_overlaps;

CREATE PERFETTO MACRO _is_dex2oat(name Expr) RETURNS Expr AS
($name GLOB '*dex2oat' OR $name GLOB '*dex2oat[36][24]');

-- The aggregate of the message with the evidence that is shown, where it meets a condition.
CREATE PERFETTO MACRO _slow_start_sections(field Expr, name_field Expr, condition Expr)
RETURNS Expr AS
iif(
  max($condition),
  json_object(
    'start_timestamp', min(ts) FILTER (WHERE place <= shown),
    'end_timestamp', max(ts + dur) FILTER (WHERE place <= shown),
    $field, json_group_array(json_object(
      'start_timestamp', ts, 'end_timestamp', ts + dur, 'process_pid', pid, 'thread_tid', tid,
      'slice_id', slice_id, $name_field, name
    )) FILTER (WHERE place <= shown)
  ),
  NULL
);

-- Each rule that applies to each launch, with its message SlowStartReason.
CREATE PERFETTO TABLE _slow_start_reasons(startup_id LONG, reason STRING, details STRING) AS
WITH
  ranked AS MATERIALIZED (
    SELECT *, row_number() OVER (PARTITION BY startup_id, rule ORDER BY dur DESC, ts) AS place
    FROM _slow_start_evidence
  ),
  measured AS (
    SELECT
      startup_id, rule, reason_id, severity, unit, threshold, reason, launch_dur, sum(dur) AS dur,
      CASE unit
        WHEN 'NS' THEN sum(dur)
        WHEN 'PERCENTAGE' THEN 100.0 * sum(dur) / launch_dur
        WHEN 'COUNT' THEN count(*)
        ELSE 1
      END AS value,
      _slow_start_sections!('slice_section', 'slice_name', slice_id IS NOT NULL) AS slices,
      _slow_start_sections!('thread_section', 'thread_name', slice_id IS NULL AND ts IS NOT NULL)
        AS states,
      max(remark) FILTER (WHERE place = 1) AS remark
    FROM ranked
    CROSS JOIN _slow_start_rules ON _slow_start_rules.id = rule
    JOIN (SELECT startup_id, dur AS launch_dur FROM android_startups) USING (startup_id)
    GROUP BY startup_id, rule
  )
SELECT
  startup_id,
  reason,
  json_object(
    'reason_id', reason_id,
    'reason', reason,
    'severity', severity,
    'launch_dur', launch_dur,
    'expected_value', json_object(
      'value', threshold, 'unit', unit, 'higher_expected', iif(threshold, FALSE, NULL)
    ),
    'actual_value', json_object(
      'value', CAST(value AS INT), 'dur', iif(unit = 'PERCENTAGE', dur, NULL)
    ),
    'trace_slice_sections', json(slices),
    'trace_thread_sections', json(states),
    'additional_info', remark
  )
FROM measured
WHERE value > threshold
ORDER BY startup_id, rule;
