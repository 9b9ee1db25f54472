-- Where to look when a stage of an EventLatency slice is long.

-- A row for each thread that can hold up a stage.
CREATE PERFETTO TABLE chrome_scroll_jank_cause_descriptions(
  -- The stage.
  event_latency_stage STRING,
  -- The kind of process: Browser, Renderer or GPU.
  cause_process STRING,
  -- The thread.
  cause_thread STRING,
  -- What to look for.
  cause_description STRING
) AS
VALUES
  ('GenerationToBrowserMain', 'Browser', 'CrBrowserMain',
    'The thread was busy. See which tasks it ran: navigations and the drawing of Java views are' ||
    ' usual.'),
  ('RendererCompositorQueueingDelay', 'Renderer', 'Compositor',
    'The compositor may have been waiting for the main thread''s hit test or scripts.'),
  ('RendererCompositorQueueingDelay', 'GPU', 'VizCompositorThread',
    'The signal to begin a frame came late. See whether there was a fling.'),
  ('ReceiveCompositorFrameToStartDraw', 'GPU', 'VizCompositorThread',
    'It held the frame back, for another surface or for want of a buffer.'),
  ('ReceiveCompositorFrameToStartDraw', 'GPU', 'CrGpuMain',
    'If this thread was busy, it held the buffer. If not, the system did.'),
  ('ReceiveCompositorFrameToStartDraw', 'Browser', 'CrBrowserMain',
    'The toolbar''s frame may have been behind other tasks.'),
  ('BufferReadyToLatch', 'GPU', 'VizCompositorThread',
    'The frame probably missed the system''s latch, and waited a whole refresh. Compare when ' ||
    'this frame and the one before were ready.'),
  ('SwapEndToPresentationCompositorFrame', 'GPU', 'VizCompositorThread',
    'The frame probably missed the system''s latch, and waited a whole refresh. Compare when ' ||
    'this frame and the one before were ready.'),
  ('SwapEndToPresentationCompositorFrame', 'GPU', 'CrGpuMain',
    'If the wait for a buffer is long too, this thread was busy or had no CPU.'),
  ('SwapEndToPresentationCompositorFrame', 'GPU', 'surfaceflinger',
    'If the wait for a buffer is long too, SurfaceFlinger was late to free one.');

-- Every stage, with those threads if it has any.
CREATE PERFETTO VIEW chrome_scroll_jank_causes_with_event_latencies(
  LIKE chrome_event_latency_stage_descriptions,
  LIKE chrome_scroll_jank_cause_descriptions(cause_process, cause_thread, cause_description)
) AS
SELECT name, description, cause_process, cause_thread, cause_description
FROM chrome_event_latency_stage_descriptions
LEFT JOIN chrome_scroll_jank_cause_descriptions ON event_latency_stage = name;
