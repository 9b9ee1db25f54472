-- CPU use and cycles by thread.

-- One thread's CPU use in each period in which it ran.
CREATE PERFETTO FUNCTION cpu_thread_utilization_per_period(
  -- The length of a period, in nanoseconds.
  interval LONG,
  -- The thread.
  utid LONG
) RETURNS TABLE(
  -- When the period begins.
  ts TIMESTAMP,
  -- The share of all CPUs' time that was used, from 0 to 1.
  utilization DOUBLE,
  -- The mean number of CPUs in use.
  unnormalized_utilization DOUBLE
) AS
SELECT * FROM _utilization_per_period!((SELECT ts, dur FROM sched WHERE utid = $utid), $interval);

-- One thread's CPU use in each second in which it ran.
CREATE PERFETTO FUNCTION cpu_thread_utilization_per_second(
  -- The thread.
  utid LONG
) RETURNS TABLE(
  -- When the period begins.
  ts TIMESTAMP,
  -- The share of all CPUs' time that was used, from 0 to 1.
  utilization DOUBLE,
  -- The mean number of CPUs in use.
  unnormalized_utilization DOUBLE
) AS
SELECT * FROM cpu_thread_utilization_per_period(1000000000, $utid);

-- The cycles that each thread ran.
CREATE PERFETTO TABLE cpu_cycles_per_thread(
  -- The thread.
  utid LONG,
  -- Cycles run, in thousandths.
  millicycles LONG,
  -- Cycles run, in millions.
  megacycles LONG,
  -- The time spent running.
  runtime DURATION,
  -- The lowest frequency while running, in kHz.
  min_freq LONG,
  -- The highest frequency while running, in kHz.
  max_freq LONG,
  -- The mean frequency while running, in kHz.
  avg_freq LONG
) AS
SELECT utid, _cycle_totals!(t) FROM _cpu_run_totals AS t GROUP BY utid;

-- The cycles that each thread ran within a window.
CREATE PERFETTO FUNCTION cpu_cycles_per_thread_in_interval(
  -- When the window begins.
  ts TIMESTAMP,
  -- How long the window lasts.
  dur DURATION
) RETURNS TABLE(
  -- The thread.
  utid LONG,
  -- Cycles run, in thousandths.
  millicycles LONG,
  -- Cycles run, in millions.
  megacycles LONG,
  -- The time spent running.
  runtime DURATION,
  -- That time, less any for which the system was suspended.
  awake_runtime DURATION,
  -- The lowest frequency while running, in kHz.
  min_freq LONG,
  -- The highest frequency while running, in kHz.
  max_freq LONG,
  -- The mean frequency while running, in kHz.
  avg_freq LONG
) AS
SELECT utid, _window_cycles!(r), _window_awake_time!(r), _window_frequencies!(r)
FROM _cut_to_window!(_cpu_runs, $ts, $dur) AS r
GROUP BY utid;

-- Each thread's CPU use within a window, leaving out any time suspended.
CREATE PERFETTO FUNCTION cpu_thread_utilization_in_interval(
  -- When the window begins.
  ts TIMESTAMP,
  -- How long the window lasts.
  dur DURATION
) RETURNS TABLE(
  -- The process.
  upid LONG,
  -- The thread.
  utid LONG,
  -- The thread's name.
  thread_name STRING,
  -- The time spent running while the system was awake.
  awake_dur LONG,
  -- That time as a percentage of all CPUs' awake time.
  awake_utilization DOUBLE,
  -- That time as a percentage of one CPU's awake time.
  awake_unnormalized_utilization DOUBLE
) AS
SELECT upid, utid, name, _awake_utilization!($ts, $dur, 6)
FROM cpu_cycles_per_thread_in_interval($ts, $dur)
CROSS JOIN thread USING (utid);
