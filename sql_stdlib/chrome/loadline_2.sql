-- The LoadLine 2 benchmark of page loads, whose marks are named "LoadLine2/<page>/<mark>".

CREATE PERFETTO FUNCTION _chrome_first_slice_from(name STRING, ts TIMESTAMP) RETURNS TIMESTAMP AS
SELECT ts FROM slice WHERE name = $name AND ts >= $ts ORDER BY ts LIMIT 1;

-- The commits whose frames were shown whole, and when that was.
CREATE PERFETTO TABLE _chrome_shown_commits(upid LONG, ts TIMESTAMP, shown_ts TIMESTAMP) AS
SELECT stage.upid, stage.ts, frame.ts + frame.dur
FROM _chrome_slice AS stage
CROSS JOIN slice AS frame ON frame.id = stage.parent_id
WHERE stage.name = 'Commit' AND frame.name = 'PipelineReporter'
  AND 'STATE_PRESENTED_ALL' = ifnull(
    extract_arg(frame.arg_set_id, 'frame_reporter.state'),
    extract_arg(frame.arg_set_id, 'chrome_frame_reporter.state')
  );

CREATE PERFETTO FUNCTION _chrome_next_shown(upid LONG, ts TIMESTAMP) RETURNS TIMESTAMP AS
SELECT min(shown_ts) FROM _chrome_shown_commits WHERE upid = $upid AND ts > $ts;

-- A row for each load of a page that finished.
CREATE PERFETTO TABLE chrome_loadline2_stages(
  -- The page.
  page STRING,
  -- When its story began.
  story_start TIMESTAMP,
  -- When its first request was about to be sent.
  start_request TIMESTAMP,
  -- When the answer was handed to the renderer.
  end_request TIMESTAMP,
  -- When the renderer committed the navigation.
  renderer_ready TIMESTAMP,
  -- When the page said that it looked complete.
  visual_mark TIMESTAMP,
  -- The second animation frame after that.
  visual_raf TIMESTAMP,
  -- When the next frame after that mark was on the screen.
  visual_presentation TIMESTAMP,
  -- When the page said that it could be used.
  interactive_mark TIMESTAMP,
  -- The second animation frame after that.
  interactive_raf TIMESTAMP,
  -- When the next frame after that mark was on the screen.
  interactive_presentation TIMESTAMP,
  -- When its story ended.
  story_finish TIMESTAMP
) AS
WITH
  marks AS (
    SELECT ts, upid, str_split(name, '/', 1) AS page, str_split(name, '/', 2) AS mark
    FROM _chrome_user_timings
    WHERE name GLOB 'LoadLine2/*/*'
  ),
  numbered AS (
    SELECT *, sum(mark = 'start') OVER (PARTITION BY page ORDER BY ts) AS run FROM marks
  ),
  stories AS (
    SELECT
      page, min(upid) FILTER (WHERE mark = 'finish') AS upid
      _for_each!(
        (start, visual, visual_raf, interactive, interactive_raf, finish),
        (, min(ts) FILTER (WHERE mark = _text!({item})) AS {item})
      )
    FROM numbered
    GROUP BY page, run
  )
SELECT
  page, start, _chrome_first_slice_from('WillStartRequest', start),
  _chrome_first_slice_from('CommitSentToFirstSubresourceLoadStart', start),
  (
    SELECT min(s.ts) FROM _chrome_slice AS s
    WHERE s.name = 'DocumentLoader::CommitNavigation' AND s.upid = stories.upid AND s.ts >= start
  ),
  visual, visual_raf, _chrome_next_shown(upid, visual),
  interactive, interactive_raf, _chrome_next_shown(upid, interactive), finish
FROM stories
WHERE start IS NOT NULL AND finish IS NOT NULL
ORDER BY start;
