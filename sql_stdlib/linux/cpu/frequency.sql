-- CPU frequencies as intervals.

-- counter_leading_intervals for the CPU counters with one name, with cpu and machine_id.
CREATE PERFETTO MACRO _cpu_counter_levels(
  -- The name.
  counter_name Expr
) RETURNS TableOrSubquery AS (
  SELECT level.*, t.cpu, t.machine_id
  FROM counter_leading_intervals!((
    SELECT *
    FROM counter
    WHERE track_id IN (SELECT id FROM cpu_counter_track WHERE name = $counter_name)
  )) AS level
  CROSS JOIN cpu_counter_track AS t ON t.id = level.track_id
);

-- The frequency of each CPU over time.
CREATE PERFETTO TABLE cpu_frequency_counters(
  -- The row of counter.
  id LONG,
  -- The counter's track.
  track_id LONG,
  -- When it took this value.
  ts TIMESTAMP,
  -- How long it kept it.
  dur DURATION,
  -- The frequency, in kHz.
  freq LONG,
  -- The CPU, unique across machines.
  ucpu LONG,
  -- The CPU's number.
  cpu LONG
) AS
SELECT level.id, track_id, ts, dur, cast_int!(value), c.ucpu, level.cpu
FROM _cpu_counter_levels!('cpufreq') AS level
LEFT JOIN cpu AS c ON c.cpu = level.cpu AND c.machine_id IS level.machine_id;
