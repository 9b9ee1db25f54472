-- File I/O on F2FS, from its f2fs_iostat and f2fs_write_end ftrace events.

-- A summary of each F2FS counter of each device.
CREATE PERFETTO TABLE _android_io_f2fs_counter_stats(
  name STRING, sum DOUBLE, max DOUBLE, min DOUBLE, dur DURATION, count LONG, avg DOUBLE
) AS
SELECT
  str_split(track.name, '].', 1), sum(value), max(value), min(value), max(ts) - min(ts), count(*),
  avg(value)
FROM counter_track AS track
CROSS JOIN counter ON counter.track_id = track.id
WHERE instr(track.name, 'f2fs')
GROUP BY track.name
ORDER BY 2 DESC;

-- What each thread wrote to each file.
CREATE PERFETTO TABLE _android_io_f2fs_write_stats(
  utid LONG, tid LONG, thread_name STRING, upid LONG, pid LONG, process_name STRING, ino LONG,
  dev LONG, bytes LONG, write_count LONG
) AS
WITH
  written AS (
    SELECT
      utid, extract_arg(arg_set_id, 'ino') AS ino, extract_arg(arg_set_id, 'dev') AS dev,
      sum(extract_arg(arg_set_id, 'copied')) AS bytes, count(*) AS writes
    FROM ftrace_event
    WHERE name = 'f2fs_write_end'
    GROUP BY 1, 2, 3
  )
SELECT t.id, t.tid, t.name, p.id, p.pid, p.name, ino, dev, bytes, writes
FROM written
CROSS JOIN thread AS t ON t.id = written.utid
LEFT JOIN process AS p ON p.id = t.upid
ORDER BY bytes DESC;

-- One row: the totals of those writes.
CREATE PERFETTO TABLE _android_io_f2fs_aggregate_write_stats(
  total_write_count LONG, distinct_processes LONG, total_bytes_written LONG,
  distinct_device_count LONG, distinct_inode_count LONG, distinct_thread_count LONG
) AS
SELECT
  sum(write_count), count(DISTINCT upid), sum(bytes), count(DISTINCT dev),
  count(DISTINCT dev || ':' || ino), count(DISTINCT utid)
FROM _android_io_f2fs_write_stats;
