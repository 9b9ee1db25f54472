-- The CPU time and cycles of slices.

-- How long the thread ran during each slice in which it ran at all.
CREATE PERFETTO TABLE thread_slice_cpu_time(
  LIKE thread_slice(id, name, utid, thread_name, upid, process_name),
  -- The time on a CPU.
  cpu_time LONG
) AS
WITH totals AS (
  SELECT id_0 AS id, sum(dur) AS cpu_time
  FROM _interval_intersect!(
    (_timed_thread_slices, (SELECT id, ts, dur, utid FROM sched WHERE dur > 0)),
    (utid)
  )
  GROUP BY id_0
)
SELECT id, name, utid, thread_name, upid, process_name, cpu_time
FROM totals
CROSS JOIN thread_slice USING (id);

-- Another name for cpu_cycles_per_thread_slice.
CREATE PERFETTO VIEW thread_slice_cpu_cycles(
  LIKE thread_slice(id, name, utid, thread_name, upid, process_name),
  -- Cycles run, in thousandths.
  millicycles LONG,
  -- Cycles run, in millions.
  megacycles LONG
) AS
SELECT * FROM cpu_cycles_per_thread_slice;
