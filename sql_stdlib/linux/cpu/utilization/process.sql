-- CPU use and cycles by process.

-- One process's CPU use in each period in which a thread of it ran.
CREATE PERFETTO FUNCTION cpu_process_utilization_per_period(
  -- The length of a period, in nanoseconds.
  interval LONG,
  -- The process.
  upid LONG
) RETURNS TABLE(LIKE cpu_utilization_per_second) AS
WITH threads AS (SELECT id FROM thread WHERE upid = $upid AND NOT is_idle)
SELECT *
FROM _utilization_per_period!((SELECT ts, dur FROM sched WHERE utid IN threads), $interval);

-- One process's CPU use in each second in which a thread of it ran.
CREATE PERFETTO FUNCTION cpu_process_utilization_per_second(
  -- The process.
  upid LONG
) RETURNS TABLE(LIKE cpu_utilization_per_second) AS
SELECT * FROM cpu_process_utilization_per_period(1000000000, $upid);

-- The cycles that each process ran.
CREATE PERFETTO TABLE cpu_cycles_per_process(
  -- The process.
  upid LONG,
  LIKE cpu_cycles_per_thread_per_cpu(
    millicycles, megacycles, runtime, min_freq, max_freq, avg_freq
  )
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
  LIKE cpu_cycles_per_thread_in_interval(
    millicycles, megacycles, runtime, awake_runtime, min_freq, max_freq, avg_freq
  )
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
  LIKE cpu_utilization_in_interval
) AS
SELECT upid, name, _awake_utilization!($ts, $dur, 6)
FROM cpu_cycles_per_process_in_interval($ts, $dur)
CROSS JOIN process USING (upid);
