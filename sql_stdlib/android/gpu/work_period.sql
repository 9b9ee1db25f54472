-- When the GPU worked for each uid, from the gpu_work_period ftrace event.

-- The tracks of those periods.
CREATE PERFETTO TABLE android_gpu_work_period_track(
  -- The track.
  id LONG,
  -- The machine.
  machine_id LONG,
  -- The uid that the work was for.
  uid LONG,
  -- The GPU, in the gpu table.
  ugpu LONG,
  -- Its number on its machine.
  gpu_id LONG
) AS
SELECT id, machine_id, extract_arg(own, 'uid'), extract_arg(own, 'ugpu'), extract_arg(own, 'gpu')
FROM (SELECT *, dimension_arg_set_id AS own FROM track)
WHERE type = 'android_gpu_work_period';
