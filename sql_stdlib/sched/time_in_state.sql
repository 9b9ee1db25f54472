-- How long threads spent in each state.

-- The time that each thread spent in each state.
CREATE PERFETTO TABLE sched_time_in_state_for_thread(
  -- The thread.
  utid LONG,
  -- Its time in all states.
  total_runtime LONG,
  -- The thread's state, as thread_state has it.
  state STRING,
  -- Its time in this state.
  time_in_state LONG,
  -- That as a whole percentage of the total.
  percentage_in_state LONG
) AS
WITH
  by_state AS (SELECT utid, state, sum(dur) AS dur FROM thread_state GROUP BY utid, state),
  with_total AS (SELECT *, sum(dur) OVER (PARTITION BY utid) AS total FROM by_state)
SELECT utid, total, state, dur, 100 * dur / total FROM with_total;

-- Each thread's time by state, in whole percentages. NULL means that it was never in the state.
CREATE PERFETTO TABLE sched_percentage_of_time_in_state(
  -- The thread.
  utid LONG,
  -- The percentage of its time on a CPU.
  running LONG,
  -- The percentage of its time waiting for a CPU after it woke.
  runnable LONG,
  -- The percentage of its time waiting for a CPU after it was preempted.
  runnable_preempted LONG,
  -- The percentage of its time asleep.
  sleeping LONG,
  -- The percentage of its time in uninterruptible sleep.
  uninterruptible_sleep LONG,
  -- The percentage of its time stopped, idle, parked, waking or exiting.
  other LONG
) AS
SELECT
  utid,
  sum(percentage_in_state) FILTER (WHERE state = 'Running'),
  sum(percentage_in_state) FILTER (WHERE state = 'R'),
  sum(percentage_in_state) FILTER (WHERE state = 'R+'),
  sum(percentage_in_state) FILTER (WHERE state = 'S'),
  sum(percentage_in_state) FILTER (WHERE state GLOB 'D*'),
  100 * sum(time_in_state) FILTER (WHERE state GLOB '[IKNPTtWXxZ]') / total_runtime
FROM sched_time_in_state_for_thread
GROUP BY utid;

-- The time that one thread spent in each state within a window, longest first.
CREATE PERFETTO FUNCTION sched_time_in_state_for_thread_in_interval(
  -- When the window begins.
  ts TIMESTAMP,
  -- How long the window lasts.
  dur DURATION,
  -- The thread.
  utid LONG
) RETURNS TABLE(
  -- The thread's state, as thread_state has it.
  state STRING,
  -- Whether an uninterruptible sleep was for I/O.
  io_wait BOOL,
  -- The kernel function that it slept in.
  blocked_function STRING,
  -- The time in that state.
  dur DURATION
) AS
SELECT state, io_wait, blocked_function, sum(min(dur, $dur)) AS total
FROM _thread_states_during($utid, $ts, $dur + ($dur = 0))
WHERE dur > 0
GROUP BY state, io_wait, blocked_function
ORDER BY total DESC;

-- The time that one thread spent in each state and on each CPU within a window, longest first.
CREATE PERFETTO FUNCTION sched_time_in_state_and_cpu_for_thread_in_interval(
  -- When the window begins.
  ts TIMESTAMP,
  -- How long the window lasts.
  dur DURATION,
  -- The thread.
  utid LONG
) RETURNS TABLE(
  -- The thread's state, as thread_state has it.
  state STRING,
  -- Whether an uninterruptible sleep was for I/O.
  io_wait BOOL,
  -- The CPU, if it was running.
  cpu LONG,
  -- The kernel function that it slept in.
  blocked_function STRING,
  -- The time in that state.
  dur DURATION
) AS
SELECT state, io_wait, cpu, blocked_function, sum(min(dur, $dur)) AS total
FROM _thread_states_during($utid, $ts, $dur + ($dur = 0))
WHERE dur > 0
GROUP BY state, io_wait, cpu, blocked_function
ORDER BY total DESC;

-- One CPU's time within a window, by the state that the running thread was left in.
CREATE PERFETTO FUNCTION sched_time_in_state_for_cpu_in_interval(
  -- The CPU's number.
  cpu LONG,
  -- When the window begins.
  ts TIMESTAMP,
  -- How long the window lasts.
  dur DURATION
) RETURNS TABLE(
  -- The state that the thread was left in.
  end_state STRING,
  -- The time that ended so.
  dur LONG
) AS
SELECT end_state, sum(cut_dur)
FROM _cut_to_window!(sched, $ts, $dur)
WHERE cpu = $cpu AND dur >= 0
GROUP BY end_state;
