-- Apps that bind to each other's services.

-- system_server marks each request with an instant, and then calls the service's process.
CREATE PERFETTO TABLE _service_requests(call_id LONG, bind_seq LONG) AS
WITH
  mark AS (
    SELECT name, lead(id) OVER later AS next_id, lead(name) OVER later AS next_name
    FROM slice
    WHERE dur = 0
      AND track_id IN (SELECT track_id FROM slice WHERE name GLOB 'requestServiceBinding*')
    WINDOW later AS (PARTITION BY track_id, parent_id ORDER BY ts, id)
  )
SELECT next_id, CAST(str_split(name, 'bindSeq=', 1) AS INT)
FROM mark
WHERE next_name = 'binder transaction async' AND name GLOB 'requestServiceBinding*';

-- Each binding. The client is the app whose call system_server was serving, or else system_server.
CREATE PERFETTO TABLE android_service_bindings(
  -- The client's OOM score when it asked.
  client_oom_score LONG,
  -- The name of its process.
  client_process STRING,
  -- The name of its thread.
  client_thread STRING,
  -- The system's id of that process.
  client_pid LONG,
  -- The system's id of that thread.
  client_tid LONG,
  -- The client's process.
  client_upid LONG,
  -- The client's thread.
  client_utid LONG,
  -- When it asked.
  client_ts TIMESTAMP,
  -- How long its call took.
  client_dur DURATION,
  -- The OOM score of the service's process when it was called.
  server_oom_score LONG,
  -- The name of that process.
  server_process STRING,
  LIKE android_binder_txns(server_thread, server_pid, server_tid),
  -- The service's process.
  server_upid LONG,
  -- The thread that took the call.
  server_utid LONG,
  -- When the service's onBind began.
  server_ts TIMESTAMP,
  -- How long it took.
  server_dur DURATION,
  -- The platform's id of the service.
  token STRING,
  -- The intent's action.
  act STRING,
  -- The intent's component.
  cmp STRING,
  -- The intent's flags.
  flg STRING,
  -- The platform's number for the binding.
  bind_seq LONG
) AS
WITH
  bound AS MATERIALIZED (
    SELECT ts, dur, name, CAST(str_split(name, 'bindSeq=', 1) AS INT) AS bind_seq
    FROM slice
    WHERE name GLOB 'serviceBind:*'
  ),
  request AS MATERIALIZED (
    SELECT
      *,
      ifnull(
        (
          SELECT binder_txn_id
          FROM ancestor_slice(call_id) AS above
          CROSS JOIN android_binder_txns ON binder_reply_id = above.id
          WHERE above.depth = 0
        ),
        call_id
      ) AS cause_id
    FROM _service_requests
  )
SELECT
  a.client_oom_score, a.client_process, a.client_thread, a.client_pid, a.client_tid, a.client_upid,
  a.client_utid, a.client_ts, a.client_dur,
  b.server_oom_score, b.server_process, b.server_thread, b.server_pid, b.server_tid, b.server_upid,
  b.server_utid, bound.ts, bound.dur,
  replace(_text_between!(bound.name, 'token=', ' '), 'ServiceRecord{', ''),
  _text_between!(bound.name, 'act=', ' '),
  _text_between!(bound.name, 'cmp=', ' '),
  _text_between!(bound.name, 'flg=', ' '),
  bind_seq
FROM request
JOIN bound USING (bind_seq)
LEFT JOIN android_binder_txns AS a ON a.binder_txn_id = cause_id
LEFT JOIN android_binder_txns AS b ON b.binder_txn_id = call_id;
