-- What the breakdowns of launches and binder calls have in common.

-- Cuts trees of slices into the stretches during which each slice is the innermost one.
-- $nodes has (tree, id, parent_id, depth, ts, ts_end); a root has a NULL parent_id. The result has
-- (tree, id, ts, dur).
CREATE PERFETTO MACRO _android_self_time(nodes TableOrSubquery) RETURNS TableOrSubquery AS (
  WITH
    -- A slice takes over when it begins, and hands back to its parent when it ends. At one instant,
    -- ends come first, from the inside out.
    _handover AS (
      SELECT tree, id, ts, depth + 1 AS turn FROM $nodes
      UNION ALL
      SELECT tree, parent_id, ts_end, -depth - 1 FROM $nodes
    ),
    _stretch AS (
      SELECT tree, id, ts, lead(ts) OVER (PARTITION BY tree ORDER BY ts, turn) - ts AS dur
      FROM _handover
    )
  SELECT * FROM _stretch WHERE dur > 0
);

-- Slice names that mean the thread is held up by something else, and what that is.
CREATE PERFETTO FUNCTION _android_wait_reason(name STRING) RETURNS STRING AS
SELECT
  CASE
    WHEN $name IN ('binder transaction', 'binder reply') THEN 'binder'
    WHEN $name GLOB 'monitor contention*' THEN 'monitor_contention'
    WHEN $name GLOB 'Lock contention*'
      THEN iif($name GLOB 'Lock contention on a monitor lock*', 'monitor', 'art_lock')
        || '_contention'
    WHEN $name = 'Contending for pthread mutex' THEN 'mutex_contention'
    WHEN $name GLOB 'GC: Wait For*' THEN 'userspace_memory_reclaim'
    WHEN $name = 'mm_vmscan_direct_reclaim' THEN 'kernel_memory_reclaim'
  END;
