-- Totals of CPU idle states.

-- How often and how long each CPU was in each idle state.
CREATE PERFETTO TABLE cpu_idle_stats(
  -- The CPU's number.
  cpu LONG,
  -- The idle state, counting from 1.
  state LONG,
  -- How often it was entered.
  count LONG,
  -- The time in it.
  dur DURATION,
  -- The mean length of a stay.
  avg_dur DURATION,
  -- That time as a percentage of all for which the CPU's state is known.
  idle_percent DOUBLE
) AS
WITH stays AS (
  SELECT cpu, idle, count(*) AS times, sum(dur) AS dur, sum(sum(dur)) OVER by_cpu AS known
  FROM cpu_idle_counters
  GROUP BY cpu, idle
  WINDOW by_cpu AS (PARTITION BY cpu)
)
SELECT cpu, idle + 1, times, dur, dur / times, dur * 100.0 / known FROM stays WHERE idle >= 0;
