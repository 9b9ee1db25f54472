-- The battery's counters, side by side.

-- One row for each time that the battery was read. A counter that was not read then is NULL.
CREATE PERFETTO TABLE android_battery_charge(
  -- When it was read.
  ts TIMESTAMP,
  -- The mean current, in microamperes.
  current_avg_ua DOUBLE,
  -- How full it was.
  capacity_percent DOUBLE,
  -- The charge left, in microampere-hours.
  charge_uah DOUBLE,
  -- The current at that moment, in microamperes.
  current_ua DOUBLE,
  -- The voltage, in microvolts.
  voltage_uv DOUBLE,
  -- The energy left, in microwatt-hours.
  energy_counter_uwh DOUBLE,
  -- The power, in milliwatts.
  power_mw DOUBLE
) AS
SELECT
  counter.ts,
  max(value) FILTER (WHERE track.name = 'batt.current.avg_ua'),
  max(value) FILTER (WHERE track.name = 'batt.capacity_pct'),
  max(value) FILTER (WHERE track.name = 'batt.charge_uah'),
  max(value) FILTER (WHERE track.name = 'batt.current_ua'),
  max(value) FILTER (WHERE track.name = 'batt.voltage_uv'),
  max(value) FILTER (WHERE track.name = 'batt.energy_counter_uwh'),
  max(value) FILTER (WHERE track.name = 'batt.power_mw')
FROM counter_track AS track
JOIN counter ON counter.track_id = track.id
WHERE track.name GLOB 'batt.*'
GROUP BY counter.ts
ORDER BY counter.ts;
