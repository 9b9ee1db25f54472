-- The broadcasts that the activity manager delivered, from Android 14.

-- Each delivery to a process. On a track "BroadcastQueue.mRunning[QUEUE]", a slice
-- "ID PID:PROCESS/UID running" holds one slice "RECORD ACTION/UID scheduled" for each.
CREATE PERFETTO TABLE _android_broadcasts_minsdk_u(
  record_id STRING, intent_action STRING, process_name STRING, pid LONG, upid LONG,
  process_queue_id STRING, queue_id LONG, id LONG, ts TIMESTAMP, dur DURATION, track_id LONG
) AS
WITH
  delivery AS MATERIALIZED (
    SELECT
      own.*, turn.name AS turn_name,
      CAST(regexp_extract(turn.name, '^\S* (\d+)') AS INT) AS receiver
    FROM process_slice AS own
    CROSS JOIN slice AS turn ON turn.id = own.parent_id
    WHERE own.track_name GLOB 'BroadcastQueue.mRunning*'
      AND _may_be_system_server!(own.process_name)
      AND own.name GLOB '* scheduled' AND turn.name GLOB '* running'
  )
SELECT
  str_split(name, ' ', 0),
  regexp_extract(name, '^\S* ([^ /]*)'),
  regexp_extract(turn_name, '^\S* (?:\d+:)?([^ /]*)'),
  receiver,
  _android_process_at(receiver, ts),
  str_split(turn_name, ' ', 0),
  CAST(_text_between!(track_name, '[', ']') AS INT),
  id, ts, dur, track_id
FROM delivery
ORDER BY id;
