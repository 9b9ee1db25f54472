-- How long the tracing service took to snapshot a running trace.

-- The time from a recording's `moment` to the end of each buffer's flush.
CREATE PERFETTO MACRO _flushes_since(moment Expr) RETURNS TableOrSubquery AS
(
  SELECT done.idx, done.value - since.value, done.machine_id, done.trace_id
  FROM stats AS since
  JOIN stats AS done ON done.machine_id IS since.machine_id AND done.trace_id IS since.trace_id
  WHERE since.name = $moment AND since.value != 0
    AND done.name = 'traced_buf_clone_done_timestamp_ns'
  ORDER BY 3, 4, 1
);

-- From the start of the snapshot until each buffer was flushed.
CREATE PERFETTO TABLE traced_clone_flush_latency(
  -- The buffer's position in the trace's config.
  buffer_id LONG,
  -- The time that it took.
  duration_ns LONG,
  -- The machine that recorded it.
  machine_id JOINID(machine.id),
  -- The file that it is in.
  trace_id LONG
) AS
SELECT * FROM _flushes_since!('traced_clone_started_timestamp_ns');

-- From the trigger that asked for the snapshot until each buffer was flushed.
CREATE PERFETTO TABLE traced_trigger_clone_flush_latency(LIKE traced_clone_flush_latency) AS
SELECT * FROM _flushes_since!('traced_clone_trigger_timestamp_ns');
