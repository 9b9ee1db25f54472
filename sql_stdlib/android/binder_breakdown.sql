-- What both threads of a synchronous binder call were doing at each moment of it.

-- One side of every call, in pieces. The arguments name that side's columns in android_binder_txns.
CREATE PERFETTO MACRO _binder_pieces(id ColumnName, utid ColumnName, ts ColumnName, dur ColumnName)
RETURNS TableOrSubquery AS (
  WITH
    _node AS MATERIALIZED (
      SELECT $id AS tree, $id AS id, NULL AS parent_id, 0 AS depth, $ts AS ts, $ts + $dur AS ts_end
      FROM android_binder_txns
      WHERE $dur > 0
      UNION
      SELECT $id, below.id, below.parent_id, below.depth, below.ts, below.ts + below.dur
      FROM android_binder_txns, descendant_slice($id) AS below
      WHERE $dur > 0 AND below.dur > 0
    ),
    _stretch AS MATERIALIZED (
      SELECT
        *,
        iif(id = tree, NULL, (SELECT _android_wait_reason(name) FROM slice WHERE id = own.id))
          AS wait
      FROM _android_self_time!(_node) AS own
    )
  SELECT
    binder_txn_id,
    binder_reply_id,
    s.ts,
    s.dur,
    CASE
      WHEN wait GLOB '*_reclaim' THEN wait
      WHEN s.state = 'S' THEN ifnull(wait, s.state)
      ELSE iif(s.io_wait, 'io', s.state)
    END
  FROM _stretch
  CROSS JOIN android_binder_txns ON $id = _stretch.tree
  CROSS JOIN _thread_states_during($utid, _stretch.ts, _stretch.dur) AS s
  WHERE s.dur > 0
);

-- The server's side of each call in consecutive pieces, with the reason for the time of each.
CREATE PERFETTO TABLE android_binder_server_breakdown(
  -- The client's slice of the call.
  binder_txn_id LONG,
  -- The server's slice of the call.
  binder_reply_id LONG,
  -- When the piece began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- What the thread waited for (such as monitor_contention, binder or io), or else its state.
  reason STRING
) AS
SELECT * FROM _binder_pieces!(binder_reply_id, server_utid, server_ts, server_dur);

-- The client's side of each call in consecutive pieces, with the reason for the time of each.
CREATE PERFETTO TABLE android_binder_client_breakdown(LIKE android_binder_server_breakdown) AS
SELECT * FROM _binder_pieces!(binder_txn_id, client_utid, client_ts, client_dur);

CREATE PERFETTO VIEW _binder_server_reasons(
  binder_txn_id LONG, ts TIMESTAMP, dur DURATION, server_reason STRING
) AS
SELECT binder_txn_id, ts, dur, reason FROM android_binder_server_breakdown;

CREATE VIRTUAL TABLE _binder_both_sides USING SPAN_LEFT_JOIN(
  android_binder_client_breakdown PARTITIONED binder_txn_id,
  _binder_server_reasons PARTITIONED binder_txn_id
);

-- Each call in consecutive pieces, explained by the server while it had the call and otherwise by
-- the client.
CREATE PERFETTO TABLE android_binder_client_server_breakdown(
  LIKE android_binder_server_breakdown(binder_txn_id, binder_reply_id, ts, dur),
  -- The server's reason; NULL before it took the call and after it replied.
  server_reason STRING,
  -- The client's reason.
  client_reason STRING,
  -- The server's reason if there is one, and otherwise the client's.
  reason STRING,
  -- Whose reason that is: server or client.
  reason_type STRING
) AS
SELECT
  binder_txn_id, binder_reply_id, ts, dur, server_reason, reason, ifnull(server_reason, reason),
  iif(server_reason IS NULL, 'client', 'server')
FROM _binder_both_sides;
