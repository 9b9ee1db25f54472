-- Finds the threads that chrome_scroll_jank_cause_descriptions names.

-- The threads of that name and kind of process that began a slice during an event latency.
CREATE PERFETTO FUNCTION chrome_select_scroll_jank_cause_thread(
  -- The EventLatency slice.
  event_latency_id LONG,
  -- Browser, GPU, or Renderer for the slice's own process.
  process_type STRING,
  -- The thread's name.
  thread_name STRING
) RETURNS TABLE(
  -- The thread.
  utid LONG
) AS
SELECT DISTINCT o.utid
FROM _chrome_slice AS latency
CROSS JOIN _chrome_track_owners AS o ON o.thread_name = $thread_name
WHERE latency.id = $event_latency_id
  AND CASE
    WHEN $process_type = 'Renderer' THEN o.upid = latency.upid
    -- Only one kind of process has each of the other threads.
    WHEN o.process_name IS NULL THEN $process_type IN ('Browser', 'GPU')
    WHEN $process_type = 'Browser' THEN o.process_name = 'Browser' OR o.process_name GLOB '*.chrome'
    WHEN $process_type != 'GPU' THEN 0
    WHEN $thread_name = 'surfaceflinger' THEN o.process_name GLOB '*surfaceflinger*'
    ELSE o.process_name IN ('Gpu', 'GPU Process')
      OR o.process_name GLOB '*.chrome*:privileged_process*'
  END
  AND EXISTS (
    SELECT 1 FROM slice
    WHERE track_id = o.track_id AND ts BETWEEN latency.ts AND latency.ts + latency.dur
  );
