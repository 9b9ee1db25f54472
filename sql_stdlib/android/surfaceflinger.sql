-- What SurfaceFlinger did with the frames that apps drew.

-- Which frame of the display each frame of an app was shown in.
CREATE PERFETTO TABLE android_app_to_sf_frame_timeline_match(
  -- The app's process.
  app_upid LONG,
  -- The vsync id of its frame.
  app_vsync LONG,
  -- SurfaceFlinger's process.
  sf_upid LONG,
  -- The vsync id of the display's frame.
  sf_vsync LONG
) AS
SELECT DISTINCT drawn.upid, drawn.frame_id, shown.upid, shown.frame_id
FROM _frames_actual AS shown
CROSS JOIN flow ON flow.slice_in = shown.id
CROSS JOIN _frames_actual AS drawn ON drawn.id = flow.slice_out
WHERE NOT shown.is_app AND drawn.is_app
ORDER BY 1, 2, 4;

-- SurfaceFlinger's own summary of each frame. Times are in nanoseconds.
CREATE PERFETTO TABLE android_surfaceflinger_workloads(
  -- When it was reported.
  ts TIMESTAMP,
  -- What the frame was composed for, such as a display or a screenshot.
  source STRING,
  -- The name of that output.
  output_name STRING,
  -- The frame's vsync id.
  sf_vsync LONG,
  -- CPU time for the whole frame.
  sf_cpu_frame_signal_nanos LONG,
  -- The part of it for applying transactions.
  sf_cpu_commit_nanos LONG,
  -- The part of it for composing.
  sf_cpu_composite_nanos LONG,
  -- The hardware composer's time to present.
  hwc_present_nanos LONG,
  -- Its time to validate.
  hwc_validate_nanos LONG,
  -- Its time in the call that does either.
  hwc_present_or_validate_nanos LONG,
  -- RenderEngine's time to draw layers.
  re_draw_layers_nanos LONG,
  -- The time until the GPU finished them.
  re_gpu_completion_nanos LONG,
  -- Skia's time to flush.
  skia_flush_nanos LONG,
  -- Skia's time to submit.
  skia_submit_nanos LONG,
  -- The number of layers that the GPU composed.
  gpu_composited_layers LONG,
  -- The number that the display's hardware composed.
  dpu_composited_layers LONG
) AS
SELECT
  ts
  _for_each!(
    ('source', 'output_name', 'vsync_id'),
    (, extract_arg(arg_set_id, 'surfaceflinger_workload.' || {item}))
  )
  _for_each!(
    ('sf_cpu.frame_signal', 'sf_cpu.commit', 'sf_cpu.composite', 'hwc.present', 'hwc.validate',
      'hwc.present_or_validate', 're.draw_layers', 're.gpu_completion', 'skia.flush',
      'skia.submit'),
    (, extract_arg(arg_set_id, 'surfaceflinger_workload.summary.timings.' || {item} || '_nanos'))
  )
  _for_each!(
    ('gpu_composited_layers', 'dpu_composited_layers'),
    (, extract_arg(arg_set_id, 'surfaceflinger_workload.summary.stats.' || {item}))
  )
FROM slice
WHERE name = 'WorkloadSummary' AND category = 'rendering';
