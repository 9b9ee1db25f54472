-- The garbage collections of ART, from the dalvik atrace category.

CREATE PERFETTO TABLE _gc_heap_sizes(upid LONG, ts TIMESTAMP, kb LONG) AS
SELECT track.upid, counter.ts, CAST(counter.value AS INT)
FROM process_counter_track AS track
JOIN counter ON counter.track_id = track.id
WHERE track.name = 'Heap size (KB)'
ORDER BY counter.ts, counter.id;

-- A collection includes the compaction that follows it on its thread.
CREATE PERFETTO TABLE _gc_slices(
  id LONG, name STRING, utid LONG, upid LONG, ts TIMESTAMP, ts_end TIMESTAMP
) AS
SELECT
  id,
  name,
  utid,
  upid,
  ts,
  iif(dur = -1, trace_end(), ts + dur) + ifnull(
    (
      SELECT iif(name IN ('CompactionPhase', 'Background concurrent copying GC'), dur, 0)
      FROM slice
      WHERE track_id = gc.track_id AND ts > gc.ts AND depth = 0
      ORDER BY ts
      LIMIT 1
    ),
    0
  )
FROM thread_slice AS gc
WHERE name GLOB '*concurrent*GC' AND depth = 0;

-- The range of the heap's size, from the reading before a collection to the reading after it.
-- It is NULL where the trace has no reading before the next collection ends.
CREATE PERFETTO TABLE _gc_heap_ranges(id LONG, min_mb DOUBLE, max_mb DOUBLE) AS
WITH
  gc AS (
    SELECT *, lead(ts_end) OVER (PARTITION BY upid ORDER BY ts_end, id) AS next_end FROM _gc_slices
  ),
  around AS MATERIALIZED (
    SELECT
      *,
      (
        SELECT ts FROM _gc_heap_sizes WHERE upid = gc.upid AND ts <= gc.ts ORDER BY ts DESC LIMIT 1
      ) AS before_ts,
      (
        SELECT iif(ts >= gc.next_end, NULL, kb)
        FROM _gc_heap_sizes
        WHERE upid = gc.upid AND ts >= gc.ts_end
        ORDER BY ts
        LIMIT 1
      ) AS after_kb
    FROM gc
  )
SELECT id, min(min(kb), after_kb) / 1e3, max(max(kb), after_kb) / 1e3
FROM around
CROSS JOIN _gc_heap_sizes AS heap
  ON heap.upid = around.upid AND heap.ts >= ifnull(before_ts, around.ts) AND heap.ts < around.ts_end
GROUP BY id;

-- Each concurrent collection in a process whose heap size the trace has.
CREATE PERFETTO TABLE android_garbage_collection_events(
  -- The system's id of the thread.
  tid LONG,
  -- The system's id of the process.
  pid LONG,
  -- The thread.
  utid LONG,
  -- The process.
  upid LONG,
  -- The name of the thread.
  thread_name STRING,
  -- The name of the process.
  process_name STRING,
  -- full, young, alloc, native_alloc, explicit or collector_transition.
  gc_type STRING,
  -- 1 for the mark-compact collector, 0 for the copying one.
  is_mark_compact LONG,
  -- max_heap_mb less min_heap_mb.
  reclaimed_mb DOUBLE,
  -- The smallest size of the heap around the collection.
  min_heap_mb DOUBLE,
  -- The largest.
  max_heap_mb DOUBLE,
  -- The slice of the collection.
  gc_id LONG,
  -- When it began.
  gc_ts TIMESTAMP,
  -- How long it lasted, with any compaction after it.
  gc_dur DURATION,
  -- The time that its thread was on a CPU.
  gc_running_dur DURATION,
  -- The time that it waited for a CPU.
  gc_runnable_dur DURATION,
  -- The time that it was blocked on I/O.
  gc_unint_io_dur DURATION,
  -- The time that it was blocked in the kernel on something else.
  gc_unint_non_io_dur DURATION,
  -- The time that it slept.
  gc_int_dur LONG
) AS
SELECT
  thread.tid,
  process.pid,
  gc.utid,
  gc.upid,
  thread.name,
  process.name,
  CASE
    WHEN instr(gc.name, 'Alloc') THEN iif(instr(gc.name, 'NativeAlloc'), 'native_alloc', 'alloc')
    WHEN instr(gc.name, 'young') THEN 'young'
    WHEN instr(gc.name, 'CollectorTransition') THEN 'collector_transition'
    WHEN instr(gc.name, 'Explicit') THEN 'explicit'
    ELSE 'full'
  END,
  instr(gc.name, 'mark compact') > 0,
  max_mb - min_mb,
  min_mb,
  max_mb,
  gc.id,
  gc.ts,
  gc.ts_end - gc.ts,
  ifnull(sum(s.dur) FILTER (WHERE s.state = 'Running'), 0),
  ifnull(sum(s.dur) FILTER (WHERE s.state IN ('R', 'R+')), 0),
  ifnull(sum(s.dur) FILTER (WHERE s.state = 'D' AND s.io_wait), 0),
  ifnull(sum(s.dur) FILTER (WHERE s.state = 'D' AND NOT s.io_wait), 0),
  ifnull(sum(s.dur) FILTER (WHERE s.state = 'S'), 0)
