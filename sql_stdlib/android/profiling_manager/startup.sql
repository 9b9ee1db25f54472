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
  reached AS (
    SELECT bind.ts, label, min(mark.ts), mark.ts + mark.dur AS ts_end
    FROM checkpoint
    CROSS JOIN slice AS bind ON bind.name = 'bindApplication'
    LEFT JOIN slice AS mark ON mark.name GLOB pattern AND mark.ts > bind.ts
    GROUP BY label, bind.id
  )
SELECT ts, 'app_startup_' || lower(label), ts_end - ts, label FROM reached;
