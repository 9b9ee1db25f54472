-- CPU cycles by slice.

-- id, millicycles and megacycles of the slices that ran throughout, at known frequencies.
CREATE PERFETTO MACRO _slice_cycles(
  -- Rows with id, ts, dur and utid.
  slices TableOrSubquery
) RETURNS TableOrSubquery AS (
  WITH cycles(id, dur, millicycles, megacycles) AS (
    SELECT id_0, sum(dur), _cycles!(dur * id_1 / 1000)
    FROM _interval_intersect!(
      ($slices, (SELECT freq AS id, ts, dur, utid FROM _cpu_runs WHERE freq IS NOT NULL)),
      (utid)
    )
    GROUP BY id_0
  )
  SELECT id, millicycles, megacycles FROM cycles CROSS JOIN $slices USING (id, dur)
);

-- The cycles of each thread slice. They are NULL unless the thread ran throughout it, at known
-- frequencies.
CREATE PERFETTO TABLE cpu_cycles_per_thread_slice(
  -- The slice.
  id LONG,
  -- The slice's name.
  name STRING,
  -- The thread.
  utid LONG,
  -- The thread's name.
  thread_name STRING,
  -- The process.
  upid LONG,
  -- The process's name.
  process_name STRING,
  -- Cycles run, in thousandths.
  millicycles LONG,
  -- Cycles run, in millions.
  megacycles LONG
) AS
WITH cycles AS MATERIALIZED (SELECT * FROM _slice_cycles!(_timed_thread_slices))
SELECT id, name, utid, thread_name, upid, process_name, millicycles, megacycles
FROM thread_slice
LEFT JOIN cycles USING (id);

-- The cycles of the part of each thread slice that lies in a window. They are NULL unless the
-- thread ran throughout that part, at known frequencies.
CREATE PERFETTO FUNCTION cpu_cycles_per_thread_slice_in_interval(
  -- When the window begins.
  ts TIMESTAMP,
  -- How long the window lasts.
  dur DURATION
) RETURNS TABLE(
  -- The slice.
  id LONG,
  -- The slice's name.
  name STRING,
  -- The thread.
  utid LONG,
  -- The thread's name.
  thread_name STRING,
  -- The process.
  upid LONG,
  -- The process's name.
  process_name STRING,
  -- Cycles run, in thousandths.
  millicycles LONG,
  -- Cycles run, in millions.
  megacycles LONG
) AS
WITH
  parts AS MATERIALIZED (
    SELECT id, cut_ts AS ts, cut_dur AS dur, utid
    FROM _cut_to_window!(_timed_thread_slices, $ts, $dur)
  ),
  cycles AS MATERIALIZED (SELECT * FROM _slice_cycles!(parts))
SELECT id, name, s.utid, thread_name, upid, process_name, millicycles, megacycles
FROM parts
CROSS JOIN thread_slice AS s USING (id)
LEFT JOIN cycles USING (id);
