-- The steps by which Chrome handles an input event, from the categories input and latencyInfo.

-- Of a step that a thread repeats for one input, only the last is kept.
CREATE PERFETTO TABLE _chrome_latency_steps(
  latency_id LONG, slice_id LONG, ts TIMESTAMP, dur DURATION, utid LONG, step STRING,
  input_type STRING, task_ts TIMESTAMP
) AS
WITH steps AS MATERIALIZED (
  SELECT
    extract_arg(arg_set_id, 'chrome_latency_info.trace_id') AS latency_id, id, ts, dur, utid,
    extract_arg(arg_set_id, 'chrome_latency_info.step') AS step,
    extract_arg(arg_set_id, 'chrome_latency_info.input_type') AS input_type,
    _chrome_task_start!(s) AS task_ts
  FROM _chrome_slice AS s
  WHERE step IS NOT NULL
)
SELECT latency_id, id, max(ts), dur, utid, step, input_type, task_ts
FROM steps
WHERE latency_id != -1
GROUP BY latency_id, utid, step, input_type;

-- A row for each input event.
CREATE PERFETTO TABLE chrome_inputs(
  -- Chrome's id for the input.
  latency_id LONG,
  -- Its kind, such as TOUCH_MOVE_EVENT; NULL if none of its steps says.
  input_type STRING
) AS
SELECT latency_id, min(input_type) FROM _chrome_latency_steps GROUP BY latency_id;

-- The steps of the inputs whose kind is known.
CREATE PERFETTO TABLE chrome_input_pipeline_steps(
  LIKE chrome_inputs(latency_id),
  -- The step's slice.
  slice_id LONG,
  LIKE thread_slice(ts, dur, utid),
  -- Which step, such as STEP_SEND_INPUT_EVENT_UI.
  step STRING,
  LIKE chrome_inputs(input_type),
  LIKE chrome_graphics_pipeline_surface_frame_steps(task_start_time_ts)
) AS
SELECT latency_id, slice_id, ts, dur, utid, step, input.input_type, task_ts
FROM chrome_inputs AS input
JOIN _chrome_latency_steps USING (latency_id)
WHERE input.input_type IS NOT NULL;

-- The inputs that were merged into another.
CREATE PERFETTO TABLE chrome_coalesced_inputs(
  -- The input that was merged.
  coalesced_latency_id LONG,
  -- The one that stood for it from then on.
  presented_latency_id LONG
) AS
SELECT merged.item, step.latency_id
FROM chrome_input_pipeline_steps AS step
CROSS JOIN slice AS s ON s.id = step.slice_id
CROSS JOIN _chrome_arg_items(s.arg_set_id, 'chrome_latency_info.coalesced_trace_ids') AS merged
WHERE step.step = 'STEP_RESAMPLE_SCROLL_EVENTS' AND merged.item != step.latency_id;

-- The touch that each scroll update was made from. Chrome makes it when the page has handled the
-- touch, or at once if the page is not listening.
CREATE PERFETTO TABLE chrome_touch_move_to_scroll_update(
  -- The touch.
  touch_move_latency_id LONG,
  -- The scroll update.
  scroll_update_latency_id LONG
) AS
WITH causes AS (
  SELECT
    touch.latency_id AS touch_id, made.latency_id AS update_id,
    row_number() OVER (
      PARTITION BY made.latency_id
      ORDER BY touch.step = 'STEP_TOUCH_EVENT_HANDLED' DESC, touch.ts DESC
    ) AS preference
  FROM chrome_input_pipeline_steps AS made
  CROSS JOIN ancestor_slice(made.slice_id) AS within
  CROSS JOIN chrome_input_pipeline_steps AS touch ON touch.slice_id = within.id
  WHERE made.step = 'STEP_SEND_INPUT_EVENT_UI' AND made.input_type = 'GESTURE_SCROLL_UPDATE_EVENT'
    AND (
      touch.step = 'STEP_TOUCH_EVENT_HANDLED'
      OR (touch.step = 'STEP_SEND_INPUT_EVENT_UI' AND touch.input_type = 'TOUCH_MOVE_EVENT')
    )
)
SELECT touch_id, update_id FROM causes WHERE preference = 1;

-- The touch that Chrome made of each of Android's input events.
CREATE PERFETTO TABLE chrome_dispatch_android_input_event_to_touch_move(
  LIKE chrome_deliver_android_input_event(android_input_id),
  -- The touch.
  touch_move_latency_id LONG
) AS
SELECT delivery.android_input_id, touch.latency_id
FROM chrome_deliver_android_input_event AS delivery
CROSS JOIN chrome_input_pipeline_steps AS touch
  ON touch.utid = delivery.utid AND touch.ts BETWEEN delivery.ts AND delivery.ts + delivery.dur
WHERE touch.step = 'STEP_SEND_INPUT_EVENT_UI' AND touch.input_type = 'TOUCH_MOVE_EVENT'
  AND touch.ts + touch.dur <= delivery.ts + delivery.dur;
