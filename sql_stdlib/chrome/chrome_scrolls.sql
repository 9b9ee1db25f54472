-- Scrolls, and the way of each of their updates from the finger to the screen. From the categories
-- input, input.scrolling, latencyInfo and graphics.pipeline.

-- A row for each scroll.
CREATE PERFETTO TABLE chrome_scrolls(
  -- The scroll, counted from 1.
  id LONG,
  -- When its first update was made.
  ts TIMESTAMP,
  -- The time until its last was shown.
  dur DURATION,
  -- Always NULL.
  gesture_scroll_begin_ts TIMESTAMP,
  -- Always NULL.
  gesture_scroll_end_ts TIMESTAMP
) AS
SELECT scroll_id, min(ts), max(ts + max(dur, 0)) - min(ts), NULL, NULL
FROM chrome_gesture_scroll_updates
GROUP BY scroll_id;

-- The ids by which each scroll update is known along its way.
CREATE PERFETTO TABLE chrome_scroll_update_refs(
  -- The update, as in chrome_inputs.
  scroll_update_latency_id LONG,
  -- The touch that it was made from.
  touch_move_latency_id LONG,
  -- The update that it was merged into; else itself.
  presentation_latency_id LONG,
  -- The surface frame that it was submitted in.
  surface_frame_id LONG,
  -- The display frame that showed it.
  display_trace_id LONG
) AS
SELECT
  input.latency_id, touch.touch_move_latency_id,
  ifnull(merge.presented_latency_id, input.latency_id), surface.surface_frame_trace_id,
  display.display_trace_id
FROM chrome_inputs AS input
LEFT JOIN chrome_touch_move_to_scroll_update AS touch
  ON touch.scroll_update_latency_id = input.latency_id
LEFT JOIN chrome_coalesced_inputs AS merge ON merge.coalesced_latency_id = input.latency_id
LEFT JOIN chrome_graphics_pipeline_inputs_to_surface_frames AS surface USING (latency_id)
LEFT JOIN chrome_surface_frame_id_to_first_display_id AS display USING (surface_frame_trace_id)
WHERE input.input_type = 'GESTURE_SCROLL_UPDATE_EVENT';

-- The first time that each input, surface frame and display frame took each step, so that joining
-- it repeats no row. `task_ts` includes the task's time before the step, where that is known.
CREATE PERFETTO TABLE _chrome_steps(
  owner LONG, step STRING, id LONG, utid LONG, ts TIMESTAMP, task_ts TIMESTAMP, end_ts TIMESTAMP
) AS
WITH steps(owner, step, id, utid, ts, dur, task_ts) AS (
  SELECT latency_id, 'input ' || step, slice_id, utid, ts, dur, task_start_time_ts
  FROM chrome_input_pipeline_steps
  UNION ALL
  SELECT surface_frame_trace_id, 'surface ' || step, id, utid, ts, dur, task_start_time_ts
  FROM chrome_graphics_pipeline_surface_frame_steps
  UNION ALL
  SELECT display_trace_id, 'display ' || step, id, utid, ts, dur, task_start_time_ts
  FROM chrome_graphics_pipeline_display_frame_steps
)
SELECT owner, step, id, utid, min(ts), ifnull(task_ts, ts), ts + nullif(dur, -1)
FROM steps
GROUP BY owner, step;

CREATE PERFETTO MACRO _chrome_join_step(alias ColumnName, owner Expr, step Expr) RETURNS Expr AS
LEFT JOIN _chrome_steps AS $alias ON $alias.owner = $owner AND $alias.step = $step;

