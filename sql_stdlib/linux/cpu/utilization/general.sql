-- What the other modules of linux.cpu.utilization share.

-- The times that a thread ran, and stopped before the trace did.
CREATE PERFETTO VIEW _finished_runs(ts TIMESTAMP, dur DURATION, utid LONG, ucpu LONG) AS
SELECT * FROM _busy_sched WHERE dur != -1;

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

-- The aggregates from millicycles to avg_freq, over cpu_cycles_per_thread_per_cpu.
CREATE PERFETTO MACRO _cycle_totals(
  -- Its alias.
  t Expr
) RETURNS _ProjectionFragment AS
_cycles!($t.millicycles), sum($t.runtime), min($t.min_freq), max($t.max_freq),
sum($t.millicycles) / (sum($t.runtime) / 1000);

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
sum(to_monotonic($r.cut_ts + $r.cut_dur) - to_monotonic($r.cut_ts));

-- The aggregates min_freq, max_freq and avg_freq, likewise.
CREATE PERFETTO MACRO _window_frequencies(
  -- Its alias.
  r Expr
) RETURNS _ProjectionFragment AS
min($r.freq), max($r.freq),
cast_int!(sum($r.cut_dur * $r.freq / 1000) / (sum($r.cut_dur) FILTER (WHERE $r.freq >= 0) / 1000));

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
  awake_runtime * 100.0 / (to_monotonic($ts + $dur) - to_monotonic($ts))
  / (SELECT max(cpu) + 1 FROM cpu),
  $digits
),
round(awake_runtime * 100.0 / (to_monotonic($ts + $dur) - to_monotonic($ts)), $digits);

-- ts, utilization and unnormalized_utilization. As in Perfetto, a run counts only toward the period
-- in which it starts, up to the end of that period.
CREATE PERFETTO MACRO _utilization_per_period(
  -- Rows of sched.
  runs TableOrSubquery,
  -- The length of a period.
  period Expr
) RETURNS TableOrSubquery AS (
  SELECT
    ts,
    busy / (cast_double!($period) * (SELECT max(cpu) + 1 FROM sched)),
    busy / cast_double!($period)
  FROM (
    SELECT ts - ts % $period AS ts, sum(min(dur, $period - ts % $period)) AS busy
    FROM $runs
    WHERE $period > 0
    GROUP BY 1
  )
);
