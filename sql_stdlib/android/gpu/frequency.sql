-- The frequency of each GPU, from the gpu_frequency ftrace event.

-- The stretches in which a GPU had one frequency.
CREATE PERFETTO TABLE android_gpu_frequency(
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- The GPU's number.
  gpu_id LONG,
  -- Its frequency, in kHz.
  gpu_freq LONG,
  -- The one before.
  prev_gpu_freq LONG,
  -- The one after.
  next_gpu_freq LONG
) AS
SELECT
  s.ts, s.dur, gpu.gpu_id, CAST(s.value AS INT), CAST(s.value - s.delta_value AS INT),
  CAST(s.next_value AS INT)
FROM _counter_stretches!(name = 'gpufreq') AS s
CROSS JOIN gpu_counter_track AS gpu ON gpu.id = s.track_id
WHERE gpu.gpu_id IS NOT NULL;
