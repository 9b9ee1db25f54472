-- Scheduling with the names of threads and processes.

-- The rows of sched, with their thread and process.
CREATE PERFETTO VIEW sched_with_thread_process(
  -- The row of sched.
  id LONG,
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted; -1 if it never ended.
  dur DURATION,
  -- The thread.
  utid LONG,
  -- The thread's name.
  thread_name STRING,
  -- The process.
  upid LONG,
  -- The process's name.
  process_name STRING,
  -- The CPU's number.
  cpu LONG,
  -- The state that the thread was left in.
  end_state STRING,
  -- The kernel's priority for the thread.
  priority LONG
) AS
SELECT s.id, s.ts, s.dur, s.utid, t.name, p.upid, p.name, s.cpu, s.end_state, s.priority
FROM thread AS t
JOIN sched AS s ON s.utid = t.id
LEFT JOIN process AS p ON p.id = t.upid;
