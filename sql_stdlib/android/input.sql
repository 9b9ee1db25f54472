-- Touches and key presses, on their way from the input dispatcher to a frame on the screen.

-- The messages on input channels. Their slices are named like
-- "sendMessage(inputChannel=NAME, seq=NUMBER, type=KIND)". An event goes through four steps: it is
-- dispatched, received by the app and finished by the app, and the dispatcher hears of that.
CREATE PERFETTO TABLE _input_messages(
  id LONG, step STRING, channel STRING, seq STRING, type STRING
) AS
WITH
  message AS (
    SELECT
      id, name, thread_name, _text_between!(name, '=', ',') AS channel,
      str_split(str_split(name, '=', 2), ',', 0) AS seq,
      str_split(str_split(name, '=', 3), ')', 0) AS type
    FROM thread_slice
    WHERE (name GLOB 'sendMessage(*' OR name GLOB 'receiveMessage(*') AND upid IS NOT NULL
  )
SELECT
  id,
  CASE
    WHEN name GLOB 'receive*' THEN iif(type IN ('FINISHED', '0x2'), 'heard', 'received')
    WHEN thread_name = 'InputDispatcher' THEN 'dispatched'
    WHEN thread_name IS NOT NULL OR type IN ('FINISHED', '0x2') THEN 'finished'
    ELSE 'dispatched'
  END,
  replace(channel, '(client)', '(server)'),
  seq,
  type
FROM message;

-- The id of the event in each dispatched message, which the slice three levels up names.
CREATE PERFETTO TABLE _input_dispatches(id LONG, event_id STRING) AS
SELECT message.id, str_split(str_split(above.name, '=', 2), ')', 0)
FROM _input_messages AS message
CROSS JOIN slice ON slice.id = message.id
CROSS JOIN ancestor_slice(message.id) AS above
WHERE step = 'dispatched' AND above.depth = slice.depth - 3;

-- When the input reader passed each motion on.
CREATE PERFETTO TABLE _input_reads(event_id STRING, ts TIMESTAMP, event_time TIMESTAMP) AS
SELECT regexp_extract(name, 'id=([^,)]*)'), ts, CAST(str_split(name, 'eventTime=', 1) AS INT)
FROM slice
WHERE name GLOB 'UnwantedInteractionBlocker::notifyMotion*';

-- The frames of each UI thread.
CREATE PERFETTO TABLE _input_frames(
  utid LONG, ts TIMESTAMP, ts_end TIMESTAMP, frame_id LONG, frame_ts TIMESTAMP, id LONG
) AS
SELECT ui_thread_utid, slice.ts, slice.ts + slice.dur, frame_id, frame.ts, do_frame_id
FROM android_frames AS frame
CROSS JOIN slice ON slice.id = do_frame_id
ORDER BY 1, 2;

-- When the display showed each frame that an app drew.
CREATE PERFETTO TABLE _input_presentations(upid LONG, ts TIMESTAMP, shown_ts TIMESTAMP) AS
SELECT app.upid, app.ts, display.ts + display.dur
FROM actual_frame_timeline_slice AS app
JOIN actual_frame_timeline_slice AS display USING (display_frame_token)
WHERE app.id != display.id AND app.present_type != 'Dropped Frame'
  AND display.surface_frame_token IS NULL
ORDER BY 1, 2;

-- Each event that reached a view, with the frame during which it did, or else the next one.
CREATE PERFETTO TABLE _input_deliveries(
  event_id STRING, upid LONG, process_name STRING, action STRING, frame_id LONG, is_guess BOOL,
  shown_ts TIMESTAMP
) AS
WITH
  delivery AS MATERIALIZED (
    SELECT
      own.*,
      _text_between!(parent.name, '_', ' ') AS action,
      (
        SELECT iif(ts_end > own.ts AND own.dur > 0, id, NULL)
        FROM _input_frames
        WHERE utid = own.utid AND ts < own.ts + own.dur
        ORDER BY ts DESC
      ) AS during_id,
      (SELECT id FROM _input_frames WHERE utid = own.utid AND ts >= own.ts ORDER BY ts) AS next_id
    FROM thread_slice AS own
    CROSS JOIN slice AS parent ON parent.id = own.parent_id
    WHERE own.name GLOB 'deliverInputEvent src=*'
  )
SELECT
  str_split(name, '=', 3), upid, process_name, action, frame_id, during_id IS NULL,
  (
    SELECT shown_ts
    FROM _input_presentations
    WHERE upid = delivery.upid AND ts >= frame.frame_ts
    ORDER BY ts
  )
FROM delivery
CROSS JOIN _input_frames AS frame ON frame.id = ifnull(during_id, next_id);

