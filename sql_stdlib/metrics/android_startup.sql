-- The parts of perfetto_metric('android_startup').

-- The message Slice, or NULL.
CREATE PERFETTO MACRO _slice_message(dur Expr) RETURNS Expr AS
json((
  SELECT json_object('dur_ns', _ns, 'dur_ms', _ns / 1e6)
  FROM (SELECT $dur AS _ns)
  WHERE _ns IS NOT NULL
));

-- An aggregate over the rows of a table that belong to `launch` and meet a condition.
CREATE PERFETTO MACRO _of_launch(result Expr, source TableOrSubquery, condition Expr)
RETURNS Expr AS
(SELECT $result FROM $source AS own WHERE own.startup_id = launch.startup_id AND ($condition));

CREATE PERFETTO MACRO _time_in_slices(condition Expr) RETURNS Expr AS
_slice_message!(_of_launch!(sum(own.dur), _launch_slices, $condition));

-- From the intent until the main thread of the process that survived the launch began a slice.
CREATE PERFETTO MACRO _time_until_slice(name Expr) RETURNS Expr AS
_slice_message!(
  _of_launch!(
    max(own.ts),
    _launch_slices,
    name = $name AND is_main
      AND (SELECT ifnull(end_ts >= launch.ts_end, TRUE) FROM thread WHERE id = own.utid)
  ) - launch.ts
);

CREATE PERFETTO MACRO _main_thread_time(condition Expr) RETURNS Expr AS
ifnull(_of_launch!(sum(own.dur), launch_threads_by_thread_state, is_main_thread AND $condition), 0);

-- system_server's request for a new process during each launch.
CREATE PERFETTO TABLE _launch_forks(startup_id LONG, ts TIMESTAMP, dur DURATION) AS
SELECT startup_id, min(request.ts), slice.dur
FROM android_startups AS launch
CROSS JOIN _process_start_requests AS request
  ON app_name = package AND request.ts > launch.ts AND request.ts < launch.ts_end
CROSS JOIN slice ON slice.id = request.id
GROUP BY startup_id;

-- The message ToFirstFrame of each launch.
CREATE PERFETTO TABLE _launch_timings(startup_id LONG, message STRING) AS
WITH
  totals AS (
    SELECT
      startup_id,
      json_object(
        'time_post_fork', _time_in_slices!(name = 'PostFork'),
        'time_activity_thread_main', _time_in_slices!(name = 'ActivityThreadMain'),
        'time_bind_application', _time_in_slices!(name = 'bindApplication'),
        'time_activity_start', _time_in_slices!(name = 'activityStart'),
        'time_activity_restart', _time_in_slices!(name = 'activityRestart'),
        'time_activity_resume', _time_in_slices!(name = 'activityResume'),
        'time_choreographer',
          _time_in_slices!(name GLOB 'Choreographer#doFrame*' AND name NOT GLOB '*resynced*'),
        'time_inflate', _time_in_slices!(name = 'inflate'),
        'time_get_resources', _time_in_slices!(name = 'ResourcesManager#getResources'),
        'time_class_initialization', _time_in_slices!(name GLOB 'L*/*;'),
        'time_dex_open', _time_in_slices!(name GLOB 'OpenDexFilesFromOat*'),
        'time_verify_class', _time_in_slices!(name GLOB 'VerifyClass*'),
        'time_gc_total', _time_in_slices!(_is_gc_slice!(name)),
        'time_dex_open_thread_main', _time_in_slices!(is_main AND name GLOB 'OpenDexFilesFromOat*'),
        'time_dlopen_thread_main', _time_in_slices!(is_main AND name GLOB 'dlopen:*.so'),
        'time_lock_contention_thread_main',
          _time_in_slices!(is_main AND name GLOB 'Lock contention on*'),
        'time_monitor_contention_thread_main',
          _time_in_slices!(is_main AND name GLOB 'Lock contention on a monitor*'),
        'class_initialization_count',
          nullif(_of_launch!(count(*), _launch_slices, name GLOB 'L*/*;'), 0),
        'jit_compiled_methods', nullif(_of_launch!(count(*), _slow_start_slices, rule = 20), 0)
      ) AS message
    FROM android_startups AS launch
  )
