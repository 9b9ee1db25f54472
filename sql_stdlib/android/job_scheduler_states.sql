-- The jobs that JobScheduler ran, from statsd's scheduled_job_state_changed atom.

CREATE PERFETTO MACRO _job_field(name Expr) RETURNS Expr AS
extract_arg(arg_set_id, 'scheduled_job_state_changed.' || $name);

-- Each start of a job that the trace also has the end of. A job ends by finishing, or by being
-- scheduled anew.
CREATE PERFETTO TABLE _job_runs(
  slice_id LONG, ts TIMESTAMP, dur DURATION, name STRING, uid LONG, job_id LONG,
  internal_reason STRING, public_reason STRING
) AS
WITH
  change AS MATERIALIZED (
    SELECT
      id,
      ts,
      _job_field!('state') AS state,
      _job_field!('job_name') AS job,
      _job_field!('attribution_node[0].uid') AS uid,
      _job_field!('job_id') AS job_id,
      _job_field!('internal_stop_reason') AS internal_reason,
      _job_field!('public_stop_reason') AS public_reason
    FROM android_statsd_atoms
    WHERE name = 'scheduled_job_state_changed' AND state != 'CANCELLED'
  ),
  linked AS (
    SELECT *, lead(id) OVER (PARTITION BY job, job_id, uid ORDER BY ts, id) AS next_id FROM change
  )
SELECT
  start.id, start.ts, stop.ts - start.ts, start.job, start.uid, start.job_id, stop.internal_reason,
  stop.public_reason
FROM linked AS start
JOIN change AS stop ON stop.id = start.next_id
WHERE start.state = 'STARTED' AND stop.state IN ('FINISHED', 'SCHEDULED') AND stop.ts > start.ts;

-- Each run of a job.
CREATE PERFETTO TABLE android_job_scheduler_states(
  -- The run, from 1.
  id LONG,
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- The atom of its start.
  slice_id LONG,
  -- PACKAGE/SERVICE, after @NAMESPACE@ if it has one.
  job_name STRING,
  -- The app's uid.
  uid LONG,
  -- The id that the app gave the job.
  job_id LONG,
  -- The app's package.
  package_name STRING,
  -- The job's namespace, or else its service.
  job_namespace STRING,
  -- The priority that it ran with.
  effective_priority LONG,
  -- It waits for the battery not to be low.
  has_battery_not_low_constraint BOOL,
  -- It waits for a charger.
  has_charging_constraint BOOL,
  -- It waits for a network.
  has_connectivity_constraint BOOL,
  -- It waits for a content provider's data to change.
  has_content_trigger_constraint BOOL,
  -- It has a deadline.
  has_deadline_constraint BOOL,
  -- It waits for the device to be idle.
  has_idle_constraint BOOL,
  -- It waits for free storage.
  has_storage_not_low_constraint BOOL,
  -- It waits for some time to pass.
  has_timing_delay_constraint BOOL,
  -- It fetches content ahead of a launch.
  is_prefetch BOOL,
  -- The app asked for it to be expedited.
  is_requested_expedited_job BOOL,
  -- It was expedited.
  is_running_as_expedited_job BOOL,
  -- How many times it had been tried.
  num_previous_attempts LONG,
  -- The priority that the app asked for.
  requested_priority LONG,
  -- The app's standby bucket, such as ACTIVE or RARE.
  standby_bucket STRING,
  -- It repeats.
  is_periodic BOOL,
  -- It may run anywhere in a window of its period: the same as is_periodic.
  has_flex_constraint BOOL,
  -- The app said that the user asked for it.
  is_requested_as_user_initiated_job BOOL,
  -- It ran as such.
  is_running_as_user_initiated_job BOOL,
  -- Its deadline, in milliseconds from when it was scheduled.
  deadline_ms LONG,
  -- How long it waited to start.
  job_start_latency_ms LONG,
  -- The work items that were queued for it.
  num_uncompleted_work_items LONG,
  -- The state of the app's process when it started.
  proc_state STRING,
  -- Why it stopped, as the platform has it.
  internal_stop_reason STRING,
  -- Why it stopped, as the app was told.
  public_stop_reason STRING
) AS
SELECT
  row_number() OVER (ORDER BY run.ts, run.slice_id), run.ts, run.dur, run.slice_id, run.name, uid,
  job_id,
  CASE
    WHEN run.name NOT GLOB '@*' THEN str_split(run.name, '/', 0)
    WHEN str_split(run.name, '/', 1) GLOB 'com*' THEN str_split(run.name, '/', 1)
    ELSE str_split(str_split(run.name, '/', 0), '@', 2)
  END,
  str_split(run.name, iif(run.name GLOB '@*', '@', '/'), 1),
  _job_field!('effective_priority')
  _for_each!(
    (battery_not_low, charging, connectivity, content_trigger, deadline, idle, storage_not_low,
      timing_delay),
    (, _job_field!('has_' || _text!({item}) || '_constraint'))
  )
  _for_each!(
    (is_prefetch, is_requested_expedited_job, is_running_as_expedited_job, num_previous_attempts,
      requested_priority, standby_bucket, is_periodic, has_flex_constraint,
      is_requested_as_user_initiated_job, is_running_as_user_initiated_job, deadline_ms,
      job_start_latency_ms, num_uncompleted_work_items, proc_state),
    (, _job_field!(_text!({item})))
  ),
  internal_reason,
  public_reason
