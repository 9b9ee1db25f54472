-- Calls between processes, from the binder_driver ftrace events and the aidl atrace category.

-- How many binder slices of each kind the processes have.
CREATE PERFETTO TABLE android_binder_metrics_by_process(
  -- The name of the process.
  process_name STRING,
  -- The system's id of the process.
  pid LONG,
  -- The kind, such as "binder transaction" or "binder reply".
  slice_name STRING,
  -- The number of those slices.
  event_count LONG
) AS
SELECT process_name, min(pid), name, count(*)
FROM thread_slice
WHERE name GLOB 'binder*' AND upid IS NOT NULL
GROUP BY process_name, iif(process_name IS NULL, upid, NULL), name;

-- The slices that name the method that a server is running.
CREATE PERFETTO TABLE _binder_methods(
  id LONG, parent_id LONG, track_id LONG, ts TIMESTAMP, name STRING
) AS
SELECT id, parent_id, track_id, ts, name
FROM slice
WHERE name GLOB '[AH]IDL::*[Ss]erver'
ORDER BY id;

-- The client's and the server's slice of each call, and the slice of the method.
CREATE PERFETTO TABLE _binder_calls(client_id LONG, server_id LONG, method_id LONG, is_sync BOOL) AS
WITH
  -- A one-way call is received in an instant, and its method comes next on that thread.
  event AS (
    SELECT id, track_id, ts, NULL AS method_id FROM slice WHERE name = 'binder async rcv'
    UNION ALL
    SELECT id, track_id, ts, id FROM _binder_methods
  ),
  sequence AS (
    SELECT id, method_id, lead(method_id) OVER (PARTITION BY track_id ORDER BY ts, id) AS next_id
    FROM event
  )
SELECT
  client.id,
  server.id,
  (SELECT id FROM _binder_methods WHERE parent_id = server.id ORDER BY +name LIMIT 1),
  1
FROM flow
JOIN slice AS client ON client.id = flow.slice_out
JOIN slice AS server ON server.id = flow.slice_in
WHERE client.name = 'binder transaction' AND server.dur BETWEEN 0 AND client.dur
UNION
SELECT client.id, received.id, received.next_id, 0
FROM sequence AS received
JOIN flow ON flow.slice_in = received.id
JOIN slice AS client ON client.id = flow.slice_out
WHERE received.method_id IS NULL AND client.name = 'binder transaction async';

-- The thread and process of each thread track.
CREATE PERFETTO TABLE _binder_parties(
  track_id LONG, process_name STRING, thread_name STRING, upid LONG, utid LONG, tid LONG, pid LONG,
  is_main_thread BOOL, version_code LONG, debuggable BOOL
) AS
SELECT
  track.id, process.name, thread.name, process.id, thread.id, thread.tid, process.pid,
  thread.is_main_thread, app.version_code, app.debuggable
FROM thread_track AS track
JOIN thread ON thread.id = track.utid
LEFT JOIN process ON process.id = thread.upid
LEFT JOIN android_process_metadata AS app ON app.upid = process.id
ORDER BY track.id;

-- Each binder call of which the trace has both ends.
CREATE PERFETTO TABLE android_binder_txns(
  -- The name of the server's AIDL or HIDL slice, if there is one.
  aidl_name STRING,
  -- The interface, from that name.
  interface STRING,
  -- The method, from that name.
  method_name STRING,
  -- When that slice began.
  aidl_ts TIMESTAMP,
  -- How long it lasted.
  aidl_dur DURATION,
  -- The client's slice.
  binder_txn_id LONG,
  -- The name of the calling process.
  client_process STRING,
  -- The name of the calling thread.
  client_thread STRING,
  -- The calling process.
  client_upid LONG,
  -- The calling thread.
  client_utid LONG,
  -- The system's id of the calling thread.
  client_tid LONG,
  -- The system's id of the calling process.
  client_pid LONG,
  -- 1 if the caller is its process's main thread.
  is_main_thread BOOL,
  -- When the call was made.
  client_ts TIMESTAMP,
  -- How long the client waited; 0 for a one-way call.
  client_dur DURATION,
  -- The server's slice.
  binder_reply_id LONG,
  -- The name of the process that was called.
  server_process STRING,
  -- The name of the thread that took the call.
  server_thread STRING,
  -- The process that was called.
  server_upid LONG,
  -- The thread that took the call.
  server_utid LONG,
  -- The system's id of that thread.
  server_tid LONG,
  -- The system's id of that process.
  server_pid LONG,
  -- When the server took the call.
  server_ts TIMESTAMP,
  -- How long it took to reply; 0 for a one-way call.
  server_dur DURATION,
  -- The client's OOM score when it called.
  client_oom_score LONG,
  -- The server's OOM score when it took the call.
  server_oom_score LONG,
  -- 1 if the client waited for a reply, 0 for a one-way call.
  is_sync BOOL,
  -- client_dur without the time that the device was suspended.
  client_monotonic_dur DURATION,
  -- server_dur without the time that the device was suspended.
  server_monotonic_dur DURATION,
  -- The version of the client's package.
  client_package_version_code LONG,
  -- The version of the server's package.
  server_package_version_code LONG,
  -- 1 if the client's package is a debug build.
  is_client_package_debuggable BOOL,
  -- 1 if the server's package is a debug build.
  is_server_package_debuggable BOOL
) AS
SELECT
  method.name, str_split(method.name, '::', 2), str_split(method.name, '::', 3), method.ts,
  method.dur,
  request.id, client.process_name, client.thread_name, client.upid, client.utid, client.tid,
  client.pid, client.is_main_thread, request.ts, request.dur,
  reply.id, server.process_name, server.thread_name, server.upid, server.utid, server.tid,
  server.pid, reply.ts, reply.dur,
  _oom_score_at!(client.upid, request.ts),
  _oom_score_at!(server.upid, reply.ts),
  call.is_sync,
  _android_awake_dur!(request.ts, request.dur),
  _android_awake_dur!(reply.ts, reply.dur),
  client.version_code, server.version_code, client.debuggable, server.debuggable
