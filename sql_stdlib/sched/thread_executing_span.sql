-- Perfetto's graph of wake-ups, and the critical paths through it. critical_path answers the same
-- question with the states and slices attached.
--
-- A span is the time from a thread's wake-up until it goes to sleep for the next one. Its id is
-- that of its first row in thread_state.

-- The states that begin a span: those that end a sleep and have a waker, and a thread's first state
-- if that is runnable.
CREATE PERFETTO TABLE _span_starts(
  id LONG, utid LONG, ts TIMESTAMP, waker_id LONG, is_irq BOOL, idle_ts TIMESTAMP,
  idle_state STRING, idle_reason STRING
) AS
WITH
  first AS (SELECT min(id) FROM thread_state GROUP BY utid)
SELECT woken.id, woken.utid, woken.ts, woken.waker_id, woken.irq_context IS 1, idle.ts, idle.state,
  idle.blocked_function
FROM thread_state AS woken
CROSS JOIN _thread_states_during(woken.utid, woken.ts - 1, 2) AS before
CROSS JOIN thread_state AS idle ON idle.id = before.id
WHERE woken.waker_id IS NOT NULL AND woken.dur != -1
  AND before.state IN ('S', 'D', 'I') AND idle.ts + idle.dur = woken.ts
UNION ALL
SELECT id, utid, ts, waker_id, irq_context IS 1, NULL, NULL, NULL
FROM thread_state
WHERE id IN first AND +state = 'R' AND dur != -1
ORDER BY 1;

-- Each span, with the span that woke it and the one before it on its thread.
CREATE PERFETTO TABLE _wakeup_graph(
  utid LONG, id LONG, waker_id LONG, ts TIMESTAMP, idle_state STRING, idle_reason STRING,
  idle_dur DURATION, prev_id LONG, dur DURATION
) AS
SELECT
  utid,
  id,
  (
    SELECT span.id
    FROM thread_state AS waker
    CROSS JOIN _span_starts AS span ON span.utid = waker.utid AND span.id < waker.id
    WHERE waker.id = own.waker_id AND NOT own.is_irq
    ORDER BY span.id DESC
    LIMIT 1
  ),
  ts,
  iif(is_irq, 'IRQ', idle_state),
  idle_reason,
  ts - idle_ts,
  lag(id) OVER in_order,
  ifnull(
    lead(idle_ts) OVER in_order,
    (SELECT max(ts + dur) FROM thread_state WHERE utid = own.utid AND dur != -1)
  ) - ts
FROM _span_starts AS own
WINDOW in_order AS (PARTITION BY utid ORDER BY ts, id)
ORDER BY id;

-- The spans whose time, with the sleep before it, overlaps some rows of (utid, ts, dur). The column
-- is root_node_id.
CREATE PERFETTO MACRO _intervals_to_roots(intervals TableOrSubquery, nodes TableOrSubquery)
RETURNS TableOrSubquery AS (
  SELECT DISTINCT _node.id AS root_node_id
  FROM $intervals AS _asked
  CROSS JOIN $nodes AS _node ON _node.utid = _asked.utid
  WHERE _node.ts >= ifnull(
      (SELECT ts FROM $nodes WHERE utid = _asked.utid AND ts <= _asked.ts ORDER BY ts DESC LIMIT 1),
      _asked.ts
    )
    AND _node.ts <= ifnull(
      (
        SELECT ts
        FROM $nodes
        WHERE utid = _asked.utid AND ts >= _asked.ts + _asked.dur
        ORDER BY ts
        LIMIT 1
      ),
      _asked.ts + _asked.dur
    )
);

