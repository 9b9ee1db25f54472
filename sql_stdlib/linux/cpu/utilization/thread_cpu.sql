-- CPU cycles by thread and CPU.

-- The cycles that each thread ran on each CPU.
CREATE PERFETTO TABLE cpu_cycles_per_thread_per_cpu(
  -- The thread.
  utid LONG,
  -- The CPU, unique across machines.
  ucpu LONG,
  -- The CPU's number.
  cpu LONG,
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
SELECT utid, ucpu, (SELECT cpu FROM cpu WHERE id = t.ucpu), _cycle_totals!(t)
FROM _cpu_run_totals AS t
GROUP BY utid, ucpu;

-- The cycles that each thread ran on each CPU within a window.
CREATE PERFETTO FUNCTION cpu_cycles_per_thread_per_cpu_in_interval(
  -- When the window begins.
  ts TIMESTAMP,
  -- How long the window lasts.
  dur DURATION
) RETURNS TABLE(LIKE cpu_cycles_per_thread_per_cpu) AS
SELECT
  utid, ucpu, (SELECT cpu FROM cpu WHERE id = r.ucpu), _window_cycles!(r), _window_frequencies!(r)
FROM _cut_to_window!(_cpu_runs, $ts, $dur) AS r
GROUP BY utid, ucpu;
