-- Buffers that are shared with devices, from the dma_heap_stat ftrace event.

-- Each allocation and release. The graphics allocator works for other processes, so what it does
-- while it serves a binder call is put down to the caller.
CREATE PERFETTO TABLE _dmabuf_changes(id LONG, ts TIMESTAMP, bytes LONG, inode LONG, utid LONG) AS
WITH
  served AS MATERIALIZED (
    SELECT reply.utid, reply.ts, reply.ts + reply.dur AS ts_end, request.utid AS caller
    FROM thread_slice AS reply
    CROSS JOIN flow ON flow.slice_in = reply.id
    CROSS JOIN thread_slice AS request ON request.id = flow.slice_out
    WHERE reply.name = 'binder reply'
      AND reply.process_name GLOB '/vendor/bin/hw/*'
      AND reply.process_name REGEXP '(/android\.hardware\.graphics|gralloc)\.allocator'
  )
SELECT
  change.id,
  change.ts,
  CAST(change.value AS INT),
  extract_arg(change.arg_set_id, 'inode'),
  ifnull(
    (SELECT caller FROM served WHERE utid = track.utid AND change.ts BETWEEN ts AND ts_end),
    track.utid
  )
FROM thread_counter_track AS track
CROSS JOIN counter AS change ON change.track_id = track.id
WHERE track.name = 'mem.dma_heap_change';

-- Each allocation, and each release of a buffer that was allocated during the trace. Both are put
-- down to the thread that the buffer was allocated for.
CREATE PERFETTO TABLE android_dmabuf_allocs(
  -- When it happened.
  ts TIMESTAMP,
  -- The buffer's size in bytes; negative for a release.
  buf_size LONG,
  -- The buffer.
  inode LONG,
  -- The thread.
  utid LONG,
  -- The system's id of the thread.
  tid LONG,
  -- The name of the thread.
  thread_name STRING,
  -- The process.
  upid LONG,
  -- The system's id of the process.
  pid LONG,
  -- The name of the process.
  process_name STRING
) AS
WITH
  owned AS (
    SELECT *, iif(bytes > 0, utid, lag(utid) OVER (PARTITION BY inode ORDER BY ts, id)) AS owner
    FROM _dmabuf_changes
  )
SELECT owned.ts, bytes, inode, t.id, t.tid, t.name, p.id, p.pid, p.name
FROM owned
CROSS JOIN thread AS t ON t.id = owner
LEFT JOIN process AS p ON p.id = t.upid
ORDER BY owned.ts, owned.id;

-- How much each process has gained in such buffers since the trace began. A thread whose process is
-- not known counts by itself.
CREATE PERFETTO TABLE android_memory_cumulative_dmabuf(
  LIKE android_dmabuf_allocs(upid, process_name, utid, thread_name),
  -- When the total changed.
  ts TIMESTAMP,
  -- The total, in bytes.
  value LONG
) AS
SELECT upid, process_name, utid, thread_name, ts, sum(buf_size) OVER so_far
FROM android_dmabuf_allocs
WINDOW so_far AS (PARTITION BY upid IS NULL, ifnull(upid, utid) ORDER BY ts);
