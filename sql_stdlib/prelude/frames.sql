-- Android's frames, as SurfaceFlinger saw them.

-- The time that each frame was given.
CREATE PERFETTO TABLE expected_frame_timeline_slice(
  -- The slice.
  id LONG,
  -- When work on the frame was to begin.
  ts TIMESTAMP,
  -- How long it was allowed.
  dur DURATION,
  -- Its track.
  track_id LONG,
  -- Always NULL.
  category STRING,
  -- Its vsync id, as text.
  name STRING,
  -- How many slices enclose it.
  depth LONG,
  -- The slice that directly encloses it.
  parent_id LONG,
  -- Its args.
  arg_set_id ARGSETID,
  -- The vsync id of SurfaceFlinger's frame.
  display_frame_token LONG,
  -- The vsync id of the app's frame; NULL for SurfaceFlinger's own.
  surface_frame_token LONG,
  -- The process that drew it.
  upid LONG,
  -- The layer that it was drawn on.
  layer_name STRING
) AS
SELECT
  s.id, s.ts, s.dur, s.track_id, s.category, s.name, s.depth, s.parent_id, s.arg_set_id,
  extract_arg(s.arg_set_id, 'Display frame token'),
  extract_arg(s.arg_set_id, 'Surface frame token'),
  t._upid,
  extract_arg(s.arg_set_id, 'Layer name')
FROM track AS t
JOIN slice AS s ON s.track_id = t.id
WHERE t.type = 'android_expected_frame_timeline'
ORDER BY s.id;

-- The time that each frame took, and whether it janked.
CREATE PERFETTO TABLE actual_frame_timeline_slice(
  -- The slice.
  id LONG,
  -- When work on the frame began.
  ts TIMESTAMP,
  -- How long it took.
  dur DURATION,
  LIKE expected_frame_timeline_slice(
    track_id, category, name, depth, parent_id, arg_set_id, display_frame_token,
    surface_frame_token, upid, layer_name
  ),
  -- Whether it was shown early, on time, late or never.
  present_type STRING,
  -- 1 if its work ended by the deadline.
  on_time_finish LONG,
  -- 1 if the GPU composed it.
  gpu_composition LONG,
  -- The causes of its jank, or None.
  jank_type STRING,
  -- None, Partial, Full or Unknown.
  jank_severity_type STRING,
  -- Whether its expected times still held.
  prediction_type STRING,
  -- Who is to blame: Self Jank, Other Jank, No Jank and a few more.
  jank_tag STRING,
  -- The same, by SurfaceFlinger's experimental rules.
  jank_tag_experimental STRING,
  -- How bad its jank was.
  jank_score DOUBLE,
  -- How many of its buffers were taken before they were ready.
  latched_unsignaled_count LONG,
  -- How many of those SurfaceFlinger counts as addressable.
  addressable_unsignaled_latch_count LONG,
  -- Whether its buffer was ready when it was taken.
  latched_fence_state STRING
) AS
SELECT
  s.id, s.ts, s.dur, s.track_id, s.category, s.name, s.depth, s.parent_id, s.arg_set_id,
  extract_arg(s.arg_set_id, 'Display frame token'),
  extract_arg(s.arg_set_id, 'Surface frame token'),
  t._upid,
  extract_arg(s.arg_set_id, 'Layer name'),
  extract_arg(s.arg_set_id, 'Present type'),
  extract_arg(s.arg_set_id, 'On time finish'),
  extract_arg(s.arg_set_id, 'GPU composition'),
  extract_arg(s.arg_set_id, 'Jank type'),
  extract_arg(s.arg_set_id, 'Jank severity type'),
  extract_arg(s.arg_set_id, 'Prediction type'),
  extract_arg(s.arg_set_id, 'Jank tag'),
  extract_arg(s.arg_set_id, 'Jank tag (experimental)'),
  extract_arg(s.arg_set_id, 'Jank Severity Score'),
  extract_arg(s.arg_set_id, 'Latched unsignaled count'),
  extract_arg(s.arg_set_id, 'Addressable unsignaled latch count'),
  extract_arg(s.arg_set_id, 'Latched fence state')
FROM track AS t
JOIN slice AS s ON s.track_id = t.id
WHERE t.type = 'android_actual_frame_timeline'
ORDER BY s.id;

-- The steps of graphics buffers on their way to the display.
CREATE PERFETTO TABLE frame_slice(
  -- The slice.
  id LONG,
  -- When the step began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- Its track.
  track_id LONG,
  -- Always NULL.
  category STRING,
  -- The event, or the number of the frame.
  name STRING,
  LIKE expected_frame_timeline_slice(depth, parent_id, arg_set_id),
  -- The buffer's layer.
  layer_name STRING,
  -- The frame that it held.
  frame_number LONG,
  -- From its queueing to the end of the GPU's work on it.
  queue_to_acquire_time LONG,
  -- From then until SurfaceFlinger took it.
  acquire_to_latch_time LONG,
  -- From then until this event.
  latch_to_present_time LONG
) AS
SELECT
  s.id, s.ts, s.dur, s.track_id, s.category, s.name, s.depth, s.parent_id, s.arg_set_id,
  extract_arg(s.arg_set_id, 'layer_name'),
  extract_arg(s.arg_set_id, 'frame_number'),
  extract_arg(s.arg_set_id, 'queue_to_acquire_time'),
  extract_arg(s.arg_set_id, 'acquire_to_latch_time'),
  extract_arg(s.arg_set_id, 'latch_to_present_time')
FROM track AS t
JOIN slice AS s ON s.track_id = t.id
WHERE t.type = 'graphics_frame_event'
ORDER BY s.id;