FROM _gc_slices AS gc
JOIN _gc_heap_ranges AS heap ON heap.id = gc.id
JOIN thread ON thread.id = gc.utid
JOIN process ON process.id = gc.upid
LEFT JOIN _thread_states_during(gc.utid, gc.ts, gc.ts_end - gc.ts) AS s
GROUP BY gc.id;

-- Totals for each process over the time in which the trace has heap sizes. A name that ends in _mbs
-- is megabytes times seconds.
CREATE PERFETTO TABLE _gc_totals(
  upid LONG, ts TIMESTAMP, dur DURATION, size_mbs DOUBLE, allocated_mb DOUBLE, live_mbs DOUBLE,
  total_mbs DOUBLE, running_dur DURATION, in_startup_dur DURATION
) AS
WITH
  observed AS (SELECT min(ts) AS ts, max(ts) - min(ts) AS dur FROM _gc_heap_sizes),
  reading AS (
    SELECT upid, kb, kb - lag(kb) OVER earlier AS growth, ts - lag(ts) OVER earlier AS dur
    FROM _gc_heap_sizes
    WINDOW earlier AS (PARTITION BY upid ORDER BY ts)
  ),
  heap AS (
    SELECT upid, sum(1.0 * kb * dur) / 1e12 AS mbs, total(max(growth, 0)) / 1e3 AS allocated_mb
    FROM reading
    GROUP BY upid
  ),
  -- A collection's sizes stand for the time since the one before it.
  cycle AS (
    SELECT
      gc.*,
      gc_ts + gc_dur - ifnull(
        lag(gc_ts + gc_dur) OVER (PARTITION BY gc.upid ORDER BY gc_ts),
        max(observed.ts, ifnull(process.start_ts, observed.ts))
      ) AS period,
      (
        SELECT sum(min(ts_end, gc_ts + gc_dur) - max(ts, gc_ts))
        FROM android_startups
        WHERE ts < gc_ts + gc_dur AND ts_end > gc_ts
      ) AS in_startup
    FROM android_garbage_collection_events AS gc, observed
    JOIN process ON process.id = gc.upid
  )
SELECT
  upid, observed.ts, observed.dur, heap.mbs, heap.allocated_mb,
  sum(period * min_heap_mb) / 1e9, sum(period * max_heap_mb) / 1e9, sum(gc_running_dur),
  sum(in_startup)
FROM heap
CROSS JOIN observed
LEFT JOIN cycle USING (upid)
GROUP BY upid;

-- Rates from rows like those of _gc_totals. Efficiency compares the work that the allocation rate
-- and the heap's fullness call for with the time that was spent.
CREATE PERFETTO MACRO _gc_rates(totals TableOrSubquery) RETURNS TableOrSubquery AS (
  WITH
    _rate AS (
      SELECT
        *,
        allocated_mb * 1e9 / dur AS allocation,
        live_mbs / total_mbs AS fullness,
        1.0 * running_dur / dur AS running,
        1.0 * in_startup_dur / startup_dur AS in_startup
      FROM $totals, (SELECT sum(dur) AS startup_dur FROM android_startups)
    )
  SELECT
    ts, dur, size_mbs, size_mbs * 1e9 / dur, allocated_mb, allocation, live_mbs, total_mbs,
    fullness, running_dur, running, allocation * fullness / (1 - fullness) / running,
    in_startup_dur, startup_dur, in_startup, allocation * fullness / (1 - fullness) / in_startup
  FROM _rate
);

-- The rates for the device as a whole. Perfetto has this table under the same private name.
CREATE PERFETTO TABLE _android_garbage_collection_stats(
  ts TIMESTAMP, dur DURATION, heap_size_mbs DOUBLE, heap_size_mb DOUBLE, heap_allocated_mb DOUBLE,
  heap_allocation_rate DOUBLE, heap_live_mbs DOUBLE, heap_total_mbs DOUBLE,
  heap_utilization DOUBLE, gc_running_dur DURATION, gc_running_rate DOUBLE,
  gc_running_efficiency DOUBLE, gc_during_android_startup_dur DURATION,
  total_android_startup_dur DURATION, gc_during_android_startup_rate DOUBLE,
  gc_during_android_startup_efficiency DOUBLE
) AS
WITH
  device AS (
    SELECT
      ts, dur, sum(size_mbs) AS size_mbs, sum(allocated_mb) AS allocated_mb,
      sum(live_mbs) AS live_mbs, sum(total_mbs) AS total_mbs, sum(running_dur) AS running_dur,
      sum(in_startup_dur) AS in_startup_dur
    FROM _gc_totals
  )
SELECT * FROM _gc_rates!(device);
