-- The wakelocks of the kernel and of native services, from the android.kernel_wakelocks data
-- source.

-- The stretches between the readings of each wakelock.
CREATE PERFETTO TABLE android_kernel_wakelocks(
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- The part of it in which the device was not suspended.
  awake_dur DURATION,
  -- The wakelock.
  name STRING,
  -- kernel, native or unknown.
  type STRING,
  -- How long the wakelock was held during it; NULL for the last stretch.
  held_dur DURATION,
  -- The same as a share of awake_dur, from 0 to 1.
  held_ratio DOUBLE
) AS
WITH
  stretch AS MATERIALIZED (SELECT * FROM _counter_stretches!(type = 'android_kernel_wakelock')),
  awake AS MATERIALIZED (
    SELECT id_0 AS id, sum(dur) AS awake_dur
    FROM _interval_intersect!(
      (
        stretch,
        (
          SELECT 0 AS id, ts, dur
          FROM android_suspend_state
          WHERE power_state = 'awake' AND machine_id = 0
        )
      ),
      ()
    )
    GROUP BY 1
  )
SELECT
  ts, dur, ifnull(awake_dur, 0), name, extract_arg(dimension_arg_set_id, 'wakelock_type'),
  CAST(next_value - value AS INT),
  min(1.0, max(0.0, (next_value - value) / awake_dur))
FROM stretch
LEFT JOIN awake USING (id)
JOIN track ON track.id = stretch.track_id
WHERE dur > 0
ORDER BY ts, name;
