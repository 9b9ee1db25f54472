-- The frequencies of devices other than CPUs.

-- The frequency over time of the devices whose names fit a GLOB pattern.
CREATE PERFETTO FUNCTION _get_devfreq_counters(device_name STRING) RETURNS TABLE(id LONG, ts TIMESTAMP, dur DURATION, freq LONG) AS
WITH devices AS (
  SELECT id
  FROM track
  WHERE type = 'linux_device_frequency'
    AND extract_arg(dimension_arg_set_id, 'linux_device') GLOB $device_name
)
SELECT id, ts, dur, cast_int!(value)
FROM counter_leading_intervals!((SELECT * FROM counter WHERE track_id IN devices));

-- The frequency over time of Arm's DynamIQ Shared Unit.
CREATE PERFETTO TABLE linux_devfreq_dsu_counter(
  -- The row of counter.
  id LONG,
  -- When it took this value.
  ts TIMESTAMP,
  -- How long it kept it.
  dur DURATION,
  -- The frequency.
  dsu_freq LONG
) AS
SELECT * FROM _get_devfreq_counters('*devfreq_dsu')
UNION ALL
SELECT * FROM _get_devfreq_counters('*dsufreq');
