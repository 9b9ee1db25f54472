-- GPUs and the work that they ran, alike for Perfetto and PyTorch (Kineto) traces.

-- Each GPU that the trace describes or mentions. What the trace does not say is NULL.
CREATE PERFETTO TABLE gpu_inventory(
  -- The GPU, unique across machines. In a PyTorch trace it is the device's number.
  ugpu LONG,
  -- Its number on its machine.
  gpu LONG,
  -- Its machine.
  machine_id LONG,
  -- That machine's name.
  machine_name STRING,
  -- What its driver calls it.
  name STRING,
  -- Who made it. In a PyTorch trace, whose brand its name starts with.
  vendor STRING,
  -- The product.
  model STRING,
  -- Its design, as the driver puts it: Ampere, sm_90 or gfx90a.
  architecture STRING,
  -- How much memory it has.
  memory_bytes LONG
) AS
WITH device AS (
  SELECT ugpu, gpu, machine_id, name, vendor, model, architecture, NULL AS memory_bytes FROM gpu
  UNION ALL
  SELECT ugpu, gpu, 0, name, vendor, name, architecture, memory_bytes FROM _kineto_gpu
)
SELECT ugpu, gpu, machine_id, machine.name, device.name, vendor, model, architecture, memory_bytes
FROM device
LEFT JOIN machine ON machine.id = machine_id
ORDER BY ugpu;

-- Each piece of work that a GPU ran: a kernel, a copy, a fill or a render stage.
CREATE PERFETTO TABLE gpu_activity(
  -- Its slice, which has its args.
  id LONG,
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted; -1 if it never ended.
  dur DURATION,
  -- The GPU, in gpu_inventory.
  ugpu LONG,
  -- That GPU's number on its machine.
  gpu LONG,
  -- Its hardware queue or stream.
  queue STRING,
  -- The name of the kernel, or else of the slice.
  name STRING,
  -- compute, communication, copy (fills too) or graphics; NULL if the trace does not show which.
  kind STRING,
  -- The process that it ran for.
  upid LONG,
  -- The slice of the host call that launched it, where known.
  launch_slice_id LONG,
  -- That call's name.
  launch_name STRING,
  -- When that call began.
  launch_ts TIMESTAMP,
  -- The thread that made that call.
  launch_utid LONG
) AS
WITH work AS (
  SELECT w.slice_id, w.ts, w.dur, ugpu, queue, w.name, kind, upid, launch_slice_id, utid
  FROM _render_stage_work AS w
  LEFT JOIN _render_stage_launch USING (slice_id)
  UNION ALL
  SELECT w.slice_id, w.ts, w.dur, ugpu, queue, w.name, kind, NULL, launch_slice_id, utid
  FROM _kineto_work AS w
  CROSS JOIN _kineto_gpu USING (gpu)
  LEFT JOIN _kineto_launch USING (slice_id)
),
-- The kernels of NCCL, its kin for other hardware, and the all-reduces of inference servers.
collective AS MATERIALIZED (
  SELECT name
  FROM (SELECT name FROM _render_stage_work UNION SELECT name FROM _kineto_work)
  WHERE name REGEXP '^(void )?(\w+::)*(nccl|rccl|msccl|oneccl|nvshmem|deep_ep|cross_device_reduce)'
)
SELECT
  w.slice_id, w.ts, w.dur, w.ugpu, device.gpu, w.queue, w.name,
  iif(w.name IN collective, 'communication', w.kind),
  coalesce(w.upid, thread.upid), w.launch_slice_id, launch.name, launch.ts, w.utid
FROM work AS w
LEFT JOIN gpu_inventory AS device USING (ugpu)
LEFT JOIN slice AS launch ON launch.id = w.launch_slice_id
LEFT JOIN thread USING (utid)
ORDER BY w.slice_id;

-- The time that GPUs spent on work of each name, the most first.
CREATE PERFETTO TABLE gpu_kernel_summary(
  -- The name, as in gpu_activity.
  name STRING,
  -- Its kind, as in gpu_activity.
  kind STRING,
  -- How many times it ran to its end, on any GPU.
  count LONG,
  -- The sum of the durations.
  total_ns DURATION,
  -- Their mean.
  mean_ns DOUBLE,
  -- The longest.
  max_ns DURATION,
  -- total_ns as a percentage of that of all rows.
  share_pct DOUBLE
) AS
SELECT
  name, kind, count(*), sum(dur) AS total_ns, avg(dur), max(dur),
  100.0 * sum(dur) / total(sum(dur)) OVER ()
FROM gpu_activity
WHERE dur >= 0
GROUP BY name, kind
ORDER BY total_ns DESC, name;
