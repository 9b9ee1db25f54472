-- CPU idle states as intervals.

-- The idle state of each CPU over time.
CREATE PERFETTO TABLE cpu_idle_counters(
  -- The row of counter.
  id LONG,
  -- The counter's track.
  track_id LONG,
  -- When it took this value.
  ts TIMESTAMP,
  -- How long it kept it.
  dur DURATION,
  -- The state: -1 when awake, and from 0 up the deeper it sleeps.
  idle LONG,
  -- The CPU's number.
  cpu LONG
) AS
SELECT id, track_id, ts, dur, ifnull(nullif(cast_int!(value), 0xffffffff), -1), cpu
FROM _cpu_counter_levels!('cpuidle');
