-- The stages of each frame that Chrome's own measure of scroll jank, version 4, has judged.

-- Columns that are NULL unless a condition holds; and a stage's duration with its change, likewise.
CREATE PERFETTO MACRO _chrome_if(condition Expr, columns ColumnNameList) RETURNS Expr AS
_for_each!($columns, (, iif($condition, {item}, NULL)));

CREATE PERFETTO MACRO _chrome_stage_if(condition Expr, stage ColumnName) RETURNS Expr AS
_chrome_if!($condition, ($stage, $stage - lag($stage) OVER along));

-- A row for each ScrollJankV4 slice. The columns before the compositor thread's are NULL if its
-- first update was synthetic, and those from the frame's beginning on if it changed nothing on the
-- screen.
CREATE PERFETTO TABLE chrome_scroll_frame_info_v4(
  LIKE chrome_scroll_jank_v4_results(id),
  -- Its first update, in chrome_scroll_update_info.
  scroll_update_latency_id LONG,
  LIKE chrome_gesture_scroll_updates(scroll_id),
  -- The time between the display's refreshes.
  vsync_interval_dur DURATION,
  LIKE chrome_scroll_jank_v4_results(is_janky),
  -- 1 if it has an update of a fling.
  is_inertial BOOL,
  -- Its place in its scroll, from 1.
  frame_index_in_scroll LONG,
  LIKE chrome_scroll_jank_v4_results(real_abs_total_raw_delta_pixels, real_total_raw_delta_pixels),
  LIKE chrome_scroll_update_info(browser_uptime_dur),
  LIKE chrome_scroll_frame_info(first_input_generation_ts),
  LIKE chrome_scroll_update_info(input_reader_dur, input_dispatcher_dur),
  LIKE chrome_scroll_frame_info(previous_last_input_to_first_input_generation_dur),
  LIKE chrome_scroll_update_input_pipeline(browser_utid),
  LIKE chrome_scroll_frame_info(
    first_input_generation_to_browser_main_dur, first_input_generation_to_browser_main_delta_dur
  ),
  -- The slice in which the browser received the touch.
  first_input_touch_move_received_slice_id LONG,
  -- When that began.
  first_input_touch_move_received_ts TIMESTAMP,
  LIKE chrome_scroll_frame_info(
    first_input_touch_move_processing_dur, first_input_touch_move_processing_delta_dur
  ),
  -- The slice in which it made the scroll update.
  first_input_scroll_update_created_slice_id LONG,
  -- When that began.
  first_input_scroll_update_created_ts TIMESTAMP,
  -- How long it took.
  first_input_scroll_update_processing_dur DURATION,
  -- The change in that since the frame before.
  first_input_scroll_update_processing_delta_dur DURATION,
  -- When it ended.
  first_input_scroll_update_created_end_ts TIMESTAMP,
  LIKE chrome_scroll_frame_info(
    first_input_browser_to_compositor_delay_dur, first_input_browser_to_compositor_delay_delta_dur
  ),
  LIKE chrome_scroll_update_input_pipeline(compositor_utid),
  -- The slice in which that thread received the update.
  first_input_compositor_dispatch_slice_id LONG,
  -- When its task began.
  first_input_compositor_dispatch_ts TIMESTAMP,
  LIKE chrome_scroll_frame_info(
    first_input_compositor_dispatch_dur, first_input_compositor_dispatch_delta_dur
  ),
  -- When the slice ended.
  first_input_compositor_dispatch_end_ts TIMESTAMP,
  LIKE chrome_scroll_frame_info(
    first_input_compositor_dispatch_to_on_begin_frame_delay_dur,
    first_input_compositor_dispatch_to_on_begin_frame_delay_delta_dur
  ),
  LIKE chrome_scroll_update_frame_pipeline(compositor_resample_slice_id),
  LIKE chrome_scroll_update_input_pipeline(compositor_coalesced_input_handled_slice_id),
  LIKE chrome_scroll_update_info(compositor_on_begin_frame_ts),
  LIKE chrome_scroll_update_info(compositor_on_begin_frame_dur),
  LIKE chrome_scroll_frame_info(compositor_on_begin_frame_delta_dur),
  LIKE chrome_scroll_update_info(compositor_on_begin_frame_end_ts),
  LIKE chrome_scroll_update_info(compositor_on_begin_frame_to_generation_delay_dur),
  LIKE chrome_scroll_frame_info(compositor_on_begin_frame_to_generation_delay_delta_dur),
  LIKE chrome_scroll_update_frame_pipeline(
    compositor_generate_compositor_frame_slice_id, compositor_generate_compositor_frame_ts
  ),
  LIKE chrome_scroll_update_frame_pipeline(compositor_generate_frame_to_submit_frame_dur),
  LIKE chrome_scroll_frame_info(compositor_generate_frame_to_submit_frame_delta_dur),
  LIKE chrome_scroll_update_frame_pipeline(
    compositor_submit_compositor_frame_slice_id, compositor_submit_compositor_frame_ts
  ),
  LIKE chrome_scroll_update_frame_pipeline(compositor_submit_frame_dur),
  LIKE chrome_scroll_frame_info(compositor_submit_frame_delta_dur),
  LIKE chrome_scroll_update_frame_pipeline(
    compositor_submit_compositor_frame_end_ts, viz_compositor_utid
  ),
  LIKE chrome_scroll_update_frame_pipeline(compositor_to_viz_delay_dur),
  LIKE chrome_scroll_frame_info(compositor_to_viz_delay_delta_dur),
  LIKE chrome_scroll_update_frame_pipeline(
    viz_receive_compositor_frame_slice_id, viz_receive_compositor_frame_ts
  ),
  LIKE chrome_scroll_update_frame_pipeline(viz_receive_compositor_frame_dur),
  LIKE chrome_scroll_frame_info(viz_receive_compositor_frame_delta_dur),
  LIKE chrome_scroll_update_frame_pipeline(viz_receive_compositor_frame_end_ts),
  LIKE chrome_scroll_update_frame_pipeline(viz_wait_for_draw_dur),
  LIKE chrome_scroll_frame_info(viz_wait_for_draw_delta_dur),
  LIKE chrome_scroll_update_frame_pipeline(viz_draw_and_swap_slice_id, viz_draw_and_swap_ts),
  LIKE chrome_scroll_update_frame_pipeline(viz_draw_and_swap_dur),
  LIKE chrome_scroll_frame_info(viz_draw_and_swap_delta_dur),
  LIKE chrome_scroll_update_frame_pipeline(
    viz_send_buffer_swap_slice_id, viz_send_buffer_swap_end_ts, viz_gpu_thread_utid
  ),
  LIKE chrome_scroll_update_frame_pipeline(viz_to_gpu_delay_dur),
  LIKE chrome_scroll_frame_info(viz_to_gpu_delay_delta_dur),
  LIKE chrome_scroll_update_frame_pipeline(viz_swap_buffers_slice_id, viz_swap_buffers_ts),
  LIKE chrome_scroll_update_frame_pipeline(viz_swap_buffers_dur),
  LIKE chrome_scroll_frame_info(viz_swap_buffers_delta_dur),
  LIKE chrome_scroll_update_frame_pipeline(viz_swap_buffers_end_ts),
  LIKE chrome_scroll_update_frame_pipeline(viz_swap_buffers_to_latch_dur),
  LIKE chrome_scroll_frame_info(viz_swap_buffers_to_latch_delta_dur),
  LIKE chrome_event_latencies(buffer_available_timestamp),
  LIKE chrome_scroll_update_frame_pipeline(buffer_available_to_ready_dur),
  LIKE chrome_scroll_frame_info(buffer_available_to_ready_delta_dur),
  LIKE chrome_event_latencies(buffer_ready_timestamp, latch_timestamp),
  LIKE chrome_scroll_update_frame_pipeline(viz_latch_to_presentation_dur),
  LIKE chrome_scroll_frame_info(viz_latch_to_presentation_delta_dur),
  LIKE chrome_scroll_frame_info(presentation_ts)
) AS
WITH results AS (
  SELECT *, first_scroll_update_type = 'REAL' AS is_real, damage_type = 'DAMAGING' AS is_drawn
  FROM chrome_scroll_jank_v4_results
)
SELECT
  r.id, first_event_latency_id, scroll_id, vsync_interval, r.is_janky,
  real_max_abs_inertial_raw_delta_pixels IS NOT NULL, row_number() OVER along
  _chrome_if!(is_real, (
    real_abs_total_raw_delta_pixels, real_total_raw_delta_pixels, browser_uptime_dur,
    generation_ts, input_reader_dur, input_dispatcher_dur,
    generation_ts - max(real_last_input_generation_ts) OVER earlier, browser_utid
  ))
  _chrome_stage_if!(is_real, generation_to_browser_main_dur)
  _chrome_if!(is_real, (touch_move_received_slice_id, touch_move_received_ts))
  _chrome_stage_if!(is_real, touch_move_processing_dur)
  _chrome_if!(is_real, (scroll_update_created_slice_id, scroll_update_created_ts))
  _chrome_stage_if!(is_real, scroll_update_processing_dur)
  _chrome_if!(is_real, (scroll_update_created_end_ts))
  _chrome_stage_if!(is_real, browser_to_compositor_delay_dur),
  compositor_utid, compositor_dispatch_slice_id, compositor_dispatch_ts,
  _chrome_with_change!(compositor_dispatch_dur), compositor_dispatch_end_ts
  _chrome_stage_if!(is_drawn, compositor_dispatch_to_on_begin_frame_delay_dur)
  _chrome_if!(is_drawn, (
    compositor_resample_slice_id,
    compositor_coalesced_input_handled_slice_id,
    compositor_on_begin_frame_ts
  ))
  _chrome_stage_if!(is_drawn, compositor_on_begin_frame_dur)
  _chrome_if!(is_drawn, (compositor_on_begin_frame_end_ts))
  _chrome_stage_if!(is_drawn, compositor_on_begin_frame_to_generation_delay_dur)
  _chrome_if!(is_drawn, (
    compositor_generate_compositor_frame_slice_id,
    compositor_generate_compositor_frame_ts
  ))
  _chrome_stage_if!(is_drawn, compositor_generate_frame_to_submit_frame_dur)
  _chrome_if!(is_drawn, (
    compositor_submit_compositor_frame_slice_id,
    compositor_submit_compositor_frame_ts
  ))
  _chrome_stage_if!(is_drawn, compositor_submit_frame_dur)
  _chrome_if!(is_drawn, (compositor_submit_compositor_frame_end_ts, viz_compositor_utid))
  _chrome_stage_if!(is_drawn, compositor_to_viz_delay_dur)
  _chrome_if!(is_drawn, (viz_receive_compositor_frame_slice_id, viz_receive_compositor_frame_ts))
  _chrome_stage_if!(is_drawn, viz_receive_compositor_frame_dur)
  _chrome_if!(is_drawn, (viz_receive_compositor_frame_end_ts))
  _chrome_stage_if!(is_drawn, viz_wait_for_draw_dur)
  _chrome_if!(is_drawn, (viz_draw_and_swap_slice_id, viz_draw_and_swap_ts))
  _chrome_stage_if!(is_drawn, viz_draw_and_swap_dur)
  _chrome_if!(is_drawn, (
    viz_send_buffer_swap_slice_id,
    viz_send_buffer_swap_end_ts,
    viz_gpu_thread_utid
  ))
  _chrome_stage_if!(is_drawn, viz_to_gpu_delay_dur)
  _chrome_if!(is_drawn, (viz_swap_buffers_slice_id, viz_swap_buffers_ts))
  _chrome_stage_if!(is_drawn, viz_swap_buffers_dur)
  _chrome_if!(is_drawn, (viz_swap_buffers_end_ts))
  _chrome_stage_if!(is_drawn, viz_swap_buffers_to_latch_dur)
  _chrome_if!(is_drawn, (buffer_available_timestamp))
  _chrome_stage_if!(is_drawn, buffer_available_to_ready_dur)
  _chrome_if!(is_drawn, (buffer_ready_timestamp, latch_timestamp))
  _chrome_stage_if!(is_drawn, viz_latch_to_presentation_dur)
  _chrome_if!(is_drawn, (presentation_timestamp))
FROM results AS r
LEFT JOIN chrome_scroll_update_info AS info ON info.id = first_event_latency_id
WINDOW
  along AS (PARTITION BY scroll_id ORDER BY r.ts),
  earlier AS (along ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
ORDER BY r.ts;
