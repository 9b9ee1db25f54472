-- What the other modules of linux.memory share.

-- Each reading of a process's memory counters, lasting until the next or just past the process's
-- end.
CREATE PERFETTO TABLE _memory_levels(
  ts TIMESTAMP, dur DURATION, upid LONG, name STRING, bytes LONG
) AS
SELECT
  c.ts,
  ifnull(lead(c.ts) OVER readings, ifnull(p.end_ts, trace_end()) + 1) - c.ts,
  t.upid,
  t.name,
  cast_int!(c.value)
FROM process_counter_track AS t
CROSS JOIN process AS p ON p.id = t.upid
CROSS JOIN counter AS c ON c.track_id = t.id
WHERE t.name IN ('mem.rss.anon', 'mem.rss.file', 'mem.rss.shmem', 'mem.swap')
WINDOW readings AS (PARTITION BY c.track_id ORDER BY c.ts);
