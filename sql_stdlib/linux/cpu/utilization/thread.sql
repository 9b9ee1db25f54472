-- CPU use and cycles by thread.

-- One thread's CPU use in each period in which it ran.
CREATE PERFETTO FUNCTION cpu_thread_utilization_per_period(
  -- The length of a period, in nanoseconds.
  interval LONG,
  -- The thread.
  utid LONG
) RETURNS TABLE(LIKE cpu_utilization_per_second) AS
SELECT * FROM _utilization_per_period!((SELECT ts, dur FROM sched WHERE utid = $utid), $interval);

-- One thread's CPU use in each second in which it ran.
CREATE PERFETTO FUNCTION cpu_thread_utilization_per_second(
  -- The thread.
  utid LONG
) RETURNS TABLE(LIKE cpu_utilization_per_second) AS
SELECT * FROM cpu_thread_utilization_per_period(1000000000, $utid);

-- The cycles that each thread ran.
CREATE PERFETTO TABLE cpu_cycles_per_thread(
  LIKE cpu_cycles_per_thread_per_cpu(
    utid, millicycles, megacycles, runtime, min_freq, max_freq, avg_freq
  )
) AS
SELECT utid, _cycle_totals!(t) FROM _cpu_run_totals AS t GROUP BY utid;

-- The cycles that each thread ran within a window.
CREATE PERFETTO FUNCTION cpu_cycles_per_thread_in_interval(
  -- When the window begins.
  ts TIMESTAMP,
  -- How long the window lasts.
  dur DURATION
) RETURNS TABLE(
  LIKE cpu_cycles_per_thread_per_cpu(utid, millicycles, megacycles, runtime),
  -- That time, less any for which the system was suspended.
  awake_runtime DURATION,
  LIKE cpu_cycles_per_thread_per_cpu(min_freq, max_freq, avg_freq)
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
  LIKE cpu_cycles_per_thread_slice(upid, utid, thread_name),
  LIKE cpu_utilization_in_interval
) AS
SELECT upid, utid, name, _awake_utilization!($ts, $dur, 6)
FROM cpu_cycles_per_thread_in_interval($ts, $dur)
CROSS JOIN thread USING (utid);