-- Each event that an app received and finished, from the input atrace category.
CREATE PERFETTO TABLE android_input_events(
  -- From when it was dispatched until the app received it.
  dispatch_latency_dur DURATION,
  -- From then until the app finished it.
  handling_latency_dur DURATION,
  -- From then until the dispatcher heard of that.
  ack_latency_dur DURATION,
  -- The sum of the three.
  total_latency_dur DURATION,
  -- From when it was read until its frame was shown.
  end_to_end_latency_dur DURATION,
  -- The system's id of the thread.
  tid LONG,
  -- The name of the thread.
  thread_name STRING,
  -- The process.
  upid LONG,
  -- The system's id of the process.
  pid LONG,
  -- The name of the process.
  process_name STRING,
  -- The kind of message, such as MOTION or KEY.
  event_type STRING,
  -- What happened, such as DOWN or MOVE.
  event_action STRING,
  -- The message's number on its channel.
  event_seq STRING,
  -- The channel, which names the window.
  event_channel STRING,
  -- The same without the ids that differ between runs.
  normalized_event_channel STRING,
  -- The platform's id of the event.
  input_event_id STRING,
  -- When the input reader passed it on.
  read_time TIMESTAMP,
  -- The track of the slice that dispatched it.
  dispatch_track_id LONG,
  -- When that slice began.
  dispatch_ts TIMESTAMP,
  -- How long it lasted.
  dispatch_dur DURATION,
  -- The track of the slice that received it.
  receive_track_id LONG,
  -- When that slice began.
  receive_ts TIMESTAMP,
  -- How long it lasted.
  receive_dur DURATION,
  -- The frame that responded to it.
  frame_id LONG,
  -- 1 if it was handled between frames, and frame_id is the next one.
  is_speculative_frame BOOL,
  -- When the kernel saw it, on the monotonic clock.
  event_time TIMESTAMP
) AS
WITH
  trip AS MATERIALIZED (
    SELECT a.*, b.id AS received_id, c.id AS finished_id, d.id AS heard_id
    FROM _input_messages AS a
    CROSS JOIN _input_messages AS b USING (seq, channel)
    CROSS JOIN _input_messages AS c USING (seq, channel)
    CROSS JOIN _input_messages AS d USING (seq, channel)
    WHERE (a.step, b.step, c.step, d.step) = ('dispatched', 'received', 'finished', 'heard')
  )
SELECT
  got.ts - sent.ts, done.ts - got.ts, heard.ts - done.ts, heard.ts - sent.ts, shown_ts - reader.ts,
  done.tid, done.thread_name, done.upid, done.pid, done.process_name,
  trip.type, action, seq, channel,
  CASE
    WHEN channel GLOB '[[]*] *' THEN channel
    WHEN instr(channel, ' ') THEN trim(regexp_extract(channel, ' ([^:]*)'))
    WHEN channel GLOB '*[0-9]' THEN regexp_extract(channel, '(.*[[:alpha:]])')
    ELSE channel
  END,
  known.event_id, reader.ts,
  sent.track_id, sent.ts, sent.dur, got.track_id, got.ts, got.dur,
  frame_id, is_guess, reader.event_time
FROM trip
CROSS JOIN slice AS sent ON sent.id = trip.id
CROSS JOIN slice AS got ON got.id = received_id
CROSS JOIN thread_slice AS done ON done.id = finished_id
CROSS JOIN slice AS heard ON heard.id = heard_id
LEFT JOIN _input_dispatches AS known ON known.id = trip.id
LEFT JOIN _input_reads AS reader ON reader.event_id = known.event_id
LEFT JOIN _input_deliveries AS delivery
  ON delivery.event_id = reader.event_id
    AND ifnull(delivery.process_name = _text_between!(channel, ' ', '/'), delivery.upid = done.upid)
ORDER BY seq, channel;

-- Each key event, from the android.input.inputevent data source.
CREATE PERFETTO VIEW android_key_events(
  -- The row.
  id LONG,
  -- The platform's id of the event.
  event_id LONG,
  -- When the dispatcher handled it.
  ts TIMESTAMP,
  -- All its fields.
  arg_set_id ARGSETID,
  -- The kind of device, as in android.view.InputDevice.
  source LONG,
  -- What happened, such as 0 for down and 1 for up.
  action LONG,
  -- The device.
  device_id LONG,
  -- The display that it was for.
  display_id LONG,
  -- The key, as in android.view.KeyEvent.
  key_code LONG
) AS
SELECT * FROM _android_key_events;

-- Each motion event, from the same source.
CREATE PERFETTO VIEW android_motion_events(
  LIKE android_key_events(id, event_id, ts, arg_set_id, source, action, device_id, display_id)
) AS
SELECT * FROM _android_motion_events;

-- Each window that one of those events was sent to.
CREATE PERFETTO VIEW android_input_event_dispatch(
  LIKE android_key_events(id, event_id, arg_set_id),
  -- The state of the windows that the dispatcher went by.
  vsync_id LONG,
  -- The window.
  window_id LONG
) AS
SELECT * FROM _android_input_event_dispatch;
