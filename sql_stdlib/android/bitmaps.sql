-- How many bitmaps each app held, and their size, from the counters of the view atrace category.

CREATE PERFETTO FUNCTION _bitmap_counter(name STRING)
RETURNS TABLE(id LONG, upid LONG, ts TIMESTAMP, dur DURATION, track_id LONG, value DOUBLE) AS
SELECT s.id, track.upid, s.ts, s.dur, track.id, s.value
FROM _counter_stretches!(name = $name) AS s
JOIN process_counter_track AS track ON track.id = s.track_id
ORDER BY s.id;

-- The stretches in which a process's bitmaps had one total size.
CREATE PERFETTO TABLE android_bitmap_memory(
  -- The reading that began it, in counter.
  id LONG,
  -- The process.
  upid LONG,
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- Its track.
  track_id LONG,
  -- The size, in bytes.
  value DOUBLE
) AS
SELECT * FROM _bitmap_counter('Bitmap Memory');

-- The stretches in which a process had one number of bitmaps.
CREATE PERFETTO TABLE android_bitmap_count(
  LIKE android_bitmap_memory(id, upid, ts, dur, track_id),
  -- The number.
  value DOUBLE
) AS
SELECT * FROM _bitmap_counter('Bitmap Count');

-- The stretches in which neither changed.
CREATE PERFETTO TABLE android_bitmap_counters_per_process(
  -- The process.
  upid LONG,
  -- The name of the process.
  process_name STRING,
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- The total size of its bitmaps, in bytes.
  bitmap_memory DOUBLE,
  -- Their number.
  bitmap_count DOUBLE,
  -- The reading of the size, in counter.
  bitmap_memory_id LONG,
  -- The reading of the number.
  bitmap_count_id LONG
) AS
SELECT
  upid,
  (SELECT name FROM process WHERE id = both.upid),
  ts,
  dur,
  (SELECT value FROM counter WHERE id = id_0),
  (SELECT value FROM counter WHERE id = id_1),
  id_0,
  id_1
FROM _interval_intersect!((android_bitmap_memory, android_bitmap_count), (upid)) AS both;
