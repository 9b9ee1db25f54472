-- "Application not responding" errors, from the counters that system_server writes for each.

-- The kinds of ANR: a pattern for the subject, and AOSP's timeout. The first that matches counts.
CREATE PERFETTO TABLE _anr_kinds(place LONG, anr_type STRING, timeout_ms LONG, pattern STRING) AS
VALUES
  (1, 'BROADCAST_OF_INTENT', 10000, 'Broadcast of*'),
  (1, 'EXECUTING_SERVICE', 20000, 'executing service*'),
  (1, 'BIND_APPLICATION', 15000, 'Process ProcessRecord{*} failed to complete startup'),
  (1, 'CONTENT_PROVIDER_NOT_RESPONDING', NULL, 'ContentProvider not responding*'),
  (1, 'INPUT_DISPATCHING_TIMEOUT_NO_FOCUSED_WINDOW', 5000,
    'Input dispatching timed out*does not have a focused window*'),
  (1, 'INPUT_DISPATCHING_TIMEOUT_NO_FOCUSED_WINDOW', 5000,
    'Input dispatching timed out*no window has focus but there is a focused application*'),
  (2, 'INPUT_DISPATCHING_TIMEOUT', 5000, 'Input dispatching timed out*'),
  (1, 'START_FOREGROUND_SERVICE', 30000, 'Context.startForegroundService() did not then call*'),
  (1, 'FOREGROUND_SHORT_SERVICE_TIMEOUT', 180000,
    'A foreground service of FOREGROUND_SERVICE_TYPE_SHORT_SERVICE did not stop*'),
  (1, 'FOREGROUND_SERVICE_TIMEOUT', 30000, 'A foreground service of type*'),
  (1, 'JOB_SERVICE_BIND', 8000, 'Timed out while trying to bind*'),
  (1, 'JOB_SERVICE_START', 8000, 'No response to onStartJob*'),
  (1, 'JOB_SERVICE_STOP', 8000, 'No response to onStopJob*'),
  (1, 'JOB_SERVICE_NOTIFICATION_NOT_PROVIDED', 8000, 'required notification not provided*'),
  (1, 'GPU_HANG', NULL, 'App requested: Buffer processing hung up due to stuck fence*'),
  (2, 'APP_TRIGGERED', NULL, 'App requested: *');

-- The slices "expired(ID,PID,UID,TIMER,MILLISECONDS)" of the timers that lead to an ANR.
CREATE PERFETTO TABLE _anr_timers(
  id LONG, ts TIMESTAMP, pid LONG, anr_type STRING, elapsed_ms LONG
) AS
SELECT
  id,
  ts,
  CAST(str_split(name, ',', 1) AS INT),
  CASE str_split(name, ',', 3)
    WHEN 'JobScheduler' THEN NULL
    WHEN 'SERVICE_TIMEOUT' THEN 'EXECUTING_SERVICE'
    WHEN 'SERVICE_FOREGROUND_TIMEOUT' THEN 'FOREGROUND_SERVICE_TIMEOUT'
    WHEN 'SHORT_FGS_TIMEOUT' THEN 'FOREGROUND_SHORT_SERVICE_TIMEOUT'
    WHEN 'BROADCAST_TIMEOUT' THEN 'BROADCAST_OF_INTENT'
    ELSE str_split(name, ',', 3)
  END,
  CAST(str_split(name, ',', 4) AS INT)
FROM slice
WHERE name GLOB 'expired(*,*,*,*,*)';

-- The counters are named "ErrorId:PROCESS PID#ID" and "Subject(for ErrorId ID):SUBJECT".
CREATE PERFETTO TABLE _anr_reports(
  process_name STRING, pid LONG, error_id STRING, ts TIMESTAMP, subject STRING
) AS
WITH
  track AS MATERIALIZED (
    SELECT id, name
    FROM process_counter_track
    WHERE upid IN (SELECT upid FROM process WHERE _may_be_system_server!(name))
  ),
  subject AS MATERIALIZED (
    SELECT
      _text_between!(name, 'for ErrorId ', ')') AS error_id,
      substr(name, instr(name, ')') + 2) AS text
    FROM track
    WHERE name GLOB 'Subject(for ErrorId *'
  ),
  error AS (
    SELECT id, _text_between!(name, 'ErrorId:', '#') AS who, str_split(name, '#', 1) AS error_id
    FROM track
    WHERE name GLOB 'ErrorId:*'
  )
