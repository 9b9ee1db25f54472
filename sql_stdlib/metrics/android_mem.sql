-- The parts of perfetto_metric('android_mem'), and the tables that RUN_METRIC leaves for it.

-- Each reading of each process's OOM score.
CREATE PERFETTO TABLE oom_score_span(
  -- When it was read.
  ts TIMESTAMP,
  -- How long the value held.
  dur DURATION,
  -- The process.
  upid LONG,
  -- The score.
  oom_score_val LONG
) AS
SELECT ts, lead(ts, 1, trace_end() + 1) OVER later - ts, upid, CAST(value AS INT)
FROM process_counter_track AS track
CROSS JOIN counter ON counter.track_id = track.id
WHERE name = 'oom_score_adj'
WINDOW later AS (PARTITION BY track_id ORDER BY ts);

CREATE PERFETTO TABLE _mem_spans(
  id LONG, kind STRING, ts TIMESTAMP, dur DURATION, upid LONG, bytes DOUBLE
) AS
WITH
  span(kind, ts, dur, upid, bytes) AS (
    SELECT
      iif(name = 'mem.swap', 'swap', str_split(name, '.', 2) || '_rss'), ts, dur, upid, 1.0 * bytes
    FROM _memory_levels
    UNION ALL
    SELECT 'anon_and_swap', ts, dur, upid, 1.0 * (ifnull(anon_rss, 0) + ifnull(swap, 0))
    FROM _two_memory_levels
    UNION ALL
    SELECT
      'java_heap', ts, lead(ts, 1, ifnull(process.end_ts, trace_end()) + 1) OVER later - ts,
      process.id, value * 1024
    FROM process_counter_track AS track
    CROSS JOIN process ON process.id = track.upid
    CROSS JOIN counter ON counter.track_id = track.id
    WHERE track.name = 'Heap size (KB)'
    WINDOW later AS (PARTITION BY track_id ORDER BY ts)
  )
SELECT row_number() OVER () - 1, * FROM span;

-- The stretches in which a process had one size of anonymous memory.
CREATE PERFETTO TABLE anon_rss_span(
  LIKE oom_score_span(ts, dur, upid),
  -- The size in bytes.
  anon_rss_val DOUBLE
) AS
SELECT ts, dur, upid, bytes FROM _mem_spans WHERE kind = 'anon_rss';

-- The stretches in which a process had one size of resident file pages.
CREATE PERFETTO TABLE file_rss_span(
  LIKE oom_score_span(ts, dur, upid),
  -- The size in bytes.
  file_rss_val DOUBLE
) AS
SELECT ts, dur, upid, bytes FROM _mem_spans WHERE kind = 'file_rss';

-- The stretches in which a process had one size of shared memory.
CREATE PERFETTO TABLE shmem_rss_span(
  LIKE oom_score_span(ts, dur, upid),
  -- The size in bytes.
  shmem_rss_val DOUBLE
) AS
SELECT ts, dur, upid, bytes FROM _mem_spans WHERE kind = 'shmem_rss';

-- The stretches in which a process had one size of swap.
CREATE PERFETTO TABLE swap_span(
  LIKE oom_score_span(ts, dur, upid),
  -- The size in bytes.
  swap_val DOUBLE
) AS
SELECT ts, dur, upid, bytes FROM _mem_spans WHERE kind = 'swap';

-- The stretches in which a process had one size of anonymous memory and swap together.
CREATE PERFETTO TABLE anon_and_swap_span(
  LIKE oom_score_span(ts, dur, upid),
  -- The size in bytes.
  anon_and_swap_val DOUBLE
) AS
SELECT ts, dur, upid, bytes FROM _mem_spans WHERE kind = 'anon_and_swap';

-- The stretches in which a process had one size of Java heap.
CREATE PERFETTO TABLE java_heap_span(
  LIKE oom_score_span(ts, dur, upid),
  -- The size in bytes.
  java_heap_val DOUBLE
) AS
SELECT ts, dur, upid, bytes FROM _mem_spans WHERE kind = 'java_heap';