-- The way of each scroll update until the compositor has applied it.
CREATE PERFETTO TABLE chrome_scroll_update_input_pipeline(
  -- The update, as in chrome_inputs.
  id LONG,
  LIKE chrome_gesture_scroll_updates(scroll_id),
  -- Its frame, in chrome_scroll_update_frame_pipeline.
  presented_in_frame_id LONG,
  LIKE chrome_gesture_scroll_updates(is_presented, is_janky),
  -- 1 if it is part of a fling, and so has no touch.
  is_inertial BOOL,
  -- 1 if it began its scroll.
  is_first_scroll_update_in_scroll BOOL,
  -- 1 if it is the earliest in its frame.
  is_first_scroll_update_in_frame BOOL,
  -- When the system made the input.
  generation_ts TIMESTAMP,
  -- When Android's InputReader had finished with it.
  input_reader_processing_end_ts TIMESTAMP,
  -- When InputDispatcher had.
  input_dispatcher_processing_end_ts TIMESTAMP,
  -- From its making until the browser had it.
  generation_to_browser_main_dur DURATION,
  -- The browser's main thread.
  browser_utid LONG,
  -- The slice in which the browser received the touch.
  touch_move_received_slice_id LONG,
  -- When that began.
  touch_move_received_ts TIMESTAMP,
  -- From then until the browser made the scroll update.
  touch_move_processing_dur DURATION,
  -- The slice in which it did.
  scroll_update_created_slice_id LONG,
  -- When that began.
  scroll_update_created_ts TIMESTAMP,
  -- How long it took.
  scroll_update_processing_dur DURATION,
  -- When it ended.
  scroll_update_created_end_ts TIMESTAMP,
  -- From then until the compositor thread received the update.
  browser_to_compositor_delay_dur DURATION,
  -- The renderer's compositor thread.
  compositor_utid LONG,
  -- The slice in which it received the update.
  compositor_dispatch_slice_id LONG,
  -- When that slice's task began.
  compositor_dispatch_ts TIMESTAMP,
  -- From then to the slice's end.
  compositor_dispatch_dur DURATION,
  -- That end.
  compositor_dispatch_end_ts TIMESTAMP,
  -- From then until the update was applied.
  compositor_dispatch_to_coalesced_input_handled_dur DURATION,
  -- The slice in which it was.
  compositor_coalesced_input_handled_slice_id LONG,
  -- When that began.
  compositor_coalesced_input_handled_ts TIMESTAMP,
  -- How long it took.
  compositor_coalesced_input_handled_dur DURATION,
  -- When it ended.
  compositor_coalesced_input_handled_end_ts TIMESTAMP
) AS
WITH updates AS (
  SELECT
    scroll_update_latency_id AS id, touch_move_latency_id AS touch_id, presentation_latency_id,
    scroll_id, is_presented, is_janky, event_type, ts AS made_ts,
    event_type = 'INERTIAL_GESTURE_SCROLL_UPDATE' AS is_inertial,
    input_reader_processing_end_ts AS read_ts, input_dispatcher_processing_end_ts AS sent_ts
  FROM chrome_scroll_update_refs
  LEFT JOIN chrome_gesture_scroll_updates ON scroll_update_id = scroll_update_latency_id
  LEFT JOIN chrome_dispatch_android_input_event_to_touch_move USING (touch_move_latency_id)
  LEFT JOIN chrome_android_input USING (android_input_id)
)
SELECT
  u.id, scroll_id, presentation_latency_id, is_presented, is_janky, is_inertial,
  event_type = 'FIRST_GESTURE_SCROLL_UPDATE',
  row_number() OVER (PARTITION BY presentation_latency_id ORDER BY made_ts) = 1,
  made_ts, read_ts, sent_ts,
  -- The system may date an input later than the browser has it.
  max(iif(is_inertial, ifnull(touch.ts, created.ts), touch.ts) - made_ts, 0),
  created.utid, touch.id, touch.ts, created.ts - max(touch.ts, made_ts),
  created.id, created.ts, created.end_ts - created.ts, created.end_ts,
  max(received.task_ts - created.end_ts, 0),
  received.utid, received.id, received.task_ts, received.end_ts - received.task_ts, received.end_ts,
  applied.ts - received.end_ts, applied.id, applied.ts, applied.end_ts - applied.ts, applied.end_ts
