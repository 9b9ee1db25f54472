-- What changed in a sampled heap from one dump to the next.

-- The time that each dump covers. `retained` is the bytes of the stacks that grew in it,
-- `allocated` all the bytes allocated, and `delta` those less the bytes freed. If the trace does not
-- say when that time began, it is just after the dump before.
CREATE PERFETTO TABLE _android_heap_profile_intervals(
  id LONG,
  upid LONG,
  heap_name STRING,
  ts TIMESTAMP,
  dur DURATION,
  retained LONG,
  allocated LONG,
  delta LONG
) AS
WITH
  stack AS (
    SELECT
      upid, heap_name, ts, min(id) AS id, sum(count) > 0 AS grew, sum(size) AS change,
      sum(size) FILTER (WHERE size > 0) AS taken
    FROM heap_profile_allocation
    GROUP BY ts, upid, heap_name, callsite_id
  ),
  dump AS (
    SELECT
      upid, heap_name, ts AS end_ts, min(id) AS id, sum(change * grew) AS retained,
      coalesce(sum(taken), 0) AS allocated, sum(change) AS delta,
      lag(ts) OVER (PARTITION BY upid, heap_name ORDER BY ts) AS previous_ts
    FROM stack
    GROUP BY ts, upid, heap_name
  ),
  covered AS (
    SELECT
      dump.*,
      coalesce(
        (
          SELECT min(stated.ts)
          FROM heap_profile AS stated
          WHERE stated.ts_end = dump.end_ts AND stated.upid = dump.upid AND stated.dur > 0
            AND coalesce(stated.heap_name, 'unknown') = dump.heap_name
        ),
        min(dump.end_ts, coalesce(dump.previous_ts, trace_start()) + 1)
      ) AS ts
    FROM dump
  )
SELECT id, upid, heap_name, ts, end_ts - ts, retained, allocated, delta
FROM covered
ORDER BY upid, heap_name, end_ts;
