-- Whether each GPU was kept busy, and what the host was doing when it was not.

-- The stretches in which a GPU had work on any of its queues: for all work, for compute, for
-- communication, for either of those, and for its own, which is all but communication.
CREATE PERFETTO TABLE _gpu_burst(ugpu LONG, part STRING, ts TIMESTAMP, end_ts TIMESTAMP) AS
SELECT ugpu, part, ts, ts + dur
FROM interval_merge_overlapping_partitioned!(
  (
    SELECT ts, iif(dur = -1, trace_end() - ts, dur) AS dur, ugpu, part
    FROM gpu_activity
    CROSS JOIN _gpu_part
    WHERE iif(dur = -1, ts < trace_end(), dur > 0)
      AND CASE part
        WHEN 'all' THEN 1
        WHEN 'either' THEN kind IN ('compute', 'communication')
        WHEN 'own' THEN kind IS NOT 'communication'
        ELSE kind = part
      END
  ),
  (ugpu, part)
);

CREATE PERFETTO TABLE _gpu_part(part STRING) AS
VALUES ('all'), ('compute'), ('communication'), ('either'), ('own');

-- The time of one part, among rows of _gpu_burst.
CREATE PERFETTO MACRO _gpu_time_of(wanted Expr) RETURNS Expr AS
coalesce(sum(iif(part = $wanted, end_ts - ts, 0)), 0);

-- A GPU that does its own work for nine tenths of the time would gain little from a faster host or
-- network. A collective mostly waits, so it does not count.
CREATE PERFETTO MACRO _gpu_verdict(own Expr, busy Expr, whole Expr) RETURNS Expr AS
CASE
  WHEN NOT $whole > 0 THEN NULL
  WHEN 10.0 * $own >= 9.0 * $whole THEN 'GPU-bound'
  WHEN $busy - $own > $whole - $busy THEN 'communication-bound'
  WHEN $whole > 0 THEN 'host-bound'
END;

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
  -- busy_ns as a percentage of the time in which the recording ran.
  busy_pct_of_trace DOUBLE,
  -- GPU-bound if work other than communication fills 90% of the active span. Otherwise
  -- communication-bound if that alone fills more of it than idle time does, or else host-bound.
  verdict STRING
) AS
WITH usage AS (
  SELECT
    ugpu, min(ts) AS ts, max(end_ts) - min(ts) AS span,
    _gpu_time_of!('all') AS busy, _gpu_time_of!('compute') AS compute, _gpu_time_of!('own') AS own
  FROM _gpu_burst
  GROUP BY ugpu
),
-- A trace's bounds take in events from before and after that: old logs, Python's open frames.
recording AS (
  SELECT
    max(
      coalesce(min(ts), extract_metadata('tracing_started_ns'), trace_start()), trace_start()
    ) AS first_ts,
    coalesce(max(ts + dur), trace_end()) AS last_ts
  FROM slice
  WHERE category = 'Trace' AND name GLOB 'PyTorch Profiler*'
)
SELECT
  ugpu, gpu, name, ts, span, busy, compute, span - busy,
  100.0 * busy / span,
  100.0 * busy / (max(last_ts, max(ts + span) OVER ()) - min(first_ts, min(ts) OVER ())),
  _gpu_verdict!(own, busy, span)
FROM usage
JOIN gpu_inventory USING (ugpu), recording
ORDER BY ugpu;

-- How much of each GPU's communication was hidden behind its compute.
CREATE PERFETTO TABLE gpu_communication_overlap(
  LIKE gpu_occupancy(gpu),
  -- The time in which it had work of kind communication.
  communication_ns DURATION,
  -- The part of that in which it also had work of kind compute.
  overlap_ns DURATION,
  -- overlap_ns as a percentage of communication_ns; NULL if there was none.
  overlap_pct DOUBLE,
  LIKE gpu_occupancy(ugpu)
) AS
WITH usage AS (
  SELECT
    ugpu, _gpu_time_of!('communication') AS communication,
    _gpu_time_of!('communication') + _gpu_time_of!('compute') - _gpu_time_of!('either') AS overlap
  FROM _gpu_burst
  GROUP BY ugpu
)
SELECT gpu, communication, overlap, 100.0 * overlap / communication, ugpu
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
  -- As in gpu_occupancy, but of the window.
  verdict STRING
) AS
WITH frame AS (
  SELECT max(iif($dur = -1, trace_end() - $ts, $dur), 0) AS length
),
-- Only the last burst to begin before the window can reach into it.
lane AS MATERIALIZED (
  SELECT
    g.ugpu, k.part, $ts + length AS last_ts,
    coalesce(
      (
        SELECT b.ts
        FROM _gpu_burst AS b
        WHERE b.ugpu = g.ugpu AND b.part = k.part AND b.ts <= $ts
        ORDER BY b.ts DESC
        LIMIT 1
      ),
      $ts
    ) AS first_ts
  FROM gpu_occupancy AS g, _gpu_part AS k, frame
  WHERE k.part IN ('all', 'compute', 'own')
),
clipped AS (
  SELECT l.ugpu, l.part, max(b.ts, $ts) AS ts, min(b.end_ts, l.last_ts) AS end_ts
  FROM lane AS l
  LEFT JOIN _gpu_burst AS b
    ON b.ugpu = l.ugpu AND b.part = l.part
    AND b.ts >= l.first_ts AND b.ts < l.last_ts AND b.end_ts > $ts
),
usage AS (
  SELECT
    ugpu, coalesce(max(end_ts) - min(ts), 0) AS span,
    _gpu_time_of!('all') AS busy, _gpu_time_of!('compute') AS compute, _gpu_time_of!('own') AS own
  FROM clipped
  GROUP BY ugpu
)
SELECT
  ugpu, gpu, name, span, busy, compute, length - busy,
  100.0 * busy / span, 100.0 * busy / length, _gpu_verdict!(own, busy, length)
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
  WHERE part = 'all'
)
SELECT gap.ts, end_ts - gap.ts, gap.ugpu, device.gpu, machine_id, min(next.id), launch_utid, upid
FROM gap
CROSS JOIN gpu_inventory AS device USING (ugpu)
CROSS JOIN gpu_activity AS next ON next.ugpu = gap.ugpu AND next.ts = end_ts AND next.dur != 0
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
