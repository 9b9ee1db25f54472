-- Tags for janky frames of scrolls, each naming something that was slow or uneven.

-- Each rule gives its tag if it applies. Those that a frame earns become its rows.
CREATE PERFETTO MACRO _chrome_jank_tags(frames TableOrSubquery, pixels Expr)
RETURNS TableOrSubquery AS (
  WITH janky AS (
    SELECT
      *, 1.0 * previous_last_input_to_first_input_generation_dur / vsync_interval_dur AS input_gap,
      first_input_compositor_dispatch_to_on_begin_frame_delay_dur AS frame_wait
    FROM $frames
    WHERE is_janky
  )
  SELECT janky.id, tag.key
  FROM janky
  CROSS JOIN json_each(json_object(
    'long_generation_to_browser_main', first_input_generation_to_browser_main_dur > 6e6,
    'long_touch_move', first_input_touch_move_processing_dur > 16e6,
    'long_browser_to_compositor', first_input_browser_to_compositor_delay_dur > 16e6,
    'long_compositor_dispatch', first_input_compositor_dispatch_dur > 16e6,
    'long_wait_for_begin_frame', frame_wait > 16e6,
    'long_on_begin_frame', compositor_on_begin_frame_dur > 16e6,
    'long_on_begin_frame_to_generation', compositor_on_begin_frame_to_generation_delay_dur > 16e6,
    'long_generate_to_submit', compositor_generate_frame_to_submit_frame_dur > 16e6,
    'long_submit_frame', compositor_submit_frame_dur > 16e6,
    'long_compositor_to_viz', compositor_to_viz_delay_dur > 16e6,
    'long_viz_receive_frame', viz_receive_compositor_frame_dur > 16e6,
    'long_viz_wait_for_draw', viz_wait_for_draw_dur > 16e6,
    'long_viz_draw_and_swap', viz_draw_and_swap_dur > 16e6,
    'long_viz_to_gpu', viz_to_gpu_delay_dur > 6e6,
    'long_viz_swap_buffers', viz_swap_buffers_dur > 6e6,
    'long_viz_swap_to_latch', viz_swap_buffers_to_latch_dur > 17e6,
    'long_buffer_available_to_ready', buffer_available_to_ready_dur > 6e6,
    'inconsistent_input', input_gap >= 1.2 AND NOT is_inertial,
    'inconsistent_fling_input', input_gap >= 1.2 AND is_inertial,
    'infrequent_input_cc_scheduling',
      input_gap BETWEEN 0.75 AND 1.2 AND frame_wait > 0.66 * vsync_interval_dur,
    'infrequent_input_viz_scheduling',
      input_gap BETWEEN 0.75 AND 1.2 AND viz_wait_for_draw_dur > 0.66 * vsync_interval_dur,
    'generation_to_browser_main_spike', first_input_generation_to_browser_main_delta_dur > 3e6,
    'slow_input', $pixels <= 2.001,
    'long_generation_to_dispatch_end_dur', input_reader_dur + input_dispatcher_dur > 3e6
  )) AS tag
  WHERE tag.value
);

CREATE PERFETTO MACRO _chrome_tag_lists(frames TableOrSubquery, tags TableOrSubquery)
RETURNS TableOrSubquery AS (
  WITH lists AS (
    SELECT
      frame.id,
      (SELECT group_concat(tag) FROM (SELECT tag FROM $tags WHERE frame_id = frame.id ORDER BY tag))
        AS list
    FROM (SELECT DISTINCT id FROM $frames WHERE is_janky) AS frame
  )
  SELECT id, list IS NOT NULL, list FROM lists
);

-- A row for each tag of each janky frame.
CREATE PERFETTO TABLE chrome_scroll_jank_tags(
  -- The frame, in chrome_scroll_frame_info.
  frame_id LONG,
  -- Such as long_viz_to_gpu for a slow stage, or inconsistent_input.
  tag STRING
) AS
SELECT * FROM _chrome_jank_tags!(chrome_scroll_frame_info, abs(total_input_delta_y))
UNION ALL
SELECT
  frame.id,
  printf(
    'dropped_previous_frame/%s',
    extract_arg(arg_set_id, 'chrome_graphics_pipeline.frame_skipped_reason')
  )
FROM chrome_scroll_frame_info AS frame
CROSS JOIN chrome_scroll_update_refs ON scroll_update_latency_id = last_input_before_this_frame_id
CROSS JOIN _chrome_graphics_steps ON surface_id = surface_frame_id
WHERE is_janky AND step = 'STEP_DID_NOT_PRODUCE_COMPOSITOR_FRAME';

-- The same for the frames that are janky by version 4 of Chrome's measure.
CREATE PERFETTO TABLE chrome_scroll_jank_tags_v4(
  -- The frame, in chrome_scroll_frame_info_v4.
  frame_id LONG,
  LIKE chrome_scroll_jank_tags(tag)
) AS
SELECT * FROM _chrome_jank_tags!(chrome_scroll_frame_info_v4, real_abs_total_raw_delta_pixels);

-- A row for each janky frame, with all of its tags.
CREATE PERFETTO TABLE chrome_tagged_janky_scroll_frames(
  LIKE chrome_scroll_jank_tags(frame_id),
  -- 1 if it has any.
  tagged BOOL,
  -- Its tags in alphabetical order, with commas between.
  tags STRING
) AS
SELECT * FROM _chrome_tag_lists!(chrome_scroll_frame_info, chrome_scroll_jank_tags);

-- The same for version 4.
CREATE PERFETTO TABLE chrome_tagged_janky_scroll_frames_v4(
  LIKE chrome_scroll_jank_tags_v4(frame_id),
  LIKE chrome_tagged_janky_scroll_frames(tagged, tags)
) AS
SELECT * FROM _chrome_tag_lists!(chrome_scroll_frame_info_v4, chrome_scroll_jank_tags_v4);
