-- Who is to blame for a late frame, by the jank_type of its slice in the frame timeline.

-- Whether SurfaceFlinger or the display made a frame late.
CREATE PERFETTO FUNCTION android_is_sf_jank_type(
  -- The frame's jank_type, which may list several causes.
  jank_type STRING
) RETURNS BOOL AS
SELECT
  instr($jank_type, 'Display HAL') OR instr($jank_type, 'Prediction Error')
  OR instr($jank_type, 'SurfaceFlinger Scheduling')
  OR $jank_type GLOB '*SurfaceFlinger [CG]PU Deadline Missed*';

-- Whether the app made a frame late.
CREATE PERFETTO FUNCTION android_is_app_jank_type(
  -- The frame's jank_type, which may list several causes.
  jank_type STRING
) RETURNS BOOL AS
SELECT instr($jank_type, 'App Deadline Missed') OR instr($jank_type, 'App Resynced Jitter');

-- Whether a frame was late, through anyone's fault, or dropped.
CREATE PERFETTO FUNCTION android_is_missed_frame_type(
  -- The frame's jank_type, which may list several causes.
  jank_type STRING
) RETURNS BOOL AS
SELECT
  instr($jank_type, 'Dropped Frame')
  OR android_is_app_jank_type($jank_type)
  OR android_is_sf_jank_type($jank_type);
