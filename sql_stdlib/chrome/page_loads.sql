-- Page loads and their milestones, from the categories loading and interactions.

CREATE PERFETTO TABLE _chrome_page_milestones(
  name STRING, navigation_id LONG, upid LONG, ts TIMESTAMP, dur DURATION, url STRING
) AS
SELECT
  substr(name, length('PageLoadMetrics.') + 1), extract_arg(arg_set_id, 'page_load.navigation_id'),
  upid, ts, nullif(dur, -1), extract_arg(arg_set_id, 'page_load.url')
FROM _chrome_slice
WHERE name GLOB 'PageLoadMetrics.*';

-- A row for each navigation of a main frame that painted something.
CREATE PERFETTO TABLE chrome_page_loads(
  -- The load, counted from 1 in time order.
  id LONG,
  -- Chrome's id for the navigation, which is unique within one browser process.
  navigation_id LONG,
  -- When the navigation began.
  navigation_start_ts TIMESTAMP,
  -- The time from then to the first contentful paint.
  fcp LONG,
  -- When that paint was.
  fcp_ts TIMESTAMP,
  -- The time to the largest contentful paint.
  lcp LONG,
  -- When that paint was.
  lcp_ts TIMESTAMP,
  -- When DOMContentLoaded fired.
  dom_content_loaded_event_ts TIMESTAMP,
  -- When the window's load event fired.
  load_event_ts TIMESTAMP,
  -- When the page made its own mark_fully_loaded.
  mark_fully_loaded_ts TIMESTAMP,
  -- When it made mark_fully_visible.
  mark_fully_visible_ts TIMESTAMP,
  -- When it made mark_interactive.
  mark_interactive_ts TIMESTAMP,
  -- The page.
  url STRING,
  -- The browser process.
  browser_upid LONG
) AS
WITH later AS (
  SELECT
    navigation_id, upid,
    max(dur) FILTER (WHERE name = 'NavigationToLargestContentfulPaint') AS lcp,
    max(ts + dur) FILTER (WHERE name = 'NavigationToLargestContentfulPaint') AS lcp_ts,
    min(ts) FILTER (WHERE name = 'NavigationToDOMContentLoadedEventFired') AS dom_loaded,
    min(ts) FILTER (WHERE name = 'NavigationToMainFrameOnLoad') AS loaded,
    min(ts) FILTER (WHERE name = 'UserTimingMarkFullyLoaded') AS fully_loaded,
    min(ts) FILTER (WHERE name = 'UserTimingMarkFullyVisible') AS fully_visible,
    min(ts) FILTER (WHERE name = 'UserTimingMarkInteractive') AS interactive
  FROM _chrome_page_milestones
  GROUP BY navigation_id, upid
)
SELECT
  row_number() OVER (ORDER BY paint.ts), paint.navigation_id, paint.ts, paint.dur,
  paint.ts + paint.dur, lcp, lcp_ts, dom_loaded, loaded, fully_loaded, fully_visible, interactive,
  paint.url, paint.upid
FROM _chrome_page_milestones AS paint
LEFT JOIN later ON later.navigation_id = paint.navigation_id AND later.upid IS paint.upid
WHERE paint.name = 'NavigationToFirstContentfulPaint';
