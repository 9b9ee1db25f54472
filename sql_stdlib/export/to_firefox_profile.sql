-- The trace's CPU samples as a file for profiler.firefox.com.

-- A profile's thread is a thread and one kind of event, so that different events are not added up.
CREATE PERFETTO TABLE _firefox_samples(
  lane LONG, utid LONG, timebase STRING, ts TIMESTAMP, weight DOUBLE, call LONG
) AS
SELECT
  dense_rank() OVER (ORDER BY s.utid, s.timebase) AS lane, s.utid, s.timebase, s.ts, s.weight, call.id
FROM _sample AS s
JOIN _callstack_spc_forest AS call
  ON call.callsite_id = s.callsite_id AND call.is_leaf_function_in_callsite_frame
ORDER BY lane, s.ts;

-- The calls on each thread's stacks, numbered so that a caller comes first.
CREATE PERFETTO TABLE _firefox_stacks(
  lane LONG, call LONG, caller LONG, name STRING, stack LONG, frame LONG
) AS
WITH RECURSIVE
  used(lane, call) AS (
    SELECT lane, call FROM _firefox_samples
    UNION
    SELECT lane, parent_id
    FROM used
    JOIN _callstack_spc_forest ON id = call
    WHERE parent_id IS NOT NULL
  )
SELECT
  lane, call, parent_id, ifnull(name, ''),
  row_number() OVER (PARTITION BY lane ORDER BY call) - 1,
  dense_rank() OVER (PARTITION BY lane ORDER BY ifnull(name, '')) - 1
FROM used
JOIN _callstack_spc_forest ON id = call
ORDER BY lane, call;

-- A name stands for a frame, its function and its string, which all share one number.
CREATE PERFETTO TABLE _firefox_frames(lane LONG, frame LONG, name STRING) AS
SELECT lane, frame, name FROM _firefox_stacks GROUP BY lane, frame;

-- The format's tables are objects of arrays. These are the arrays of `columns`, from `rows`.
CREATE PERFETTO MACRO _firefox_table(rows TableOrSubquery, columns ColumnNameList) RETURNS Expr AS
json((
  SELECT json_object('length', count(*) _for_each!($columns, (, _text!({item}), json_group_array({item}))))
  FROM $rows
));

CREATE PERFETTO TABLE _firefox_threads(json STRING) AS
SELECT
  json_object(
    'name',
    coalesce(t.name, 'Thread ' || t.tid, 'Unknown')
      || iif(own.kinds > 1, ' (' || ifnull(own.timebase, '') || ')', ''),
    'processName', ifnull(p.name, ''), 'processType', 'default',
    'pid', CAST(coalesce(p.pid, t.tid, 0) AS TEXT),
    'tid', iif(own.kinds > 1, t.tid || '.' || own.lane, ifnull(t.tid, 0)),
    'isMainThread', json(iif(t.is_main_thread, 'true', 'false')),
    'processStartupTime', 0, 'processShutdownTime', NULL, 'registerTime', 0,
    'unregisterTime', NULL, 'pausedRanges', json_array(),
    'samples',
    json_set(
      _firefox_table!((
        SELECT stack, s.ts / 1e6 AS time, ifnull(s.weight, 1) AS weight
        FROM _firefox_samples AS s
        CROSS JOIN _firefox_stacks AS k ON k.lane = s.lane AND k.call = s.call
        WHERE s.lane = own.lane
        ORDER BY s.ts
      ), (stack, time, weight)),
      '$.weightType', 'samples'
    ),
    'stackTable',
    _firefox_table!((
      SELECT k.frame, above.stack AS prefix, 0 AS category, 0 AS subcategory
      FROM _firefox_stacks AS k
      LEFT JOIN _firefox_stacks AS above ON above.lane = k.lane AND above.call = k.caller
      WHERE k.lane = own.lane
      ORDER BY k.stack
    ), (frame, prefix, category, subcategory)),
    'frameTable',
    _firefox_table!((
      SELECT
        frame AS func, -1 AS address, 0 AS inlineDepth, 0 AS category, 0 AS subcategory,
        NULL AS nativeSymbol, NULL AS innerWindowID, NULL AS implementation, NULL AS line,
        NULL AS column
      FROM _firefox_frames
      WHERE lane = own.lane
      ORDER BY frame
    ), (
      func, address, inlineDepth, category, subcategory, nativeSymbol, innerWindowID,
      implementation, line, column
    )),
    'funcTable',
    _firefox_table!((
      SELECT
        frame AS name, 0 AS isJS, 0 AS relevantForJS, -1 AS resource, NULL AS fileName,
        NULL AS lineNumber, NULL AS columnNumber
      FROM _firefox_frames
      WHERE lane = own.lane
      ORDER BY frame
    ), (name, isJS, relevantForJS, resource, fileName, lineNumber, columnNumber)),
    'stringArray',
    json((
      SELECT json_group_array(name)
      FROM (SELECT name FROM _firefox_frames WHERE lane = own.lane ORDER BY frame)
    )),
    'markers',
    json('{"length":0,"data":[],"name":[],"startTime":[],"endTime":[],"phase":[],"category":[]}'),
    'resourceTable', json('{"length":0,"lib":[],"name":[],"host":[],"type":[]}'),
    'nativeSymbols', json('{"length":0,"libIndex":[],"address":[],"name":[],"functionSize":[]}')
  )
FROM (
  SELECT lane, utid, timebase, count(*) OVER (PARTITION BY utid) AS kinds
  FROM _firefox_samples
  GROUP BY lane
) AS own
LEFT JOIN thread AS t ON t.utid = own.utid
LEFT JOIN process AS p ON p.upid = t.upid
ORDER BY own.lane;

-- A processed profile, as JSON: writefile('profile.json', export_to_firefox_profile()).
CREATE PERFETTO FUNCTION export_to_firefox_profile() RETURNS STRING AS
SELECT
  json_object(
    'meta',
    json('{"product": "Perfetto", "version": 29, "preprocessedProfileVersion": 48, "interval": 1,
      "startTime": 0, "processType": 0, "stackwalk": 1, "symbolicated": true, "markerSchema": [],
      "categories": [{"name": "Other", "color": "grey", "subcategories": ["Other"]}]}'),
    'libs', json_array(),
    'threads', json_group_array(json(json))
  )
FROM _firefox_threads;
