-- How the host fed each GPU: launches, the operators behind them, and the state of each queue.

-- PyTorch's operators, as opposed to Python functions, annotations and calls to the runtime.
CREATE PERFETTO MACRO _gpu_is_operator(slice ColumnName) RETURNS Expr AS
($slice.category IS 'cpu_op'
  OR ($slice.category IS 'Operator' AND $slice.name NOT GLOB 'ProfilerStep#*'));

-- The operators that enclose each launch, innermost first.
CREATE PERFETTO TABLE _gpu_launch_operator(
  launch_slice_id LONG, slice_id LONG, name STRING, is_innermost BOOL
) AS
SELECT
  launch.id, a.id, a.name, a.depth = max(a.depth) OVER (PARTITION BY launch.id)
FROM (SELECT DISTINCT launch_slice_id AS id FROM gpu_activity WHERE launch_slice_id IS NOT NULL)
  AS launch
CROSS JOIN ancestor_slice(launch.id) AS a
WHERE _gpu_is_operator!(a);

-- Each piece of GPU work, with how it came to run.
CREATE PERFETTO TABLE gpu_launches(
  LIKE gpu_activity(id, ts, dur, ugpu, gpu, queue, name, kind, launch_slice_id, launch_ts),
  -- How long the launching call lasted.
  launch_dur DURATION,
  -- From the end of that call to the start of the work; 0 if the work began first.
  delay_ns DURATION,
  -- The innermost PyTorch operator that made the call.
  operator_slice_id LONG,
  -- That operator's name.
  operator_name STRING
) AS
SELECT
  w.id, w.ts, w.dur, w.ugpu, w.gpu, w.queue, w.name, w.kind, w.launch_slice_id, w.launch_ts,
  launch.dur, max(w.ts - launch.ts - max(launch.dur, 0), 0), operator.slice_id, operator.name
FROM gpu_activity AS w
LEFT JOIN slice AS launch ON launch.id = w.launch_slice_id
LEFT JOIN _gpu_launch_operator AS operator
  ON operator.launch_slice_id = w.launch_slice_id AND operator.is_innermost = 1
ORDER BY w.id;

-- GPU time by the PyTorch operator that launched it, the most first.
CREATE PERFETTO TABLE gpu_operator_summary(
  -- The operator; NULL for work that none is known to have launched.
  name STRING,
  -- How many pieces of work it launched itself.
  count LONG,
  -- Their GPU time.
  self_ns DURATION,
  -- The same with that of the operators that it called.
  total_ns DURATION,
  -- self_ns as a percentage of all GPU time.
  share_pct DOUBLE
) AS
WITH part AS (
  SELECT operator_name AS name, 1 AS count, dur AS self, iif(operator_name IS NULL, dur, 0) AS total
  FROM gpu_launches
  WHERE dur >= 0
  UNION ALL
  SELECT operator.name, 0, 0, w.dur
  FROM (SELECT DISTINCT launch_slice_id, name FROM _gpu_launch_operator) AS operator
  CROSS JOIN gpu_activity AS w USING (launch_slice_id)
  WHERE w.dur >= 0
)
SELECT
  name, sum(count), sum(self) AS self_ns, sum(total) AS total_ns,
  100.0 * sum(self) / total(sum(self)) OVER ()
FROM part
GROUP BY name
ORDER BY self_ns DESC, total_ns DESC, name;

-- How much work had been launched on each queue and had not begun. Work whose launch is not in the
-- trace is left out.
CREATE PERFETTO TABLE gpu_queue_depth(
  -- When the depth changed.
  ts TIMESTAMP,
  -- How long it then held; 0 after the queue's last work.
  dur DURATION,
  LIKE gpu_activity(ugpu, gpu, queue),
  -- How many pieces of work were waiting.
  depth LONG
) AS
WITH change AS (
  SELECT launch_ts AS ts, ugpu, gpu, queue, 1 AS step FROM gpu_activity WHERE launch_ts IS NOT NULL
  UNION ALL
  SELECT max(ts, launch_ts), ugpu, gpu, queue, -1 FROM gpu_activity WHERE launch_ts IS NOT NULL
)
SELECT ts, coalesce(lead(ts) OVER by_time - ts, 0), ugpu, gpu, queue, sum(sum(step)) OVER by_time
FROM change
GROUP BY ugpu, queue, ts
WINDOW by_time AS (PARTITION BY ugpu, queue ORDER BY ts)
ORDER BY ugpu, queue, ts;

-- Each stretch between two pieces of work on one queue, with its cause.
CREATE PERFETTO TABLE gpu_queue_gaps(
  -- When the gap began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  LIKE gpu_activity(ugpu, gpu, queue),
  -- The work that ended it, in gpu_activity.
  next_activity_id LONG,
  -- host_wait if that work was launched after the gap began. Otherwise kernel_wait if the gap is
  -- under 30 microseconds, the usual cost of going from one kernel to the next; or else other,
  -- which is mostly a wait for another queue.
  cause STRING
) AS
WITH work AS (
  SELECT
    id, ts, ugpu, gpu, queue, launch_ts,
    max(ts + dur) OVER (
      PARTITION BY ugpu, queue ORDER BY ts, id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ) AS free_ts
  FROM gpu_activity
  WHERE dur >= 0
)
SELECT
  free_ts, ts - free_ts, ugpu, gpu, queue, id,
  CASE
    WHEN launch_ts > free_ts THEN 'host_wait'
    WHEN ts - free_ts < 30000 THEN 'kernel_wait'
    ELSE 'other'
  END
FROM work
WHERE ts > free_ts
ORDER BY ugpu, queue, free_ts;

-- The idle time of each queue, by cause.
CREATE PERFETTO TABLE gpu_queue_idle_summary(
  LIKE gpu_queue_gaps(ugpu, gpu, queue, cause),
  -- How many gaps had that cause.
  count LONG,
  -- The sum of their durations.
  idle_ns DURATION,
  -- That as a percentage of the queue's idle time.
  share_pct DOUBLE
) AS
SELECT
  ugpu, gpu, queue, cause, count(*), sum(dur) AS idle_ns,
  100.0 * sum(dur) / total(sum(dur)) OVER (PARTITION BY ugpu, queue)
FROM gpu_queue_gaps
GROUP BY ugpu, queue, cause
ORDER BY ugpu, queue, idle_ns DESC;
