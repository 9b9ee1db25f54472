-- The graphics contexts of a Perfetto GPU trace.

-- Each context that a render stage ran in.
CREATE PERFETTO VIEW gpu_context(
  -- The row.
  id LONG,
  -- The context, as gpu_slice names it.
  context_id LONG,
  -- The process that owns it.
  pid LONG,
  -- OPEN_GL, VULKAN, OPEN_CL, CUDA, HIP or UNDEFINED.
  api STRING
) AS
SELECT id, context_id, pid, api FROM _gpu_context;