FROM _binder_calls AS call
CROSS JOIN slice AS request ON request.id = call.client_id
CROSS JOIN slice AS reply ON reply.id = call.server_id
CROSS JOIN _binder_parties AS client ON client.track_id = request.track_id
CROSS JOIN _binder_parties AS server ON server.track_id = reply.track_id
LEFT JOIN slice AS method ON method.id = call.method_id;

-- The states of both threads during each synchronous call.
CREATE PERFETTO TABLE _binder_thread_states(
  binder_txn_id LONG, client_ts TIMESTAMP, client_tid LONG, binder_reply_id LONG,
  server_ts TIMESTAMP, server_tid LONG, side STRING, state STRING, blocked_function STRING,
  dur DURATION
) AS
WITH
  side(name, is_client) AS (VALUES ('binder_txn', 1), ('binder_reply', 0))
SELECT
  binder_txn_id, client_ts, client_tid, binder_reply_id, server_ts, server_tid, side.name,
  s.state, s.blocked_function, s.dur
FROM android_binder_txns
CROSS JOIN side
CROSS JOIN _thread_states_during(
  iif(is_client, client_utid, server_utid),
  iif(is_client, client_ts, server_ts),
  iif(is_client, client_dur, server_dur)
) AS s
WHERE is_sync;

-- The time that the client and the server of each synchronous call spent in each state.
CREATE PERFETTO TABLE android_sync_binder_thread_state_by_txn(
  LIKE android_binder_txns(
    binder_txn_id, client_ts, client_tid, binder_reply_id, server_ts, server_tid
  ),
  -- binder_txn for the client's thread, binder_reply for the server's.
  thread_state_type STRING,
  -- The state.
  thread_state STRING,
  -- The time in it.
  thread_state_dur DURATION,
  -- How many times the thread was in it.
  thread_state_count LONG
) AS
SELECT
  binder_txn_id, client_ts, client_tid, binder_reply_id, server_ts, server_tid, side, state,
  sum(dur), count(*)
FROM _binder_thread_states
GROUP BY binder_txn_id, binder_reply_id, side, state;

-- The time that the client and the server of each synchronous call were blocked in each kernel
-- function.
CREATE PERFETTO TABLE android_sync_binder_blocked_functions_by_txn(
  LIKE android_sync_binder_thread_state_by_txn(
    binder_txn_id, client_ts, client_tid, binder_reply_id, server_ts, server_tid, thread_state_type
  ),
  -- The function.
  blocked_function STRING,
  -- The time blocked in it.
  blocked_function_dur DURATION,
  -- How many times the thread blocked in it.
  blocked_function_count LONG
) AS
SELECT
  binder_txn_id, client_ts, client_tid, binder_reply_id, server_ts, server_tid, side,
  blocked_function, sum(dur), count(*)
FROM _binder_thread_states
WHERE blocked_function IS NOT NULL
GROUP BY binder_txn_id, binder_reply_id, side, blocked_function;

-- A part of a method's name. An AIDL name has the language before the interface; HIDL has not.
CREATE PERFETTO MACRO _binder_name_part(position Expr) RETURNS Expr AS
str_split(aidl_name, '::', $position + (aidl_name GLOB 'AIDL*'));

-- The servers' time as a pprof profile, by calling thread, server, interface and method.
CREATE PERFETTO FUNCTION android_binder_outgoing_graph(
  -- The calling process, or NULL for all.
  upid LONG
) RETURNS TABLE(
  -- The profile.
  pprof BYTES
) AS
SELECT experimental_profile(
  cat_stacks(client_thread, server_process, _binder_name_part!(1), _binder_name_part!(2)),
  'duration', 'ns', server_dur
)
FROM android_binder_txns
WHERE client_upid IS ifnull($upid, client_upid);

-- The servers' time as a pprof profile, by calling process, interface and method.
CREATE PERFETTO FUNCTION android_binder_incoming_graph(
  -- The process that was called, or NULL for all.
  upid LONG
) RETURNS TABLE(
  -- The profile.
  pprof BYTES
) AS
SELECT experimental_profile(
  cat_stacks(client_process, _binder_name_part!(1), _binder_name_part!(2)),
  'duration', 'ns', server_dur
)
FROM android_binder_txns
WHERE server_upid IS ifnull($upid, server_upid);

-- The servers' time as a pprof profile, by calling process and server.
CREATE PERFETTO FUNCTION android_binder_graph(
  -- Only clients with at least this OOM score.
  min_client_oom_score LONG,
  -- Only clients with at most this score.
  max_client_oom_score LONG,
  -- Only servers with at least this score.
  min_server_oom_score LONG,
  -- Only servers with at most this score.
  max_server_oom_score LONG
) RETURNS TABLE(
  -- The profile.
  pprof BYTES
) AS
SELECT experimental_profile(
  cat_stacks(client_process, server_process), 'duration', 'ns', server_dur
)
FROM android_binder_txns
WHERE server_oom_score BETWEEN $min_server_oom_score AND $max_server_oom_score
  AND client_oom_score BETWEEN $min_client_oom_score AND $max_client_oom_score;
