-- The parts of perfetto_metric('android_binder'), and the tables that RUN_METRIC leaves for it.

-- Another name for android_binder_metrics_by_process.
CREATE PERFETTO TABLE binder_metrics_by_process(LIKE android_binder_metrics_by_process) AS
SELECT * FROM android_binder_metrics_by_process;

-- The time that either side of each call spent for each reason.
CREATE PERFETTO TABLE logical_binder_breakdown(
  LIKE android_sync_binder_thread_state_by_txn(binder_txn_id, thread_state_type),
  LIKE android_binder_client_breakdown(reason),
  -- The time.
  reason_dur DURATION
) AS
SELECT binder_txn_id, 'binder_txn', reason, sum(dur)
FROM android_binder_client_breakdown
GROUP BY 1, 3
UNION ALL
SELECT binder_txn_id, 'binder_reply', reason, sum(dur)
FROM android_binder_server_breakdown
GROUP BY 1, 3;

-- How many binder slices of each kind the processes have.
CREATE PERFETTO TABLE android_binder_process_breakdown(
  LIKE android_binder_metrics_by_process(process_name, pid, slice_name),
  -- How many.
  count LONG
) AS
SELECT * FROM android_binder_metrics_by_process;

-- A list with a message for each of the call's rows in a table.
CREATE PERFETTO MACRO _binder_details(details TableOrSubquery, fields ColumnNameList)
RETURNS Expr AS (
  SELECT json_group_array(json_object(
    'thread_state_type', thread_state_type _for_each!($fields, (, _text!({item}), {item}))
  ))
  FROM $details
  WHERE binder_txn_id = call.binder_txn_id
);

-- Each call, longest first.
CREATE PERFETTO TABLE android_binder_unaggregated_txn_breakdown(
  LIKE android_binder_txns,
  -- JSON: its rows of android_sync_binder_thread_state_by_txn.
  thread_states STRING,
  -- JSON: its rows of android_sync_binder_blocked_functions_by_txn.
  blocked_functions STRING,
  -- JSON: its rows of logical_binder_breakdown.
  logical_reasons STRING
) AS
SELECT
  *,
  _binder_details!(
    android_sync_binder_thread_state_by_txn, (thread_state, thread_state_dur, thread_state_count)
  ),
  _binder_details!(
    android_sync_binder_blocked_functions_by_txn,
    (blocked_function, blocked_function_dur, blocked_function_count)
  ),
  _binder_details!(logical_binder_breakdown, (reason, reason_dur))
FROM android_binder_txns AS call
ORDER BY client_dur DESC;
