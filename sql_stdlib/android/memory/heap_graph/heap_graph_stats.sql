-- An overview of each Java heap dump, and of its process at the time.

-- A process's value at the time of `dump`, or failing that, one that began within half a second.
CREATE PERFETTO MACRO _value_at_dump(spans TableOrSubquery, measure ColumnName) RETURNS Expr AS
(
  SELECT reading
  FROM (
    SELECT span.$measure AS reading, min(abs(span.ts - dump.ts))
    FROM $spans AS span
    WHERE span.upid = dump.upid
      AND span.ts <= dump.ts + 500000000
      AND (span.ts > dump.ts OR span.ts + span.dur >= dump.ts)
  )
);

CREATE PERFETTO TABLE _heap_dmabuf_levels(upid LONG, ts TIMESTAMP, dur DURATION, bytes LONG) AS
SELECT owner.upid, level.ts, level.dur, CAST(level.value AS INTEGER)
FROM counter_leading_intervals!((
  SELECT * FROM counter WHERE track_id IN (SELECT id FROM track WHERE name = 'mem.dmabuf_rss')
)) AS level
JOIN process_counter_track AS owner ON owner.id = level.track_id;

-- The size of each dump that has objects.
CREATE PERFETTO TABLE android_heap_graph_stats(
  -- The process that was dumped.
  upid JOINID(process.id),
  -- When it was dumped.
  graph_sample_ts TIMESTAMP,
  -- How long it had been running, if the trace has its start.
  process_uptime LONG,
  -- The bytes of all objects.
  total_heap_size LONG,
  -- The native bytes that are registered to them.
  total_native_alloc_registry_size LONG,
  -- The number of objects.
  total_obj_count LONG,
  -- The bytes of the objects that a GC root leads to.
  reachable_heap_size LONG,
  -- The native bytes that are registered to those.
  reachable_native_alloc_registry_size LONG,
  -- The number of those.
  reachable_obj_count LONG,
  -- The process's oom_score_adj at the time.
  oom_score_adj LONG,
  -- Its anonymous resident and swapped bytes.
  anon_rss_and_swap_size LONG,
  -- The bytes of the DMA buffers that it held.
  dmabuf_rss_size LONG,
  -- The bytes in use, by the runtime's own count.
  art_bytes_allocated LONG,
  -- 1 if an OutOfMemoryError caused the dump.
  is_out_of_memory_error BOOL,
  -- The bytes that could not be allocated then.
  oome_failing_allocation_size LONG,
  -- The bytes that were left below the heap's limit.
  oome_remaining_art_free_bytes LONG
) AS
WITH
  totals AS (
    SELECT
      _dump AS id,
      sum(self_size) AS size,
      sum(native_size) AS native,
      count(*) AS objects,
      sum(self_size * reachable) AS live_size,
      sum(native_size * reachable) AS live_native,
      sum(reachable) AS live_objects
    FROM heap_graph_object
    GROUP BY _dump
  ),
  triggered AS (
    SELECT str_value = 'com.android.telemetry.art-outofmemory' AS by_oome
    FROM metadata
    WHERE name = 'trace_trigger'
  )
SELECT
  dump.upid, dump.ts, dump.ts - process.start_ts,
  totals.size, totals.native, totals.objects,
  totals.live_size, totals.live_native, totals.live_objects,
  _value_at_dump!(android_oom_adj_intervals, score),
  _value_at_dump!(memory_rss_and_swap_per_process, anon_rss_and_swap),
  _value_at_dump!(_heap_dmabuf_levels, bytes),
  dump.heap_size,
  (SELECT by_oome FROM triggered) OR dump.dump_reason = 'OOME',
  failure.allocation_size_bytes, failure.free_bytes_until_oom
FROM totals
JOIN heap_graph AS dump ON dump.id = totals.id
JOIN process ON process.upid = dump.upid
LEFT JOIN _heap_graph_oome AS failure ON failure.heap_graph_id = dump.id
ORDER BY dump.upid, dump.ts;
