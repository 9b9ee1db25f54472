-- CPU cycles by slice.

-- Each slice's id and millicycles. Its duration is taken from that of its runs, which leaves 0 if
-- it ran throughout at known frequencies.
CREATE PERFETTO MACRO _slice_cycles(slices TableOrSubquery, runs TableOrSubquery)
RETURNS TableOrSubquery AS (
  WITH _part AS (
    SELECT id_0 AS id, dur, dur * id_1 / 1000 AS millicycles
    FROM _interval_intersect!(
      ($slices, (SELECT freq AS id, ts, dur, utid FROM $runs WHERE freq IS NOT NULL)),
      (utid)
    )
    UNION ALL
    SELECT id, -dur, NULL FROM $slices
  )
  SELECT id, iif(sum(dur) = 0, sum(millicycles), NULL) AS millicycles FROM _part GROUP BY id
);

CREATE PERFETTO TABLE _whole_slice_cycles(id LONG, millicycles LONG) AS
SELECT * FROM _slice_cycles!(_timed_thread_slices, _cpu_runs);

-- The cycles of each thread slice. They are NULL unless the thread ran throughout it, at known
-- frequencies.
CREATE PERFETTO TABLE cpu_cycles_per_thread_slice(
  LIKE thread_slice(id, name, utid, thread_name, upid, process_name),
  -- Cycles run, in thousandths.
  millicycles LONG,
  -- Cycles run, in millions.
  megacycles LONG
) AS
SELECT id, name, utid, thread_name, upid, process_name, millicycles, millicycles / 1000000000
FROM thread_slice
LEFT JOIN _whole_slice_cycles USING (id);

-- The cycles of the part of each thread slice that lies in a window. They are NULL unless the
-- thread ran throughout that part, at known frequencies.
CREATE PERFETTO FUNCTION cpu_cycles_per_thread_slice_in_interval(
  -- When the window begins.
  ts TIMESTAMP,
  -- How long the window lasts.
  dur DURATION
) RETURNS TABLE(LIKE cpu_cycles_per_thread_slice) AS
WITH
  parts AS MATERIALIZED (
    SELECT id, cut_ts AS ts, cut_dur AS dur, utid
    FROM _cut_to_window!(_timed_thread_slices, $ts, $dur)
  )
SELECT id, name, utid, thread_name, upid, process_name, millicycles, millicycles / 1000000000
FROM _slice_cycles!(parts, _cut_to_window!(_cpu_runs, $ts, $dur))
CROSS JOIN thread_slice USING (id);
