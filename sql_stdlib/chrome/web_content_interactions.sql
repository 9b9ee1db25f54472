-- The clicks, taps and key presses that Interaction to Next Paint measures.

-- A row for each interaction with a page.
CREATE PERFETTO TABLE chrome_web_content_interactions(
  -- Its slice.
  id LONG,
  -- When it began.
  ts TIMESTAMP,
  -- How long it took for the next frame to be painted.
  dur DURATION,
  -- Its kind, such as INTERACTION_CLICK_TAP.
  interaction_type STRING,
  -- The page's process.
  renderer_upid LONG
) AS
SELECT id, ts, dur, extract_arg(arg_set_id, 'web_content_interaction.type'), upid
FROM _chrome_slice
WHERE name = 'Web Interaction';
