-- Cold starts in the traces that ProfilingManager gives an app, which hold only its own slices.

-- The time from each bindApplication until the end of the first frame, and until the app reported
-- that it was fully drawn.
CREATE PERFETTO TABLE android_profiling_manager_cold_startup(
  -- When bindApplication began.
  ts TIMESTAMP,
  -- app_startup_ttff or app_startup_tti.
  name STRING,
  -- The time until the checkpoint.
  dur DURATION,
  -- TTFF (time to first frame) or TTI (time to interactive).
  startup_checkpoint STRING
) AS
WITH
  checkpoint(label, pattern) AS (
    VALUES ('TTFF', 'Choreographer#doFrame [0-9]*'), ('TTI', 'reportFullyDrawn*')
  ),
  mark AS MATERIALIZED (
    SELECT label, ts, ts + dur AS until FROM checkpoint CROSS JOIN slice ON name GLOB pattern
    UNION ALL
    SELECT label, ts, NULL FROM checkpoint CROSS JOIN slice ON name = 'bindApplication'
  ),
  -- Going back in time, a bindApplication takes the last mark seen.
  reached AS (
    SELECT label, ts, until IS NULL AS is_start, last_non_null(until) OVER back AS ts_end
    FROM mark
    WINDOW back AS (PARTITION BY label ORDER BY ts DESC, until ROWS UNBOUNDED PRECEDING)
  )
SELECT ts, 'app_startup_' || lower(label), ts_end - ts, label
FROM reached
WHERE is_start
ORDER BY label, ts;