SELECT
  startup_id,
  json_patch(message, json_object(
    'dur_ns', dur,
    'dur_ms', dur / 1e6,
    'main_thread_by_task_state', json_object(
      'running_dur_ns', _main_thread_time!(state = 'Running'),
      'runnable_dur_ns', _main_thread_time!(state IN ('R', 'R+')),
      'interruptible_sleep_dur_ns', _main_thread_time!(state = 'S'),
      'uninterruptible_sleep_dur_ns', _main_thread_time!(state GLOB 'D*'),
      'uninterruptible_io_sleep_dur_ns', _main_thread_time!(state GLOB 'D*' AND io_wait = 1),
      'uninterruptible_non_io_sleep_dur_ns', _main_thread_time!(state GLOB 'D*' AND io_wait = 0)
    ),
    'mcycles_by_core_type', json(nullif(
      _of_launch!(
        json_group_object(core_type, mcycles), mcycles_per_core_type_per_launch, mcycles NOT NULL
      ),
      '{}'
    )),
    'other_processes_spawned_count', (
      SELECT count(*)
      FROM process
      WHERE start_ts BETWEEN launch.ts AND launch.ts_end
        AND upid NOT IN _of_launch!(own.upid, android_startup_processes, TRUE)
    ),
    'time_activity_manager', _slice_message!(
      (SELECT min(ts) FROM _startup_events WHERE ts BETWEEN launch.ts AND launch.ts_end) - launch.ts
    ),
    'time_before_start_process',
      _slice_message!(_of_launch!(own.ts, _launch_forks, TRUE) - launch.ts),
    'time_during_start_process', _slice_message!(_of_launch!(own.dur, _launch_forks, TRUE)),
    'time_to_running_state', _slice_message!(nullif(
      _of_launch!(min(own.ts), launch_threads_by_thread_state, state = 'Running') - launch.ts, 0
    )),
    'to_post_fork', _time_until_slice!('PostFork'),
    'to_activity_thread_main', _time_until_slice!('ActivityThreadMain'),
    'to_bind_application', _time_until_slice!('bindApplication'),
    'time_jit_thread_pool_on_cpu',
      _slice_message!(_of_launch!(sum(own.dur), _slow_start_evidence, rule = 17)),
    'time_gc_on_cpu', _slice_message!((
      SELECT sum(s.dur)
      FROM _slow_start_slices AS gc
      CROSS JOIN _thread_states_during(gc.utid, gc.ts, gc.dur) AS s
      WHERE gc.startup_id = launch.startup_id AND rule = 5 AND state = 'Running'
    ))
  ))
FROM totals
CROSS JOIN android_startups AS launch USING (startup_id);

-- The messages that list what the app did during each launch.
CREATE PERFETTO TABLE _launch_doings(
  startup_id LONG,
  LIKE android_startup_startup(
    activities, long_binder_transactions, optimization_status, verify_class, dlopen_file
  )
) AS
SELECT
  startup_id,
  _of_launch!(
    json_group_array(json_object(
      'name', str_split(name, ':', 1), 'method', str_split(name, ':', 0), 'ts_method_start', own.ts
    )),
    _launch_slices,
    name GLOB 'performCreate:*' OR name GLOB 'performResume:*'
  ),
  (
    SELECT json_group_array(json_object(
      'duration', _slice_message!(slice_dur),
      'thread', thread_name,
      'destination_thread', extract_arg(arg_set_id, 'destination name'),
      'destination_process', process,
      'flags', extract_arg(arg_set_id, 'flags'),
      'code', extract_arg(arg_set_id, 'code'),
      'data_size', extract_arg(arg_set_id, 'data_size')
    ))
    FROM android_binder_transaction_slices_for_startup(launch.startup_id, 20e6)
  ),
  _of_launch!(
    json_group_array(json_object(
      'location', location,
      'odex_status', status,
      'compilation_filter', compiled,
      'compilation_reason', reason,
      'summary', ifnull(regexp_extract(location, '==/([^-]*)-.*/base\.odex$') || '/.../', '')
        || regexp_extract(location, '([^/]*)$')
        || ': ' || status || '/' || compiled || '/' || reason
    )),
    _launch_compilations,
    TRUE
  ),
  (
    SELECT json_group_array(json_object('name', str_split(name, 'VerifyClass ', 1), 'dur_ns', dur))
    FROM (
      SELECT name, dur
      FROM _launch_slices
      WHERE startup_id = launch.startup_id AND name GLOB 'VerifyClass *'
      ORDER BY dur DESC
      LIMIT 5
    )
  ),
  _of_launch!(
    json_group_array(str_split(name, 'dlopen: ', 1)), _launch_slices, name GLOB 'dlopen: *.so'
  )
