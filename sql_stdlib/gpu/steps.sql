-- The steps of a training run: what bounds each, and which rank the others wait for.

-- Each step that PyTorch's profiler was told of with profiler.step().
CREATE PERFETTO TABLE gpu_steps(
  -- Its slice on the host.
  id LONG,
  -- When the host began it.
  ts TIMESTAMP,
  -- How long the host took over it. Its GPU work may run on for longer.
  dur DURATION,
  -- Its number.
  step LONG
) AS
SELECT id, ts, dur, CAST(substr(name, length('ProfilerStep#') + 1) AS INTEGER)
FROM slice
WHERE name GLOB 'ProfilerStep#[0-9]*' AND category IS NOT 'gpu_user_annotation'
ORDER BY ts;

-- Each kernel that communicates with other ranks. Gather it from every rank's trace with
-- perfetto_batch, and pass that to gpu_stragglers.
CREATE PERFETTO TABLE gpu_collectives(
  LIKE gpu_activity(id, ts, dur, gpu, queue, name),
  -- The rank that recorded the trace.
  rank LONG,
  -- The step that launched it, in gpu_steps.
  step LONG,
  -- The name of its process group, if the trace says.
  process_group STRING,
  -- Its place, from 1, among those of that step, process group and name. With those three it
  -- identifies the same collective on other ranks.
  ordinal LONG
) AS
WITH collective AS MATERIALIZED (
  SELECT
    w.id, w.ts, w.dur, w.gpu, w.queue, w.name, coalesce(w.launch_ts, w.ts) AS launch_ts,
    (SELECT step FROM gpu_steps AS s WHERE s.ts <= w.launch_ts ORDER BY s.ts DESC LIMIT 1) AS step,
    extract_arg(slice.arg_set_id, 'args.Process Group Name') AS process_group
  FROM gpu_activity AS w
  CROSS JOIN slice USING (id)
  WHERE w.kind = 'communication' AND w.dur >= 0
)
SELECT
  id, ts, dur, gpu, queue, name, extract_metadata('json.distributedInfo.rank'), step,
  process_group,
  row_number() OVER (PARTITION BY gpu, step, process_group, name ORDER BY launch_ts, id)
FROM collective
ORDER BY id;

-- Which ranks kept the others waiting, the worst first. A collective ends on all ranks together, so
-- a rank came late by as much as its kernel is shorter than the longest; no two clocks need agree.
-- The columns are trace, rank, collectives (shared with another trace), times_last and late_ns.
CREATE PERFETTO MACRO gpu_stragglers(
  -- The rows of gpu_collectives from several traces, with a column `trace` that tells them apart.
  collectives TableOrSubquery
)
RETURNS TableOrSubquery AS (
  SELECT
    trace, rank, count(*) AS collectives, sum(dur = shortest AND dur < longest) AS times_last,
    sum(longest - dur) AS late_ns
  FROM (
    SELECT
      trace, rank, dur, min(dur) OVER peers AS shortest, max(dur) OVER peers AS longest,
      count(*) OVER peers AS ranks
    FROM $collectives
    WINDOW peers AS (PARTITION BY step, process_group, name, ordinal)
  )
  WHERE ranks > 1
  GROUP BY trace
  ORDER BY late_ns DESC
);

-- What the threads that launch work did: their outermost operators, and calls outside any.
CREATE PERFETTO TABLE _gpu_host_task(id LONG, ts TIMESTAMP, dur DURATION, utid LONG) AS
WITH task AS (
  SELECT
    s.id, s.ts, s.dur, t.utid,
    max(s.ts + s.dur) OVER (
      PARTITION BY t.utid ORDER BY s.id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ) AS busy_until
  FROM thread_track AS t
  CROSS JOIN slice AS s ON s.track_id = t.id
  WHERE t.utid IN (SELECT launch_utid FROM gpu_activity)
    AND s.dur > 0
    AND (
      _gpu_is_operator!(s)
      OR s.id IN (SELECT slice_id FROM _kineto_call UNION SELECT launch_slice_id FROM gpu_activity)
    )
)
SELECT id, ts, dur, utid FROM task WHERE ts >= coalesce(busy_until, ts);

-- Calls that may block until the GPU has finished something. A copy waits for its own work.
CREATE PERFETTO TABLE _gpu_host_wait(work_id LONG, ts TIMESTAMP, dur DURATION, utid LONG) AS
SELECT w.id, s.ts, s.dur, c.utid
FROM _kineto_call AS c
CROSS JOIN slice AS s ON s.id = c.slice_id
LEFT JOIN gpu_activity AS w ON w.launch_slice_id = s.id
WHERE s.dur > 0 AND (s.name GLOB '*Synchronize*' OR (s.name GLOB '*Memcpy*' AND w.id IS NOT NULL));

-- The chain of host operators, launches and GPU work that decided when a window's work ended, such
-- as that of a step in gpu_steps. The rows cover it exactly, from the window's start to its end or
-- to the end of the last work launched in it.
CREATE PERFETTO FUNCTION gpu_critical_path(
  -- When the window begins.
  ts TIMESTAMP,
  -- How long it lasts; -1 for the rest of the trace.
  dur DURATION
)
RETURNS TABLE(
  -- When this part of the path began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- host; the kind of some GPU work, or gpu if that is unknown; or what work waited for before it
  -- began: launch (its own), kernel_wait (the one before it) or queue_wait (another queue).
  kind STRING,
  -- The host's outermost operator, or the work. NULL for host time outside any operator.
  slice_id LONG,
  -- Its name.
  name STRING,
  -- The work's GPU.
  gpu LONG,
  -- The work's queue.
  queue STRING
) AS
WITH frame AS (
  SELECT iif($dur = -1, trace_end(), $ts + $dur) AS end_ts
),
path AS MATERIALIZED (
  SELECT *
  FROM _gpu_walk_path(
    $ts,
    (SELECT end_ts FROM frame),
    (
      SELECT _rows(w.id, w.ts, w.dur, w.launch_utid, w.launch_ts, w.ugpu, w.queue)
      FROM gpu_activity AS w, frame
      WHERE w.dur > 0 AND w.ts + w.dur > $ts AND min(w.ts, coalesce(w.launch_ts, w.ts)) < end_ts
    ),
    (
      SELECT _rows(id, ts, dur, utid)
      FROM _gpu_host_task, frame
      WHERE ts < end_ts AND ts + dur > $ts
    ),
    (
      SELECT _rows(work_id, ts, dur, utid)
      FROM _gpu_host_wait, frame
      WHERE ts < end_ts AND ts + dur > $ts
    )
  )
)
SELECT
  path.ts, path.dur, coalesce(path.kind, w.kind, 'gpu'), path.slice_id,
  coalesce(w.name, slice.name), w.gpu, w.queue
FROM path
LEFT JOIN gpu_activity AS w ON w.id = path.slice_id
LEFT JOIN slice ON slice.id = path.slice_id
ORDER BY path.ts;
