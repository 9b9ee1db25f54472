-- A trace boiled down to totals by name, which can be set against those of another trace.

-- A task's name without the numbers that the system gives out anew in each run.
CREATE PERFETTO FUNCTION _lasting_task_name(name STRING) RETURNS STRING AS
SELECT CASE
  WHEN $name GLOB '[bB]inder:*' THEN 'binder'
  WHEN $name GLOB 'HwBinder:*' THEN 'HwBinder'
  WHEN $name GLOB 'kworker/*' THEN 'kworker'
  ELSE ifnull($name, '[unnamed]')
END;

-- A slice whose name is only a number, as a frame's is, goes by its track.
CREATE PERFETTO TABLE _slice_totals(name STRING, dur LONG, self_dur LONG, count LONG) AS
WITH own AS (
  SELECT track_id, name, total(dur) AS dur, count(*) AS count
  FROM slice
  WHERE dur >= 0
  GROUP BY track_id, name
), nested AS (
  SELECT parent.track_id, parent.name, total(child.dur) AS dur
  FROM slice AS child
  CROSS JOIN slice AS parent ON parent.id = child.parent_id
  WHERE child.dur >= 0 AND parent.dur >= 0
  GROUP BY parent.track_id, parent.name
), parts AS (
  SELECT track_id, name, dur, dur AS self_dur, count FROM own
  UNION ALL
  SELECT track_id, name, 0, -dur, 0 FROM nested
)
SELECT
  _lasting_slice_name(coalesce(
    CASE WHEN parts.name GLOB '*[^0-9]*' THEN parts.name END, track.name, parts.name, '[unnamed]'
  )),
  CAST(total(dur) AS INTEGER),
  CAST(total(self_dur) AS INTEGER),
  sum(count)
FROM parts
LEFT JOIN track ON track.id = track_id
GROUP BY 1;

-- By the scheduler's events; or, without those, by the timebase whose samples cover the most time.
CREATE PERFETTO TABLE _cpu_totals(process STRING, thread STRING, dur LONG) AS
WITH best_timebase AS (
  SELECT timebase FROM _sample
  WHERE cpu_dur IS NOT NULL AND NOT EXISTS (SELECT 1 FROM sched)
  GROUP BY timebase ORDER BY total(cpu_dur) DESC LIMIT 1
), ran AS (
  SELECT utid, total(dur) AS dur FROM sched WHERE dur > 0 GROUP BY utid
  UNION ALL
  SELECT utid, total(cpu_dur)
  FROM best_timebase
  CROSS JOIN _sample ON _sample.timebase IS best_timebase.timebase
  GROUP BY utid
), main_thread AS (
  SELECT upid, max(name) AS name FROM thread WHERE is_main_thread GROUP BY upid
)
SELECT
  _lasting_task_name(coalesce(process.name, main_thread.name)),
  _lasting_task_name(thread.name),
  CAST(total(ran.dur) AS INTEGER)
FROM ran
LEFT JOIN thread ON thread.id = ran.utid
LEFT JOIN process ON process.id = thread.upid
LEFT JOIN main_thread ON main_thread.upid = thread.upid
WHERE thread.is_idle IS NOT 1
GROUP BY 1, 2;

-- Of the last dump of each process.
CREATE PERFETTO TABLE _class_totals(name STRING, size LONG, count LONG) AS
WITH last_dump AS (
  SELECT id, max(ts) FROM heap_graph GROUP BY upid
), by_type AS (
  SELECT type_id, total(max(self_size, 0)) AS size, count(*) AS count
  FROM heap_graph_object
  WHERE reachable AND _dump IN (SELECT id FROM last_dump)
  GROUP BY type_id
)
SELECT
  coalesce(class.deobfuscated_name, class.name, '[unnamed]'),
  CAST(total(size) AS INTEGER),
  sum(count)
FROM by_type
LEFT JOIN heap_graph_class AS class ON class.id = type_id
GROUP BY 1;

-- Time by slice, CPU by process and thread, startups, samples by function, memory by class and by
-- caller, and GPU time by kernel: what trace_diff compares.
CREATE PERFETTO TABLE trace_totals(
  -- slice, slice_self, process_cpu, thread_cpu, startup, function, function_total, heap_class,
  -- allocation or gpu_kernel.
  kind STRING,
  -- What the total is of, less any part that is only an id.
  name STRING,
  -- The total; for a startup, the mean.
  value ANY,
  -- Its unit, such as ns or bytes.
  unit STRING,
  -- The event of a function's samples, the heap of an allocation, or a startup's type.
  measure STRING,
  -- How many slices, startups, objects, allocations or kernels it covers.
  count LONG
) AS
SELECT 'slice', name, dur, 'ns', NULL, count FROM _slice_totals
UNION ALL
SELECT 'slice_self', name, self_dur, 'ns', NULL, count FROM _slice_totals
UNION ALL
SELECT 'process_cpu', process, CAST(total(dur) AS INTEGER), 'ns', NULL, NULL
FROM _cpu_totals GROUP BY process
UNION ALL
SELECT 'thread_cpu', process || ' / ' || thread, dur, 'ns', NULL, NULL FROM _cpu_totals
UNION ALL
SELECT
  'startup', ifnull(package, '[unnamed]'), CAST(avg(dur) AS INTEGER), 'ns', startup_type, count(*)
FROM android_startups WHERE dur >= 0 GROUP BY package, startup_type
UNION ALL
SELECT 'function', name, self, unit, measure, NULL FROM _function_totals WHERE self != 0
UNION ALL
SELECT 'function_total', name, total, unit, measure, NULL FROM _function_totals
UNION ALL
SELECT 'heap_class', name, size, 'bytes', NULL, count FROM _class_totals
UNION ALL
SELECT
  'allocation', caller, CAST(total(size) AS INTEGER), 'bytes', heap_name,
  CAST(total(count) AS INTEGER)
FROM _allocation_callers GROUP BY caller, heap_name
UNION ALL
SELECT 'gpu_kernel', ifnull(name, '[unnamed]'), CAST(total(dur) AS INTEGER), 'ns', NULL, count(*)
FROM gpu_activity WHERE dur >= 0 GROUP BY 2;