FROM android_startups AS launch;

-- Each launch.
CREATE PERFETTO TABLE android_startup_startup(
  LIKE android_startups(startup_id, startup_type),
  -- The package.
  package_name STRING,
  -- The name of its process.
  process_name STRING,
  -- JSON: that process's package and user.
  process STRING,
  -- Its rows in android_startup_processes.
  activity_hosting_process_count LONG,
  -- Whether a process was started for it.
  zygote_new_process BOOL,
  -- How many CPUs the trace has scheduling for.
  cpu_count LONG,
  -- JSON: when it began and ended.
  event_timestamps STRING,
  -- JSON: its duration, and the time of each step and thread state.
  to_first_frame STRING,
  LIKE android_startup_time_to_display(time_to_initial_display, time_to_full_display),
  -- JSON: the time until the app called reportFullyDrawn.
  report_fully_drawn STRING,
  -- JSON: its row of hsc_based_startup_times.
  hsc STRING,
  -- JSON: when each activity was created and resumed.
  activities STRING,
  -- JSON: the app's binder calls of over 20 ms.
  long_binder_transactions STRING,
  -- JSON: how each file of the app's code was compiled.
  optimization_status STRING,
  -- JSON: the five classes that took longest to verify.
  verify_class STRING,
  -- JSON: the libraries that were loaded.
  dlopen_file STRING,
  -- JSON: what else the device was doing.
  system_state STRING,
  -- JSON: the packages of the launches that overlap it.
  startup_concurrent_to_launch STRING,
  -- JSON: the known causes of slow launches that apply.
  slow_start_reason STRING,
  -- JSON: the same, with thresholds and evidence.
  slow_start_reason_with_details STRING
) AS
SELECT
  startup_id,
  launch.startup_type,
  package,
  (SELECT name FROM process WHERE id = app.upid),
  _process_message!(app.upid),
  ifnull(app.processes, 0),
  _of_launch!(count(*), _launch_forks, TRUE),
  (SELECT count(DISTINCT ucpu) FROM sched),
  json_object('intent_received', launch.ts, 'first_frame', launch.ts_end),
  _of_launch!(message, _launch_timings, TRUE),
  time_to_initial_display,
  time_to_full_display,
  _slice_message!(
    (
      SELECT min(ts)
      FROM thread_slice
      WHERE name GLOB 'reportFullyDrawn*' AND +upid = app.upid AND ts >= launch.ts
    ) - launch.ts
  ),
  (
    SELECT json_object('full_startup', _slice_message!(ts_total))
    FROM hsc_based_startup_times
    WHERE id = launch.startup_id
  ),
  activities, long_binder_transactions, optimization_status, verify_class, dlopen_file,
  json_object(
    'dex2oat_running', _of_launch!(count(*) > 0, _slow_start_evidence, rule = 6),
    'dex2oat_dur_ns', ifnull(_of_launch!(sum(own.dur), _slow_start_evidence, rule = 6), 0),
    'installd_running', _of_launch!(count(*) > 0, _slow_start_evidence, rule = 7),
    'installd_dur_ns', ifnull(_of_launch!(sum(own.dur), _slow_start_evidence, rule = 7), 0),
    'broadcast_dispatched_count', _of_launch!(count(*), _launch_system_slices, kind = 'dispatched'),
    'broadcast_received_count', _of_launch!(count(*), _launch_system_slices, kind = 'received'),
    'most_active_non_launch_processes',
      json(_of_launch!(json_group_array(ifnull(name, '[NULL]')), _launch_rivals, +place <= 5))
  ),
  _of_launch!(json_group_array(own.package), _launch_overlaps, TRUE),
  _of_launch!(json_group_array(reason), _slow_start_reasons, TRUE),
  _of_launch!(json_group_array(json(details)), _slow_start_reasons, TRUE)
FROM android_startups AS launch
CROSS JOIN _launch_doings USING (startup_id)
CROSS JOIN android_startup_time_to_display USING (startup_id)
LEFT JOIN (
  SELECT startup_id, min(upid) AS upid, count(*) AS processes
  FROM android_startup_processes
  GROUP BY startup_id
) AS app USING (startup_id);
