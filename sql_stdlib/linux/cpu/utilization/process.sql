-- CPU use and cycles by process.

-- One process's CPU use in each period in which a thread of it ran.
CREATE PERFETTO FUNCTION cpu_process_utilization_per_period(
  -- The length of a period, in nanoseconds.
  interval LONG,
  -- The process.
  upid LONG
) RETURNS TABLE(
  -- When the period begins.
  ts TIMESTAMP,
  -- The share of all CPUs' time that was used, from 0 to 1.
  utilization DOUBLE,
  -- The mean number of CPUs in use.
  unnormalized_utilization DOUBLE
) AS
WITH threads AS (SELECT id FROM thread WHERE upid = $upid AND NOT is_idle)
SELECT *
FROM _utilization_per_period!((SELECT ts, dur FROM sched WHERE utid IN threads), $interval);

-- One process's CPU use in each second in which a thread of it ran.
CREATE PERFETTO FUNCTION cpu_process_utilization_per_second(
  -- The process.
  upid LONG
) RETURNS TABLE(
  -- When the period begins.
  ts TIMESTAMP,
  -- The share of all CPUs' time that was used, from 0 to 1.
  utilization DOUBLE,
  -- The mean number of CPUs in use.
  unnormalized_utilization DOUBLE
) AS
SELECT * FROM cpu_process_utilization_per_period(1000000000, $upid);

-- The cycles that each process ran.
CREATE PERFETTO TABLE cpu_cycles_per_process(
  -- The process.
  upid LONG,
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
SELECT upid, _cycle_totals!(t)
FROM _cpu_run_totals AS t
JOIN thread USING (utid)
GROUP BY upid
HAVING upid IS NOT NULL;

-- The cycles that each process ran within a window.
CREATE PERFETTO FUNCTION cpu_cycles_per_process_in_interval(
  -- When the window begins.
  ts TIMESTAMP,
  -- How long the window lasts.
  dur DURATION
) RETURNS TABLE(
  -- The process; NULL for the threads whose process is unknown.
  upid LONG,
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
SELECT upid, _window_cycles!(r), _window_awake_time!(r), _window_frequencies!(r)
FROM _cut_to_window!(_cpu_runs, $ts, $dur) AS r
CROSS JOIN thread USING (utid)
GROUP BY upid;

-- Each process's CPU use within a window, leaving out any time suspended.
CREATE PERFETTO FUNCTION cpu_process_utilization_in_interval(
  -- When the window begins.
  ts TIMESTAMP,
  -- How long the window lasts.
  dur DURATION
) RETURNS TABLE(
  -- The process.
  upid LONG,
  -- The process's name.
  process_name STRING,
  -- The time spent running while the system was awake.
  awake_dur LONG,
  -- That time as a percentage of all CPUs' awake time.
  awake_utilization DOUBLE,
  -- That time as a percentage of one CPU's awake time.
  awake_unnormalized_utilization DOUBLE
) AS
SELECT upid, name, _awake_utilization!($ts, $dur, 6)
FROM cpu_cycles_per_process_in_interval($ts, $dur)
CROSS JOIN process USING (upid);
