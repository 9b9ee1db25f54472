-- The calls that are known to hold up frames.

-- Whether a slice with that name is such a call. The last patterns are for a Handler's messages.
CREATE PERFETTO FUNCTION _is_relevant_blocking_call(name STRING, depth LONG) RETURNS BOOL AS
SELECT
  $name REGEXP '^(?:measure|layout|configChanged|animation|input|traversal|postAndWait|queueBuffer'
    || '|Contending for pthread mutex|CreateGraphicsPipeline|flush layers|flush commands'
    || '|NotificationStackScrollLayout#onMeasure)$'
  OR $name REGEXP '^(?:monitor contention with|Lock contention on|GC: Wait For|inflate|Compose:'
    || '|SuspendThreadByThreadId|LoadApkAssetsFd|android\.os\.Handler: kotlinx\.coroutines'
    || '|relayoutWindow|ImageDecoder#decode|ExpNotRow#|Recomposer:|draw-VRI|drawLayer |DrawFrames'
    || '|Texture upload)|binder transaction'
  OR ($name GLOB '*Handler: *$*' OR $name GLOB '*.*.*: *$*' OR $name GLOB '*.*$*: #*')
    AND $name NOT REGEXP 'Choreographer|[Ii]nput|^android\.os\.Handler: #';

-- Each such call, by its standardised name. A binder call is there under its method's name too, and
-- the drawing of any layer under drawLayer too.
CREATE PERFETTO TABLE _android_critical_blocking_calls(
  name STRING, ts TIMESTAMP, dur DURATION, id LONG, process_name STRING, utid LONG, upid LONG,
  ts_end TIMESTAMP
) AS
WITH
  kind(name, label) AS MATERIALIZED (
    SELECT name, android_standardize_slice_name(name)
    FROM (SELECT name FROM slice GROUP BY name HAVING _is_relevant_blocking_call(min(name), 0))
    UNION ALL
    SELECT DISTINCT name, 'drawLayer' FROM slice WHERE name GLOB 'drawLayer *'
  )
SELECT label, ts, dur, id, process_name, utid, upid, iif(dur = -1, trace_end(), ts + dur)
FROM kind
CROSS JOIN thread_slice USING (name)
UNION ALL
SELECT
  aidl_name, client_ts, client_dur, binder_txn_id, client_process, client_utid, client_upid,
  client_ts + client_dur
FROM android_binder_txns
WHERE is_sync AND aidl_name IS NOT NULL
ORDER BY id;
