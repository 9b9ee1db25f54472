-- When the activity manager froze cached apps, from the instants "Freeze NAME:PID" and
-- "Unfreeze NAME:PID REASON".

-- Each time that a process was frozen.
CREATE PERFETTO TABLE android_freezer_events(
  -- The process.
  upid LONG,
  -- The system's id of the process.
  pid LONG,
  -- When it began.
  ts TIMESTAMP,
  -- How long it stayed frozen, at most until the trace ended.
  dur DURATION,
  -- The platform's number for why it was thawed.
  unfreeze_reason_int LONG,
  -- The same as a word, such as bind_service.
  unfreeze_reason_str STRING
) AS
WITH
  mark AS (
    SELECT ts, name, CAST(regexp_extract(name, '^\w+ \S*:(\d+)') AS INT) AS pid
    FROM slice
    WHERE name GLOB 'Freeze *:*' OR name GLOB 'Unfreeze *:*'
  ),
  known AS MATERIALIZED (SELECT *, _android_process_at(pid, ts) AS upid FROM mark),
  turn AS (
    SELECT
      *,
      lead(ts, 1, trace_end()) OVER later AS until,
      lead(iif(name GLOB 'U*', CAST(str_split(name, ' ', 2) AS INT), NULL)) OVER later AS code
    FROM known
    WHERE upid IS NOT NULL
    WINDOW later AS (PARTITION BY upid ORDER BY ts)
  )
SELECT
  upid, pid, ts, until - ts, code,
  _word_at!(
    code,
    'none,activity,finish_receiver,start_receiver,bind_service,unbind_service,start_service,'
      || 'get_provider,remove_provider,ui_visibility,allowlist,process_begin,process_end,'
      || 'trim_memory,,ping,file_locks,file_lock_check_failure,binder_txns,feature_flags,'
      || 'short_fgs_timeout,system_init,backup,shell,remove_task,uid_idle,stop_service,'
      || 'executing_service,restriction_change,component_disabled'
  )
FROM turn
WHERE name GLOB 'F*';
