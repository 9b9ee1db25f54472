-- The CPU time of each uid, from the android.cpu_per_uid data source.

-- The counters: one for each uid and cluster.
CREATE PERFETTO TABLE android_cpu_per_uid_track(
  -- The counter track.
  id LONG,
  -- The uid.
  uid LONG,
  -- The cluster of CPUs.
  cluster LONG,
  -- Its CPU time during the trace, in milliseconds.
  total_cpu_millis LONG,
  -- A package with that uid, if it is an app's.
  package_name STRING
) AS
SELECT
  own.track_id, own.uid, own.cluster, own.total_cpu_millis,
  (
    SELECT app.package_name
    FROM package_list AS app
    WHERE app.uid >= 10000 AND app.uid = own.uid % 100000
    ORDER BY app.id
  )
FROM _android_cpu_per_uid_track AS own;

-- The stretches between the readings of each counter.
CREATE PERFETTO TABLE android_cpu_per_uid_counter(
  -- The reading that began it, in counter.
  id LONG,
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- The counter, in android_cpu_per_uid_track.
  track_id LONG,
  -- The CPU time used during it, in milliseconds.
  diff_ms LONG,
  -- The same as a number of CPUs.
  cpu_ratio DOUBLE
) AS
SELECT id, ts, dur, track_id, next_value - value AS used_ms, 1e6 * (next_value - value) / dur
FROM _counter_stretches!(id IN (SELECT track_id FROM _android_cpu_per_uid_track))
WHERE used_ms IS NOT NULL;
