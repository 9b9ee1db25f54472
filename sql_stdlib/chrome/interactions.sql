-- Everything that a user of Chrome waited for, in one table.

-- Page loads, startups and interactions with pages.
CREATE PERFETTO TABLE chrome_interactions(
  -- Its id in the table that `type` names.
  scoped_id LONG,
  -- chrome_page_loads, chrome_startups or chrome_web_content_interactions.
  type STRING,
  -- PageLoad, Startup or InteractionToFirstPaint.
  name STRING,
  -- When the wait began.
  ts TIMESTAMP,
  -- How long it lasted: for a page load, until its largest paint, or else its first; 0 for a
  -- startup that showed nothing.
  dur DURATION
) AS
SELECT id, 'chrome_page_loads', 'PageLoad', navigation_start_ts, ifnull(lcp, fcp)
FROM chrome_page_loads
UNION ALL
SELECT
  id, 'chrome_startups', name, startup_begin_ts,
  ifnull(first_visible_content_ts - startup_begin_ts, 0)
FROM chrome_startups
UNION ALL
SELECT id, 'chrome_web_content_interactions', 'InteractionToFirstPaint', ts, dur
FROM chrome_web_content_interactions;
