-- The samples of CPU profiles, by the profiler that took them. cpu_profiling_samples has them all.

-- The samples of traced_perf and of perf.data files, with or without a call stack. Other
-- profilers' are in cpu_profile_stack_sample, and cpu_profiling_samples holds both.
CREATE PERFETTO VIEW perf_sample(
  -- The sample.
  id LONG,
  -- When it was taken.
  ts TIMESTAMP,
  -- The thread that was running.
  utid LONG,
  -- The CPU, if it was recorded.
  cpu LONG,
  -- kernel, user, hypervisor, guest_kernel, guest_user or unknown.
  cpu_mode STRING,
  -- The call stack, if there is one.
  callsite_id LONG,
  -- Why the stack stops short, if it does.
  unwind_error STRING,
  -- The session that took it.
  perf_session_id LONG
) AS
SELECT id, ts, utid, cpu, cpu_mode, callsite_id, unwind_error, session_id
FROM _sample
WHERE source = 'linux.perf';

-- The runs of traced_perf or perf that perf_sample comes from: one for each event sampled on.
CREATE PERFETTO VIEW perf_session(
  -- The session.
  id LONG,
  -- The same as id.
  perf_session_id LONG,
  -- The command that recorded it, for perf.data.
  cmdline STRING
) AS
SELECT id, id, cmdline FROM _sample_session WHERE source = 'linux.perf';

-- The counters that perf sessions sample on, or read with each sample.
CREATE PERFETTO TABLE perf_counter_track(
  LIKE counter_track(id, name, type, parent_id, source_arg_set_id, machine_id, unit, description),
  -- The session.
  perf_session_id LONG,
  -- The CPU, unless it counts across them.
  cpu LONG,
  -- 1 for the event that triggers the samples.
  is_timebase BOOL
) AS
SELECT
  id, name, type, parent_id, source_arg_set_id, machine_id, unit, description,
  extract_arg(dimension_arg_set_id, 'perf_session_id'),
  extract_arg(dimension_arg_set_id, 'cpu'),
  extract_arg(source_arg_set_id, 'is_timebase')
FROM counter_track
WHERE type IN ('perf_cpu_counter', 'perf_global_counter');

-- The samples of Chrome, V8, Firefox, trace-event JSON, `perf script` text and
-- simpleperf's protobuf. Those of traced_perf and perf.data are in perf_sample, and
-- cpu_profiling_samples holds both.
CREATE PERFETTO VIEW cpu_profile_stack_sample(
  -- The sample.
  id LONG,
  -- When it was taken.
  ts TIMESTAMP,
  -- The call stack.
  callsite_id LONG,
  -- The thread.
  utid LONG,
  -- Chrome's priority for the process; otherwise 0.
  process_priority LONG
) AS
SELECT id, ts, callsite_id, utid, process_priority
FROM _sample
WHERE source IN ('chrome', 'legacy_v8', 'gecko', 'simpleperf', 'perf_text', 'json');

-- Every sample that has a call stack, whatever took it and whatever triggered it.
CREATE PERFETTO VIEW stack_sample(
  -- The sample.
  id LONG,
  -- When it was taken.
  ts TIMESTAMP,
  -- The profiler, such as linux.perf, chrome or gecko.
  source STRING,
  -- Its process and thread, in stack_sample_task_context.
  task_context_id LONG,
  -- Its CPU and mode, in stack_sample_execution_context.
  execution_context_id LONG,
  -- The call stack.
  callsite_id LONG,
  -- Its row of stack_sample_session, if the profiler has sessions.
  session_id LONG
) AS
SELECT id, ts, source, task_context_id, execution_context_id, callsite_id, session_id
FROM _sample
WHERE callsite_id IS NOT NULL;

-- The profiler runs that stack_sample comes from.
CREATE PERFETTO VIEW stack_sample_session(
  -- The session.
  id LONG,
  -- The profiler.
  source STRING,
  -- The unit of the event that it sampled on, such as ns, cycles or count.
  timebase_unit STRING,
  -- The command that recorded it, if known.
  cmdline STRING
) AS
SELECT id, source, timebase_unit, cmdline FROM _sample_session WHERE has_stacks = 1;

-- The counter values that were read with each stack_sample.
CREATE PERFETTO VIEW stack_sample_counter(
  -- Its row of counter.
  id LONG,
  -- The sample.
  stack_sample_id LONG,
  -- The counter, in stack_sample_counter_track.
  track_id LONG,
  -- The value.
  value DOUBLE
) AS
SELECT c.id, s.id, c.track_id, c.value
FROM _sample AS s
JOIN _sample_counter AS link ON link.sample_id = s.id
JOIN counter AS c ON c.id = link.counter_id
WHERE s.callsite_id IS NOT NULL;

-- The counters that have values in stack_sample_counter.
CREATE PERFETTO TABLE stack_sample_counter_track(
  LIKE counter_track(id, name, type, parent_id, source_arg_set_id, machine_id, unit, description),
  -- The session.
  session_id LONG,
  -- The CPU, unless it counts across them.
  cpu LONG,
  -- 1 for the counter that triggers the samples.
  is_timebase BOOL
) AS
SELECT
  id, name, type, parent_id, source_arg_set_id, machine_id, unit, description,
  coalesce(
    extract_arg(dimension_arg_set_id, 'perf_session_id'),
    extract_arg(dimension_arg_set_id, 'session_id')
  ),
  extract_arg(dimension_arg_set_id, 'cpu'),
  extract_arg(source_arg_set_id, 'is_timebase')
FROM counter_track
WHERE id IN (SELECT track_id FROM stack_sample_counter);
