-- Pictures of the screen that were recorded as track events.

-- Each screenshot. The picture is its arg screenshot.jpg_image, in Base64.
CREATE PERFETTO VIEW android_screenshots(
  -- Its slice.
  id LONG,
  -- When it was taken.
  ts TIMESTAMP,
  -- The duration of its slice.
  dur DURATION,
  -- The name of its slice.
  name STRING
) AS
SELECT id, ts, dur, name
FROM slice
WHERE (category, name) = ('android_screenshot', 'Screenshot')
  AND extract_arg(arg_set_id, 'screenshot.jpg_image') IS NOT NULL;
