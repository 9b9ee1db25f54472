-- What the other modules of linux.cpu.utilization share.

-- The times that a thread ran, and stopped before the trace did.
CREATE PERFETTO VIEW _finished_runs(ts TIMESTAMP, dur DURATION, utid LONG, ucpu LONG) AS
SELECT * FROM _busy_sched WHERE dur != -1;

-- One row: when the scheduler was being recorded, which is what a share of CPU time is a share of.
-- The trace's bounds will not do: other data sources report events from long before.
CREATE PERFETTO TABLE _sched_recording(ts TIMESTAMP, ts_end TIMESTAMP, cpus LONG) AS
SELECT
  min(ts),
  max(ts + max(dur, 0)),
  (SELECT sum(cpus) FROM (SELECT max(cpu) + 1 AS cpus FROM cpu GROUP BY machine_id))
FROM sched;

-- cpu_frequency_counters, without the columns that a span join has no use for.
CREATE PERFETTO VIEW _cpu_speeds(ts TIMESTAMP, dur DURATION, ucpu LONG, freq LONG) AS
SELECT ts, dur, ucpu, freq FROM cpu_frequency_counters;

-- Those runs, cut wherever the frequency changed.
CREATE VIRTUAL TABLE _runs_with_speeds
USING SPAN_LEFT_JOIN(_finished_runs PARTITIONED ucpu, _cpu_speeds PARTITIONED ucpu);

-- Each stretch that a thread ran at one frequency, which is NULL if unknown.
CREATE PERFETTO TABLE _cpu_runs(
  ts TIMESTAMP, dur DURATION, utid LONG, ucpu LONG, freq LONG
) AS
SELECT ts, dur, utid, ucpu, freq FROM _runs_with_speeds;

-- The aggregates millicycles and megacycles.
CREATE PERFETTO MACRO _cycles(
  -- What each row adds.
  millicycles Expr
) RETURNS _ProjectionFragment AS
cast_int!(sum($millicycles)), cast_int!(sum($millicycles) / 1e9);

-- For each thread and CPU. `clocked` is the part of the runtime whose frequency is known.
CREATE PERFETTO TABLE _cpu_run_totals(
  utid LONG, ucpu LONG, millicycles LONG, runtime DURATION, clocked DURATION, min_freq LONG,
  max_freq LONG
) AS
SELECT
  utid, ucpu, sum(dur * freq / 1000), sum(dur), sum(dur) FILTER (WHERE freq >= 0), min(freq),
  max(freq)
FROM _cpu_runs
GROUP BY utid, ucpu;

-- The aggregates from millicycles to avg_freq, over _cpu_run_totals.
CREATE PERFETTO MACRO _cycle_totals(
  -- Its alias.
  t Expr
) RETURNS _ProjectionFragment AS
_cycles!($t.millicycles), sum($t.runtime), min($t.min_freq), max($t.max_freq),
_mean_frequency!(sum($t.millicycles), sum($t.clocked));

-- In kilohertz.
CREATE PERFETTO MACRO _mean_frequency(millicycles Expr, dur Expr) RETURNS Expr AS
cast_int!(round($millicycles * 1000.0 / $dur));

-- The aggregates millicycles, megacycles and runtime, over _cpu_runs cut to a window.
CREATE PERFETTO MACRO _window_cycles(
  -- Its alias.
  r Expr
) RETURNS _ProjectionFragment AS
_cycles!($r.cut_dur * $r.freq / 1000), sum($r.cut_dur);

-- The aggregate awake_runtime, likewise.
CREATE PERFETTO MACRO _window_awake_time(
  -- Its alias.
  r Expr
) RETURNS Expr AS
sum(_awake_between!($r.cut_ts, $r.cut_ts + $r.cut_dur));

-- A trace without a monotonic clock shows no suspend either.
CREATE PERFETTO MACRO _awake_between(since Expr, until Expr) RETURNS Expr AS
ifnull(to_monotonic($until) - to_monotonic($since), ($until) - ($since));

-- The aggregates min_freq, max_freq and avg_freq, likewise.
CREATE PERFETTO MACRO _window_frequencies(
  -- Its alias.
  r Expr
) RETURNS _ProjectionFragment AS
min($r.freq), max($r.freq),
_mean_frequency!(sum($r.cut_dur * $r.freq / 1000), sum($r.cut_dur) FILTER (WHERE $r.freq >= 0));

-- The time awake in the recorded part of a window.
CREATE PERFETTO FUNCTION _recorded_awake_dur(ts TIMESTAMP, dur DURATION) RETURNS LONG AS
SELECT _awake_between!(max(r.ts, $ts), min(r.ts_end, $ts + $dur)) FROM _sched_recording AS r;

-- The columns awake_dur, awake_utilization and awake_unnormalized_utilization.
CREATE PERFETTO MACRO _awake_utilization(
  -- When the window begins.
  ts Expr,
  -- How long it lasts.
  dur Expr,
  -- How many decimals to keep.
  digits Expr
) RETURNS _ProjectionFragment AS
awake_runtime,
round(
  awake_runtime * 100.0 / (SELECT _recorded_awake_dur($ts, $dur) * cpus FROM _sched_recording),
  $digits
),
round(awake_runtime * 100.0 / (SELECT _recorded_awake_dur($ts, $dur)), $digits);

-- ts, utilization and unnormalized_utilization. A run is shared among the periods that it overlaps,
-- and the first and last period count only as far as they were recorded.
CREATE PERFETTO MACRO _utilization_per_period(
  -- Rows of sched.
  runs TableOrSubquery,
  -- The length of a period.
  period Expr
) RETURNS TableOrSubquery AS (
  WITH RECURSIVE
    _part(start, since, until) AS (
      SELECT ts - ts % $period, ts, ts + dur FROM $runs WHERE $period > 0 AND dur >= 0
      UNION ALL
      SELECT start + $period, start + $period, until FROM _part WHERE until > start + $period
    ),
    _busy AS (
      SELECT start, sum(min(until, start + $period) - since) AS busy FROM _part GROUP BY start
    ),
    _share AS (
      SELECT start, cpus, 1.0 * busy / (min(ts_end, start + $period) - max(ts, start)) AS share
      FROM _busy
      CROSS JOIN _sched_recording
    )
  SELECT start, share / cpus, share FROM _share WHERE share IS NOT NULL
);
