-- What a Chrome trace says of the device, and the helpers that the other Chrome modules share.

-- The model of the device, as Chrome names it; NULL if the trace does not say.
CREATE PERFETTO FUNCTION chrome_hardware_class() RETURNS STRING AS
SELECT str_value FROM metadata WHERE name = 'cr-hardware-class';

-- A row for every track, so that joining it loses no slice.
CREATE PERFETTO TABLE _chrome_track_owners(
  track_id LONG, utid LONG, tid LONG, thread_name STRING, upid LONG, pid LONG, process_name STRING
) AS
SELECT track.id, t.utid, t.tid, t.name, p.upid, p.pid, p.name
FROM track
LEFT JOIN thread_track AS of_thread ON of_thread.id = track.id
LEFT JOIN process_track AS of_process ON of_process.id = track.id
LEFT JOIN thread AS t ON t.id = of_thread.utid
LEFT JOIN process AS p ON p.id = ifnull(t.upid, of_process.upid);

CREATE PERFETTO VIEW _chrome_slice(
  id LONG, ts TIMESTAMP, dur DURATION, category STRING, name STRING, track_id LONG, depth LONG,
  parent_id LONG, arg_set_id ARGSETID, thread_ts TIMESTAMP, thread_dur DURATION, utid LONG,
  tid LONG, thread_name STRING, upid LONG, pid LONG, process_name STRING
) AS
SELECT
  s.id, s.ts, s.dur, s.category, s.name, s.track_id, s.depth, s.parent_id, s.arg_set_id,
  s.thread_ts, s.thread_dur, o.utid, o.tid, o.thread_name, o.upid, o.pid, o.process_name
FROM slice AS s
CROSS JOIN _chrome_track_owners AS o ON o.track_id = s.track_id;

-- The items of a repeated field.
CREATE PERFETTO FUNCTION _chrome_arg_items(arg_set_id ARGSETID, key STRING)
RETURNS TABLE(item LONG) AS
WITH RECURSIVE items(position, item) AS (
  SELECT 0, extract_arg($arg_set_id, $key || '[0]')
  UNION ALL
  SELECT position + 1, extract_arg($arg_set_id, printf('%s[%d]', $key, position + 1))
  FROM items
  WHERE item IS NOT NULL
)
SELECT item FROM items WHERE item IS NOT NULL;

-- When the task that a slice is in began, if the slice says.
CREATE PERFETTO MACRO _chrome_task_start(s TableOrSubquery) RETURNS Expr AS
$s.ts - 1000 * extract_arg($s.arg_set_id, 'current_task.event_offset_from_task_start_time_us');

-- The marks and measures that a page made with the User Timing API.
CREATE PERFETTO TABLE _chrome_user_timings(
  id LONG, ts TIMESTAMP, dur DURATION, name STRING, utid LONG, upid LONG
) AS
SELECT id, ts, dur, name, utid, upid FROM _chrome_slice WHERE category = 'blink.user_timing';
