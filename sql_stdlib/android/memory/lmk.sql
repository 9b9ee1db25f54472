-- Processes that were killed for lack of memory.

CREATE PERFETTO TABLE _lmk_reasons(code LONG, name STRING) AS
VALUES
  (0, 'PRESSURE_AFTER_KILL'),
  (1, 'NOT_RESPONDING'),
  (2, 'LOW_SWAP_AND_THRASHING'),
  (3, 'LOW_MEM_AND_SWAP'),
  (4, 'LOW_MEM_AND_THRASHING'),
  (5, 'DIRECT_RECL_AND_THRASHING'),
  (6, 'LOW_MEM_AND_SWAP_UTIL'),
  (7, 'LOW_FILECACHE_AFTER_THRASHING'),
  (8, 'LOW_MEM'),
  (9, 'DIRECT_RECL_STUCK');

-- Each kill by lmkd.
CREATE PERFETTO TABLE android_lmk_events(
  -- When the process was killed.
  ts TIMESTAMP,
  -- The process.
  upid LONG,
  -- The system's id of the process.
  pid LONG,
  -- The name of the process.
  process_name STRING,
  -- Its OOM score at the time.
  oom_score_adj LONG,
  -- Why lmkd killed, such as LOW_MEM_AND_SWAP; UNKNOWN if the trace does not say.
  kill_reason STRING,
  -- lmkd's number for that reason.
  kill_reason_raw LONG
) AS
WITH
  -- Over the years lmkd has written a counter, then a slice "lmk,PID,REASON,SCORE", then an instant
  -- of that name. A trace may have a kill in several forms, so only the newest form is read.
  kill AS MATERIALIZED (
    SELECT
      iif(slice.dur = 0, 3, 2) AS form,
      slice.ts,
      CAST(str_split(slice.name, ',', 1) AS INT) AS pid,
      CAST(str_split(slice.name, ',', 2) AS INT) AS code,
      CAST(str_split(slice.name, ',', 3) AS INT) AS score
    FROM slice
    JOIN track ON track.id = slice.track_id
    WHERE slice.name GLOB 'lmk,*'
      AND (slice.dur > 0 OR slice.dur = 0 AND track.name = 'lowmemorykiller')
    UNION ALL
    SELECT 1, ts, CAST(value AS INT), NULL, NULL
    FROM counter
    WHERE track_id IN (SELECT id FROM counter_track WHERE name = 'kill_one_process') AND value > 0
  )
SELECT
  kill.ts,
  victim.upid,
  kill.pid,
  victim.name,
  iif(form = 1, _oom_score_at!(victim.upid, kill.ts), kill.score),
  ifnull(
    (SELECT name FROM _lmk_reasons WHERE code = kill.code),
    iif(kill.code BETWEEN 1000 AND 1999, 'VENDOR_REASON', 'UNKNOWN')
  ),
  kill.code
FROM kill
LEFT JOIN process AS victim ON victim.id = _android_process_at(kill.pid, kill.ts)
WHERE form = (SELECT max(form) FROM kill)
ORDER BY kill.ts;
