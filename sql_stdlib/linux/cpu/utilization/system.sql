-- CPU use and cycles of the whole system.

-- CPU use in each period in which a thread ran.
CREATE PERFETTO FUNCTION cpu_utilization_per_period(
  -- The length of a period, in nanoseconds.
  interval LONG
) RETURNS TABLE(LIKE cpu_utilization_per_second) AS
SELECT * FROM _utilization_per_period!(_busy_sched, $interval);

-- CPU use in each second in which a thread ran.
CREATE PERFETTO TABLE cpu_utilization_per_second(
  -- When the period begins.
  ts TIMESTAMP,
  -- The share of all CPUs' time that was used, from 0 to 1.
  utilization DOUBLE,
  -- The mean number of CPUs in use.
  unnormalized_utilization DOUBLE
) AS
SELECT * FROM cpu_utilization_per_period(1000000000);

-- One row: the cycles that all threads ran.
CREATE PERFETTO TABLE cpu_cycles(
  LIKE cpu_cycles_per_thread_per_cpu(
    millicycles, megacycles, runtime, min_freq, max_freq, avg_freq
  )
) AS
SELECT _cycle_totals!(t) FROM _cpu_run_totals AS t;

-- One row: the cycles that all threads ran within a window.
CREATE PERFETTO FUNCTION cpu_cycles_in_interval(
  -- When the window begins.
  ts TIMESTAMP,
  -- How long the window lasts.
  dur DURATION
) RETURNS TABLE(
  LIKE cpu_cycles_per_thread_in_interval(
    millicycles, megacycles, runtime, awake_runtime, min_freq, max_freq, avg_freq
  )
) AS
SELECT _window_cycles!(r), _window_awake_time!(r), _window_frequencies!(r)
FROM _cut_to_window!(_cpu_runs, $ts, $dur) AS r;

-- One row: CPU use within a window, leaving out any time suspended.
CREATE PERFETTO FUNCTION cpu_utilization_in_interval(
  -- When the window begins.
  ts TIMESTAMP,
  -- How long the window lasts.
  dur DURATION
) RETURNS TABLE(
  -- The time spent running while the system was awake.
  awake_dur LONG,
  -- That time as a percentage of all CPUs' awake time.
  awake_utilization DOUBLE,
  -- That time as a percentage of one CPU's awake time.
  awake_unnormalized_utilization DOUBLE
) AS
SELECT _awake_utilization!($ts, $dur, 2) FROM cpu_cycles_in_interval($ts, $dur);

-- The cycles that each CPU ran.
CREATE PERFETTO TABLE cpu_cycles_per_cpu(
  LIKE cpu_cycles_per_thread_per_cpu(
    ucpu, cpu, millicycles, megacycles, runtime, min_freq, max_freq, avg_freq
  )
) AS
SELECT ucpu, (SELECT cpu FROM cpu WHERE id = t.ucpu), _cycle_totals!(t)
FROM _cpu_run_totals AS t
GROUP BY ucpu;

-- The cycles that each CPU ran within a window.
CREATE PERFETTO FUNCTION cpu_cycles_per_cpu_in_interval(
  -- When the window begins.
  ts TIMESTAMP,
  -- How long the window lasts.
  dur DURATION
) RETURNS TABLE(LIKE cpu_cycles_per_cpu) AS
SELECT ucpu, (SELECT cpu FROM cpu WHERE id = r.ucpu), _window_cycles!(r), _window_frequencies!(r)
FROM _cut_to_window!(_cpu_runs, $ts, $dur) AS r
GROUP BY ucpu;
