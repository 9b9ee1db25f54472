-- CPU idle states as intervals.

-- The idle state of each CPU over time.
CREATE PERFETTO TABLE cpu_idle_counters(
  LIKE cpu_frequency_counters(id, track_id, ts, dur),
  -- The state: -1 when awake, and from 0 up the deeper it sleeps.
  idle LONG,
  -- The CPU's number.
  cpu LONG
) AS
SELECT id, track_id, ts, dur, ifnull(nullif(cast_int!(value), 0xffffffff), -1), cpu
FROM _cpu_counter_levels!('cpuidle');
