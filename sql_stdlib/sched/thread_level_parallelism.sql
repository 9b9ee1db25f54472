-- How many threads were running, waiting or blocked at once.

-- The number of threads that had woken and were waiting for a CPU, over time.
CREATE PERFETTO TABLE sched_runnable_thread_count(
  -- When the count took this value.
  ts TIMESTAMP,
  -- The threads in state R.
  runnable_thread_count LONG
) AS
SELECT ts, value
FROM intervals_overlap_count!((SELECT ts, dur FROM thread_state WHERE state = 'R'), ts, dur);

-- The number of threads in uninterruptible sleep, over time.
CREATE PERFETTO TABLE sched_uninterruptible_sleep_thread_count(
  -- When the count took this value.
  ts TIMESTAMP,
  -- The threads in state D.
  uninterruptible_sleep_thread_count LONG
) AS
SELECT ts, value
FROM intervals_overlap_count!((SELECT ts, dur FROM thread_state WHERE state = 'D'), ts, dur);

-- The rows of sched in which the CPU was not idle.
CREATE PERFETTO VIEW _busy_sched(ts TIMESTAMP, dur DURATION, utid LONG, ucpu LONG) AS
SELECT ts, dur, utid, ucpu FROM sched WHERE +utid NOT IN (SELECT id FROM thread WHERE is_idle);

-- The number of CPUs at work, over time.
CREATE PERFETTO TABLE sched_active_cpu_count(
  -- When the count took this value.
  ts TIMESTAMP,
  -- The CPUs that were not idle.
  active_cpu_count LONG
) AS
SELECT ts, value
FROM intervals_overlap_count!(_busy_sched, ts, dur);
