-- Whether the battery was charging, from the BatteryStatus counter.

-- The whole trace in stretches with one charging state.
CREATE PERFETTO TABLE android_charging_states(
  -- The stretch, from 1.
  id LONG,
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- charging, discharging, not_charging, full or unknown.
  short_charging_state STRING,
  -- The same for people to read, such as "Not charging".
  charging_state STRING
) AS
WITH
  stretch AS (
    SELECT
      *, ifnull(_word_at!(value, ',,Charging,Discharging,Not charging,Full'), 'Unknown') AS label
    FROM _device_setting_throughout('BatteryStatus')
  )
SELECT id, ts, dur, replace(lower(label), ' ', '_'), label FROM stretch;