-- The stretches in which none of a process's memory counters changed. Sizes are in bytes.
CREATE PERFETTO TABLE rss_and_swap_span(
  LIKE oom_score_span(ts, dur, upid),
  -- Resident file pages.
  file_rss_val LONG,
  -- Anonymous memory.
  anon_rss_val LONG,
  -- Shared memory.
  shmem_rss_val LONG,
  -- Swap.
  swap_val LONG,
  -- The first three together.
  rss_val LONG,
  -- All four together.
  rss_and_swap_val LONG
) AS
SELECT
  ts, dur, upid, file_rss, anon_rss, shmem_rss, swap, resident, resident + ifnull(swap, 0)
FROM (
  SELECT *, ifnull(file_rss, 0) + ifnull(anon_rss, 0) + ifnull(shmem_rss, 0) AS resident
  FROM memory_rss_and_swap_per_process
);

-- Processes with one name count together, under the first of them. One with no name counts alone.
CREATE PERFETTO TABLE _mem_owners(upid LONG, owner LONG) AS
SELECT id, iif(name IS NULL, id, min(id) OVER (PARTITION BY name)) FROM process ORDER BY id;

-- The message Counter for each kind of memory: over the whole trace, with a NULL priority, and at
-- each priority.
CREATE PERFETTO TABLE _mem_counters(owner LONG, priority STRING, kind STRING, counter STRING) AS
WITH
  rising AS (
    SELECT *, bytes - min(bytes) OVER so_far AS rise
    FROM _mem_spans
    WINDOW so_far AS (PARTITION BY kind, upid ORDER BY ts ROWS UNBOUNDED PRECEDING)
  ),
  score AS (SELECT oom_score_val AS id, ts, dur, upid FROM oom_score_span),
  piece(upid, priority, kind, bytes, dur, rise) AS (
    SELECT upid, NULL, kind, bytes, dur, rise FROM rising
    UNION ALL
    SELECT
      span.upid,
      CASE
        WHEN id_1 < -900 THEN 'native'
        WHEN id_1 < -800 THEN 'system'
        WHEN id_1 < -700 THEN 'persistent'
        WHEN id_1 < 0 THEN 'persistent_service'
        WHEN id_1 >= 900 THEN 'cached'
        ELSE _word_at!(
          (id_1 / 100),
          'foreground,visible,perceptible,backup,heavy_weight,service_a,home,prev,service_b'
        )
      END,
      kind, bytes, both.dur, NULL
    FROM _interval_intersect!(((SELECT * FROM _mem_spans WHERE dur >= 0), score), (upid)) AS both
    CROSS JOIN _mem_spans AS span ON span.id = id_0
  )
SELECT
  owner, priority, kind,
  json_object(
    'min', min(bytes), 'max', max(bytes), 'avg', sum(bytes * dur) / sum(dur), 'delta', max(rise)
  )
FROM piece
CROSS JOIN _mem_owners USING (upid)
WHERE kind != 'shmem_rss'
GROUP BY owner, priority, kind;

-- The memory of the processes with each name.
CREATE PERFETTO TABLE android_mem_process_metrics(
  -- The first of those processes.
  upid LONG,
  -- Their name.
  process_name STRING,
  -- JSON: the minimum, maximum, mean and largest rise of anon_rss, file_rss, swap, anon_and_swap
  -- and java_heap, in bytes.
  total_counters STRING,
  -- JSON: the same, but for the rise, at each OOM priority.
  priority_breakdown STRING
) AS
WITH
  grouped AS (
    SELECT owner, priority, json_group_object(kind, json(counter)) AS counters
    FROM _mem_counters
    GROUP BY owner, priority
  )
SELECT
  owner,
  (SELECT name FROM process WHERE id = owner),
  max(counters) FILTER (WHERE priority IS NULL),
  json_group_array(json_object('priority', priority, 'counters', json(counters)))
    FILTER (WHERE priority IS NOT NULL)
FROM grouped
GROUP BY owner
ORDER BY 2, 1;