FROM updates AS u
_chrome_join_step!(touch, u.touch_id, 'input STEP_SEND_INPUT_EVENT_UI')
_chrome_join_step!(created, u.id, 'input STEP_SEND_INPUT_EVENT_UI')
_chrome_join_step!(received, u.id, 'input STEP_HANDLE_INPUT_EVENT_IMPL')
_chrome_join_step!(applied, u.id, 'input STEP_DID_HANDLE_INPUT_AND_OVERSCROLL');

-- The rest of the way, for each scroll update that was not merged into another.
CREATE PERFETTO TABLE chrome_scroll_update_frame_pipeline(
  LIKE chrome_scroll_update_input_pipeline(id),
  LIKE chrome_event_latencies(display_trace_id, vsync_interval_ms),
  -- The slice in which the compositor merged and resampled the frame's updates.
  compositor_resample_slice_id LONG,
  -- When its task began.
  compositor_resample_ts TIMESTAMP,
  -- When the task began that was told to begin the frame.
  compositor_receive_begin_frame_ts TIMESTAMP,
  -- The slice in which the compositor made the frame.
  compositor_generate_compositor_frame_slice_id LONG,
  -- When its task began.
  compositor_generate_compositor_frame_ts TIMESTAMP,
  -- From then until it began to submit the frame.
  compositor_generate_frame_to_submit_frame_dur DURATION,
  -- The slice in which it submitted the frame.
  compositor_submit_compositor_frame_slice_id LONG,
  -- When that began.
  compositor_submit_compositor_frame_ts TIMESTAMP,
  -- How long submitting the frame took.
  compositor_submit_frame_dur DURATION,
  -- When it ended.
  compositor_submit_compositor_frame_end_ts TIMESTAMP,
  -- The frame's way to the GPU process.
  compositor_to_viz_delay_dur DURATION,
  -- The compositor thread of the GPU process.
  viz_compositor_utid LONG,
  -- The slice in which it received the frame.
  viz_receive_compositor_frame_slice_id LONG,
  -- When its task began.
  viz_receive_compositor_frame_ts TIMESTAMP,
  -- How long receiving the frame took.
  viz_receive_compositor_frame_dur DURATION,
  -- When it ended.
  viz_receive_compositor_frame_end_ts TIMESTAMP,
  -- The frame's wait to be drawn.
  viz_wait_for_draw_dur DURATION,
  -- The slice in which it was drawn.
  viz_draw_and_swap_slice_id LONG,
  -- When its task began.
  viz_draw_and_swap_ts TIMESTAMP,
  -- How long it took to draw the frame and ask for a swap.
  viz_draw_and_swap_dur DURATION,
  -- The slice in which the swap was asked for.
  viz_send_buffer_swap_slice_id LONG,
  -- When that ended.
  viz_send_buffer_swap_end_ts TIMESTAMP,
  -- The wait for the GPU thread.
  viz_to_gpu_delay_dur DURATION,
  -- The GPU thread.
  viz_gpu_thread_utid LONG,
  -- The slice in which it swapped buffers.
  viz_swap_buffers_slice_id LONG,
  -- When its task began.
  viz_swap_buffers_ts TIMESTAMP,
  -- How long the swap took.
  viz_swap_buffers_dur DURATION,
  -- When it ended.
  viz_swap_buffers_end_ts TIMESTAMP,
  -- From the swap until the system's compositor took the buffer.
  viz_swap_buffers_to_latch_dur DURATION,
  LIKE chrome_event_latencies(buffer_available_timestamp),
  -- How long the GPU took to fill the buffer.
  buffer_available_to_ready_dur DURATION,
  LIKE chrome_event_latencies(buffer_ready_timestamp, latch_timestamp),
  -- From the taking of the buffer until the frame was on the screen.
  viz_latch_to_presentation_dur DURATION,
  LIKE chrome_event_latencies(presentation_timestamp)
) AS
SELECT
  u.scroll_update_latency_id, u.display_trace_id, vsync_interval_ms,
  resampled.id, resampled.task_ts, begun.task_ts,
  made.id, made.task_ts, submitted.ts - made.task_ts,
  submitted.id, submitted.ts, submitted.end_ts - submitted.ts, submitted.end_ts,
  received.task_ts - submitted.end_ts,
  received.utid, received.id, received.task_ts, received.end_ts - received.task_ts, received.end_ts,
  drawn.task_ts - received.end_ts, drawn.id, drawn.task_ts, sent.end_ts - drawn.task_ts,
  sent.id, sent.end_ts, swapped.task_ts - sent.end_ts,
  swapped.utid, swapped.id, swapped.task_ts, swapped.end_ts - swapped.task_ts, swapped.end_ts,
  latch_timestamp - swapped.end_ts,
  buffer_available_timestamp, buffer_ready_timestamp - buffer_available_timestamp,
  buffer_ready_timestamp, latch_timestamp, presentation_timestamp - latch_timestamp,
  presentation_timestamp
