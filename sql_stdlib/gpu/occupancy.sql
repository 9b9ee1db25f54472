-- Whether each GPU was kept busy, and what the host was doing when it was not.

-- The stretches in which a GPU had work on any of its queues, and again for compute alone.
CREATE PERFETTO TABLE _gpu_burst(ugpu LONG, compute_only BOOL, ts TIMESTAMP, end_ts TIMESTAMP) AS
SELECT ugpu, compute_only, ts, ts + dur
FROM interval_merge_overlapping_partitioned!(
  (
    SELECT ts, dur, ugpu, 0 AS compute_only FROM gpu_activity WHERE dur > 0
    UNION ALL
    SELECT ts, dur, ugpu, 1 FROM gpu_activity WHERE dur > 0 AND kind = 'compute'
  ),
  (ugpu, compute_only)
);

-- A GPU that works for nine tenths of the time would gain little from a faster host.
CREATE PERFETTO MACRO _gpu_verdict(busy Expr, whole Expr) RETURNS Expr AS
CASE WHEN $whole > 0 THEN iif(10.0 * $busy >= 9.0 * $whole, 'GPU-bound', 'host-bound') END;

-- How busy each GPU that ran anything was. Work on several queues at once counts once.
CREATE PERFETTO TABLE gpu_occupancy(
  -- The GPU, in gpu_inventory.
  ugpu LONG,
  -- Its number on its machine.
  gpu LONG,
  -- What its driver calls it.
  name STRING,
  -- When its first work began.
  ts TIMESTAMP,
  -- From then to the end of its last work.
  active_span_ns DURATION,
  -- The time in which it had work of any kind.
  busy_ns DURATION,
  -- The time in which it had work of kind compute.
  compute_busy_ns DURATION,
  -- The rest of the active span: the sum of its rows in gpu_idle_gaps.
  idle_ns DURATION,
  -- busy_ns as a percentage of the active span.
  busy_pct_of_active DOUBLE,
  -- busy_ns as a percentage of the whole trace.
  busy_pct_of_trace DOUBLE,
  -- GPU-bound if it was busy for at least 90% of the active span, and otherwise host-bound.
  verdict STRING
) AS
WITH usage AS (
  SELECT
    ugpu, min(ts) AS ts, max(end_ts) - min(ts) AS span,
    sum(iif(compute_only, 0, end_ts - ts)) AS busy,
    sum(iif(compute_only, end_ts - ts, 0)) AS compute
  FROM _gpu_burst
  GROUP BY ugpu
)
SELECT
  ugpu, gpu, name, ts, span, busy, compute, span - busy,
  100.0 * busy / span, 100.0 * busy / trace_dur(), _gpu_verdict!(busy, span)
FROM usage
JOIN gpu_inventory USING (ugpu)
ORDER BY ugpu;

-- How busy each GPU of gpu_occupancy was in a window of time, such as a training step.
CREATE PERFETTO FUNCTION gpu_occupancy_in_interval(
  -- When the window begins.
  ts TIMESTAMP,
  -- How long it lasts; -1 for the rest of the trace.
  dur DURATION
)
RETURNS TABLE(
  -- The GPU, in gpu_inventory.
  ugpu LONG,
  -- Its number on its machine.
  gpu LONG,
  -- What its driver calls it.
  name STRING,
  -- From the start of its first work in the window to the end of its last.
  active_span_ns DURATION,
  -- The time in which it had work of any kind.
  busy_ns DURATION,
  -- The time in which it had work of kind compute.
  compute_busy_ns DURATION,
  -- The rest of the window.
  idle_ns DURATION,
  -- busy_ns as a percentage of the active span.
  busy_pct_of_active DOUBLE,
  -- busy_ns as a percentage of the window.
  busy_pct_of_window DOUBLE,
  -- GPU-bound if it was busy for at least 90% of the window, and otherwise host-bound.
  verdict STRING
) AS
WITH frame AS (
  SELECT max(iif($dur = -1, trace_end() - $ts, $dur), 0) AS length
),
-- Only the last burst to begin before the window can reach into it.
lane AS MATERIALIZED (
  SELECT
    g.ugpu, k.compute_only, $ts + length AS last_ts,
    coalesce(
      (
        SELECT b.ts
        FROM _gpu_burst AS b
        WHERE b.ugpu = g.ugpu AND b.compute_only = k.compute_only AND b.ts <= $ts
        ORDER BY b.ts DESC
        LIMIT 1
      ),
      $ts
    ) AS first_ts
  FROM gpu_occupancy AS g, (SELECT 0 AS compute_only UNION ALL SELECT 1) AS k, frame
),
clipped AS (
  SELECT l.ugpu, l.compute_only, max(b.ts, $ts) AS ts, min(b.end_ts, l.last_ts) AS end_ts
  FROM lane AS l
  LEFT JOIN _gpu_burst AS b
    ON b.ugpu = l.ugpu AND b.compute_only = l.compute_only
    AND b.ts >= l.first_ts AND b.ts < l.last_ts AND b.end_ts > $ts
),
usage AS (
  SELECT
    ugpu, coalesce(max(end_ts) - min(ts), 0) AS span,
    coalesce(sum(iif(compute_only, 0, end_ts - ts)), 0) AS busy,
    coalesce(sum(iif(compute_only, end_ts - ts, 0)), 0) AS compute
  FROM clipped
  GROUP BY ugpu
)
SELECT
  ugpu, gpu, name, span, busy, compute, length - busy,
  100.0 * busy / span, 100.0 * busy / length, _gpu_verdict!(busy, length)
