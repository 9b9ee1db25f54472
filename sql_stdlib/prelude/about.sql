-- What a trace says of itself, and how far its answers can be trusted.

-- Whatever makes answers incomplete: lost events or samples, overwritten buffers, a cut file,
-- skipped packets. A sound trace has no rows.
CREATE PERFETTO VIEW trace_warnings(
  -- The entry of stats that it comes from.
  name STRING,
  -- What is missing, in plain words.
  problem STRING,
  -- How much, in the unit that the problem names.
  amount LONG,
  -- What to change in the recording.
  advice STRING,
  -- The CPU, buffer or process that it happened to, if only one.
  idx LONG,
  -- The machine that it happened on.
  machine_id LONG
) AS
SELECT name, description, value, _advice, idx, machine_id
FROM stats
WHERE value > 0 AND _advice IS NOT NULL;

-- The first value in metadata with that name, or NULL.
CREATE PERFETTO FUNCTION extract_metadata(
  -- The entry's name.
  name STRING
)
RETURNS ANY AS
SELECT coalesce(str_value, int_value) FROM metadata WHERE name = $name ORDER BY id LIMIT 1;

-- The first value in metadata with that name about one machine, or NULL.
CREATE PERFETTO FUNCTION extract_metadata_for_machine(
  -- The machine.
  machine_id LONG,
  -- The entry's name.
  name STRING
)
RETURNS ANY AS
SELECT coalesce(str_value, int_value)
FROM metadata
WHERE name = $name AND machine_id = $machine_id
ORDER BY id
LIMIT 1;

-- The first value in metadata with that name about one file, or NULL.
CREATE PERFETTO FUNCTION extract_metadata_for_trace(
  -- The file: 0.
  trace_id LONG,
  -- The entry's name.
  name STRING
)
RETURNS ANY AS
SELECT coalesce(str_value, int_value)
FROM metadata
WHERE name = $name AND trace_id = $trace_id
ORDER BY id
LIMIT 1;

-- The first value in metadata with that name about one machine in one file, or NULL.
CREATE PERFETTO FUNCTION extract_exact_metadata(
  -- The machine.
  machine_id LONG,
  -- The file: 0.
  trace_id LONG,
  -- The entry's name.
  name STRING
)
RETURNS ANY AS
SELECT coalesce(str_value, int_value)
FROM metadata
WHERE name = $name AND machine_id = $machine_id AND trace_id = $trace_id
ORDER BY id
LIMIT 1;
