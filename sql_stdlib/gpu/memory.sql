-- What PyTorch's allocator held on each GPU, in a trace recorded with profile_memory=True.

-- Each allocation and release on a GPU, with the memory in use until the next.
CREATE PERFETTO TABLE gpu_memory_timeline(
  -- Its slice.
  id LONG,
  -- When it happened.
  ts TIMESTAMP,
  -- How long until the GPU's next, or the trace's end.
  dur DURATION,
  -- The GPU's number.
  gpu LONG,
  -- The size allocated; negative for a release.
  bytes LONG,
  -- All that tensors then held. If the trace has no totals, it counts from 0 at its start.
  allocated_bytes LONG,
  -- All that the allocator had taken from the device, in use or cached.
  reserved_bytes LONG,
  -- The slice in which it happened, usually an operator.
  parent_slice_id LONG,
  -- That slice's name.
  parent_name STRING
) AS
WITH event AS MATERIALIZED (
  SELECT
    id, ts, parent_id, extract_arg(arg_set_id, 'args.Device Id') AS gpu,
    extract_arg(arg_set_id, 'args.Bytes') AS bytes,
    extract_arg(arg_set_id, 'args.Total Allocated') AS allocated,
    extract_arg(arg_set_id, 'args.Total Reserved') AS reserved
  FROM slice
  -- Device type 0 is the CPU.
  WHERE name = '[memory]' AND extract_arg(arg_set_id, 'args.Device Type') != 0
)
SELECT
  e.id, e.ts, coalesce(lead(e.ts) OVER by_time, trace_end()) - e.ts, gpu, bytes,
  coalesce(allocated, sum(bytes) OVER by_time), reserved, parent.id, parent.name
FROM event AS e
LEFT JOIN slice AS parent ON parent.id = e.parent_id
WINDOW by_time AS (PARTITION BY gpu ORDER BY e.id)
ORDER BY gpu, e.id;