FROM usage
JOIN gpu_inventory USING (ugpu), frame
ORDER BY ugpu;

-- The gaps between bursts, each with the work that ends it.
CREATE PERFETTO TABLE _gpu_gap(
  ts TIMESTAMP, dur DURATION, ugpu LONG, gpu LONG, machine_id LONG, next_id LONG, utid LONG,
  upid LONG
) AS
WITH gap AS (
  SELECT ugpu, lag(end_ts) OVER (PARTITION BY ugpu ORDER BY ts) AS ts, ts AS end_ts
  FROM _gpu_burst
  WHERE compute_only = 0
)
SELECT gap.ts, end_ts - gap.ts, gap.ugpu, device.gpu, machine_id, min(next.id), launch_utid, upid
FROM gap
CROSS JOIN gpu_inventory AS device USING (ugpu)
CROSS JOIN gpu_activity AS next ON next.ugpu = gap.ugpu AND next.ts = end_ts AND next.dur > 0
WHERE gap.ts IS NOT NULL
GROUP BY gap.ugpu, gap.ts;

-- Slices of the host's threads. Kineto also writes, as threads, each device's streams and the
-- span of the recording itself.
CREATE PERFETTO VIEW _gpu_host_slice(
  ts TIMESTAMP, dur DURATION, id LONG, utid LONG, upid LONG, machine_id LONG
) AS
SELECT s.ts, s.dur, s.id, t.utid, thread.upid, t.machine_id
FROM slice AS s
CROSS JOIN thread_track AS t ON t.id = s.track_id
CROSS JOIN thread USING (utid)
WHERE s.dur != 0
  AND coalesce(s.category, '') NOT IN ('gpu_user_annotation', 'cuda_sync', 'cuda_profiler_range')
  AND NOT (s.category IS 'Trace' AND s.name GLOB 'PyTorch Profiler*')
  AND NOT EXISTS (SELECT 1 FROM _kineto_work AS w WHERE w.slice_id = s.id);

-- Each stretch between two pieces of work in which a GPU had none, with the host slice that best
-- accounts for it. That is the shortest slice to cover more than half of the gap: on the thread
-- that launched the next work if possible, else in its process, else on its machine. Failing that
-- it is the slice that covers the most.
CREATE PERFETTO TABLE gpu_idle_gaps(
  -- When the gap began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- The GPU, in gpu_inventory.
  ugpu LONG,
  -- Its number on its machine.
  gpu LONG,
  -- The work that ended the gap, in gpu_activity.
  next_activity_id LONG,
  -- The host slice; NULL if none overlaps the gap.
  host_slice_id LONG,
  -- That slice's name.
  host_slice_name STRING,
  -- How much of the gap it covers.
  host_overlap_ns DURATION,
  -- Its thread.
  host_utid LONG,
  -- That thread's name.
  host_thread_name STRING
) AS
WITH cover AS MATERIALIZED (
  SELECT gap_id, slice_id, overlap, utid
  FROM _gpu_gap_cover(
    (SELECT _rows(ts, dur, next_id, utid, upid, machine_id) FROM _gpu_gap),
    (
      SELECT _rows(ts, iif(dur = -1, trace_end() - ts, dur), id, utid, upid, machine_id)
      FROM _gpu_host_slice
    )
  )
)
SELECT
  gap.ts, gap.dur, gap.ugpu, gap.gpu, gap.next_id, cover.slice_id, slice.name, cover.overlap,
  cover.utid, thread.name
FROM cover
CROSS JOIN _gpu_gap AS gap ON gap.next_id = cover.gap_id
LEFT JOIN slice ON slice.id = cover.slice_id
LEFT JOIN thread ON thread.utid = cover.utid
ORDER BY gap.ugpu, gap.ts;
