-- The time that parts of the device, such as its Bluetooth chip, spent in each power state.

-- The stretches between the readings of each state of each part.
CREATE PERFETTO TABLE android_entity_state_residency(
  -- The reading that began it, in counter.
  id LONG,
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted; NULL for the last one.
  dur DURATION,
  -- The part.
  entity_name STRING,
  -- The state.
  state_name STRING,
  -- The name of the track.
  raw_name STRING,
  -- The time in that state until the stretch began.
  state_time_since_boot DURATION,
  -- The time in it until the stretch ended.
  state_time_since_boot_at_end DURATION,
  -- The share of the stretch that was spent in it.
  state_time_ratio DOUBLE,
  -- Its track.
  track_id LONG
) AS
WITH
  reading AS (
    SELECT counter.id, ts, name, track_id, CAST(value * 1e6 AS INT) AS so_far
    FROM counter_track AS track
    CROSS JOIN counter ON counter.track_id = track.id
    WHERE track.type = 'entity_state'
  )
SELECT
  id,
  ts,
  lead(ts) OVER later - ts,
  regexp_extract(name, '^Entity residency: (.*?) is '),
  regexp_extract(name, '^Entity residency: .*? is (.*)'),
  name,
  so_far,
  lead(so_far) OVER later,
  CAST(lead(so_far) OVER later - so_far AS REAL) / (lead(ts) OVER later - ts),
  track_id
FROM reading
WINDOW later AS (PARTITION BY track_id ORDER BY ts);
