-- How long threads waited for a CPU.

-- The wait before each time that a thread ran.
CREATE PERFETTO TABLE sched_latency_for_running_interval(
  -- The Running row of thread_state.
  thread_state_id LONG,
  -- The same time, as a row of sched.
  sched_id LONG,
  -- The thread.
  utid LONG,
  -- The row of thread_state for the wait.
  runnable_latency_id LONG,
  -- How long it waited.
  latency_dur LONG
) AS
SELECT running.id, s.id, waiting.utid, waiting.id, waiting.dur
FROM sched_previous_runnable_on_thread AS previous
CROSS JOIN thread_state AS waiting ON waiting.id = previous.prev_runnable_id
CROSS JOIN thread_state AS running ON running.id = previous.id
CROSS JOIN sched AS s ON s.utid = running.utid AND s.ts = running.ts AND +s.dur = running.dur;