SELECT str_split(who, ' ', 0), CAST(str_split(who, ' ', 1) AS INT), error_id, counter.ts, text
FROM error
JOIN counter ON counter.track_id = error.id
LEFT JOIN subject USING (error_id);

-- Each ANR.
CREATE PERFETTO TABLE android_anrs(
  -- The name of the process that did not respond.
  process_name STRING,
  -- The system's id of the process.
  pid LONG,
  -- The process.
  upid LONG,
  -- The id that the ANR has in the logs too.
  error_id STRING,
  -- When it was reported.
  ts TIMESTAMP,
  -- The platform's description of it.
  subject STRING,
  -- The action of the broadcast, if one timed out.
  intent STRING,
  -- The receiver, service or window that timed out, where the subject names it.
  component STRING,
  -- Nanoseconds from when the timer expired until the report.
  timer_delay LONG,
  -- Its kind, such as INPUT_DISPATCHING_TIMEOUT or BROADCAST_OF_INTENT.
  anr_type STRING,
  -- How long the platform waited, where the trace says.
  anr_dur_ms LONG,
  -- How long AOSP waits for this kind. A device may differ.
  default_anr_dur_ms LONG
) AS
WITH
  anr AS MATERIALIZED (
    SELECT
      report.*,
      timer.ts AS timer_ts,
      timer.elapsed_ms,
      coalesce(
        timer.anr_type,
        (SELECT anr_type FROM _anr_kinds WHERE subject GLOB pattern ORDER BY place LIMIT 1),
        CASE
          WHEN subject IS NULL THEN NULL
          WHEN process_name = 'system_server' THEN 'SYSTEM_SERVER_WATCHDOG_TIMEOUT'
          ELSE 'UNKNOWN_ANR_TYPE'
        END
      ) AS kind
    FROM _anr_reports AS report
    LEFT JOIN _anr_timers AS timer ON timer.id = (
      SELECT id FROM _anr_timers WHERE pid = report.pid AND ts <= report.ts ORDER BY ts DESC LIMIT 1
    )
  )
SELECT
  process_name,
  pid,
  ifnull(_android_process_at(pid, ts), (SELECT max(upid) FROM process WHERE pid = anr.pid)),
  error_id,
  ts,
  subject,
  CASE
    WHEN kind != 'BROADCAST_OF_INTENT' THEN NULL
    WHEN subject GLOB '* Intent *act=*' THEN _text_between!(subject, 'act=', ' ')
    WHEN subject GLOB '*/u*' THEN _text_between!(subject, 'Broadcast of ', '/u')
  END,
  CASE kind
    WHEN 'APP_TRIGGERED' THEN substr(subject, length('App requested: ') + 1)
    WHEN 'BROADCAST_OF_INTENT' THEN _text_between!(subject, ' cmp=', ' ')
    WHEN 'EXECUTING_SERVICE' THEN _text_between!(subject, 'executing service ', ',')
    WHEN 'FOREGROUND_SERVICE_TIMEOUT' THEN _text_between!(subject, 'ComponentInfo{', '}')
    WHEN 'FOREGROUND_SHORT_SERVICE_TIMEOUT' THEN _text_between!(subject, 'ComponentInfo{', '}')
    WHEN 'INPUT_DISPATCHING_TIMEOUT' THEN regexp_extract(subject, '\([^ ]* ([^ ]*)')
    WHEN 'START_FOREGROUND_SERVICE' THEN regexp_extract(subject, ' u[^ ]* ([^ ]*)')
  END,
  ts - timer_ts,
  kind,
  ifnull(elapsed_ms, regexp_extract(subject, 'Blocked in.*? for (\d+)s') * 1000),
  -- A broadcast gets longer unless it has FLAG_RECEIVER_FOREGROUND.
  iif(
    kind = 'BROADCAST_OF_INTENT'
      AND NOT unhex(regexp_extract(subject, ' flg=(0x[[:xdigit:]]{1,8})\b')) & 0x10000000,
    60000,
    (SELECT timeout_ms FROM _anr_kinds WHERE anr_type = kind)
  )
FROM anr
ORDER BY ts;
