-- Cold starts of app processes, whatever component they were started for.

-- system_server's requests to start a process.
CREATE PERFETTO TABLE _process_start_requests(id LONG, app_name STRING, ts TIMESTAMP) AS
SELECT id, trim(substr(name, length('Start proc:') + 1)), ts
FROM thread_slice
WHERE name GLOB 'Start proc:*' AND _may_be_system_server!(process_name)
ORDER BY ts;

-- Each start of an app process, from system_server's request until its first component has run.
-- A request gives only the name, so a process with no name has NULL for what comes from that.
CREATE PERFETTO TABLE android_app_process_starts(
  -- The process's bindApplication slice.
  start_id LONG,
  -- The slice of the component that it was started for; NULL for a content provider.
  id LONG,
  -- The track of that slice.
  track_id LONG,
  -- The name of the process.
  process_name STRING,
  -- The system's id of the process.
  pid LONG,
  -- The process.
  upid LONG,
  -- The activity, service or broadcast action.
  intent STRING,
  -- activity, service, broadcast or provider.
  reason STRING,
  -- When system_server asked for the process.
  proc_start_ts TIMESTAMP,
  -- How long that request took.
  proc_start_dur DURATION,
  -- When bindApplication began.
  bind_app_ts TIMESTAMP,
  -- How long bindApplication took.
  bind_app_dur DURATION,
  -- When the component began to run.
  intent_ts TIMESTAMP,
  -- How long it ran.
  intent_dur DURATION,
  -- From proc_start_ts until the component, or else bindApplication, ended.
  total_dur LONG
) AS
WITH
  kind(prefix, reason) AS (
    VALUES
      ('bindApplication', NULL),
      ('performCreate:*', 'activity'),
      ('serviceCreate:*', 'service'),
      ('broadcastReceiveComp:*', 'broadcast')
  ),
  step AS (
    SELECT
      slice.*,
      reason,
      lead(slice.id) OVER next AS next_id,
      lead(reason) OVER next AS next_reason
    FROM kind
    CROSS JOIN slice ON slice.name GLOB kind.prefix
    WINDOW next AS (PARTITION BY track_id ORDER BY ts, slice.id)
  )
-- Providers are created inside bindApplication, so a start with no other component is for one.
SELECT
  bind.id,
  component.id,
  component.track_id,
  app.name,
  app.pid,
  app.upid,
  iif(
    bind.next_reason = 'service',
    str_split(str_split(component.name, '=', 2), ' ', 0),
    substr(component.name, instr(component.name, ':') + 1)
  ),
  ifnull(bind.next_reason, 'provider'),
  max(request.ts),
  request.dur,
  bind.ts,
  bind.dur,
  component.ts,
  component.dur,
  ifnull(component.ts + component.dur, bind.ts + bind.dur) - request.ts
FROM step AS bind
CROSS JOIN _thread_track_owners AS thread ON thread.id = bind.track_id
CROSS JOIN process AS app ON app.id = thread.upid
LEFT JOIN slice AS component ON component.id = bind.next_id AND bind.next_reason IS NOT NULL
LEFT JOIN slice AS request ON request.id = (
  SELECT id
  FROM _process_start_requests
  WHERE app_name = app.name AND ts < ifnull(component.ts, bind.ts)
  ORDER BY ts DESC
  LIMIT 1
)
WHERE bind.reason IS NULL AND (request.id IS NOT NULL OR app.name IS NULL)
GROUP BY bind.next_reason IS NULL, app.upid;
