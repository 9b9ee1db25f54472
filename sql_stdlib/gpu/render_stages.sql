-- The GPU work in a Perfetto trace: its render stages.

-- Where the driver gives no category, a stage's kind shows in its name or in what it refers to.
CREATE PERFETTO TABLE _render_stage_work(
  slice_id LONG, ts TIMESTAMP, dur DURATION, name STRING, ugpu LONG, queue STRING, kind STRING,
  upid LONG, submission_id LONG
) AS
WITH queue AS MATERIALIZED (
  SELECT id, name, extract_arg(dimension_arg_set_id, 'ugpu') AS ugpu
  FROM gpu_track
  WHERE type = 'gpu_render_stage'
),
stage AS (
  SELECT
    s.*, q.ugpu, q.name AS queue,
    coalesce(
      extract_arg(s.arg_set_id, 'kernel_demangled_name'), extract_arg(s.arg_set_id, 'kernel_name')
    ) AS kernel
  FROM gpu_slice AS s
  CROSS JOIN queue AS q ON q.id = s.track_id
)
SELECT
  id, ts, dur, coalesce(kernel, name), ugpu, queue,
  CASE
    WHEN render_stage_category = 1 THEN 'graphics'
    WHEN render_stage_category = 2 OR kernel IS NOT NULL THEN 'compute'
    WHEN lower(name) REGEXP 'copy|memcpy|memset|blit|transfer' THEN 'copy'
    WHEN lower(name) REGEXP 'compute|dispatch|kernel' THEN 'compute'
    WHEN render_pass != 0 OR render_target != 0 THEN 'graphics'
  END,
  (SELECT upid FROM process WHERE process.upid = stage.upid AND pid != 0),
  nullif(submission_id, 0)
FROM stage;

-- Vulkan's queue submissions, which lie on a track of their own and name their thread in args.
CREATE PERFETTO TABLE _vulkan_submission(
  slice_id LONG, ts TIMESTAMP, submission_id LONG, machine_id LONG, pid LONG, utid LONG
) AS
SELECT
  s.id, s.ts, s.submission_id, t.machine_id, extract_arg(s.arg_set_id, 'pid'),
  (
    SELECT max(utid)
    FROM thread
    WHERE tid = extract_arg(s.arg_set_id, 'tid') AND thread.machine_id = t.machine_id
  )
FROM gpu_track AS t
CROSS JOIN gpu_slice AS s ON s.track_id = t.id
WHERE t.type = 'vulkan_events';

-- The host call that launched each stage: the latest that has a flow to it or, in the same
-- process, its submission id.
CREATE PERFETTO TABLE _render_stage_launch(
  slice_id LONG, launch_slice_id LONG, utid LONG, ts TIMESTAMP
) AS
WITH candidate AS (
  SELECT w.slice_id, host.id AS launch_slice_id, t.utid, host.ts
  FROM _render_stage_work AS w
  CROSS JOIN flow ON flow.slice_in = w.slice_id
  CROSS JOIN slice AS host ON host.id = flow.slice_out
  LEFT JOIN thread_track AS t ON t.id = host.track_id
  WHERE host.track_id NOT IN (SELECT id FROM gpu_track)
  UNION ALL
  SELECT w.slice_id, v.slice_id, v.utid, v.ts
  FROM _render_stage_work AS w
  CROSS JOIN _vulkan_submission AS v USING (submission_id)
  WHERE v.ts <= w.ts
    AND v.machine_id = (SELECT machine_id FROM gpu WHERE gpu.id = w.ugpu)
    AND v.pid = coalesce((SELECT pid FROM process WHERE process.upid = w.upid), v.pid)
)
SELECT slice_id, launch_slice_id, utid, max(ts)
FROM candidate
GROUP BY slice_id;
