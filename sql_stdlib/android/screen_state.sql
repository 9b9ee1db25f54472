-- Whether the screen was on, from the ScreenState counter.

-- The whole trace in stretches with one state of the screen.
CREATE PERFETTO TABLE android_screen_state(
  -- The stretch, from 1.
  id LONG,
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- on, off, doze or unknown.
  simple_screen_state STRING,
  -- The same, or one of doze-suspend, on-vr and on-suspend.
  short_screen_state STRING,
  -- That for people to read, such as "Always-on display (doze)".
  screen_state STRING
) AS
WITH
  meaning(value, word, label) AS (
    VALUES
      (1, 'off', 'Screen off'),
      (2, 'on', 'Screen on'),
      (3, 'doze', 'Always-on display (doze)'),
      (4, 'doze-suspend', 'Always-on display (doze-suspend)'),
      (5, 'on-vr', 'Screen on (VR)'),
      (6, 'on-suspend', 'Screen on (suspend)')
  )
SELECT
  id, ts, dur, ifnull(str_split(word, '-', 0), 'unknown'), ifnull(word, 'unknown'),
  ifnull(label, 'Unknown')
FROM _device_setting_throughout('ScreenState')
LEFT JOIN meaning USING (value);
