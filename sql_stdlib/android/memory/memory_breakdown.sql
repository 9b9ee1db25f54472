-- The memory of each process over time, with and without what it inherited from the zygote.

-- The counters. `inherited` marks the kinds of memory that a forked process starts out with.
CREATE PERFETTO TABLE _memory_kinds(id LONG, upid LONG, kind STRING, scale LONG, inherited BOOL) AS
WITH
  known(name, kind, scale, inherited) AS (
    VALUES
      ('Heap size (KB)', 'mem.heap', 1024, 1),
      ('mem.rss.anon', NULL, 1, 1),
      ('mem.rss.file', NULL, 1, 1),
      ('mem.swap', NULL, 1, 1),
      ('GPU Memory', NULL, 1, 0),
      ('mem.dmabuf_rss', NULL, 1, 0),
      ('mem.locked', NULL, 1, 0),
      ('mem.rss.shmem', NULL, 1, 0)
  )
SELECT id, upid, ifnull(kind, name), scale, inherited
FROM process_counter_track
JOIN known USING (name);

-- For each counter of a zygote's child, the mean of the same counter in the zygote.
CREATE PERFETTO TABLE _memory_inheritance(track_id LONG, bytes LONG) AS
WITH
  zygote AS MATERIALIZED (SELECT upid FROM process WHERE name IN ('zygote', 'zygote64')),
  mean AS MATERIALIZED (
    SELECT upid, kind, CAST(avg(CAST(value AS INT) * scale) AS INT) AS bytes
    FROM _memory_kinds AS track
    CROSS JOIN counter ON counter.track_id = track.id
    WHERE inherited AND upid IN zygote
    GROUP BY upid, kind
  )
SELECT track.id, mean.bytes
FROM _memory_kinds AS track
JOIN process AS child ON child.id = track.upid
JOIN mean ON mean.upid = child.parent_upid AND mean.kind = track.kind
WHERE child.id NOT IN zygote;

-- The stretches of a process's life in which one kind of its memory had one size.
CREATE PERFETTO TABLE android_process_memory_intervals(
  -- The reading that began it, in counter.
  id LONG,
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- The name of the process.
  process_name STRING,
  -- The process.
  upid LONG,
  -- The system's id of the process.
  pid LONG,
  -- The kind, such as mem.rss.anon; mem.heap is the Java heap.
  memory_track_name STRING,
  -- Its track.
  track_id LONG,
  -- The amount, in bytes.
  value DOUBLE,
  -- The same less the mean of the zygote that forked it, and at least 0.
  zygote_adjusted_value LONG,
  -- 1 if the counter ever jumped by more than 100 MiB.
  track_has_spike_gt_100mib BOOL
) AS
WITH
  stretch AS MATERIALIZED (SELECT * FROM _counter_stretches!(id IN (SELECT id FROM _memory_kinds))),
  lived AS (
    SELECT
      s.id,
      max(s.ts, ifnull(p.start_ts, s.ts)) AS since,
      min(s.ts + s.dur, ifnull(p.end_ts, s.ts + s.dur)) AS until,
      p.name, p.upid, p.pid, kind, s.track_id,
      CAST(s.value AS INT) * scale AS bytes,
      max(ifnull(abs(s.delta_value), 0) * scale) OVER (PARTITION BY s.track_id) AS largest_jump
    FROM stretch AS s
    CROSS JOIN _memory_kinds AS track ON track.id = s.track_id
    CROSS JOIN process AS p ON p.id = track.upid
  )
SELECT
  id, since, until - since, name, upid, pid, kind, track_id, lived.bytes,
  max(0, lived.bytes - ifnull(base.bytes, 0)),
  largest_jump > 100 << 20
FROM lived
LEFT JOIN _memory_inheritance AS base USING (track_id)
WHERE until > since;

CREATE PERFETTO VIEW _memory_oom_buckets(
  track_id LONG, ts TIMESTAMP, dur DURATION, bucket STRING
) AS
SELECT track.id, score.ts, score.dur, score.bucket
FROM _memory_kinds AS track
JOIN android_oom_adj_intervals AS score ON score.upid = track.upid AND score.dur > 0;

CREATE VIRTUAL TABLE _memory_by_oom_bucket USING SPAN_LEFT_JOIN(
  android_process_memory_intervals PARTITIONED track_id, _memory_oom_buckets PARTITIONED track_id
);

-- The same stretches, cut wherever the process's OOM score changed.
CREATE PERFETTO TABLE android_process_memory_intervals_by_oom_bucket(
  -- The stretch, from 1.
  id LONG,
  LIKE android_process_memory_intervals(ts, dur, process_name, upid, pid),
  -- The class of its OOM score, or unknown.
  bucket STRING,
  -- The kind, such as mem.rss.anon; mem.heap is the Java heap.
  memory_track_name STRING,
  -- Its track.
  track_id LONG,
  -- The reading, in counter.
  counter_id LONG,
  LIKE android_process_memory_intervals(value, zygote_adjusted_value, track_has_spike_gt_100mib)
) AS
SELECT
  row_number() OVER (), ts, dur, process_name, upid, pid, ifnull(bucket, 'unknown'),
  memory_track_name, track_id, id, value, zygote_adjusted_value, track_has_spike_gt_100mib
FROM _memory_by_oom_bucket
WHERE dur > 0;
