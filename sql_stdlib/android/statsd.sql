-- The atoms that statsd logged, from the android.statsd data source.

-- Each atom, as a slice whose args are its fields.
CREATE PERFETTO VIEW android_statsd_atoms(
  -- Its slice.
  id LONG,
  -- When it was logged.
  ts TIMESTAMP,
  -- Always 0.
  dur DURATION,
  -- Its fields.
  arg_set_id ARGSETID,
  -- Always NULL.
  thread_instruction_count LONG,
  -- Always NULL.
  thread_instruction_delta LONG,
  -- Its track.
  track_id LONG,
  -- Always NULL.
  category STRING,
  -- The kind of atom, or atom_N if only its number is known.
  name STRING,
  -- Always 0.
  depth LONG,
  -- Always NULL.
  parent_id LONG,
  -- Always NULL.
  thread_ts TIMESTAMP,
  -- Always NULL.
  thread_dur LONG
) AS
SELECT
  id, ts, dur, arg_set_id, thread_instruction_count, thread_instruction_delta, track_id, category,
  name, depth, parent_id, thread_ts, thread_dur
FROM slice
WHERE track_id IN (SELECT id FROM track WHERE name = 'Statsd Atoms');
