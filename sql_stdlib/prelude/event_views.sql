-- Other ways to look at slices and counter values.

-- Counter values with the name and unit of their counter, in time order.
CREATE PERFETTO VIEW counters(
  -- The reading.
  id LONG,
  -- When the counter took this value.
  ts TIMESTAMP,
  -- The counter, in counter_track.
  track_id LONG,
  -- The value.
  value DOUBLE,
  -- The reading's args.
  arg_set_id ARGSETID,
  -- The counter's name.
  name STRING,
  -- The counter's unit.
  unit STRING
) AS
SELECT c.id, c.ts, c.track_id, c.value, c.arg_set_id, t.name, t.unit
FROM counter AS c
JOIN counter_track AS t ON t.id = c.track_id
ORDER BY c.ts;

-- The slices that have no duration.
CREATE PERFETTO VIEW instant(
  -- When it happened.
  ts TIMESTAMP,
  -- The track that it lies on.
  track_id LONG,
  -- What happened.
  name STRING,
  -- Its args.
  arg_set_id ARGSETID
) AS
SELECT ts, track_id, name, arg_set_id
FROM slice
WHERE dur = 0;

-- Another name for the slice table.
CREATE PERFETTO VIEW slices(
  -- The slice.
  id LONG,
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted: 0 for an instant, -1 if it never ended.
  dur DURATION,
  -- The track that it lies on.
  track_id LONG,
  -- Its category.
  category STRING,
  -- What was happening.
  name STRING,
  -- How many slices enclose it on its track.
  depth LONG,
  -- The slice that directly encloses it.
  parent_id LONG,
  -- Its args.
  arg_set_id ARGSETID,
  -- The thread's CPU time when it began.
  thread_ts TIMESTAMP,
  -- The CPU time that the thread spent in it.
  thread_dur DURATION,
  -- The thread's instruction count when it began.
  thread_instruction_count LONG,
  -- The instructions that the thread ran in it.
  thread_instruction_delta LONG,
  -- The same as category.
  cat STRING,
  -- The same as id.
  slice_id LONG
) AS
SELECT * FROM slice;