FROM chrome_scroll_update_refs AS u
LEFT JOIN chrome_event_latencies ON scroll_update_id = u.scroll_update_latency_id
_chrome_join_step!(resampled, u.scroll_update_latency_id, 'input STEP_RESAMPLE_SCROLL_EVENTS')
_chrome_join_step!(begun, u.surface_frame_id, 'surface STEP_RECEIVE_BEGIN_FRAME')
_chrome_join_step!(made, u.surface_frame_id, 'surface STEP_GENERATE_COMPOSITOR_FRAME')
_chrome_join_step!(submitted, u.surface_frame_id, 'surface STEP_SUBMIT_COMPOSITOR_FRAME')
_chrome_join_step!(received, u.surface_frame_id, 'surface STEP_RECEIVE_COMPOSITOR_FRAME')
_chrome_join_step!(drawn, u.display_trace_id, 'display STEP_DRAW_AND_SWAP')
_chrome_join_step!(sent, u.display_trace_id, 'display STEP_SEND_BUFFER_SWAP')
_chrome_join_step!(swapped, u.display_trace_id, 'display STEP_BUFFER_SWAP_POST_SUBMIT')
WHERE u.scroll_update_latency_id = u.presentation_latency_id;

-- The whole way of each scroll update: its own, and then that of its frame.
CREATE PERFETTO TABLE chrome_scroll_update_info(
  LIKE chrome_scroll_update_input_pipeline(id, scroll_id),
  -- The update before it in its scroll.
  previous_input_id LONG,
  -- The display frame that showed it.
  frame_display_id LONG,
  LIKE chrome_event_latencies(vsync_interval_ms),
  LIKE chrome_scroll_update_input_pipeline(
    is_presented, is_janky, is_inertial, is_first_scroll_update_in_scroll,
    is_first_scroll_update_in_frame
  ),
  -- How long the browser had been running.
  browser_uptime_dur DURATION,
  LIKE chrome_scroll_update_input_pipeline(generation_ts),
  -- From the input's making until Android's InputReader had finished with it.
  input_reader_dur DURATION,
  -- From then until InputDispatcher had.
  input_dispatcher_dur DURATION,
  -- The time since the input before was made.
  since_previous_generation_dur DURATION,
  LIKE chrome_scroll_update_input_pipeline(
    generation_to_browser_main_dur, browser_utid, touch_move_received_slice_id,
    touch_move_received_ts, touch_move_processing_dur, scroll_update_created_slice_id,
    scroll_update_created_ts, scroll_update_processing_dur, scroll_update_created_end_ts,
    browser_to_compositor_delay_dur, compositor_utid, compositor_dispatch_slice_id,
    compositor_dispatch_ts, compositor_dispatch_dur, compositor_dispatch_end_ts
  ),
  -- From then until the frame began.
  compositor_dispatch_to_on_begin_frame_delay_dur DURATION,
  LIKE chrome_scroll_update_frame_pipeline(compositor_resample_slice_id),
  LIKE chrome_scroll_update_input_pipeline(compositor_coalesced_input_handled_slice_id),
  -- When the compositor began on the frame's updates.
  compositor_on_begin_frame_ts TIMESTAMP,
  -- How long it took to apply the update.
  compositor_on_begin_frame_dur DURATION,
  -- When it had.
  compositor_on_begin_frame_end_ts TIMESTAMP,
  -- From applying the update until it began to make the frame.
  compositor_on_begin_frame_to_generation_delay_dur DURATION,
  LIKE chrome_scroll_update_frame_pipeline(
    compositor_generate_compositor_frame_slice_id, compositor_generate_compositor_frame_ts,
    compositor_generate_frame_to_submit_frame_dur, compositor_submit_compositor_frame_slice_id,
    compositor_submit_compositor_frame_ts, compositor_submit_frame_dur,
    compositor_submit_compositor_frame_end_ts, compositor_to_viz_delay_dur, viz_compositor_utid,
    viz_receive_compositor_frame_slice_id, viz_receive_compositor_frame_ts,
    viz_receive_compositor_frame_dur, viz_receive_compositor_frame_end_ts, viz_wait_for_draw_dur,
    viz_draw_and_swap_slice_id, viz_draw_and_swap_ts, viz_draw_and_swap_dur,
    viz_send_buffer_swap_slice_id, viz_send_buffer_swap_end_ts, viz_to_gpu_delay_dur,
    viz_gpu_thread_utid, viz_swap_buffers_slice_id, viz_swap_buffers_ts, viz_swap_buffers_dur,
    viz_swap_buffers_end_ts, viz_swap_buffers_to_latch_dur, buffer_available_timestamp,
    buffer_available_to_ready_dur, buffer_ready_timestamp, latch_timestamp,
    viz_latch_to_presentation_dur, presentation_timestamp
  )
) AS
WITH updates AS (
  SELECT
    input.id AS update_id, *,
    ifnull(compositor_resample_ts, compositor_coalesced_input_handled_ts) AS frame_ts,
    compositor_coalesced_input_handled_end_ts AS applied_ts
  FROM chrome_scroll_update_input_pipeline AS input
  LEFT JOIN chrome_scroll_update_frame_pipeline AS frame ON frame.id = presented_in_frame_id
)
SELECT
  update_id, scroll_id, lag(update_id) OVER along, display_trace_id, vsync_interval_ms,
  is_presented, is_janky, is_inertial, is_first_scroll_update_in_scroll,
  is_first_scroll_update_in_frame, generation_ts - browser.start_ts, generation_ts,
  input_reader_processing_end_ts - generation_ts,
  input_dispatcher_processing_end_ts - input_reader_processing_end_ts,
  generation_ts - lag(generation_ts) OVER along,
  generation_to_browser_main_dur, browser_utid, touch_move_received_slice_id,
  touch_move_received_ts, touch_move_processing_dur, scroll_update_created_slice_id,
  scroll_update_created_ts, scroll_update_processing_dur, scroll_update_created_end_ts,
  browser_to_compositor_delay_dur, compositor_utid, compositor_dispatch_slice_id,
  compositor_dispatch_ts, compositor_dispatch_dur, compositor_dispatch_end_ts,
  frame_ts - compositor_dispatch_end_ts, compositor_resample_slice_id,
  compositor_coalesced_input_handled_slice_id, frame_ts, applied_ts - frame_ts, applied_ts,
  compositor_generate_compositor_frame_ts - applied_ts,
  compositor_generate_compositor_frame_slice_id, compositor_generate_compositor_frame_ts,
  compositor_generate_frame_to_submit_frame_dur, compositor_submit_compositor_frame_slice_id,
  compositor_submit_compositor_frame_ts, compositor_submit_frame_dur,
  compositor_submit_compositor_frame_end_ts, compositor_to_viz_delay_dur, viz_compositor_utid,
  viz_receive_compositor_frame_slice_id, viz_receive_compositor_frame_ts,
  viz_receive_compositor_frame_dur, viz_receive_compositor_frame_end_ts, viz_wait_for_draw_dur,
  viz_draw_and_swap_slice_id, viz_draw_and_swap_ts, viz_draw_and_swap_dur,
  viz_send_buffer_swap_slice_id, viz_send_buffer_swap_end_ts, viz_to_gpu_delay_dur,
  viz_gpu_thread_utid, viz_swap_buffers_slice_id, viz_swap_buffers_ts, viz_swap_buffers_dur,
  viz_swap_buffers_end_ts, viz_swap_buffers_to_latch_dur, buffer_available_timestamp,
  buffer_available_to_ready_dur, buffer_ready_timestamp, latch_timestamp,
  viz_latch_to_presentation_dur, presentation_timestamp
