-- The GPU work in a trace from PyTorch's profiler, Kineto, where a device's streams are threads.

-- Kernels, copies and fills. Other programs also have a category named kernel, so something else
-- has to show that a GPU ran it. Kineto gives a device's events its number as their pid.
CREATE PERFETTO TABLE _kineto_work(
  slice_id LONG, ts TIMESTAMP, dur DURATION, name STRING, gpu LONG, queue STRING, kind STRING,
  correlation LONG
) AS
WITH candidate AS (
  SELECT
    s.id, s.ts, s.dur, s.name, s.category, t.utid,
    extract_arg(s.arg_set_id, 'args.device') AS device,
    extract_arg(s.arg_set_id, 'args.stream') AS stream,
    extract_arg(s.arg_set_id, 'args.correlation') AS correlation,
    extract_arg(s.arg_set_id, 'args.Collective name') AS collective
  FROM slice AS s
  CROSS JOIN thread_track AS t ON t.id = s.track_id
  WHERE s.category IN ('kernel', 'gpu_memcpy', 'gpu_memset', 'Kernel', 'Memcpy', 'Memset')
)
SELECT
  c.id, c.ts, c.dur, c.name,
  CAST(coalesce(c.device, process.pid) AS INTEGER),
  coalesce('stream ' || c.stream, trim(thread.name)),
  CASE
    WHEN lower(c.category) != 'kernel' THEN 'copy'
    WHEN c.collective IS NOT NULL THEN 'communication'
    ELSE 'compute'
  END,
  c.correlation
FROM candidate AS c
CROSS JOIN thread USING (utid)
LEFT JOIN process USING (upid)
WHERE c.category GLOB 'gpu_*'
  OR coalesce(c.device, c.stream, c.correlation) IS NOT NULL
  OR EXISTS (SELECT 1 FROM _kineto_device);

-- Calls to the runtime or driver, of any vendor.
CREATE PERFETTO TABLE _kineto_call(slice_id LONG, ts TIMESTAMP, utid LONG, correlation LONG) AS
SELECT s.id, s.ts, t.utid, extract_arg(s.arg_set_id, 'args.correlation')
FROM slice AS s
CROSS JOIN thread_track AS t ON t.id = s.track_id
WHERE s.category GLOB '*_runtime' OR s.category GLOB '*_driver' OR s.category = 'Runtime';

-- The call that launched each piece of work. Correlation ids repeat in a file that merges several
-- recordings, and the nearest call then counts.
CREATE PERFETTO TABLE _kineto_launch(
  slice_id LONG, launch_slice_id LONG, utid LONG, distance DOUBLE
) AS
SELECT w.slice_id, c.slice_id, c.utid, min(abs(1.0 * (w.ts - c.ts)))
FROM _kineto_work AS w
CROSS JOIN _kineto_call AS c USING (correlation)
GROUP BY w.slice_id;

-- The devices that the file describes or that ran something, numbered on from those of `gpu`.
CREATE PERFETTO TABLE _kineto_gpu(
  ugpu LONG, gpu LONG, name STRING, vendor STRING, architecture STRING, memory_bytes LONG
) AS
WITH number AS (
  SELECT gpu FROM _kineto_device UNION SELECT gpu FROM _kineto_work
),
described AS (
  SELECT
    gpu, name, architecture, compute_major, compute_minor, memory_bytes,
    CASE
      WHEN name REGEXP '^(NVIDIA|Tesla|Quadro|GeForce|TITAN|GRID)\b' THEN 'NVIDIA'
      WHEN name REGEXP '^(AMD|Radeon|Instinct)\b' OR architecture GLOB 'gfx*' THEN 'AMD'
      WHEN name GLOB 'Intel*' THEN 'Intel'
    END AS vendor
  FROM _kineto_device
  WHERE id IN (SELECT min(id) FROM _kineto_device GROUP BY gpu)
)
SELECT
  gpu + (SELECT count(*) FROM gpu), gpu, name, vendor,
  coalesce(architecture, iif(vendor = 'NVIDIA', 'sm_' || compute_major || compute_minor, NULL)),
  memory_bytes
FROM number
LEFT JOIN described USING (gpu)
WHERE gpu IS NOT NULL;
