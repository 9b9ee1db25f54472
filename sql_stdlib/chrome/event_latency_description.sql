-- What the stages of an EventLatency slice mean.

-- A row for each stage.
CREATE PERFETTO TABLE chrome_event_latency_stage_descriptions(
  -- The name of its slice.
  name STRING,
  -- What happens in it.
  description STRING
) AS
VALUES
  ('TouchRendererHandlingToBrowserMain',
    'The page''s handler for a blocking touch, until the browser takes up the input.'),
  ('GenerationToBrowserMain',
    'From the hardware''s timestamp until the browser''s main thread takes up the input.'),
  ('GenerationToRendererCompositor',
    'From the hardware''s timestamp to the compositor thread, for an input that the browser ' ||
    'makes up as a scroll starts.'),
  ('BrowserMainToRendererCompositor',
    'The browser''s work on the input, and its way to the renderer''s compositor thread.'),
  ('RendererCompositorQueueingDelay',
    'The input waits on the compositor thread for the next frame to begin.'),
  ('RendererCompositorToMain',
    'The input waits for the renderer''s main thread, as the compositor cannot handle it alone.'),
  ('RendererCompositorProcessing', 'The compositor thread handles the input.'),
  ('RendererMainProcessing', 'The renderer''s main thread handles the input.'),
  ('EndActivateToSubmitCompositorFrame',
    'The compositor thread draws the active layers and submits the frame.'),
  ('SubmitCompositorFrameToPresentationCompositorFrame',
    'From submitting the frame until it is on the screen. Some systems can only estimate its ' ||
    'end.'),
  ('ArrivedInRendererCompositorToTermination',
    'From reaching the compositor thread until the input was dropped or merged into another.'),
  ('RendererCompositorStartedToTermination',
    'From the start of the compositor''s work until the input was dropped or merged into ' ||
    'another.'),
  ('RendererMainFinishedToTermination',
    'From the end of the main thread''s work until the input was dropped or merged into ' ||
    'another.'),
  ('RendererCompositorFinishedToTermination',
    'From the end of the compositor''s work until the input was dropped or merged into another.'),
  ('RendererMainStartedToTermination',
    'From the start of the main thread''s work until the input was dropped or merged into ' ||
    'another.'),
  ('RendererCompositorFinishedToBeginImplFrame',
    'The compositor has handled the input, and waits for the next frame to begin.'),
  ('RendererCompositorFinishedToCommit',
    'The compositor has handled the input, and waits for the main thread to commit.'),
  ('RendererCompositorFinishedToEndCommit',
    'The compositor has handled the input, and waits for a commit to end.'),
  ('RendererCompositorFinishedToActivation',
    'The compositor has handled the input, and waits to activate the new layers.'),
  ('RendererCompositorFinishedToEndActivate',
    'The compositor has handled the input, and waits for an activation to end.'),
  ('RendererCompositorFinishedToSubmitCompositorFrame',
    'The compositor has handled the input, and submits a frame with no need of a commit.'),
  ('RendererMainFinishedToBeginImplFrame',
    'The main thread has handled the input, and waits for the next frame to begin.'),
  ('RendererMainFinishedToSendBeginMainFrame',
    'The main thread has handled the input, and waits to be asked for a frame.'),
  ('RendererMainFinishedToCommit',
    'The main thread has handled the input, and works toward its commit.'),
  ('BeginImplFrameToSendBeginMainFrame',
    'A frame has begun, and the compositor has yet to ask the main thread for its part.'),
  ('RendererCompositorFinishedToSendBeginMainFrame',
    'The compositor has handled the input, and has yet to ask the main thread for a frame.'),
  ('SendBeginMainFrameToCommit',
    'The main thread runs handlers and animations, then style, layout and paint.'),
  ('Commit', 'The main thread''s layers are copied to the compositor. The main thread is blocked.'),
  ('EndCommitToActivation', 'The committed layers are rastered, and wait to become active.'),
  ('Activation', 'The committed layers replace those being shown.'),
  ('SubmitToReceiveCompositorFrame', 'The frame''s way from the renderer to the GPU process.'),
  ('ReceiveCompositorFrameToStartDraw',
    'The GPU process waits for the other surfaces'' frames, or for its deadline.'),
  ('StartDrawToSwapStart', 'The surfaces are put together and drawn.'),
  ('SwapStartToBufferAvailable', 'The GPU waits for the system to free a buffer.'),
  ('BufferAvailableToBufferReady', 'The GPU fills the buffer.'),
  ('BufferReadyToLatch', 'The buffer waits for the system''s compositor to take it.'),
  ('LatchToSwapEnd', 'The system''s compositor has the buffer, and completes the swap.'),
  ('SwapEndToPresentationCompositorFrame', 'The frame waits to appear on the screen.');