FROM updates
LEFT JOIN thread ON thread.id = browser_utid
LEFT JOIN process AS browser ON browser.id = thread.upid
WINDOW along AS (PARTITION BY scroll_id ORDER BY generation_ts);

-- Two columns: a stage's duration, and its change since the frame before in the window `along`.
CREATE PERFETTO MACRO _chrome_with_change(stage ColumnName) RETURNS Expr AS
$stage, $stage - lag($stage) OVER along;

-- A row for each frame of a scroll that was shown, with how long each stage took and how that
-- differs from the frame before.
CREATE PERFETTO TABLE chrome_scroll_frame_info(
  -- The display frame.
  id LONG,
  LIKE chrome_gesture_scroll_updates(scroll_id),
  -- The last update of the frame before.
  last_input_before_this_frame_id LONG,
  LIKE chrome_event_latencies(vsync_interval_ms),
  -- The same in nanoseconds.
  vsync_interval_dur DURATION,
  LIKE chrome_gesture_scroll_updates(is_janky),
  LIKE chrome_scroll_update_input_pipeline(is_inertial),
  -- How far its inputs asked to scroll, in pixels.
  total_input_delta_y DOUBLE,
  -- How far it moved the page.
  presented_scrolled_delta_y DOUBLE,
  LIKE chrome_scroll_update_info(browser_uptime_dur),
  -- When its first input was made.
  first_input_generation_ts TIMESTAMP,
  LIKE chrome_scroll_update_info(input_reader_dur, input_dispatcher_dur),
  -- The time between the input before and its first.
  previous_last_input_to_first_input_generation_dur DURATION,
  -- When it was on the screen.
  presentation_ts TIMESTAMP,
  LIKE chrome_scroll_update_input_pipeline(browser_utid),
  -- From the making of its first input until the browser had it.
  first_input_generation_to_browser_main_dur DURATION,
  -- The change in that since the frame before.
  first_input_generation_to_browser_main_delta_dur DURATION,
  -- From then until the browser made a scroll update of it.
  first_input_touch_move_processing_dur DURATION,
  -- The change in that since the frame before.
  first_input_touch_move_processing_delta_dur DURATION,
  LIKE chrome_scroll_update_input_pipeline(compositor_utid),
  -- That update's way to the compositor thread.
  first_input_browser_to_compositor_delay_dur DURATION,
  -- The change in that since the frame before.
  first_input_browser_to_compositor_delay_delta_dur DURATION,
  -- The time that the thread took to receive it.
  first_input_compositor_dispatch_dur DURATION,
  -- The change in that since the frame before.
  first_input_compositor_dispatch_delta_dur DURATION,
  -- Its wait for the frame to begin.
  first_input_compositor_dispatch_to_on_begin_frame_delay_dur DURATION,
  -- The change in that since the frame before.
  first_input_compositor_dispatch_to_on_begin_frame_delay_delta_dur DURATION,
  LIKE chrome_scroll_update_info(compositor_on_begin_frame_dur),
  -- The change in that since the frame before.
  compositor_on_begin_frame_delta_dur DURATION,
  LIKE chrome_scroll_update_info(compositor_on_begin_frame_to_generation_delay_dur),
  -- The change in that since the frame before.
  compositor_on_begin_frame_to_generation_delay_delta_dur DURATION,
  LIKE chrome_scroll_update_frame_pipeline(compositor_generate_frame_to_submit_frame_dur),
  -- The change in that since the frame before.
  compositor_generate_frame_to_submit_frame_delta_dur DURATION,
  LIKE chrome_scroll_update_frame_pipeline(compositor_submit_frame_dur),
  -- The change in that since the frame before.
  compositor_submit_frame_delta_dur DURATION,
  LIKE chrome_scroll_update_frame_pipeline(viz_compositor_utid),
  LIKE chrome_scroll_update_frame_pipeline(compositor_to_viz_delay_dur),
  -- The change in that since the frame before.
  compositor_to_viz_delay_delta_dur DURATION,
  LIKE chrome_scroll_update_frame_pipeline(viz_receive_compositor_frame_dur),
  -- The change in that since the frame before.
  viz_receive_compositor_frame_delta_dur DURATION,
  LIKE chrome_scroll_update_frame_pipeline(viz_wait_for_draw_dur),
  -- The change in that since the frame before.
  viz_wait_for_draw_delta_dur DURATION,
  LIKE chrome_scroll_update_frame_pipeline(viz_draw_and_swap_dur),
  -- The change in that since the frame before.
  viz_draw_and_swap_delta_dur DURATION,
  LIKE chrome_scroll_update_frame_pipeline(viz_gpu_thread_utid),
  LIKE chrome_scroll_update_frame_pipeline(viz_to_gpu_delay_dur),
  -- The change in that since the frame before.
  viz_to_gpu_delay_delta_dur DURATION,
  LIKE chrome_scroll_update_frame_pipeline(viz_swap_buffers_dur),
  -- The change in that since the frame before.
  viz_swap_buffers_delta_dur DURATION,
  LIKE chrome_scroll_update_frame_pipeline(viz_swap_buffers_to_latch_dur),
  -- The change in that since the frame before.
  viz_swap_buffers_to_latch_delta_dur DURATION,
  LIKE chrome_scroll_update_frame_pipeline(buffer_available_to_ready_dur),
  -- The change in that since the frame before.
  buffer_available_to_ready_delta_dur DURATION,
  LIKE chrome_scroll_update_frame_pipeline(viz_latch_to_presentation_dur),
  -- The change in that since the frame before.
  viz_latch_to_presentation_delta_dur DURATION
) AS
WITH asked AS (
  SELECT frame_display_id, sum(delta_y) AS delta_y
  FROM chrome_scroll_update_info
  JOIN chrome_scroll_input_offsets ON scroll_update_id = id
  GROUP BY frame_display_id
)
SELECT
  frame_display_id, info.scroll_id, previous_input_id, vsync_interval_ms,
  CAST(vsync_interval_ms * 1e6 AS INTEGER), is_janky, is_inertial, asked.delta_y, shown.delta_y,
  browser_uptime_dur, generation_ts, input_reader_dur, input_dispatcher_dur,
  since_previous_generation_dur, presentation_timestamp,
  browser_utid,
  _chrome_with_change!(generation_to_browser_main_dur),
  _chrome_with_change!(touch_move_processing_dur),
  compositor_utid,
  _chrome_with_change!(browser_to_compositor_delay_dur),
  _chrome_with_change!(compositor_dispatch_dur),
  _chrome_with_change!(compositor_dispatch_to_on_begin_frame_delay_dur),
  _chrome_with_change!(compositor_on_begin_frame_dur),
  _chrome_with_change!(compositor_on_begin_frame_to_generation_delay_dur),
  _chrome_with_change!(compositor_generate_frame_to_submit_frame_dur),
  _chrome_with_change!(compositor_submit_frame_dur),
  viz_compositor_utid,
  _chrome_with_change!(compositor_to_viz_delay_dur),
  _chrome_with_change!(viz_receive_compositor_frame_dur),
  _chrome_with_change!(viz_wait_for_draw_dur),
  _chrome_with_change!(viz_draw_and_swap_dur),
  viz_gpu_thread_utid,
  _chrome_with_change!(viz_to_gpu_delay_dur),
  _chrome_with_change!(viz_swap_buffers_dur),
  _chrome_with_change!(viz_swap_buffers_to_latch_dur),
  _chrome_with_change!(buffer_available_to_ready_dur),
  _chrome_with_change!(viz_latch_to_presentation_dur)
