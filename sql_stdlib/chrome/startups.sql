-- Launches of Chrome on Android, from the category startup.

-- A row for each launch of an activity.
CREATE PERFETTO TABLE chrome_startups(
  -- The launch, counted from 1 in time order.
  id LONG,
  -- Chrome's id for the activity.
  activity_id LONG,
  -- Always Startup.
  name STRING,
  -- When it began.
  startup_begin_ts TIMESTAMP,
  -- When content was first on the screen, if it ever was.
  first_visible_content_ts TIMESTAMP,
  -- What launched it, such as MAIN_LAUNCHER_ICON.
  launch_cause STRING,
  -- The browser process.
  browser_upid LONG
) AS
WITH
  events AS (
    SELECT
      name, ts, nullif(dur, -1) AS dur, upid,
      extract_arg(arg_set_id, 'startup.activity_id') AS activity_id,
      extract_arg(arg_set_id, 'startup.launch_cause') AS cause
    FROM _chrome_slice
    WHERE name IN (
      'Startup.ActivityStart', 'Startup.TimeToFirstVisibleContent2', 'Startup.LaunchCause'
    )
  ),
  launches AS (
    SELECT
      activity_id, upid,
      ifnull(
        min(ts) FILTER (WHERE name = 'Startup.TimeToFirstVisibleContent2'),
        min(ts) FILTER (WHERE name = 'Startup.ActivityStart')
      ) AS ts,
      min(ts + dur) FILTER (WHERE name = 'Startup.TimeToFirstVisibleContent2') AS visible_ts,
      min(cause) FILTER (WHERE name = 'Startup.LaunchCause') AS cause
    FROM events
    GROUP BY activity_id, upid
  )
SELECT row_number() OVER (ORDER BY ts), activity_id, 'Startup', ts, visible_ts, cause, upid
FROM launches
WHERE ts IS NOT NULL;
