-- Where execution time went, from the samples of any profiler.

-- The samples of perf_sample, cpu_profile_stack_sample and every other profiler together. It leaves
-- out those with no call stack, and perf sessions that sample on something other than time, cycles
-- or instructions.
CREATE PERFETTO VIEW cpu_profiling_samples(
  -- The sample, with the id that it has in stack_sample.
  id LONG,
  -- When it was taken.
  ts TIMESTAMP,
  -- The thread.
  utid LONG,
  -- The system's id for the thread.
  tid LONG,
  -- The thread's name.
  thread_name STRING,
  -- The CPU, unique across machines, if it was recorded.
  ucpu LONG,
  -- Its number on its machine.
  cpu LONG,
  -- The call stack.
  callsite_id LONG,
  -- The profiler, such as linux.perf, chrome or gecko.
  source STRING
) AS
SELECT s.id, s.ts, s.utid, t.tid, t.name, s.ucpu, s.cpu, s.callsite_id, s.source
FROM _sample AS s
LEFT JOIN thread AS t ON t.id = s.utid
WHERE s.profiles_cpu = 1;