FROM _job_runs AS run
CROSS JOIN slice ON slice.id = run.slice_id;

-- Each run of a job, cut wherever the screen or the charger changed state.
CREATE PERFETTO TABLE android_job_scheduler_with_screen_charging_states(
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- The atom of the run's start.
  slice_id LONG,
  -- The job's name, an underscore and its id.
  job_name STRING,
  -- The id that the app gave the job.
  job_id LONG,
  -- The app's uid.
  uid LONG,
  -- How long the whole run lasted.
  job_dur DURATION,
  -- The app's package.
  package_name STRING,
  -- The job's namespace, or else its service.
  job_namespace STRING,
  -- As in android_charging_states.
  charging_state STRING,
  -- As in android_screen_state.
  screen_state STRING,
  LIKE android_job_scheduler_states(
    effective_priority, has_battery_not_low_constraint, has_charging_constraint,
    has_connectivity_constraint, has_content_trigger_constraint, has_deadline_constraint,
    has_idle_constraint, has_storage_not_low_constraint, has_timing_delay_constraint, is_prefetch,
    is_requested_expedited_job, is_running_as_expedited_job, num_previous_attempts,
    requested_priority, standby_bucket, is_periodic, has_flex_constraint,
    is_requested_as_user_initiated_job, is_running_as_user_initiated_job, deadline_ms,
    job_start_latency_ms, num_uncompleted_work_items, proc_state, internal_stop_reason,
    public_stop_reason
  )
) AS
SELECT
  piece.ts, piece.dur, slice_id, job_name || '_' || job_id, job_id, uid, job.dur, package_name,
  job_namespace,
  (SELECT charging_state FROM android_charging_states WHERE id = id_1),
  (SELECT screen_state FROM android_screen_state WHERE id = id_2),
  effective_priority, has_battery_not_low_constraint, has_charging_constraint,
  has_connectivity_constraint, has_content_trigger_constraint, has_deadline_constraint,
  has_idle_constraint, has_storage_not_low_constraint, has_timing_delay_constraint, is_prefetch,
  is_requested_expedited_job, is_running_as_expedited_job, num_previous_attempts,
  requested_priority, standby_bucket, is_periodic, has_flex_constraint,
  is_requested_as_user_initiated_job, is_running_as_user_initiated_job, deadline_ms,
  job_start_latency_ms, num_uncompleted_work_items, proc_state, internal_stop_reason,
  public_stop_reason
FROM _interval_intersect!(
  (android_job_scheduler_states, android_charging_states, android_screen_state), ()
) AS piece
CROSS JOIN android_job_scheduler_states AS job ON job.id = id_0;