FROM chrome_scroll_update_info AS info
LEFT JOIN asked USING (frame_display_id)
LEFT JOIN chrome_presented_scroll_offsets AS shown ON shown.scroll_update_id = info.id
WHERE is_first_scroll_update_in_frame AND frame_display_id IS NOT NULL
WINDOW along AS (PARTITION BY info.scroll_id ORDER BY generation_ts);

-- The stages of a scroll update in order, and the columns of chrome_scroll_update_info that hold
-- each.
CREATE PERFETTO TABLE chrome_scroll_update_info_step_templates(
  -- The stage.
  step_name STRING,
  -- The column of its start.
  ts_column_name STRING,
  -- The column of its duration; NULL for the last, which is a moment.
  dur_column_name STRING
) AS
VALUES
  ('GenerationToBrowserMain', 'generation_ts', 'generation_to_browser_main_dur'),
  ('TouchMoveProcessing', 'touch_move_received_ts', 'touch_move_processing_dur'),
  ('ScrollUpdateProcessing', 'scroll_update_created_ts', 'scroll_update_processing_dur'),
  ('BrowserMainToRendererCompositor',
    'scroll_update_created_end_ts', 'browser_to_compositor_delay_dur'),
  ('RendererCompositorDispatch', 'compositor_dispatch_ts', 'compositor_dispatch_dur'),
  ('RendererCompositorDispatchToOnBeginFrame',
    'compositor_dispatch_end_ts', 'compositor_dispatch_to_on_begin_frame_delay_dur'),
  ('RendererCompositorBeginFrame', 'compositor_on_begin_frame_ts', 'compositor_on_begin_frame_dur'),
  ('RendererCompositorBeginToGenerateFrame',
    'compositor_on_begin_frame_end_ts', 'compositor_on_begin_frame_to_generation_delay_dur'),
  ('RendererCompositorGenerateToSubmitFrame',
    'compositor_generate_compositor_frame_ts', 'compositor_generate_frame_to_submit_frame_dur'),
  ('RendererCompositorSubmitFrame',
    'compositor_submit_compositor_frame_ts', 'compositor_submit_frame_dur'),
  ('RendererCompositorToViz',
    'compositor_submit_compositor_frame_end_ts', 'compositor_to_viz_delay_dur'),
  ('VizReceiveFrame', 'viz_receive_compositor_frame_ts', 'viz_receive_compositor_frame_dur'),
  ('VizReceiveToDrawFrame', 'viz_receive_compositor_frame_end_ts', 'viz_wait_for_draw_dur'),
  ('VizDrawToSwapFrame', 'viz_draw_and_swap_ts', 'viz_draw_and_swap_dur'),
  ('VizToGpu', 'viz_send_buffer_swap_end_ts', 'viz_to_gpu_delay_dur'),
  ('VizSwapBuffers', 'viz_swap_buffers_ts', 'viz_swap_buffers_dur'),
  ('VizSwapBuffersToLatch', 'viz_swap_buffers_end_ts', 'viz_swap_buffers_to_latch_dur'),
  ('VizLatchToPresentation', 'latch_timestamp', 'viz_latch_to_presentation_dur'),
  ('Presentation', 'presentation_timestamp', NULL);
