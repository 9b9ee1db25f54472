-- Time in CPU idle states, from the totals that sysfs is polled for.

-- The time that each CPU spent in each state between one poll and the next.
CREATE PERFETTO TABLE linux_per_cpu_idle_time_in_state_counters(
  -- When the period ends.
  ts TIMESTAMP,
  -- The machine.
  machine_id LONG,
  -- The idle state's name; C0 is awake.
  state STRING,
  -- The CPU's number.
  cpu LONG,
  -- The share of the period spent in the state.
  idle_percentage DOUBLE,
  -- The time in the state, in microseconds.
  total_residency DOUBLE,
  -- The length of the period, in microseconds.
  time_slice LONG
) AS
WITH
  changes AS (
    SELECT
      c.ts,
      t.machine_id,
      extract_arg(t.dimension_arg_set_id, 'state') AS state,
      extract_arg(t.dimension_arg_set_id, 'cpu') AS cpu,
      c.value - lag(c.value) OVER polls AS spent,
      (c.ts - lag(c.ts) OVER polls) / 1000 AS period
    FROM track AS t
    JOIN counter AS c ON c.track_id = t.id
    WHERE t.type = 'cpu_idle_state'
    WINDOW polls AS (PARTITION BY c.track_id ORDER BY c.ts)
  ),
  idle AS (SELECT * FROM changes WHERE period IS NOT NULL),
  awake AS (
    SELECT ts, machine_id, 'C0', cpu, max(period - sum(spent), 0), period
    FROM idle
    GROUP BY ts, cpu, machine_id
  )
SELECT ts, machine_id, state, cpu, min(spent / period * 100, 100), spent, period
FROM (SELECT * FROM idle UNION ALL SELECT * FROM awake);

-- The time that all CPUs together spent in each state between one poll and the next.
CREATE PERFETTO TABLE linux_cpu_idle_time_in_state_counters(
  LIKE linux_per_cpu_idle_time_in_state_counters(
    ts, machine_id, state, idle_percentage, total_residency
  ),
  -- The length of the period, summed over the CPUs, in microseconds.
  time_slice LONG
) AS
WITH totals AS (
  SELECT ts, machine_id, state, sum(total_residency) AS spent, sum(time_slice) AS period
  FROM linux_per_cpu_idle_time_in_state_counters
  GROUP BY ts, state, machine_id
)
SELECT ts, machine_id, state, min(spent / period * 100, 100), spent, period FROM totals;
