-- The way of a touch through Android to Chrome, from atrace's categories input and view.

-- The slices of that way. Each one's name ends in the event's id: "(id=0x1f)" or " id=0x1f".
CREATE PERFETTO TABLE _chrome_android_input_steps(
  step STRING, android_input_id STRING, ts TIMESTAMP, dur DURATION, utid LONG
) AS
WITH steps(step, pattern) AS (
  VALUES
    ('read', 'UnwantedInteractionBlocker::notifyMotion*'),
    ('dispatch', 'prepareDispatchCycleLocked*chrome*'),
    ('deliver', 'deliverInputEvent*')
)
SELECT step, rtrim(substr(name, instr(name, 'id=') + length('id=')), ')'), ts, dur, utid
FROM steps
CROSS JOIN _chrome_slice ON name GLOB pattern;

-- The slices in which an app's main thread is handed an input event.
CREATE PERFETTO TABLE chrome_deliver_android_input_event(
  LIKE thread_slice(ts, dur, utid),
  -- Android's id for the event.
  android_input_id STRING
) AS
SELECT ts, dur, utid, android_input_id FROM _chrome_android_input_steps WHERE step = 'deliver';

-- A row for each motion event that Android read.
CREATE PERFETTO TABLE chrome_android_input(
  LIKE chrome_deliver_android_input_event(android_input_id),
  -- When InputReader began on it.
  input_reader_processing_start_ts TIMESTAMP,
  -- When it finished.
  input_reader_processing_end_ts TIMESTAMP,
  -- Its thread.
  input_reader_utid LONG,
  -- When InputDispatcher began to send it to Chrome.
  input_dispatcher_processing_start_ts TIMESTAMP,
  -- When it finished.
  input_dispatcher_processing_end_ts TIMESTAMP,
  -- Its thread.
  input_dispatcher_utid LONG,
  -- When the app began to handle it.
  deliver_input_event_start_ts TIMESTAMP,
  -- When it finished.
  deliver_input_event_end_ts TIMESTAMP,
  -- Its thread.
  deliver_input_event_utid LONG
) AS
SELECT
  r.android_input_id, r.ts, r.ts + nullif(r.dur, -1), r.utid,
  d.ts, d.ts + nullif(d.dur, -1), d.utid, app.ts, app.ts + nullif(app.dur, -1), app.utid
FROM _chrome_android_input_steps AS r
LEFT JOIN _chrome_android_input_steps AS d
  ON d.android_input_id = r.android_input_id AND d.step = 'dispatch'
LEFT JOIN chrome_deliver_android_input_event AS app ON app.android_input_id = r.android_input_id
WHERE r.step = 'read';
