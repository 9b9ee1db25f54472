-- The GPU memory of each process, from the gpu_mem_total ftrace event.

-- Each reading, which holds until the next, or until just after the process or the trace ends.
CREATE PERFETTO TABLE android_gpu_memory_per_process(
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- The process.
  upid LONG,
  -- Its GPU memory, in bytes.
  gpu_memory LONG
) AS
SELECT
  ts,
  lead(ts, 1, 1 + ifnull(process.end_ts, trace_end())) OVER later - ts,
  process.id,
  CAST(value AS INT)
FROM process_counter_track AS track
CROSS JOIN process ON process.id = track.upid
CROSS JOIN counter ON counter.track_id = track.id
WHERE track.name = 'GPU Memory'
WINDOW later AS (PARTITION BY track_id ORDER BY ts);
