-- The energy that each part of the device used, from its on-device power monitor.

-- Each power rail.
CREATE PERFETTO TABLE android_power_rails_metadata(
  -- The name of its track.
  power_rail_name STRING,
  -- The hardware's name for it.
  raw_power_rail_name STRING,
  -- What it powers, such as cpu.big, if that is known.
  friendly_name STRING,
  -- Its counter track.
  track_id LONG,
  -- The subsystem that the device says it belongs to.
  subsystem_name STRING,
  -- The machine.
  machine_id LONG
) AS
SELECT
  name,
  extract_arg(source_arg_set_id, 'raw_name'),
  str_split(name, 'power.rails.', 1),
  id,
  extract_arg(source_arg_set_id, 'subsystem_name'),
  machine_id
FROM counter_track
WHERE type = 'power_rails';

-- The stretches between the readings of each rail. Energy is in microwatt-seconds.
CREATE PERFETTO TABLE android_power_rails_counters(
  -- The reading at the start of the stretch, in counter.
  id LONG,
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- The name of its track.
  power_rail_name STRING,
  -- The hardware's name for it.
  raw_power_rail_name STRING,
  -- The energy used until the start of the stretch.
  energy_since_boot DOUBLE,
  -- The energy used until its end; NULL for the last one.
  energy_since_boot_at_end DOUBLE,
  -- The mean power during it, in milliwatts.
  average_power DOUBLE,
  -- The energy used during the stretch before it.
  energy_delta DOUBLE,
  -- Its counter track.
  track_id LONG,
  -- The same as energy_since_boot.
  value DOUBLE
) AS
SELECT
  id, ts, dur, power_rail_name, raw_power_rail_name, value, next_value,
  (next_value - value) / dur * 1e6, delta_value, track_id, value
FROM _counter_stretches!(type = 'power_rails')
JOIN android_power_rails_metadata USING (track_id);
