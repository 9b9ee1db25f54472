-- The tracks and slices of GPUs in a Perfetto trace.

-- Slice tracks about graphics: hardware queues, driver logs, fences and buffers.
CREATE PERFETTO TABLE gpu_track(
  -- The track.
  id LONG,
  -- Its name, such as that of a queue.
  name STRING,
  LIKE thread_track(type, parent_id, source_arg_set_id),
  -- The args that tell it from others of its type, such as ugpu.
  dimension_arg_set_id ARGSETID,
  -- The machine that recorded it.
  machine_id LONG,
  -- The same as type.
  scope STRING,
  -- What the driver says of it.
  description STRING,
  -- The graphics context that it is for, if only one.
  context_id LONG
) AS
SELECT
  id, name, type, parent_id, source_arg_set_id, dimension_arg_set_id, machine_id, type,
  extract_arg(source_arg_set_id, 'description'), extract_arg(dimension_arg_set_id, 'context_id')
FROM track
WHERE type GLOB 'drm_*'
  OR type IN ('gpu_log', 'gpu_render_stage', 'graphics_frame_event', 'mali_mcu_state', 'vulkan_events');

-- Counter tracks that belong to a GPU.
CREATE PERFETTO TABLE gpu_counter_track(
  -- The track.
  id LONG,
  -- The counter's name.
  name STRING,
  -- The kind of data on it: gpu_counter, gpu_frequency, gpu_memory or process_gpu_memory.
  type STRING,
  LIKE counter_track(parent_id, source_arg_set_id, machine_id, unit, description),
  -- The GPU, unique across machines.
  ugpu LONG,
  -- The GPU's number on its machine.
  gpu_id LONG
) AS
SELECT
  id, name, type, parent_id, source_arg_set_id, machine_id, unit, description,
  extract_arg(dimension_arg_set_id, 'ugpu') AS ugpu, extract_arg(dimension_arg_set_id, 'gpu')
FROM counter_track
WHERE ugpu IS NOT NULL;

-- Render stages, Vulkan queue submissions and GPU log messages. It is empty for a PyTorch trace:
-- see gpu_activity.
CREATE PERFETTO VIEW gpu_slice(
  -- The slice.
  id LONG,
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- Its track, in gpu_track.
  track_id LONG,
  -- Its category, if it has one.
  category STRING,
  -- The stage's name, or a message's severity.
  name STRING,
  -- How many slices enclose it.
  depth LONG,
  -- The slice that directly encloses it.
  parent_id LONG,
  -- Its args.
  arg_set_id ARGSETID,
  -- The graphics context that it ran in.
  context_id LONG,
  -- The handle of the framebuffer that it drew to.
  render_target LONG,
  -- What the app named that framebuffer.
  render_target_name STRING,
  -- The handle of its Vulkan render pass.
  render_pass LONG,
  -- What the app named that pass.
  render_pass_name STRING,
  -- The handle of its command buffer.
  command_buffer LONG,
  -- What the app named that buffer.
  command_buffer_name STRING,
  -- The frame that it was for, if the driver says.
  frame_id LONG,
  -- The queue submission that it came from.
  submission_id LONG,
  -- The driver's number for its hardware queue.
  hw_queue_id LONG,
  -- The process that it ran for.
  upid LONG,
  -- The subpasses that it covers, such as 0,2.
  render_subpasses STRING,
  -- 1 for graphics, 2 for compute and 0 for other work.
  render_stage_category LONG,
  -- Its stage in terms that all vendors share, if it has an arg of this name.
  standard_stage STRING
) AS
SELECT
  id, ts, dur, track_id, category, name, depth, parent_id, arg_set_id,
  extract_arg(arg_set_id, 'context_id'),
  extract_arg(arg_set_id, 'render_target'), extract_arg(arg_set_id, 'render_target_name'),
  extract_arg(arg_set_id, 'render_pass'), extract_arg(arg_set_id, 'render_pass_name'),
  extract_arg(arg_set_id, 'command_buffer'), extract_arg(arg_set_id, 'command_buffer_name'),
  extract_arg(arg_set_id, 'frame_id'), extract_arg(arg_set_id, 'submission_id'),
  extract_arg(arg_set_id, 'hw_queue_id'), extract_arg(arg_set_id, 'upid'),
  extract_arg(arg_set_id, 'render_subpasses'), extract_arg(arg_set_id, 'render_stage_category'),
  extract_arg(arg_set_id, 'standard_stage')
FROM slice
WHERE track_id IN (
  SELECT id FROM gpu_track WHERE type IN ('gpu_log', 'gpu_render_stage', 'vulkan_events')
);