-- For each root_node_id, the spans that it and the sleep before it depended on:
-- (root_id, depth, ts, dur, id, parent_id). Every step leads to a lesser id, so the walk ends.
CREATE PERFETTO MACRO _critical_path_with_depth_by_roots(
  roots TableOrSubquery, nodes TableOrSubquery
) RETURNS TableOrSubquery AS (
  WITH RECURSIVE
    _visit(root_id, depth, id, since, until) AS (
      SELECT _n.id, 0, _n.id, _n.ts - ifnull(_n.idle_dur, 0), _n.ts + _n.dur
      FROM $roots AS _root
      CROSS JOIN $nodes AS _n ON _n.id = _root.root_node_id
      UNION ALL
      -- What lies before a span's sleep belongs to the span before it.
      SELECT root_id, depth, _n.prev_id, since, min(until, _n.ts - _n.idle_dur)
      FROM _visit
      CROSS JOIN $nodes AS _n ON _n.id = _visit.id
      WHERE _n.prev_id < _n.id AND since < _n.ts - _n.idle_dur
      UNION ALL
      -- The sleep belongs to its waker.
      SELECT
        root_id, depth + 1, _n.waker_id, max(since, ifnull(_n.ts - _n.idle_dur, since)) AS _slept,
        min(until, _n.ts)
      FROM _visit
      CROSS JOIN $nodes AS _n ON _n.id = _visit.id
      WHERE _n.waker_id < _n.id AND _slept < min(until, _n.ts)
    ),
    -- A sleep that no thread ended is the span's own.
    _own AS (
      SELECT
        root_id, depth, _visit.id,
        max(since, _n.ts - iif(_is_sleep, _n.idle_dur, 0)) AS ts,
        min(until, _n.ts + iif(_is_sleep, 0, _n.dur)) AS until
      FROM _visit
      CROSS JOIN $nodes AS _n ON _n.id = _visit.id
      CROSS JOIN (SELECT 1 AS _is_sleep UNION ALL SELECT 0)
      WHERE NOT _is_sleep OR _n.waker_id IS NULL AND _n.prev_id IS NOT NULL
    )
  SELECT root_id, depth, ts, until - ts AS dur, id, root_id AS parent_id FROM _own WHERE until > ts
);

-- The same as (root_id, id, ts, dur), with any gap given to the root.
CREATE PERFETTO MACRO _critical_path_by_roots(roots TableOrSubquery, nodes TableOrSubquery)
RETURNS TableOrSubquery AS (
  WITH _piece AS (
    SELECT *, lead(ts) OVER (PARTITION BY root_id ORDER BY ts) - ts - dur AS gap
    FROM _critical_path_with_depth_by_roots!($roots, $nodes)
  )
  SELECT
    root_id, iif(_is_gap, root_id, id) AS id, ts + _is_gap * dur AS ts,
    iif(_is_gap, gap, dur) AS dur
  FROM _piece
  CROSS JOIN (SELECT 0 AS _is_gap UNION ALL SELECT 1)
  WHERE NOT _is_gap OR gap > 0
);

-- The critical path of each row of (utid, ts, dur):
-- (root_utid, utid, root_id, id, ts, dur, interval_ts, interval_dur).
CREATE PERFETTO MACRO _critical_path_by_intervals(intervals TableOrSubquery, nodes TableOrSubquery)
RETURNS TableOrSubquery AS (
  WITH
    _wanted AS MATERIALIZED (
      SELECT row_number() OVER () AS id, * FROM (SELECT DISTINCT utid, ts, dur FROM $intervals)
    ),
    _step AS MATERIALIZED (
      SELECT
        row_number() OVER () AS id, _root.utid, root_id, _path.id AS span_id, _path.ts, _path.dur
      FROM _critical_path_by_roots!(_intervals_to_roots!(_wanted, $nodes), $nodes) AS _path
      CROSS JOIN $nodes AS _root ON _root.id = root_id
    )
  SELECT
    _step.utid AS root_utid, _span.utid, root_id, span_id AS id, _both.ts, _both.dur,
    _wanted.ts AS interval_ts, _wanted.dur AS interval_dur
  FROM _interval_intersect!((_step, _wanted), (utid)) AS _both
  CROSS JOIN _step ON _step.id = id_0
  CROSS JOIN _wanted ON _wanted.id = id_1
  CROSS JOIN $nodes AS _span ON _span.id = span_id
);

-- The critical path of one thread during an interval.
CREATE PERFETTO FUNCTION _thread_executing_span_critical_path(
  root_utid LONG, ts TIMESTAMP, dur DURATION
) RETURNS TABLE(root_utid LONG, root_id LONG, id LONG, ts TIMESTAMP, dur DURATION, utid LONG) AS
WITH asked AS (SELECT $root_utid AS utid, $ts AS ts, $dur AS dur)
SELECT
  $root_utid, root_id, id, max(path.ts, $ts) AS since,
  min(path.ts + path.dur, $ts + $dur) - max(path.ts, $ts), span.utid
FROM _critical_path_by_roots!(_intervals_to_roots!(asked, _wakeup_graph), _wakeup_graph) AS path
CROSS JOIN _wakeup_graph AS span USING (id)
WHERE path.ts < $ts + $dur AND path.ts + path.dur > $ts
ORDER BY since;
