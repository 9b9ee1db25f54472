-- When the device was suspended.

-- The whole trace in stretches of awake and suspended, for each machine.
CREATE PERFETTO TABLE android_suspend_state(
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- awake or suspended.
  power_state STRING,
  -- The machine.
  machine_id LONG
) AS
WITH
  marked AS MATERIALIZED (
    SELECT
      slice.ts,
      slice.dur,
      ifnull(track.machine_id, 0) AS machine_id,
      track.name = 'Suspend/Resume Minimal' AS is_exact
    FROM track
    JOIN slice ON slice.track_id = track.id
    WHERE track.name IN ('Suspend/Resume Minimal', 'Suspend/Resume Latency')
      AND slice.dur >= 0
      AND (is_exact OR slice.name IN ('timekeeping_freeze(0)', 'syscore_resume(0)'))
  ),
  -- The clock jumps during those two steps of suspend_resume, which stand in for the exact event.
  best AS (
    SELECT *, lead(ts) OVER (PARTITION BY machine_id ORDER BY ts) AS next_ts
    FROM marked
    WHERE is_exact OR machine_id NOT IN (SELECT machine_id FROM marked WHERE is_exact)
  ),
  sleep AS MATERIALIZED (
    SELECT ts, dur, machine_id FROM best WHERE ts + dur <= ifnull(next_ts, trace_end())
  ),
  -- An empty sleep at the start of the trace gives each machine its first time awake.
  edge AS (
    SELECT * FROM sleep
    UNION
    SELECT trace_start(), 0, machine_id FROM (SELECT machine_id FROM sleep UNION SELECT 0)
  ),
  stretch(ts, dur, power_state, machine_id) AS (
    SELECT ts, dur, 'suspended', machine_id FROM sleep
    UNION ALL
    SELECT
      ts + dur,
      lead(ts, 1, trace_end()) OVER (PARTITION BY machine_id ORDER BY ts, dur) - ts - dur,
      'awake',
      machine_id
    FROM edge
  )
SELECT * FROM stretch WHERE dur > 0 ORDER BY ts, machine_id;

-- A duration without the time in suspend, during which the monotonic clock stands still.
CREATE PERFETTO MACRO _android_awake_dur(ts Expr, dur Expr) RETURNS Expr AS
(to_monotonic($ts + $dur) - to_monotonic($ts));
