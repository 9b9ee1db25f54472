-- The power state of a Mali GPU, from the mali_gpu_power_state ftrace event.

-- The stretches with one power state.
CREATE PERFETTO TABLE android_mali_gpu_power_state(
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- The driver's number for it: 0 is off.
  power_state LONG
) AS
SELECT ts, dur, CAST(value AS INT) FROM _counter_stretches!(name = 'mali_gpu_power_state');
