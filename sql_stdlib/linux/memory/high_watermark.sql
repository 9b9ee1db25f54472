-- The peak memory of each process.

-- The most resident memory that each process has had so far, over time.
CREATE PERFETTO TABLE memory_rss_high_watermark_per_process(
  LIKE memory_rss_and_swap_per_process(ts, dur, upid, pid, process_name),
  -- The peak so far, in bytes.
  rss_high_watermark LONG
) AS
WITH peaks AS (
  SELECT
    NULL AS id,
    ts,
    upid AS track_id,
    max(ifnull(anon_rss, 0) + ifnull(file_rss, 0) + ifnull(shmem_rss, 0)) OVER so_far AS value
  FROM memory_rss_and_swap_per_process
  WINDOW so_far AS (PARTITION BY upid ORDER BY ts)
)
SELECT ts, dur, upid, pid, name, cast_int!(value)
FROM counter_leading_intervals!(peaks)
CROSS JOIN process ON upid = track_id;
