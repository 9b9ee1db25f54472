-- The critical paths of sched.thread_executing_span as stacks: the waiting thread's state and
-- slices, and below them those of the thread that it was waiting for.

-- A row for each level of the stack in each piece of the path. A name that is turned off is NULL.
CREATE PERFETTO FUNCTION _critical_path_stack(
  root_utid LONG, ts TIMESTAMP, dur DURATION, enable_process_name LONG, enable_thread_name LONG,
  enable_self_slice LONG, enable_critical_path_slice LONG
) RETURNS TABLE(
  id LONG, ts TIMESTAMP, dur DURATION, utid LONG, stack_depth LONG, name STRING, table_name STRING,
  root_utid LONG
) AS
WITH
  level(n) AS (VALUES (0), (1), (2), (3), (4)),
  piece AS MATERIALIZED (
    SELECT
      other.*,
      own.thread_state_id AS own_state_id, own.state AS own_state, own.io_wait AS own_io_wait,
      own.blocked_function AS own_function, own.process_name AS own_process,
      own.thread_name AS own_thread, own.slice_id AS own_slice_id,
      ifnull((SELECT depth + 6 FROM slice WHERE id = own.slice_id), 5) AS own_height,
      iif(
        other.utid = $root_utid,
        0,
        ifnull((SELECT depth + 6 FROM slice WHERE id = other.slice_id), 5)
      ) AS height
    FROM _thread_executing_span_critical_path($root_utid, $ts, $dur) AS path
    CROSS JOIN _thread_activity($root_utid, path.ts, path.dur) AS own
    CROSS JOIN _thread_activity(path.utid, own.ts, own.dur) AS other
    WHERE own.state IS NOT NULL AND other.state IS NOT NULL
  )
SELECT
  own_state_id, ts, dur, $root_utid, n,
  CASE n
    WHEN 0 THEN 'thread_state: ' || own_state
    WHEN 1 THEN 'kernel function: ' || own_function
    WHEN 2 THEN 'io_wait: ' || own_io_wait
    WHEN 3 THEN iif($enable_process_name, 'process_name: ' || own_process, NULL)
    ELSE iif($enable_thread_name, 'thread_name: ' || own_thread, NULL)
  END,
  'thread_state', $root_utid
FROM piece, level
UNION ALL
SELECT
  open.id, piece.ts, piece.dur, $root_utid, 5 + open.depth,
  iif($enable_self_slice, open.name, NULL), 'slice', $root_utid
FROM piece
CROSS JOIN _slice_ancestor_and_self(own_slice_id) AS open
UNION ALL
SELECT
  thread_state_id, ts, dur, utid, own_height + n,
  'blocking ' || CASE n
    WHEN 0 THEN 'thread_state: ' || state
    WHEN 1 THEN 'process_name: ' || process_name
    WHEN 2 THEN 'thread_name: ' || thread_name
    WHEN 3 THEN 'kernel_function: ' || blocked_function
    ELSE 'io_wait: ' || io_wait
  END,
  'thread_state', $root_utid
FROM piece, level
WHERE height
UNION ALL
SELECT
  open.id, piece.ts, piece.dur, utid, own_height + 5 + open.depth,
  iif($enable_critical_path_slice, open.name, NULL), 'slice', $root_utid
FROM piece
CROSS JOIN _slice_ancestor_and_self(piece.slice_id) AS open
WHERE height
UNION ALL
SELECT
  thread_state_id, ts, dur, utid, own_height + height, 'cpu: ' || cpu, 'thread_state', $root_utid
FROM piece
WHERE state = 'Running';

-- The same with every name.
CREATE PERFETTO FUNCTION _thread_executing_span_critical_path_stack(
  root_utid LONG, ts TIMESTAMP, dur DURATION
) RETURNS TABLE(LIKE _critical_path_stack) AS
SELECT * FROM _critical_path_stack($root_utid, $ts, $dur, 1, 1, 1, 1);

-- Those stacks as a pprof profile, under a root with a title.
CREATE PERFETTO FUNCTION _critical_path_graph(
  graph_title STRING, root_utid LONG, ts TIMESTAMP, dur DURATION, enable_process_name LONG,
  enable_thread_name LONG, enable_self_slice LONG, enable_critical_path_slice LONG
) RETURNS TABLE(pprof BYTES) AS
WITH RECURSIVE
  level AS MATERIALIZED (
    SELECT ts, dur, stack_depth, name, max(stack_depth) OVER (PARTITION BY ts) AS deepest
    FROM _critical_path_stack(
      $root_utid, $ts, $dur, $enable_process_name, $enable_thread_name, $enable_self_slice,
      $enable_critical_path_slice
    )
  ),
  grown AS (
    SELECT ts, dur, stack_depth, deepest, cat_stacks($graph_title, name) AS stack
    FROM level
    WHERE stack_depth = 0
    UNION ALL
    SELECT level.ts, level.dur, level.stack_depth, level.deepest, cat_stacks(stack, name)
    FROM grown
    CROSS JOIN level ON level.ts = grown.ts AND level.stack_depth = grown.stack_depth + 1
  )
SELECT experimental_profile(stack, 'duration', 'ns', dur) FROM grown WHERE stack_depth = deepest;

-- The same with every name.
CREATE PERFETTO FUNCTION _thread_executing_span_critical_path_graph(
  graph_title STRING, root_utid LONG, ts TIMESTAMP, dur DURATION
) RETURNS TABLE(pprof BYTES) AS
SELECT * FROM _critical_path_graph($graph_title, $root_utid, $ts, $dur, 1, 1, 1, 1);
