-- The steps by which a frame reaches the screen, from the category graphics.pipeline. Each client
-- of the compositor makes a surface frame, and the GPU process puts those together as a display
-- frame.

CREATE PERFETTO TABLE _chrome_graphics_steps(
  id LONG, ts TIMESTAMP, dur DURATION, step STRING, surface_id LONG, display_id LONG, utid LONG,
  task_ts TIMESTAMP, arg_set_id ARGSETID
) AS
SELECT
  id, ts, dur, extract_arg(arg_set_id, 'chrome_graphics_pipeline.step'),
  extract_arg(arg_set_id, 'chrome_graphics_pipeline.surface_frame_trace_id'),
  extract_arg(arg_set_id, 'chrome_graphics_pipeline.display_trace_id'),
  utid, _chrome_task_start!(s), arg_set_id
FROM _chrome_slice AS s
WHERE name = 'Graphics.Pipeline';

-- The steps of surface frames.
CREATE PERFETTO TABLE chrome_graphics_pipeline_surface_frame_steps(
  LIKE thread_slice(id, ts, dur),
  -- Which step, such as STEP_SUBMIT_COMPOSITOR_FRAME.
  step STRING,
  -- The surface frame; NULL where Chrome gave it no id.
  surface_frame_trace_id LONG,
  LIKE thread_slice(utid),
  -- When the task that it is in began, if recorded.
  task_start_time_ts TIMESTAMP
) AS
SELECT id, ts, dur, step, nullif(surface_id, -1), utid, task_ts
FROM _chrome_graphics_steps
WHERE surface_id IS NOT NULL;

-- The steps of display frames. Of a step that a thread repeats for one frame, only the last is
-- here.
CREATE PERFETTO TABLE chrome_graphics_pipeline_display_frame_steps(
  LIKE chrome_graphics_pipeline_surface_frame_steps(id, ts, dur, step),
  -- The display frame.
  display_trace_id LONG,
  LIKE chrome_graphics_pipeline_surface_frame_steps(utid, task_start_time_ts)
) AS
SELECT id, max(ts), dur, step, display_id, utid, task_ts
FROM _chrome_graphics_steps
WHERE display_id IS NOT NULL
GROUP BY display_id, step, utid;

-- The display frame that first showed each surface frame.
CREATE PERFETTO TABLE chrome_surface_frame_id_to_first_display_id(
  -- The surface frame.
  surface_frame_trace_id LONG,
  -- The display frame.
  display_trace_id LONG
) AS
WITH first_shown AS (
  SELECT surface.item, step.display_trace_id, min(step.ts)
  FROM chrome_graphics_pipeline_display_frame_steps AS step
  CROSS JOIN slice AS s ON s.id = step.id
  CROSS JOIN _chrome_arg_items(
    s.arg_set_id, 'chrome_graphics_pipeline.aggregated_surface_frame_trace_ids'
  ) AS surface
  WHERE step.step = 'STEP_SURFACE_AGGREGATION'
  GROUP BY surface.item
)
SELECT item, display_trace_id FROM first_shown;

-- The surface frame that each input was submitted in.
CREATE PERFETTO TABLE chrome_graphics_pipeline_inputs_to_surface_frames(
  -- The input.
  latency_id LONG,
  -- The surface frame.
  surface_frame_trace_id LONG
) AS
SELECT input.item, nullif(surface_id, -1)
FROM _chrome_graphics_steps AS step
CROSS JOIN _chrome_arg_items(step.arg_set_id, 'chrome_graphics_pipeline.latency_ids') AS input
WHERE step = 'STEP_SUBMIT_COMPOSITOR_FRAME' AND surface_id IS NOT NULL;
