-- The threads that take part in critical user journeys.

-- For each journey, the threads of its process that have some name.
CREATE PERFETTO FUNCTION android_jank_cuj_app_thread(
  -- The name.
  thread_name STRING
) RETURNS TABLE(
  -- The journey.
  cuj_id LONG,
  -- The process.
  upid LONG,
  -- The thread.
  utid LONG,
  -- The name of the thread.
  name STRING,
  -- The thread's track.
  track_id LONG
) AS
SELECT cuj.cuj_id, t.upid, t.id, t.name, track.id
FROM android_jank_cuj AS cuj
CROSS JOIN thread AS t ON t.upid = cuj.upid AND t.name = $thread_name
CROSS JOIN thread_track AS track ON track.utid = t.id;

-- The render thread of each journey.
CREATE PERFETTO TABLE android_jank_cuj_render_thread(LIKE android_jank_cuj_app_thread) AS
SELECT * FROM android_jank_cuj_app_thread('RenderThread');
